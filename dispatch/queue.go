package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool"
)

// A Queue holds jobs until they can run, and then runs them on a pool. Make one with
// [New]. Its methods may be called concurrently.
type Queue[T any] struct {
	cfg   Config[T]
	pool  *workpool.Pool // its own sub-pool, which never blocks, rejects or sheds
	task  func(context.Context)
	epoch time.Time
	done  chan struct{} // closed once the queue is closed and has nothing pending

	// reporters lets Close know an OnDone that is told of a dropped job. It has no goroutines.
	reporters *workpool.Pool

	_ [64]byte // what is read without mu shares no cache line with what every job writes

	// mu guards the rest. Whoever changes the plan releases mu through unlock, which
	// does whatever the change calls for.
	mu   lock.Mutex
	plan plan[T]

	ticket  bool        // a task has been submitted that has not yet looked for a job
	unwatch func() bool // stops watching for the end of the pool

	timer *time.Timer
	due   time.Duration // when timer will fire, or 0

	lines map[place[T]]*line[T]
	turns list.List[*line[T]] // the same lines, next to be looked at first

	closed  bool // it accepts jobs only from its own Run
	stopped bool // it accepts and starts none
	drained bool // done is closed
}

// New returns a queue that runs its jobs on pool, or an error that names the field of cfg
// that is wrong. It returns [workpool.ErrClosed] if pool is closed. It starts no goroutine.
// The pool keeps the queue until one of the two is closed.
func New[T any](pool *workpool.Pool, cfg Config[T]) (*Queue[T], error) {
	if pool == nil {
		return nil, errors.New("dispatch: nil pool")
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	reporters, err := workpool.New(workpool.Config{MaxWorkers: workpool.Unlimited, OnPanic: func(context.Context, *workpool.PanicError) {}})
	if err != nil {
		return nil, err
	}
	sub, err := pool.Sub(workpool.SubConfig{Name: "dispatch", QueueSize: workpool.Unlimited})
	if err != nil {
		return nil, err
	}
	cfg.Limits, cfg.MaxPending = slices.Clone(cfg.Limits), cmp.Or(cfg.MaxPending, defaultMaxPending)
	if cfg.OnDone == nil {
		cfg.OnDone = func(_ T, err error) { logFailure(pool, err) }
	}
	q := &Queue[T]{cfg: cfg, pool: sub, reporters: reporters, epoch: time.Now(), done: make(chan struct{}), lines: map[place[T]]*line[T]{}}
	q.task = q.serve
	q.plan.init(&cfg)
	q.timer = time.AfterFunc(forever, q.ring)
	q.timer.Stop()
	// A group's context is how a pool tells that it has closed, and will run no more tickets.
	_, open := sub.Group(context.Background())
	q.mu.Lock() // it may have already
	defer q.mu.Unlock()
	q.unwatch = context.AfterFunc(open, q.stop)
	return q, nil
}

func (q *Queue[T]) now() time.Duration { return time.Since(q.epoch) }

// unlock sets the timer, unlocks q.mu, and asks the pool for a worker if a job could use
// one. So while a job can start, a ticket is on its way.
//
// One ticket at a time is enough, as each asks for the next before it runs its job.
func (q *Queue[T]) unlock() {
	if q.closed && q.plan.held.jobs == 0 && !q.drained {
		q.drained, q.stopped = true, true
		q.plan.advance(q.plan.now + forever) // no rate matters now, so forget the keys that rest
		q.timer.Stop()
		q.unwatch()
		close(q.done)
	}
	if alarms := q.plan.alarms; len(alarms) > 0 && (q.due == 0 || alarms[0].rank < q.due) {
		q.due = alarms[0].rank
		q.timer.Reset(q.due - q.now())
	}
	ask := !q.ticket && q.plan.workers.busy()
	q.ticket = q.ticket || ask
	q.mu.Unlock()
	if ask && q.pool.Submit(context.Background(), q.task) != nil {
		go q.stop() // not here: the caller may be an Add that holds a lock which OnDone takes
	}
}

// ring is called by the timer.
func (q *Queue[T]) ring() {
	q.mu.Lock()
	q.due = 0
	q.plan.advance(q.now())
	q.unlock()
}
