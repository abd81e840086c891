package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool"
)

var errNilContext = errors.New("dispatch: nil context")

// Add accepts all of the jobs, or returns an error and accepts none. It waits until there
// is room for them all, or returns ctx.Err() if ctx ends first. It returns
// [workpool.ErrClosed] once the queue is closed. Jobs that would not fit even in an empty
// queue are refused at once, with an error that does not match [workpool.ErrFull].
//
// Run and OnDone never wait, and nor does a goroutine that passes the context of a Run
// under way: their jobs are accepted past the bounds, also while Close drains the queue.
// The pool's other tasks keep their workers while they wait, as at a semaphore, and wait
// for ever if they hold them all. They must use [Queue.TryAdd].
func (q *Queue[T]) Add(ctx context.Context, jobs ...T) error {
	if ctx == nil {
		return errNilContext
	}
	return q.add(ctx, jobs, true)
}

// TryAdd is like [Queue.Add] but never waits: if there is no room it returns
// [workpool.ErrFull], even to a Run. The jobs' contexts have no values.
func (q *Queue[T]) TryAdd(jobs ...T) error { return q.add(context.Background(), jobs, false) }

func (q *Queue[T]) add(ctx context.Context, jobs []T, wait bool) error {
	var o offer[T] // filled in place, as a literal would be built and then copied
	o.jobs, o.total.jobs = jobs, len(jobs)
	names, sizes := make([]string, 0, 4), make([]int, 0, 1) // on the stack, for one job
	for _, job := range jobs {
		for _, c := range q.plan.columns {
			names = append(names, callIfSet(c.namer, job))
		}
		size := callIfSet(q.cfg.Size, job)
		if size < 0 || size > math.MaxInt-o.total.bytes {
			return fmt.Errorf("dispatch: a job's Size is %d, want the bytes that it holds", size)
		}
		sizes, o.total.bytes = append(sizes, size), o.total.bytes+size
	}
	o.names, o.sizes = names, sizes

	q.mu.Lock()
	open := q.open()
	admitted := open && (len(jobs) == 0 || q.plan.admit(ctx, &o, true) == nil)
	q.unlock()
	if admitted {
		return nil
	}
	own := (wait || !open) && q.isOwn(ctx) // only now is it worth asking
	w, err := q.insist(ctx, &o, wait, own)
	if w == nil {
		return err
	}
	return q.await(w)
}

func callIfSet[T, R any](f func(T) R, job T) (r R) {
	if f != nil {
		r = f(job)
	}
	return r
}

// open reports whether neither q nor its pool is closed. A ticket that is on its way will
// find out about the pool, which saves asking.
func (q *Queue[T]) open() bool { return !q.closed && (q.ticket || !q.pool.Closed()) }

// insist settles an offer that was refused once, or returns the waiter that it has become.
// own says that the caller is one of q's jobs.
func (q *Queue[T]) insist(ctx context.Context, o *offer[T], wait, own bool) (*waiter[T], error) {
	q.mu.Lock()
	defer q.unlock()
	if q.stopped || !own && !q.open() {
		return nil, workpool.ErrClosed
	}
	tooLarge := slices.ContainsFunc(o.sizes, func(size int) bool { return size > q.cfg.MaxBytes })
	lack := q.plan.admit(ctx, o, !own || !wait || tooLarge)
	if lack == nil {
		return nil, nil
	}
	if err := neverFits(&q.cfg, o); err != nil || !wait {
		q.plan.stats.Rejected += uint64(len(o.jobs))
		return nil, cmp.Or(err, workpool.ErrFull)
	}
	w := &waiter[T]{
		offer: offer[T]{slices.Clone(o.jobs), slices.Clone(o.names), slices.Clone(o.sizes), o.total},
		ctx:   ctx, answer: make(chan error, 1),
	}
	q.join(w, lack)
	return w, nil
}

// A waiter is a call of Add that waits for room.
type waiter[T any] struct {
	offer[T]
	*lack[T]
	ctx    context.Context
	node   list.Node[*waiter[T]] // in the line for its place, until it is answered
	answer chan error
}

// A line holds the waiters that lack room in one place, oldest first.
type line[T any] struct {
	waiters list.List[*waiter[T]]
	node    list.Node[*line[T]] // in Queue.turns
	least   amount              // none of the waiters needs less of the place
}

// join puts w in the line for what it lacks.
func (q *Queue[T]) join(w *waiter[T], l *lack[T]) {
	w.lack = l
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
	q.mu.Lock()
	defer q.unlock()
	if !w.node.Linked() {
		return <-w.answer
	}
	q.leave(w)
	q.plan.stats.Rejected += uint64(len(w.jobs))
	q.letIn()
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
	if orderly {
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
			if lack := q.plan.admit(w.ctx, &w.offer, true); lack == nil {
				w.answer <- nil
			} else {
				q.join(w, lack) // another line
			}
		case orderly:
			return
		default:
			least = least.min(w.need)
		}
	}
	ln.least = least
}
