package workpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/basin/basin/workpool/internal/sched"
	"github.com/basin/basin/workpool/internal/share"
)

const (
	// Unlimited removes the bound from MaxWorkers or QueueSize.
	Unlimited = math.MaxInt
	// NoQueue is the QueueSize of a pool that accepts a task only if it can
	// start at once.
	NoQueue = math.MinInt
)

const (
	defaultQueueSize   = 4096
	defaultIdleTimeout = 10 * time.Second
)

// Config describes a [Pool]. Only MaxWorkers is required.
//
// The callbacks may be called concurrently. They hold no slot and no lock, and
// may panic or use the pool, but must not close it or wait for it to empty.
// Each call under way takes a goroutine. Whoever waits for the task waits for the
// call, and so for any work that the call waits for.
type Config struct {
	// Name identifies the pool in logs, reports and profile labels.
	Name string

	// MaxWorkers is how many tasks may run at once. It may be [Unlimited].
	MaxWorkers int
	// MinWorkers is how many goroutines New starts and the pool keeps while
	// it is idle. The others start on demand.
	MinWorkers int
	// IdleTimeout is how long the others wait for a task before they exit,
	// plus up to a sixteenth. Zero means 10 seconds.
	IdleTimeout time.Duration
	// Adaptive makes the pool search, while it has a backlog, for the lowest
	// limit up to MaxWorkers that gives the best throughput.
	Adaptive bool

	// QueueSize is how many tasks may wait for a slot. Zero means 4096. It
	// may be [NoQueue] or [Unlimited]. It is a bound, not an allocation.
	QueueSize int
	// Overflow says what happens to a task that finds the pool full.
	Overflow Overflow
	// Order says which of the pool's own queued tasks starts next.
	Order Order
	// Share says how sub-pools divide the slots.
	Share Share
	// MaxQueueDelay, if not zero, drops tasks that have waited this long in
	// the pool's own queue. A sub-pool has its own.
	MaxQueueDelay time.Duration
	// TaskTimeout, if not zero, gives each task's context a deadline this long
	// after the task starts. That context also ends when the task returns,
	// which cancels any Async or group that the task has left behind. Tasks
	// that take no context, such as those of Go, are unaffected.
	TaskTimeout time.Duration

	// OnPanic is called when a task panics or calls [runtime.Goexit], with
	// the values of the task's context. The default logs the error and its
	// stack with [log/slog], at level Error.
	OnPanic func(ctx context.Context, err *PanicError)
	// OnDrop is called when an accepted task will never run, with the values
	// of its context and a reason that matches [ErrDropped]. Without it, dropped
	// tasks that nobody waits for are logged with [log/slog], at level Warn: the
	// first at once, and the rest in a summary every 10 seconds and at Close.
	OnDrop func(ctx context.Context, reason error)

	// Timings turns on the histograms that [Pool.Timings] returns.
	Timings bool
	// Labels makes profiles show, for each task, the label "pool" with its
	// pool's Name, and the [runtime/pprof] labels of its context. Without
	// it, workers have no labels. A task that runs on its waiter's goroutine has
	// that goroutine's, and Labels sets and restores them as [runtime/pprof.Do] does.
	Labels bool
	// StuckAfter, if not zero, reports a task that has held its slot this
	// long, and a pool with a backlog that has started nothing for this long.
	StuckAfter time.Duration
	// OnStuck receives those reports. The default logs them with [log/slog],
	// at level Warn.
	OnStuck func(Stuck)
}

// SubConfig describes a sub-pool; see [Pool.Sub]. Fields mean what they do in
// [Config]. The workers, callbacks and instruments are the parent's.
type SubConfig struct {
	Name string
	// MaxWorkers is how many of the parent's slots the sub-pool may hold.
	// Zero means all of them, also after the parent is resized.
	MaxWorkers int
	QueueSize  int
	// Overflow may not be [CallerRuns], which would escape the parent's limit.
	Overflow      Overflow
	Order         Order
	Share         Share
	MaxQueueDelay time.Duration
	// TaskTimeout is the parent's if it is zero.
	TaskTimeout time.Duration

	// Priority ranks the sub-pool, higher first, if the parent's Share is
	// [Priority].
	Priority int
	// Weight is the sub-pool's part, if the parent's Share is [Fair] or
	// [RoundRobin]. Zero means 1.
	Weight int
}

