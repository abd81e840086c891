package sched

import (
	"sync"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/rank"
)

const (
	// idleTicks is how often the reaper runs in each IdleTimeout. Workers
	// measure their idleness in ticks, because reading the clock would add a
	// twentieth to the cost of handing over a task.
	idleTicks = 16
	// keepCapacity is the most tasks for which a pool keeps an empty queue's
	// memory beyond IdleTimeout.
	keepCapacity = 256
	// fanOut is how many workers may be on their way when tasks begin to block.
	fanOut = 128
	// slowWake is a wake-up so long that the process must be busy.
	slowWake = time.Millisecond
)

// A crew is the workers of a tree.
type crew struct {
	workers     int
	waking      int                // those on their way to look for a task
	stirred     time.Duration      // when the one on its way was summoned, if no task was running
	idle        list.List[*worker] // longest idle first
	rested      uint64             // the number of the last task to find the root at rest; see singly
	handedTo    *worker            // by the last handOver
	peakWaiting int                // the most tasks that have lately waited at once
	alive       sync.WaitGroup     // their goroutines, retired ones too
	reaper      alarm              // enforces IdleTimeout
	ticks       uint32             // of the reaper
	streak      int32              // see worker.reinforcements
}

func (s *scheduler) newWorker() *worker {
	s.workers++
	s.alive.Add(1)
	return &worker{s: s, wake: make(chan bool, 1)}
}

// summon returns a worker that is to look for a task. The caller must rouse it,
// which is best done after unlocking.
func (s *scheduler) summon() *worker {
	s.waking++
	w := s.idle.Back() // the most recent has the warmest stack
	if w == nil {
		w = s.newWorker()
		w.fresh = true
	}
	w.node.Remove()
	return w
}

// rouse sets off a worker that was summoned. It needs no lock.
func (w *worker) rouse() {
	if w.fresh {
		w.fresh = false
		go w.main(summoned)
	} else {
		w.wake <- true
	}
}

// reinforcements summons workers on behalf of w, which was woken and has found
// a task, and returns them.
//
// While tasks finish, one worker on its way is enough. But in a busy process
// each wake-up waits a whole round of the runtime's queue, and a burst of tasks
// that block would start one to a round. So while woken workers take tasks and
// none finishes, which scheduler.streak counts, many are woken at once. Waking one
// for every task that waits would start goroutines that find nothing to do.
// If the wake-up that ended the pool's rest was slow, a second is not waited for.
func (w *worker) reinforcements() (more []*worker) {
	s := w.s
	stirred := s.stirred
	s.stirred = 0
	if s.streak++; s.streak == 1 && stirred == 0 {
		return nil
	}
	n := min(fanOut+int(s.streak), s.granted.Len()+s.root.demand()) - s.waking
	if n <= 0 || s.streak == 1 && s.clock()-stirred < slowWake {
		return nil
	}
	for range n {
		more = append(more, s.summon())
	}
	return more
}

// park puts w, which has found no task, on the idle stack, or else tells it to exit.
func (s *scheduler) park(w *worker) {
	if s.root.stop == stopped || s.surplus() {
		s.workers--
		w.wake <- false
		return
	}
	w.parked = s.ticks
	s.idle.PushBack(&w.node, w)
	s.armReaper()
}

// minWorkers returns how many workers never expire.
func (s *scheduler) minWorkers() int { return min(s.cfg.MinWorkers, s.root.limit()) }

// surplus reports whether there are more workers than could have a task.
func (s *scheduler) surplus() bool { return s.workers-s.peakWaiting > s.root.limit() }

// warm brings the number of workers within the root's bounds.
func (s *scheduler) warm() {
	for s.workers < s.minWorkers() {
		w := s.newWorker()
		s.park(w)
		go w.main(parked)
	}
	for s.surplus() && s.idle.Len() > 0 {
		s.retire()
	}
	s.armReaper()
}

// retire tells the longest idle worker to exit.
func (s *scheduler) retire() {
	w := s.idle.Front()
	w.node.Remove()
	s.workers--
	w.wake <- false
}

// armReaper keeps the reaper ticking while anything can expire. The first
// worker to go idle cannot tell whether a sub-pool has memory to give back, so
// a tree always gets one IdleTimeout of ticks.
func (s *scheduler) armReaper() {
	if !s.reaper.set && (s.bloated() && (s.idle.Len() > 0 || s.root.empty()) || s.idle.Len() > 0 && (s.workers > s.minWorkers() ||
		s.root.subs.Len() > 0 && s.ticks-s.idle.Back().parked < idleTicks)) {
		s.reaper.start((s.cfg.IdleTimeout-1)/idleTicks + 1)
	}
}

func (s *scheduler) bloated() bool {
	return max(s.root.ring.Cap(), len(s.spareFrames), len(s.spareChunks)) > keepCapacity
}

// reap lets go of the workers and memory that have not been needed for
// IdleTimeout.
func (s *scheduler) reap() {
	s.lock()
	defer s.unlock()
	s.reaper.stop()
	s.ticks++
	s.peakWaiting = s.root.n.waiting
	for s.idle.Len() > 0 && s.workers > s.minWorkers() && s.ticks-s.idle.Front().parked > idleTicks {
		s.retire()
	}
	if s.workers == 0 {
		s.shrink(0)
	} else if s.ticks%idleTicks == 0 {
		s.shrink(keepCapacity)
	}
	s.armReaper()
}

// shrink lets go of the spare memory of whatever has room for more than keep.
func (s *scheduler) shrink(keep int) {
	if keep == 0 || s.bloated() {
		s.spareFrames, s.spareSets, s.spareChunks, s.spareSubmitters = nil, nil, nil, nil
	}
	for _, p := range s.root.tree() {
		p.lockDoor()
		if p.ring.Cap() > keep {
			p.ring.Shrink()
		}
		p.unlockDoor()
		if p.inLanes+p.blocked.Len() == 0 {
			var none rank.Heap[*Set]
			p.line, p.knocking, p.aged = none, none, none
		}
	}
}
