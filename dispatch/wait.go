package dispatch

import (
	"context"
	"math"

	"github.com/basin/basin/internal/base/list"
)

// A waiter is a call of Add that waits for room.
type waiter[T any] struct {
	ctx    context.Context
	offer  offer[T]
	lack   lack[T]
	node   list.Node[*waiter[T]] // in the line for its lack, until it is answered
	answer chan error
}

// A line holds the waiters that lack room in one place, oldest first.
type line[T any] struct {
	waiters list.List[*waiter[T]]
	node    list.Node[*line[T]] // in Queue.turns
	least   amount              // none of the waiters needs less of the place
}

// join puts w in the line for what it lacks.
func (q *Queue[T]) join(w *waiter[T], l lack[T]) {
	w.lack = l
	ln := q.lines[l.place]
	if ln == nil {
		ln = &line[T]{least: l.part}
		q.lines[l.place] = ln
		q.turns.PushBack(&ln.node, ln)
	}
	ln.least = ln.least.min(l.part)
	ln.waiters.PushBack(&w.node, w)
	q.plan.stats.Waiting++
}

// leave takes w out of its line.
func (q *Queue[T]) leave(w *waiter[T]) {
	w.node.Remove()
	q.plan.stats.Waiting--
	if ln := q.lines[w.lack.place]; ln.waiters.Len() == 0 {
		ln.node.Remove()
		delete(q.lines, w.lack.place)
	}
}

// await waits for w's answer, or withdraws w when its context ends.
func (q *Queue[T]) await(w *waiter[T]) error {
	select {
	case err := <-w.answer:
		return err
	case <-w.ctx.Done():
	}
	err := w.ctx.Err()
	q.lock()
	defer q.unlock()
	if !w.node.Linked() {
		return <-w.answer
	}
	q.leave(w)
	q.freed = true // for those that w kept waiting
	q.plan.stats.Rejected += uint64(len(w.offer.jobs))
	return err
}

// linesPerLook is how many lines letIn tries while the workers have jobs to go on with.
const linesPerLook = 8

// letIn admits waiters for which there is now room.
//
// While jobs wait for workers there is no hurry. It looks at a few lines, in turn, and
// keeps each in order, so that room builds up for a large offer. Once no job waits for a
// worker, that room may never come, so it admits every waiter that fits.
func (q *Queue[T]) letIn() {
	orderly := q.plan.workers.busy()
	n := q.turns.Len()
	if q.freed = orderly; orderly {
		n = min(n, linesPerLook)
	}
	for range n {
		ln := q.turns.Front()
		ln.node.Remove()
		q.turns.PushBack(&ln.node, ln)
		q.letInFrom(ln, orderly)
	}
}

func (q *Queue[T]) letInFrom(ln *line[T], orderly bool) {
	least := amount{math.MaxInt, math.MaxInt}
	for w := range ln.waiters.All() {
		switch {
		case q.plan.lacks(ln.least, lack[T]{w.lack.place, ln.least}):
			return
		case !q.plan.lacks(w.offer.total, w.lack):
			q.leave(w)
			if l, ok := q.plan.admit(valuesOf(w.ctx), &w.offer, true); ok {
				w.answer <- nil
			} else {
				q.join(w, l) // another line
			}
		case orderly:
			return
		default:
			least = least.min(w.lack.part)
		}
	}
	ln.least = least
}
