package workpool

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/ring"
)

// A scheduler owns the slots, the workers and the wake-ups of a pool and all
// its sub-pools.
//
// Every decision is made under mu, and ends by restoring two invariants:
//
//  1. settleLocked: no slot is free while a task in a list could use it. Such
//     a task is given the slot there and then, and moves to granted.
//  2. unlock: if there is something for a worker to start, a worker is on its
//     way. That one, having taken a task, unlocks in its turn and so wakes the
//     next. Waking one at a time lets the workers that are already awake drain
//     short tasks without anybody parking.
//
// Workers look for work and go idle in one critical section, so no wake-up
// can be lost between the two.
//
// Two things happen without mu. A worker that is woken may take the task in its
// mailbox (handOverAndUnlock). And one that has finished a task may keep its
// slot and pop the next from express. That is right only while nothing else
// has a claim on the slot, so express is used only then (expressOpenLocked),
// and whatever ends that state first moves its tasks to the lists
// (spillLocked). A pop changes neither invariant. It does make room, which
// flagCrowdLocked deals with.
type scheduler struct {
	// These never change.
	cfg   Config
	root  *Pool
	epoch time.Time
	tuner *tuner // nil unless Config.Adaptive

	// crowded tells workers that pop from express to settle the root. They
	// read it for every task, so it lives away from what submitters write.
	crowded atomic.Bool
	express ring.Queue[task] // the root's tasks; pushed under mu

	mu          lock.Mutex
	plain       bool              // no feature rules out express
	timedShares bool              // some pool shares its slots by time
	granted     list.List[*entry] // tasks that have a slot and need a worker
	waking      bool              // a worker is on its way to look for a task
	rested      uint64            // the number of the last task to find the pool at rest
	handedTo    *worker           // by the last handOverAndUnlock
	workers     int
	idle        list.List[*worker] // longest idle first
	reaper      alarm              // enforces IdleTimeout
	ticks       uint               // of the reaper
	alive       sync.WaitGroup     // the workers' goroutines, retired ones too
	instant     time.Duration      // see nowLocked

	spareEntries    spares[entry]
	spareSubmitters spares[submitter]

	watch watch
}

// now returns the scheduler's age, which is positive.
func (s *scheduler) now() time.Duration { return time.Since(s.epoch) }

// nowLocked is now, read at most once in a critical section.
func (s *scheduler) nowLocked() time.Duration {
	if s.instant == 0 {
		s.instant = s.now()
	}
	return s.instant
}

// unlock releases mu, and wakes a worker if one is needed.
func (s *scheduler) unlock() {
	s.instant = 0
	if s.waking || !s.hasWorkLocked() {
		s.mu.Unlock()
		return
	}
	s.waking = true
	if w := s.idle.Back(); w != nil { // the most recent has the warmest stack
		w.node.Remove()
		s.mu.Unlock()
		w.wake <- true
		return
	}
	w := s.newWorkerLocked()
	s.mu.Unlock()
	go w.main(true)
}

// hasWorkLocked reports whether a worker with no slot could start a task.
func (s *scheduler) hasWorkLocked() bool {
	return s.granted.Len() > 0 || s.root.hasSlotLocked() && s.express.Len() > 0
}

func (p *Pool) hasSlotLocked() bool { return p.n.running < p.limit }

// expressOpenLocked reports whether a task pushed on express would start at
// the right moment if any holder of a slot were to pop it.
func (p *Pool) expressOpenLocked() bool {
	return p.s.plain && !p.paused && p.n.running <= p.limit && p.ready.Len() == 0 && p.resuming.Len() == 0
}

// singlyLocked takes note of a task for which express is open. It reports
// whether both that task and the one before found the pool at rest, as they do
// when the caller waits for each.
func (s *scheduler) singlyLocked() bool {
	n := &s.root.n
	if n.running > 0 || s.waking || s.idle.Len() == 0 {
		return false
	}
	singly := n.accepted == s.rested
	s.rested = n.accepted + 1
	return singly
}

// handOverAndUnlock accepts t, and gives it with a slot to an idle worker. That
// worker need not take mu to start, which saves a tenth of the round trip. But
// then it cannot count as being on its way, and in a burst the next task would
// wake a second one. So this is only for tasks that come singly.
func (s *scheduler) handOverAndUnlock(t task) {
	s.root.n.accepted++
	w := s.idle.Back()
	w.node.Remove()
	w.handed.put(t)
	s.handedTo, w.pool, w.since = w, s.root, s.root.occupyLocked()
	s.mu.Unlock()
	w.wake <- true
}

// takeBackLocked moves a task that was handed over to granted, unless its
// worker has taken it. There is at most one, since it holds a slot.
func (s *scheduler) takeBackLocked() {
	w := s.handedTo
	if w == nil {
		return
	}
	if t := w.handed.take(); t != nil {
		e := s.root.newEntryLocked(t, nil)
		e.trackLocked()
		e.granted, w.pool = w.since, nil
		s.granted.PushFront(&e.turn, e)
		s.waking = true // w will now look for a task, as any woken worker does
	}
}

// spillLocked empties express into the root's lists. A task is spilled at most
// once, so the cost is constant for each.
func (s *scheduler) spillLocked() {
	if s.express.Len() == 0 {
		return
	}
	p := s.root
	for {
		t, ok := s.express.Pop()
		if !ok {
			break
		}
		e := p.newEntryLocked(t, nil)
		e.trackLocked()
		if p.hasSlotLocked() {
			p.grantLocked(e)
		} else {
			p.enqueueLocked(e)
			p.ready.PushBack(&e.turn, e)
		}
	}
}
