// Package sched is the engine of package workpool. It decides which task runs
// next, and on which goroutine.
//
// # Nouns
//
// A [Pool] has a queue, and a limit on its slots. Pools form a tree. A task
// needs a slot in its own pool and in each pool above it.
//
// A worker is a goroutine that runs tasks. Workers belong to the tree.
//
// A [Set] holds tasks that somebody may wait for or cancel: those of one
// future, group, Map or Keyed. A task that is in no set is detached.
//
// A lane lets only so many tasks through at once: those of one key, or of a group
// that has a limit.
//
// A [Call] is a task's context. When a task passes it back, the engine knows
// that the caller holds a slot, and lends that slot while the caller waits.
//
// # The life of a task
//
//	blocked ──► held ──► queued ──► running ◄──► waiting
//	   │          │         │          │
//	   ▼          └─────────┴──────────┴──► done
//	refused
//
// A blocked task's submitter waits for room. A held task waits for its lane, and a
// queued one only for a slot. A waiting task has lent its slot. A task may skip the
// first two states, and only a wait ever takes it backwards.
//
// To follow one, read submit.go, queue.go and worker.go. Nesting begins in lend.go
// and wait.go.
//
// A task that may have to leave the queue by itself, to be cancelled or to run in a
// lent slot, has an entry in linked lists. The others need only a cell: in their pool's
// ring while they are queued, and in their lane's backlog while they are held.
//
// # Locks
//
// One mutex, scheduler.mu, guards the whole tree. Exported methods take it.
// The others expect it to be held, unless they are a goroutine's or a timer's
// entry point or say otherwise. Whoever changes a pool calls Pool.settle, and
// then scheduler.unlock, which restore two invariants:
//
//  1. No slot is free that a waiting task or its work could use.
//  2. If a queued task could use a free slot, a worker is on its way.
//
// Workers look for a task and go idle in one critical section, so no wake-up is
// lost between the two.
//
// Tasks on the ring avoid most of that, whatever options are on. They are pushed
// under the pool's door, which for a sub-pool is a lock of its own. A worker that has
// finished one keeps its slot and pops the next with no lock, or under LIFO with only
// the door. Whatever has a better claim to that slot shuts the ring's gate, so that
// the pop fails and the worker comes to the mutex.
//
// # Designs that were rejected
//
// Waking a worker for each task costs ten times as much as a short task. So one
// is woken at a time, and those that are awake drain the queue meanwhile.
//
// Keeping every task on the ring would leave a tombstone for each cancellation,
// without bound while the workers are stuck. Tasks that can leave singly are on
// a list beside it, and the gate keeps the two in one order.
//
// Putting a key's tasks on the ring would hide them from a task that waits for the
// key, and must lend its slot to exactly those. So a key's active task has an entry.
//
// Lending a slot to the next task in the queue deadlocks when that task needs a
// lock that the lender holds, and opens every job in the backlog at once.
package sched

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
)

// Config holds the settings that all the pools of a tree share. Its functions
// are called with no lock held.
type Config struct {
	MinWorkers  int
	IdleTimeout time.Duration
	StuckAfter  time.Duration
	Adaptive    bool
	Timings     bool
	Labels      bool

	// PanicError makes the error of a task that panicked, or called Goexit if
	// value is nil. It runs on the task's stack.
	PanicError func(value any) error
	OnPanic    func(ctx context.Context, path string, err error)
	OnDrop     func(ctx context.Context, reason error) // may be nil
	OnStuck    func(Stuck)
}

// A scheduler is what the pools of one tree have in common.
type scheduler struct {
	// These never change.
	cfg   Config
	root  *Pool
	epoch time.Time
	tuner *tuner // nil unless Config.Adaptive

	divided atomic.Bool // the root has had a sub-pool

	_ [128]byte // workers read what is above for each task

	mu      lock.Mutex
	instant time.Duration // see clock

	timedShares bool // some pool shares its slots by time
	exactShares bool // some pool's policy lets no worker stay with a sub-pool

	granted list.List[*entry] // tasks that have a slot and need a worker
	claims  list.List[*Pool]  // pools that have resuming tasks or starved sets
	graced  list.List[*wait]  // those whose grace is running out
	overdue list.List[*wait]  // those whose grace has run out, while the report goes on
	gates   list.List[*Pool]  // pools whose gates may be open

	slotless int // tasks whose work may pass any limit; see frame.workSeat
	spread   int // how many calls of wait.setStalled are under way, one within another

	workers  int
	waking   int                // workers on their way to look for a task
	streak   int                // see worker.reinforcements
	stirred  time.Duration      // when the worker on its way was summoned, if no task was running
	idle     list.List[*worker] // longest idle first
	busy     list.List[*worker] // those with a task, if they have meters
	rested   uint64             // the number of the last task to find the root at rest; see singly
	handedTo *worker            // by the last handOver
	peakLent int                // the most tasks that have lately waited at once
	alive    sync.WaitGroup     // the workers' goroutines, retired ones too

	reaper alarm  // enforces IdleTimeout
	ticks  uint32 // of the reaper
	patrol alarm  // enforces StuckAfter

	spareEntries    list.Spares[entry]
	spareChunks     list.Spares[chunk]
	spareSubmitters list.Spares[submitter]
	spareWaits      sync.Pool // of *wait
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

// unlock releases mu, and wakes a worker if one is needed.
func (s *scheduler) unlock() {
	s.instant = 0
	if s.waking > 0 || s.granted.Len() == 0 && !s.root.wantsSlot() {
		s.mu.Unlock()
		return
	}
	s.stirred = 0
	if s.root.n.running == 0 {
		s.stirred = s.now()
	}
	w := s.summon()
	s.mu.Unlock()
	w.rouse()
}

// step returns how a count changes when something joins it, or else leaves it.
func step(joins bool) int {
	if joins {
		return 1
	}
	return -1
}

// include puts v at the back of l, or takes it out, unless that is already so.
func include[T any](l *list.List[T], n *list.Node[T], v T, in bool) {
	if !in {
		n.Remove()
	} else if !n.Linked() {
		l.PushBack(n, v)
	}
}
