package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/basin/basin/workpool"
)

// slice is how long a ticket goes on starting jobs. It spreads the cost of a task over
// many short jobs, and is as long as a pool's worker stays with one sub-pool.
const slice = 50 * time.Microsecond

// trivial is the time of a job so short that two workers would spend longer in passing the
// plan between their caches than they save by sharing the work.
const trivial = 250 * time.Nanosecond

var errGoexit = errors.New("runtime.Goexit was called")

// A turn is one attempt at a job, and what came of it.
type turn[T any] struct {
	ticket   context.Context // of the task that takes it
	job      *job[T]
	started  time.Duration
	shares   []*share[T] // at limits, that count the job as running
	stage    stage
	delay    time.Duration // before the retry
	panicked bool          // a ticket ends with such a turn
}

// A stage says how far a turn has got.
type stage int

const (
	running   stage = iota // Run has been called
	retrying               // the job is to be tried again
	reporting              // OnDone has been called
	dropping               // the same, for a job that was waiting
)

// serve is a ticket: a task of the pool that chooses its jobs only once it has a worker.
func (q *Queue[T]) serve(ctx context.Context) {
	_ = q.crew.Do(context.Background(), func(member context.Context) error { // refuses nothing
		q.run(ctx, member)
		return nil
	})
}

// run runs a ticket's jobs. It is given its contexts in the pool and in the crew.
func (q *Queue[T]) run(ctx, member context.Context) {
	t := turn[T]{ticket: ctx}
	var c *runContext
	defer q.rescue(&t)
	began := q.now()
	for q.step(&t, began, true); t.job != nil; {
		j := t.job
		if !c.suits(j.values, j.attempts) {
			c = &runContext{Context: ctx, member: member, values: j.values, attempt: j.attempts}
		}
		j.err = q.cfg.Run(c, j.value)
		if j.err != nil && q.cfg.Retry.allows(j.attempts, j.err) {
			t.delay, t.stage = q.cfg.Retry.delay(j.attempts, j.err), retrying
		} else {
			t.stage = reporting
			q.cfg.OnDone(j.value, j.err)
		}
		// A clock that has not moved is too coarse to end the slice, or is a synctest bubble's.
		now := q.now()
		q.step(&t, now, now > t.started && now-began < slice && ctx.Err() == nil)
	}
}

// rescue is deferred to end t if Run or OnDone panics, or calls runtime.Goexit.
func (q *Queue[T]) rescue(t *turn[T]) {
	if t.job == nil {
		return
	}
	value := recover()
	if t.stage != running {
		defer q.step(t, q.now(), false)
		if value != nil {
			slog.Error("dispatch: OnDone panicked", "panic", value, "stack", string(debug.Stack()))
		}
		return
	}
	if value == nil {
		value = errGoexit
	}
	t.job.err = &workpool.PanicError{Value: value, Stack: debug.Stack()}
	t.stage, t.panicked = reporting, true
	defer q.rescue(t)
	q.cfg.OnDone(t.job.value, t.job.err)
}

// step ends the turn t, or with no job there uses up the ticket. Then, if more is set
// and a job can start, it makes t that job's turn.
func (q *Queue[T]) step(t *turn[T], now time.Duration, more bool) {
	var dropped fifo[T]
	if now-t.started < trivial {
		q.mu.LockPatiently()
	} else {
		q.mu.Lock()
	}
	p, j := &q.plan, t.job
	p.advance(now)
	switch {
	case j == nil:
		q.ticket = false
	case t.stage == reporting:
		if j.err == nil {
			p.stats.Succeeded++
		} else if p.stats.Failed++; t.panicked {
			p.stats.Panicked++
		}
		p.stop(t)
		p.finish(j)
	case t.stage == dropping:
		p.stats.Running--
		p.stats.Dropped++
		p.release(j)
	case q.stopped:
		p.stop(t)
		p.stats.Running++
		dropped = single(j)
	default:
		p.stop(t)
		p.retry(j, t.delay)
	}
	t.job, t.stage, t.started, t.shares = nil, running, now, t.shares[:0]
	if more {
		p.start(t)
	}
	if q.turns.Len() > 0 {
		q.letIn()
	}
	q.unlockFor(t.ticket)
	if dropped.len > 0 {
		q.drop(dropped)
	}
}

// logFailure is the default OnDone. It leaves out the job, which may be large or secret.
func logFailure(pool *workpool.Pool, err error) {
	if err == nil {
		return
	}
	attrs := []any{"pool", pool.Name(), "error", err}
	if p := (*workpool.PanicError)(nil); errors.As(err, &p) {
		attrs = append(attrs, "stack", string(p.Stack))
	}
	slog.Error("dispatch: job failed", attrs...)
}
