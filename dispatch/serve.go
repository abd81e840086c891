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

var errGoexit = errors.New("runtime.Goexit was called")

// A turn is one attempt at a job, and what came of it.
type turn[T any] struct {
	job      *job[T]
	started  time.Duration
	panicked bool
	retry    bool
	delay    time.Duration // before the retry
	reported bool          // OnDone has been called
}

// serve is a ticket: a task of the pool that chooses its jobs only once it has a worker.
func (q *Queue[T]) serve(ctx context.Context) {
	var t turn[T]
	var c *runContext
	defer func() {
		if t.job != nil { // Run or OnDone called runtime.Goexit, as OnDone may yet
			defer func() { q.step(&t, q.now(), false) }()
			q.conclude(&t)
		}
	}()
	began := q.now()
	for q.step(&t, began, true); t.job != nil; {
		if j := t.job; !c.suits(j.values, j.attempts) {
			c = &runContext{Context: ctx, values: j.values, attempt: j.attempts}
		}
		q.run(c, &t)
		q.conclude(&t)
		// A clock that has not moved is too coarse to end the slice, or is a synctest bubble's.
		now := q.now()
		q.step(&t, now, now > t.started && now-began < slice && ctx.Err() == nil)
	}
}

// step ends the turn t, or with no job there uses up the ticket. Then, if more is set
// and a job can start, it makes t that job's turn.
func (q *Queue[T]) step(t *turn[T], now time.Duration, more bool) {
	var dropped fifo[T]
	q.mu.Lock()
	p := &q.plan
	p.advance(now)
	if t.job != nil {
		p.stop(t.job, now-t.started)
	}
	switch j := t.job; {
	case j == nil:
		q.ticket.Store(false)
	case t.retry && q.stopped:
		p.stats.Running++
		dropped.push(j)
	case t.retry:
		p.retry(j, t.delay)
	default:
		if j.err == nil {
			p.stats.Succeeded++
		} else if p.stats.Failed++; t.panicked {
			p.stats.Panicked++
		}
		p.finish(j)
		q.freed = q.turns.Len() > 0
	}
	*t = turn[T]{started: now}
	if more {
		t.job = p.start()
	}
	q.unlock()
	if dropped.len > 0 {
		q.drop(dropped)
	}
}

// run makes the attempt, and decides whether there is to be another.
func (q *Queue[T]) run(c *runContext, t *turn[T]) {
	j := t.job
	defer func() {
		if t.panicked {
			value := recover()
			if value == nil {
				value = errGoexit
			}
			j.err = &workpool.PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	t.panicked = true
	j.err = q.cfg.Run(c, j.value)
	t.delay, t.retry = q.cfg.Retry.delay(j.attempts, j.err)
	t.panicked = false
}

// conclude calls OnDone, if t was its job's last turn and it has not done so yet.
func (q *Queue[T]) conclude(t *turn[T]) {
	if !t.retry && !t.reported {
		t.reported = true
		q.report(t.job.value, t.job.err)
	}
}

// report calls OnDone, and logs it if that panics.
func (q *Queue[T]) report(job T, err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error("dispatch: OnDone panicked", "panic", value, "stack", string(debug.Stack()))
		}
	}()
	q.cfg.OnDone(job, err)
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
