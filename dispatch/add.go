package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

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
// The pool cannot see that any other caller is waiting, so its other tasks must use
// [Queue.TryAdd].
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
	names := slices.Grow(make([]string, 0, 8), len(jobs)*len(q.namers)) // on the stack, for a job or two
	sizes := slices.Grow(make([]int, 0, 4), len(jobs))
	total, largest := amount{jobs: len(jobs)}, 0
	for _, job := range jobs {
		for _, namer := range q.namers {
			names = append(names, callIfSet(namer, job))
		}
		size := callIfSet(q.cfg.Size, job)
		if size < 0 || size > math.MaxInt-total.bytes {
			return fmt.Errorf("dispatch: a job's Size is %d, want the bytes that it holds", size)
		}
		sizes, total.bytes, largest = append(sizes, size), total.bytes+size, max(largest, size)
	}
	var o offer[T] // a literal would be built and then copied, which is slow
	o.jobs, o.names, o.sizes, o.total = jobs, names, sizes, total
	if !q.ticket.Load() && q.pool.Closed() { // if a ticket is on its way, that will find out
		return workpool.ErrClosed
	}

	var l lack[T]
	q.lock()
	if !q.closed && (len(jobs) == 0 || q.plan.admit(valuesOf(ctx), &o, true, &l)) {
		q.unlock()
		return nil
	}
	own := false
	if wait { // only now is it worth asking the pool who calls, which may not be done under the lock
		q.unlock()
		own = isTaskOf(ctx, q.pool)
		q.lock()
	}
	if q.stopped || q.closed && !own {
		q.unlock()
		return workpool.ErrClosed
	}
	if wait && q.plan.admit(valuesOf(ctx), &o, !own || largest > q.cfg.MaxBytes, &l) {
		q.unlock()
		return nil
	}
	if err := q.neverFits(&o); err != nil || !wait {
		q.plan.stats.Rejected += uint64(len(jobs))
		q.unlock()
		return cmp.Or(err, workpool.ErrFull)
	}
	w := &waiter[T]{
		offer:  offer[T]{slices.Clone(jobs), slices.Clone(names), slices.Clone(sizes), total},
		lack:   l,
		ctx:    ctx,
		answer: make(chan error, 1),
	}
	q.join(w)
	q.unlock()
	return q.await(w)
}

func callIfSet[T, R any](f func(T) R, job T) (r R) {
	if f != nil {
		r = f(job)
	}
	return r
}

// neverFits returns an error if an empty queue would refuse o.
func (q *Queue[T]) neverFits(o *offer[T]) error {
	room, total := q.plan.room, o.total
	switch {
	case total.bytes > room.bytes:
		return fmt.Errorf("dispatch: %d bytes can never fit: MaxBytes is %d", total.bytes, room.bytes)
	case total.jobs > room.jobs:
		return fmt.Errorf("dispatch: %d jobs can never fit: MaxPending is %d", total.jobs, room.jobs)
	case total.jobs == 1 || total.jobs <= room.jobs/2 && total.bytes <= room.bytes/2: // whatever their keys
		return nil
	}
	empty := new(plan[T])
	empty.init(&q.cfg)
	var l lack[T]
	if empty.admit(context.Background(), o, true, &l) {
		return nil
	}
	bound := "MaxPending"
	if l.at.table.allows(amount{jobs: l.need.jobs}, room.minus(total)) {
		bound = "MaxBytes"
	}
	return fmt.Errorf("dispatch: %d jobs can never fit: the %d for %q would take more of %s than one key or tenant may",
		total.jobs, l.need.jobs, l.at.name, bound)
}
