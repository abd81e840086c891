package dispatch

import (
	"context"
	"errors"
	"fmt"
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
// A Run that passes its context never waits: its jobs are accepted past the bounds, also
// while Close drains the queue. The pool cannot see that any other caller is waiting, so
// OnDone and the pool's other tasks must use [Queue.TryAdd].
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
	o := offer[T]{jobs: jobs, total: amount{jobs: len(jobs)}}
	names, sizes := make([]string, 0, 8), make([]int, 0, 1) // on the stack, for one job
	names, sizes = slices.Grow(names, len(jobs)*len(q.plan.tables)), slices.Grow(sizes, len(jobs))
	for _, job := range jobs {
		for i := range q.plan.tables {
			name := ""
			if namer := q.plan.tables[i].namer; namer != nil {
				name = namer(job)
			}
			names = append(names, name)
		}
		size := 0
		if q.cfg.Size != nil {
			if size = q.cfg.Size(job); size < 0 {
				return negative("a job's Size", size)
			} else if size > q.cfg.MaxBytes-o.total.bytes && (size > q.cfg.MaxBytes || !q.isOwn(attemptOf(ctx))) {
				return q.reject(len(jobs), fmt.Errorf("dispatch: jobs can never fit: their Size is over MaxBytes, which is %d", q.cfg.MaxBytes))
			}
		}
		sizes = append(sizes, size)
		o.total.bytes += size
	}
	o.names, o.sizes = names, sizes
	from := attemptOf(ctx)

	q.lock()
	own := q.isOwn(from)
	if q.stopped || q.drained || q.closed && !own || !q.ticket && q.pool.Closed() {
		q.unlock()
		return workpool.ErrClosed
	}
	l, ok := q.plan.admit(valuesOf(ctx), &o, !own && len(jobs) > 0)
	if ok {
		q.unlock()
		return nil
	}
	err := q.neverFits(&o)
	if err == nil && !wait {
		err = workpool.ErrFull
	}
	if err != nil {
		q.plan.stats.Rejected += uint64(len(jobs))
		q.unlock()
		return err
	}
	w := &waiter[T]{
		ctx:    ctx,
		offer:  offer[T]{slices.Clone(jobs), slices.Clone(names), slices.Clone(sizes), o.total},
		answer: make(chan error, 1),
	}
	q.join(w, l)
	q.unlock()
	return q.await(w)
}

// isOwn reports whether c is the context of one of q's calls of Run that has not returned.
func (q *Queue[T]) isOwn(c *attempt) bool {
	return c != nil && c.queue == &q.plan.stats && !c.returned.Load()
}

func (q *Queue[T]) reject(jobs int, err error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.plan.stats.Rejected += uint64(jobs)
	return err
}

// neverFits returns an error if an empty queue would refuse o.
func (q *Queue[T]) neverFits(o *offer[T]) error {
	if len(o.jobs) == 1 {
		return nil
	}
	empty := new(plan[T])
	empty.init(&q.cfg)
	l, ok := empty.admit(context.Background(), o, true)
	switch {
	case ok:
		return nil
	case l.table == nil:
		return fmt.Errorf("dispatch: %d jobs can never fit: MaxPending is %d", len(o.jobs), empty.room.jobs)
	}
	bound := fmt.Sprint("MaxPending, which is ", empty.room.jobs)
	if l.table.allows(amount{jobs: l.part.jobs}, empty.room.minus(o.total)) {
		bound = fmt.Sprint("MaxBytes, which is ", empty.room.bytes)
	}
	return fmt.Errorf("dispatch: %d jobs can never fit: the %d for %q are more than one key or tenant may hold of %s",
		len(o.jobs), l.part.jobs, l.name, bound)
}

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
	if l.table == nil {
		l.part = w.offer.total
	}
	ln := q.lines[l.place]
	if ln == nil {
		ln = &line[T]{least: l.part}
		q.lines[l.place] = ln
		q.turns.PushBack(&ln.node, ln)
	}
	ln.least = amount{min(ln.least.jobs, l.part.jobs), min(ln.least.bytes, l.part.bytes)}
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
		least := lack[T]{ln.waiters.Front().lack.place, ln.least}
		for w := range ln.waiters.All() {
			if q.plan.lacks(ln.least, least) || !q.offerAgain(w) && orderly {
				break
			}
		}
	}
}

// offerAgain admits w, or moves it to the line for another lack, or returns false.
func (q *Queue[T]) offerAgain(w *waiter[T]) bool {
	if q.plan.lacks(w.offer.total, w.lack) {
		return false
	}
	q.leave(w)
	if l, ok := q.plan.admit(valuesOf(w.ctx), &w.offer, true); ok {
		w.answer <- nil
	} else {
		q.join(w, l)
	}
	return true
}
