// Package sched is the engine of package workpool. It decides which task runs
// next, and on which goroutine.
//
// # Terms
//
// A [Pool] has a queue, and a limit on its slots. Pools form a tree. A task
// needs a slot in its own pool and in each pool above it.
//
// A frame is a task that has started, and its home is its goroutine. A worker is a goroutine
// of the tree's that runs frames, and the crew is all of those. A doer is a caller of Do,
// which runs its own. A visitor is a frame in a slot that has no worker of its own.
//
// A [Set] holds tasks that somebody may wait for or cancel: those of one future,
// group, Map or key. An inner set's tasks are also in its outer one, as a key's are in
// that of its Keyed. A task that nobody waits for singly is detached.
//
// Until it starts, a task is in its set's lane, which may let only so many run at once. One
// that is in no set is on its pool's ring, unless it has a doer or a sponsor. The sets whose
// next task needs only a slot stand in the pool's line, by turn. One that is the work of a
// task is begun, and stands at the front.
//
// A task that submits past a queue's bound is the sponsor of what it submits. A submitter
// that waits for room instead is blocked, and is a knocker if its task could use a slot.
//
// A [Call] is a task's context. A [Loss] is a task that was dropped or panicked.
//
// # The life of a task
//
//	blocked ──► held ──► queued ──► running ◄──► waiting
//	   │          │         │          │
//	   ▼          └─────────┴──────────┴──► done
//	refused
//
// A held task waits for its lane's limit, and a queued one only for a slot. A task may skip any of
// the first three states. To follow one, read submit.go, lane.go, queue.go, worker.go and frame.go.
//
// # Nesting
//
//  1. A waiting task keeps its slots, and goes on the moment that its wait ends.
//  2. Meanwhile it is a host, and each of its slots can hold one guest: a task that it
//     waits for, however indirectly. A queued task starts there. A running one moves in,
//     which frees its own slot.
//  3. At a standstill, where sub-pools wait on one another in a circle and nothing
//     that could end it is at work, one task starts over the limit.
//  4. A task is known by its goroutine, and failing that by its context. A wait that
//     is known only by context is beside the task, which may still be at work.
//
// Package nest counts the slots, and carries out the first three rules. This package
// tells it of frames (frame.go), of guests that their hosts run (do.go), and of waits
// (wait.go), which is where the fourth is. A scene that cannot finish under these rules
// would not with semaphores either, and gets no mechanism of its own.
//
// # Locks
//
// One mutex, scheduler.mu, guards the whole tree. Exported methods take it.
// The others expect it to be held, unless they are a goroutine's or a timer's
// entry point or say otherwise. Whoever changes a pool, other than by a shortcut in
// quick.go, calls Pool.settle, and then scheduler.Unlock, which restore two invariants:
//
//  1. No awaited task is queued that could start as a guest.
//  2. If a queued task could use a free slot, a worker is on its way.
//
// Workers look for a task and go idle in one critical section, so no wake-up is
// lost between the two.
//
// Tasks on the ring avoid most of that, whatever options are on. A worker that has finished
// one keeps its slot and pops the next, which in FIFO order takes no lock. Whatever has a
// better claim to that slot shuts the ring's gate, so that the pop fails. A worker on a lane has
// a lease instead (stay.go): a copy of its next tasks, which lasts until scheduler.Lock is called.
//
// # Designs that were rejected
//
// Keeping every task on the ring would leave a tombstone for each cancellation,
// without bound while the workers are stuck, and would hide a set's tasks from a task
// that waits for them. The gate keeps the ring and the line in one order.
//
// Giving a waiter's slot to the next task in the queue deadlocks when that task needs
// a lock that the waiter holds, and opens every job in the backlog at once. Lending it
// only against a promise to get one back takes several times the code, and still
// deadlocks.
package sched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/alarm"
	"github.com/basin/basin/workpool/internal/crew"
	"github.com/basin/basin/workpool/internal/fifo"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/park"
	"github.com/basin/basin/workpool/internal/tuner"
)

// Config holds the settings that all the pools of a tree share.
type Config struct {
	MinWorkers  int
	IdleTimeout time.Duration
	StuckAfter  time.Duration
	Adaptive    bool
	Timings     bool
	Labels      bool
	OnDrop      bool // the user has a callback for each task that is dropped
	Reporter    Reporter
}

// A Reporter tells the user what has gone wrong. It is called without the lock, and
// must return, whatever the user's callbacks do.
type Reporter interface {
	// Panic returns the error of a task that panicked, or called Goexit if
	// value is nil. It runs on the task's stack.
	Panic(value any) error
	// Note hears of some losses, and says whether to call Report for each.
	Note([]Loss) bool
	Report(*Loss)
	Stuck(Stuck)
}

// A scheduler is what the pools of one tree have in common.
type scheduler struct {
	// These never change.
	cfg    Config
	root   *Pool
	epoch  time.Time
	tuner  *tuner.Tuner // nil unless Config.Adaptive
	patrol *alarm.Alarm // nil unless Config.StuckAfter

	// These seldom do.
	exactShares bool        // some pool's policy lets no worker stay with a sub-pool
	contested   atomic.Bool // several pools have work of their own

	_ [56]byte // workers read what is above for each task

	mu      lock.Mutex
	instant time.Duration // see clock
	woken   park.Woken
	lessee  *worker // the one that has a lease, if any
	doers   int     // queued or blocked tasks that have a doer

	nest      nest.Tree
	homes     goroutine.Table[*frame] // of the workers, and of others while they have frames
	granted   list.List[*frame]       // tasks that have a slot and need a worker
	gates     list.List[*Pool]        // pools whose gates may be open
	unwatched list.List[watcher]      // see drop.go

	crew   crew.Crew
	reaper alarm.Alarm           // enforces IdleTimeout
	rested uint64                // the number of the last task to find the root at rest; see singly
	handed atomic.Pointer[frame] // see handOver

	spareFrames     list.Spares[frame]
	spareSets       list.Spares[Set]
	spareChunks     list.Spares[fifo.Chunk[cell]]
	spareSubmitters list.Spares[wait] // no collection takes these, so Go never allocates
	spareWaits      sync.Pool         // of *wait
}

// now returns the scheduler's age, which is positive. It needs no lock.
func (s *scheduler) now() time.Duration { return time.Since(s.epoch) }

// clock is now, read at most once in a critical section.
func (s *scheduler) clock() time.Duration {
	if s.instant == 0 {
		s.instant = s.now()
	}
	return s.instant
}

// Unlock starts the tasks that need no worker, releases mu, and wakes a worker if
// one is needed.
func (s *scheduler) Unlock() {
	if s.nest.Unsettled() || s.doers > 0 && s.root.wantsSlot() {
		s.dispatch()
	}
	if checkmode.Enabled {
		s.check()
	}
	s.instant = 0
	var summoned *crew.Worker
	if s.crew.Waking() == 0 && (s.granted.Len() > 0 || s.root.wantsSlot()) {
		var stirred time.Duration
		if s.root.n.running == 0 {
			stirred = s.now()
		}
		summoned = s.crew.Summon(stirred)
	}
	for s.crew.Waking() == 0 && s.unwatched.Len() > 0 {
		s.unwatched.Front().watch()
	}
	woken := s.woken.Take()
	s.mu.Unlock()
	woken.Signal()
	if summoned != nil {
		summoned.Rouse()
	}
}

// step returns how a count changes when something joins it, or else leaves it.
func step(joins bool) int {
	if joins {
		return 1
	}
	return -1
}
