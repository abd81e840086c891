package dispatch

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/basin/basin/workpool"
)

var (
	errSelfWait = errors.New("dispatch: the queue is closed, but a job cannot wait for itself")
	// errDropped wraps two errors without their texts, which speak of a pool and its tasks.
	errDropped = fmt.Errorf("dispatch: job dropped, as its queue or pool was closed%.0w%.0w", workpool.ErrDropped, workpool.ErrClosed)
)

// Close refuses new jobs, fails the calls of Add that wait with [workpool.ErrClosed], and
// blocks until every accepted job is done, through all its retries. It leaves the pool
// open. If that is paused, the jobs and Close wait until it is resumed.
//
// Close may be called repeatedly and concurrently, and by the pool's tasks, which lend the
// jobs their workers meanwhile. If jobs were dropped because the pool was closed first, it
// returns an error that matches [workpool.ErrDropped]. To Run and OnDone it returns an
// error at once: it closes the queue, and cannot wait.
func (q *Queue[T]) Close() error { return q.Shutdown(context.Background()) }

// Shutdown is [Queue.Close] until ctx ends. Then it cancels the contexts of the running
// jobs with cause [workpool.ErrClosed], gives OnDone the jobs that wait, and returns
// ctx.Err(). It does not wait for the running jobs, which are not retried. A later Close does.
func (q *Queue[T]) Shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	q.mu.Lock()
	q.close()
	q.unlock()
	if ctx.Done() == nil && q.isOwn(ctx) {
		go q.Close()
		return errSelfWait
	}
	q.drain(ctx)
	q.mu.Lock()
	drained, jobs := q.done.Err() != nil, q.evict()
	ticket := q.ticket && drained // or else the pool is about to drop it
	q.ticket = ticket
	orphaned, dropped := q.orphaned, q.plan.stats.Dropped
	q.unlock()
	switch {
	case !drained:
		// Neither can go first: the pool's OnDrop may close the queue, and so wait for the
		// jobs, and OnDone may wait for a running job that is yet to be cancelled.
		var dropping sync.WaitGroup
		dropping.Go(func() { q.drop(jobs) })
		_ = q.pool.Shutdown(ctx) // fails as ctx has
		dropping.Wait()
		return ctx.Err()
	case ticket:
		// It has no job left to run, but may be queued behind others' tasks for any length of time.
		go q.pool.Close()
	default:
		q.pool.Close()
	}
	if orphaned && dropped > 0 {
		return fmt.Errorf("dispatch: the pool was closed before the queue, which dropped %d of its jobs%.0w", dropped, errDropped)
	}
	return nil
}

// drain waits until the queue is done or ctx ends. It waits for each ticket through the
// pool, so that a caller which holds a worker lends it.
func (q *Queue[T]) drain(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(q.done, cancel)()
	q.asked.CompareAndSwap(nil, newSignal())
	for ctx.Err() == nil && q.done.Err() == nil {
		asked := *q.asked.Load()
		if closed := q.pool.Closed(); q.pool.Wait(ctx) == nil && closed {
			q.stop()
		}
		select {
		case <-asked:
		case <-ctx.Done():
		}
	}
}

// askClosedPool is for a ticket that the pool has refused. While the pool drains, it takes
// one only from another, so the queue goes on for as long as any job is running.
func (q *Queue[T]) askClosedPool(ticket context.Context) {
	refused := q.pool.Submit(ticket, q.task) != nil
	q.mu.Lock()
	defer q.mu.Unlock() // unlock would ask again
	if q.close(); refused {
		if q.ticket = false; q.plan.stats.Running == 0 {
			go q.stop() // not here: the caller may be an Add that holds a lock which OnDone takes
		}
	}
}

// close refuses new jobs, and those that wait for room.
func (q *Queue[T]) close() {
	q.closed = true
	for q.turns.Len() > 0 {
		w := q.turns.Front().waiters.Front()
		q.leave(w)
		w.answer <- workpool.ErrClosed
	}
}

// evict stops the queue. It returns the jobs that were waiting, for the caller to drop.
func (q *Queue[T]) evict() fifo[T] {
	q.close()
	q.stopped = true
	return q.plan.evict()
}

// stop stops the queue, as its pool will run no more, and drops the jobs that wait.
func (q *Queue[T]) stop() {
	q.mu.Lock()
	q.orphaned = q.orphaned || !q.stopped
	jobs := q.evict()
	q.unlock()
	q.drop(jobs)
}

// drop reports and releases jobs that count as running, but will not run.
func (q *Queue[T]) drop(jobs fifo[T]) {
	report := func(context.Context) error {
		t := turn[T]{ticket: context.Background()}
		defer q.rescue(&t)
		for jobs.len > 0 {
			t.job, t.stage = jobs.pop(), dropping
			err := errDropped
			if last := t.job.err; last != nil {
				err = fmt.Errorf("%w; its last attempt failed: %w", err, last)
			}
			q.cfg.OnDone(t.job.value, err)
			q.step(&t, q.now(), false)
		}
		return nil
	}
	for jobs.len > 0 {
		// OnDone may end the goroutine with runtime.Goexit. Do refuses nothing.
		var reporter sync.WaitGroup
		reporter.Go(func() { _ = q.crew.Do(context.Background(), report) })
		reporter.Wait()
	}
}
