// Package crew keeps the worker goroutines of a tree of pools. It decides when to start,
// wake and retire them, and knows nothing of their tasks.
//
// Waking a worker for each task costs ten times as much as a short task. So one is
// woken at a time, and those that are awake drain the queue meanwhile.
package crew

import (
	"math"
	"sync"
	"time"

	"github.com/basin/basin/internal/base/list"
)

const (
	// Ticks is how many calls of Tick an idle worker outlasts. Workers measure
	// their idleness so because reading the clock would add a twentieth to the cost
	// of handing over a task.
	Ticks = 16
	// fanOut is how many workers may be on their way when tasks begin to block.
	fanOut = 128
	// slowWake is a wake-up so long that the process must be busy.
	slowWake = time.Millisecond
)

// A Crew is guarded by its user's lock.
type Crew struct {
	// Work is what a worker's goroutine does. It must call Sleep before it looks for
	// a task, and Alive.Done when Sleep reports false.
	Work  func(*Worker)
	Alive sync.WaitGroup // the goroutines, retired ones too

	limit   int // on the tasks at work
	least   int // the workers that never expire
	waiting int // the most tasks that have lately waited at once, each of which may keep a worker

	size    int
	waking  int                // those on their way to look for a task
	idle    list.List[*Worker] // longest idle first
	stirred time.Duration      // when the one on its way was summoned, if no task was running
	streak  int32              // see Reinforce
	ticks   uint32
}

// A Worker is one of a Crew.
type Worker struct {
	node   list.Node[*Worker] // in Crew.idle
	parked uint32             // Crew.ticks when it went idle
	fresh  *Crew              // its crew, until it has a goroutine
	wake   chan bool          // true to look for a task, false to exit; never blocks its sender
}

// Size returns the number of workers.
func (c *Crew) Size() int { return c.size }

// Idle returns how many of them are parked.
func (c *Crew) Idle() int { return c.idle.Len() }

// Waking returns how many have been summoned, and have not arrived.
func (c *Crew) Waking() int { return c.waking }

func (c *Crew) hire() *Worker {
	c.size++
	c.Alive.Add(1)
	return &Worker{fresh: c, wake: make(chan bool, 1)}
}

// Summon returns a worker that is to look for a task. The caller must rouse it, which is best
// done after unlocking. stirred is the time if no task is running, and otherwise 0.
func (c *Crew) Summon(stirred time.Duration) *Worker {
	c.stirred = stirred
	c.waking++
	return c.Take()
}

// Take is Summon for a worker that is given its task, and so is not on its way to find one.
func (c *Crew) Take() *Worker {
	w := c.idle.Back() // the most recent has the warmest stack
	if w == nil {
		return c.hire()
	}
	w.node.Remove()
	return w
}

// Redirect says that a worker from Take has lost its task, and so will arrive.
func (c *Crew) Redirect() { c.waking++ }

// Rouse sets off a worker from Summon or Take. It needs no lock.
func (w *Worker) Rouse() {
	c := w.fresh
	if c != nil {
		w.fresh = nil
		go c.Work(w)
	}
	w.wake <- true
}

// Sleep blocks until w is roused or retired, and reports whether it was roused. It needs no lock.
func (w *Worker) Sleep() bool { return <-w.wake }

// Arrive says that a worker which was summoned is looking for a task.
func (c *Crew) Arrive() { c.waking-- }

// Progress says that a task has finished.
func (c *Crew) Progress() { c.streak = 0 }

// Reinforce summons workers on behalf of one that has arrived and found a task, and returns
// them. demand says how many more tasks could start, and may stop counting at enough. now
// says what the time is.
//
// While tasks finish, one worker on its way is enough. But in a busy process
// each wake-up waits a whole round of the runtime's queue, and a burst of tasks
// that block would start one to a round. So while woken workers take tasks and
// none finishes, which streak counts, many are woken at once. Waking one
// for every task that waits would start goroutines that find nothing to do.
// If the wake-up that ended the pool's rest was slow, a second is not waited for.
func (c *Crew) Reinforce(demand func(enough int) int, now func() time.Duration) (more []*Worker) {
	stirred := c.stirred
	c.stirred = 0
	if c.streak++; c.streak == 1 && stirred == 0 {
		return nil
	}
	// To count the tasks can take a step for each worker on its way, so a crowd shares a count.
	if int(c.streak)%(1+c.waking/fanOut) != 0 {
		return nil
	}
	enough := fanOut + int(c.streak)
	n := min(enough, demand(enough)) - c.waking
	if n <= 0 || c.streak == 1 && now()-stirred < slowWake {
		return nil
	}
	for range n {
		more = append(more, c.Summon(0))
	}
	return more
}

// most returns how many workers could have a task.
func (c *Crew) most() int {
	if c.limit == 0 {
		return 0
	}
	return min(c.limit, math.MaxInt-c.waiting) + c.waiting
}

// Waiting says how many tasks now wait for others.
func (c *Crew) Waiting(tasks int) { c.waiting = max(c.waiting, tasks) }

// Park makes w idle, or retires it if there are more workers than could have a task.
func (c *Crew) Park(w *Worker) {
	if c.size > c.most() {
		c.retire(w)
		return
	}
	w.parked = c.ticks
	c.idle.PushBack(&w.node, w)
}

func (c *Crew) retire(w *Worker) {
	w.node.Remove()
	c.size--
	w.wake <- false
}

// Bound says that limit tasks can be at work, and that least workers never expire if there
// can be so many. It starts idle workers, or retires them, to suit. A limit of 0 retires all.
func (c *Crew) Bound(least, limit int) {
	for c.least, c.limit = min(least, limit), limit; c.size < c.least; {
		w := c.hire()
		w.fresh = nil
		c.Park(w)
		go c.Work(w)
	}
	for c.size > c.most() && c.idle.Len() > 0 {
		c.retire(c.idle.Front())
	}
}

// Surplus reports whether an idle worker may expire.
func (c *Crew) Surplus() bool { return c.idle.Len() > 0 && c.size > c.least }

// Tick retires the workers that have been idle for Ticks, and may expire. waiting is as
// for Waiting. It reports true once in each Ticks.
func (c *Crew) Tick(waiting int) bool {
	c.ticks, c.waiting = c.ticks+1, waiting
	for c.Surplus() && c.ticks-c.idle.Front().parked > Ticks {
		c.retire(c.idle.Front())
	}
	return c.ticks%Ticks == 0
}

// LatelyParked reports whether an idle worker has been so for less than Ticks.
func (c *Crew) LatelyParked() bool { return c.idle.Len() > 0 && c.ticks-c.idle.Back().parked < Ticks }
