package dispatch

import (
	"context"
	"math"

	"github.com/basin/basin/internal/base/list"
)

// A waiter is a call of Add that waits for room.
type waiter[T any] struct {
	offer[T]
	lack[T]
	ctx    context.Context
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
func (q *Queue[T]) join(w *waiter[T]) {
	ln := q.lines[w.at]
	if ln == nil {
		ln = &line[T]{least: w.need}
		q.lines[w.at] = ln
		q.turns.PushBack(&ln.node, ln)
	}
	ln.least = ln.least.min(w.need)
	ln.waiters.PushBack(&w.node, w)
	q.plan.stats.Waiting++
}

// leave takes w out of its line.
func (q *Queue[T]) leave(w *waiter[T]) {
	w.node.Remove()
	q.plan.stats.Waiting--
	if ln := q.lines[w.at]; ln.waiters.Len() == 0 {
		ln.node.Remove()
		delete(q.lines, w.at)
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
	q.plan.stats.Rejected += uint64(len(w.jobs))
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
		case q.plan.lacks(ln.least, ln.least, w.at):
			return
		case !q.plan.lacks(w.total, w.need, w.at):
			q.leave(w)
			if q.plan.admit(valuesOf(w.ctx), &w.offer, true, &w.lack) {
				w.answer <- nil
			} else {
				q.join(w) // another line
			}
		case orderly:
			return
		default:
			least = least.min(w.need)
		}
	}
	ln.least = least
}
