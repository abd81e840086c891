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
// open, and does not resume it if it is paused.
//
// Close may be called repeatedly and concurrently. It returns nil, except to Run and OnDone,
// for which it closes the queue and cannot wait. Another of the pool's tasks holds its worker
// while it waits, so it must not be the last that the jobs could have.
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
	if ctx.Done() == nil && (isTaskOf(ctx, q.pool) || isTaskOf(ctx, q.reporters)) {
		go q.Close()
		return errSelfWait
	}
	if q.pool.Closed() {
		q.stop()
	}
	select {
	case <-q.done:
	case <-ctx.Done():
	}
	q.mu.Lock()
	drained, jobs := q.drained, q.evict()
	ticket := q.ticket && drained // or else the pool is about to drop it
	q.ticket = ticket
	q.unlock()
	switch {
	case !drained:
		_ = q.pool.Shutdown(ctx) // fails as ctx has
		q.drop(jobs)
		return ctx.Err()
	case ticket:
		// It has no job left to run, but may be queued behind others' tasks for any length of time.
		go q.pool.Close()
		return nil
	}
	return q.pool.Close()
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

// stop stops the queue, and drops the jobs that wait.
func (q *Queue[T]) stop() {
	q.mu.Lock()
	jobs := q.evict()
	q.unlock()
	q.drop(jobs)
}

// drop reports and releases jobs that count as running, but will not run.
func (q *Queue[T]) drop(jobs fifo[T]) {
	report := func(context.Context) error {
		var t turn[T]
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
		reporter.Go(func() { _ = q.reporters.Do(context.Background(), report) })
		reporter.Wait()
	}
}
