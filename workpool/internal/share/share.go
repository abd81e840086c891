// Package share decides which of several classes of work gets the next free
// slot. It is a plain data structure: it takes no locks, and is told the time.
package share

import (
	"container/heap"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A Policy orders the classes that are ready.
type Policy int

const (
	// Fair prefers the class that has held slots for the least time per
	// unit of weight.
	Fair Policy = iota
	// RoundRobin prefers the class that has had the fewest turns per unit
	// of weight.
	RoundRobin
	// Priority prefers the highest priority. Equals take turns.
	Priority
	// ShortestFirst prefers the shortest mean run time, unless a class has
	// waited for Patience.
	ShortestFirst
)

// Patience is how long ShortestFirst passes over a class that is ready.
const Patience = 20 * time.Second

const (
	// smoothing is the weight of a new run time in a class's mean.
	smoothing = 1.0 / 8
	// leastCost is what Fair expects of a task when it knows no better. It
	// spreads slots that come free together by weight.
	leastCost = float64(time.Microsecond)
)

// A Class is one competitor. Set its exported fields before its first use.
type Class[T any] struct {
	Value    T
	Weight   int // at least 1
	Priority int
	Running  int // slots held; kept by Start and Stop

	used    float64       // time or turns received, divided by Weight
	charged time.Duration // Queue.contended when used was last brought up to date
	owed    float64       // how far it was below the floor when it was last ready
	mean    float64       // of its run times, in nanoseconds
	rank    float64       // lowest goes first
	ticket  uint64        // breaks ties: who was served longest ago
	index   int           // in Queue.ready

	waiting list.Node[*Class[T]] // in Queue.waiting while ready
	since   time.Duration        // when it last joined Queue.waiting
}

// A Queue holds the classes that are ready for a slot. Every method takes
// O(log n) time for n classes. The times passed to them must not decrease.
type Queue[T any] struct {
	Policy Policy

	ready   classHeap[T]
	waiting list.List[*Class[T]] // the ready classes, longest unserved first
	tickets uint64

	// floor follows the least that a ready class has used. A class that
	// becomes ready is no further below it than when it left. So idleness
	// earns no credit, and a moment at its own limit loses none.
	floor float64
	// contended is a clock that runs only while some class is ready, so a
	// slot that nobody else wanted leaves no debt.
	contended time.Duration
	now       time.Duration
}

// Len returns the number of ready classes.
func (q *Queue[T]) Len() int { return len(q.ready) }

// Starving reports whether ShortestFirst has passed over a class for Patience.
func (q *Queue[T]) Starving(now time.Duration) bool {
	return q.Policy == ShortestFirst && q.Len() > 0 && now-q.waiting.Front().since >= Patience
}

// Next returns the Value of the class whose turn it is. Len must not be 0.
func (q *Queue[T]) Next(now time.Duration) T {
	if q.Starving(now) {
		return q.waiting.Front().Value
	}
	q.chargeFirst(now)
	return q.ready[0].Value
}

// chargeFirst brings the first class up to date, as it may be first only
// because its running tasks have not been billed. To do the same for its
// successor, and so on, would be exact but not O(log n).
func (q *Queue[T]) chargeFirst(now time.Duration) {
	if q.Len() > 0 {
		first := q.ready[0]
		q.charge(first, now)
		q.rerank(first)
	}
}

// IsReady reports what SetReady last recorded.
func (c *Class[T]) IsReady() bool { return c.waiting.Linked() }

// SetReady records whether c could use a slot.
func (q *Queue[T]) SetReady(c *Class[T], ready bool, now time.Duration) {
	if ready == c.IsReady() {
		return
	}
	q.charge(c, now)
	if !ready {
		c.waiting.Remove()
		heap.Remove(&q.ready, c.index)
		q.chargeFirst(now)
		c.owed = max(q.floor-c.used, 0)
		return
	}
	q.chargeFirst(now)
	c.used = max(c.used, q.floor-c.owed)
	heap.Push(&q.ready, c)
	q.toBack(c)
	q.rerank(c)
}

// Start records that c has taken a slot. If c stands for another Queue that is
// still Starving, it does not count as served.
func (q *Queue[T]) Start(c *Class[T], starving bool, now time.Duration) {
	q.charge(c, now)
	c.Running++
	if q.Policy == RoundRobin {
		c.used += 1 / float64(c.Weight)
	}
	if c.waiting.Linked() {
		if !starving || q.Policy != ShortestFirst {
			q.toBack(c)
		}
		q.rerank(c)
	}
}

// Stop records that c has given back a slot that it held for the time given,
// which is negative if it is unknown.
func (q *Queue[T]) Stop(c *Class[T], held, now time.Duration) {
	q.charge(c, now)
	c.Running--
	switch {
	case held < 0:
	case c.mean == 0:
		c.mean = float64(held)
	default:
		c.mean += smoothing * (float64(held) - c.mean)
	}
	if c.waiting.Linked() {
		q.rerank(c)
	}
}

// charge bills c for the slots it has held since it was last charged.
func (q *Queue[T]) charge(c *Class[T], now time.Duration) {
	if q.Len() > 0 {
		q.contended += now - q.now
	}
	q.now = now
	if q.Policy == Fair {
		c.used += float64(c.Running) * float64(q.contended-c.charged) / float64(c.Weight)
	}
	c.charged = q.contended
}

// toBack puts c behind the classes of equal rank.
func (q *Queue[T]) toBack(c *Class[T]) {
	q.tickets++
	c.ticket, c.since = q.tickets, q.now
	c.waiting.Remove()
	q.waiting.PushBack(&c.waiting, c)
}

// rerank moves c, which is ready, to its place in the heap.
func (q *Queue[T]) rerank(c *Class[T]) {
	switch q.Policy {
	case Fair:
		// Count what the running tasks are likely to cost, or a class of
		// long tasks would take every slot before its first bill arrived.
		c.rank = c.used + float64(c.Running)*max(c.mean, leastCost)/float64(c.Weight)
	case RoundRobin:
		c.rank = c.used
	case ShortestFirst:
		c.rank = c.mean
	case Priority:
	}
	heap.Fix(&q.ready, c.index)
	q.floor = max(q.floor, q.ready[0].used)
}