// own returns the fields that each pool of a tree has for itself.
func (c Config) own() SubConfig {
	return SubConfig{
		Name:          c.Name,
		MaxWorkers:    c.MaxWorkers,
		QueueSize:     c.QueueSize,
		Overflow:      c.Overflow,
		Order:         c.Order,
		Share:         c.Share,
		MaxQueueDelay: c.MaxQueueDelay,
		TaskTimeout:   c.TaskTimeout,
	}
}

// engine returns c, with its defaults, for the pool p.
func (c SubConfig) engine(p *Pool) sched.PoolConfig {
	return sched.PoolConfig{
		Name:          c.Name,
		Limit:         cmp.Or(c.MaxWorkers, Unlimited),
		QueueSize:     max(cmp.Or(c.QueueSize, defaultQueueSize), 0),
		Overflow:      sched.Overflow(c.Overflow),
		LIFO:          c.Order == LIFO,
		MaxQueueDelay: c.MaxQueueDelay,
		TaskTimeout:   c.TaskTimeout,
		Share:         share.Policy(c.Share),
		Weight:        max(c.Weight, 1),
		Priority:      c.Priority,
		Front:         p,
	}
}

// engine returns the part of c that a whole tree shares, with its defaults.
func (c Config) engine(r *reporter) sched.Config {
	return sched.Config{
		MinWorkers:  c.MinWorkers,
		IdleTimeout: cmp.Or(c.IdleTimeout, defaultIdleTimeout),
		StuckAfter:  c.StuckAfter,
		Adaptive:    c.Adaptive,
		Timings:     c.Timings,
		Labels:      c.Labels,
		OnDrop:      c.OnDrop != nil,
		Reporter:    r,
	}
}

func (c Config) check() error {
	switch {
	case c.MaxWorkers <= 0:
		return badField("MaxWorkers", c.MaxWorkers, "a positive number or Unlimited")
	case c.MinWorkers < 0 || c.MinWorkers == Unlimited:
		return badField("MinWorkers", c.MinWorkers, "a number from 0 to MaxWorkers")
	case c.MinWorkers > c.MaxWorkers:
		return fmt.Errorf("workpool: MinWorkers is %d, above MaxWorkers, which is %d", c.MinWorkers, c.MaxWorkers)
	case c.IdleTimeout < 0:
		return badField("IdleTimeout", c.IdleTimeout, "0 or more")
	case c.StuckAfter < 0:
		return badField("StuckAfter", c.StuckAfter, "0 or more")
	case c.OnStuck != nil && c.StuckAfter == 0:
		return errors.New("workpool: OnStuck would be ignored without StuckAfter")
	case c.Labels && c.Name == "":
		return errors.New("workpool: Labels needs a Name")
	}
	return c.own().checkQueue()
}

// check reports what is wrong with c for a parent that shares as given.
func (c SubConfig) check(parent Share) error {
	switch {
	case c.MaxWorkers < 0:
		return badField("MaxWorkers", c.MaxWorkers, "0 or more")
	case c.Overflow == CallerRuns:
		return errors.New("workpool: Overflow is CallerRuns, which would let a sub-pool escape its parent's limit")
	case c.Weight < 0:
		return badField("Weight", c.Weight, "0 or more")
	case c.Weight > 1 && parent != Fair && parent != RoundRobin:
		return fmt.Errorf("workpool: Weight would be ignored, as the parent's Share is %v", parent)
	case c.Priority != 0 && parent != Priority:
		return fmt.Errorf("workpool: Priority would be ignored, as the parent's Share is %v", parent)
	}
	return c.checkQueue()
}

func (c SubConfig) checkQueue() error {
	switch {
	case c.QueueSize < 0 && c.QueueSize != NoQueue:
		return badField("QueueSize", c.QueueSize, "0 or more, NoQueue or Unlimited")
	case c.MaxQueueDelay < 0:
		return badField("MaxQueueDelay", c.MaxQueueDelay, "0 or more")
	case c.TaskTimeout < 0:
		return badField("TaskTimeout", c.TaskTimeout, "0 or more")
	case c.QueueSize == Unlimited && c.Overflow != Block:
		return fmt.Errorf("workpool: Overflow %v would be ignored, as QueueSize is Unlimited", c.Overflow)
	case c.QueueSize == NoQueue && c.Overflow == DropOldest:
		return errors.New("workpool: Overflow DropOldest has nothing to drop, as QueueSize is NoQueue")
	}
	return errors.Join(overflows.check(c.Overflow), orders.check(c.Order), shares.check(c.Share))
}

func badField[T int | time.Duration](name string, got T, want string) error {
	return fmt.Errorf("workpool: %s is %v, want %s", name, got, want)
}
