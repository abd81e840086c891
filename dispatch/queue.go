package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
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

	// crew knows the goroutines that call Run and OnDone, as each does so inside its Do. It is
	// apart from pool, because OnDone must hear of dropped jobs when that runs no more tasks.
	crew *workpool.Pool

	done   context.Context // ends once the queue is closed and has nothing pending
	finish context.CancelFunc
	asked  atomic.Pointer[chan struct{}] // from the first Close on, closed and replaced as each ticket reaches pool

	_ [64]byte // what is read without mu shares no cache line with what every job writes

	// mu guards the rest. Whoever changes the plan releases mu through unlock, which
	// does whatever the change calls for.
	mu   lock.Mutex
	plan plan[T]

	ticket bool // a task has been submitted that has not yet looked for a job

	timer *time.Timer
	due   time.Duration // when timer will fire, or 0

	lines map[place[T]]*line[T]
	turns list.List[*line[T]] // the same lines, next to be looked at first

	closed   bool // it accepts jobs only from its own Run
	stopped  bool // it accepts and starts none
	orphaned bool // it was the pool that stopped it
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
	crew, err := workpool.New(workpool.Config{MaxWorkers: workpool.Unlimited, OnPanic: func(context.Context, *workpool.PanicError) {}})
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
	q := &Queue[T]{cfg: cfg, pool: sub, crew: crew, epoch: time.Now(), lines: map[place[T]]*line[T]{}}
	q.done, q.finish = context.WithCancel(context.Background())
	q.task = q.serve
	q.plan.init(&cfg)
	q.timer = time.AfterFunc(forever, q.ring)
	q.timer.Stop()
	// A group's context is how a pool tells that it has closed, and will run no more tickets.
	_, open := sub.Group(context.Background())
	context.AfterFunc(open, q.stop)
	return q, nil
}

func (q *Queue[T]) now() time.Duration { return time.Since(q.epoch) }

// unlock sets the timer, unlocks q.mu, and asks the pool for a worker if a job could use
// one. So while a job can start, a ticket is on its way.
//
// One ticket at a time is enough, as each asks for the next before it runs its job.
func (q *Queue[T]) unlock() { q.unlockFor(context.Background()) }

// unlockFor is unlock for a caller that may be a ticket, with the given context.
func (q *Queue[T]) unlockFor(ticket context.Context) {
	if q.closed && q.plan.held.jobs == 0 && q.done.Err() == nil {
		q.stopped = true
		q.plan.advance(q.plan.now + forever) // no rate matters now, so forget the keys that rest
		q.timer.Stop()
		q.finish()
	}
	if alarms := q.plan.alarms; len(alarms) > 0 && (q.due == 0 || alarms[0].rank < q.due) {
		q.due = alarms[0].rank
		q.timer.Reset(q.due - q.now())
	}
	ask := !q.ticket && q.plan.workers.busy()
	q.ticket = q.ticket || ask
	q.mu.Unlock()
	if !ask {
		return
	}
	if q.pool.Submit(context.Background(), q.task) != nil {
		q.askClosedPool(ticket)
	}
	if q.asked.Load() != nil {
		close(*q.asked.Swap(newSignal()))
	}
}

func newSignal() *chan struct{} {
	c := make(chan struct{})
	return &c
}

// ring is called by the timer.
func (q *Queue[T]) ring() {
	q.mu.Lock()
	q.due = 0
	q.plan.advance(q.now())
	q.unlock()
}
