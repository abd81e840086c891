package dispatch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"
)

const defaultMaxPending = 4096

// forever bounds every delay, so that adding one to a time cannot overflow.
const forever = 100 * 365 * 24 * time.Hour

// Config describes a [Queue] of jobs of type T. Only Run is required.
//
// Its functions may be called concurrently, and under no lock. Tenant, Order, Size and
// each limit's Key are called once for a job, by the goroutine that adds it.
type Config[T any] struct {
	// Run makes one attempt at a job. Its context has the values of the one given to
	// Add. It is cancelled only by the pool's TaskTimeout, or when a Shutdown of the queue
	// or the pool expires. A panic is a permanent failure, with a [*workpool.PanicError].
	Run func(context.Context, T) error
	// OnDone is called once for each accepted job, with the result of its last attempt.
	// If the queue stopped while the job waited, the error matches [workpool.ErrDropped],
	// [workpool.ErrClosed] and that of any earlier attempt. The default logs errors with
	// [log/slog], without the job.
	//
	// A job keeps its worker, its keys and its room until OnDone returns.
	// A panic in it is logged.
	OnDone func(T, error)

	// Tenant names a job's owner. Tenants that compete for workers, or for a limit's
	// MaxRunning, get equal time. At a limit that has a rate they get equal turns.
	Tenant func(T) string
	// Order gives a job's key. The jobs of one key run one at a time, in the order in
	// which they were accepted, and each waits until the one before it is done, retries
	// included. The key "" has no order.
	Order func(T) string
	// Limits all hold at the moment that an attempt starts, across tenants.
	Limits []Limit[T]
	// Retry says how often and when a failed job is tried again.
	Retry Retry

	// MaxPending is how many jobs may be accepted and not yet done. Zero means 4096.
	// It may be [workpool.Unlimited]. It is a bound, not an allocation.
	MaxPending int
	// MaxBytes, if not zero, bounds the sum of Size over the same jobs.
	MaxBytes int
	// Size returns the bytes that a job holds.
	Size func(T) int
}

// A Limit bounds the jobs that have the same key. Set MaxRunning, PerSecond or both.
type Limit[T any] struct {
	// Key gives a job's key, such as its host. "" is a key like any other.
	// If Key is nil, there is one limit over all jobs.
	Key func(T) string
	// MaxRunning is how many of a key's jobs may run at once.
	MaxRunning int
	// PerSecond is how many of a key's attempts may start in a second.
	PerSecond float64
	// Burst is how many may start together after a lull. Zero means 1, except that jobs which
	// a late timer held up may catch up by 10 ms, so that any PerSecond is reached. A Burst
	// that is set is never passed, and needs to hold what a millisecond or two earn.
	Burst int
}

func (c *Config[T]) check() error {
	switch {
	case c.Run == nil:
		return errors.New("dispatch: Run is nil")
	case c.MaxPending < 0:
		return negative("MaxPending", c.MaxPending)
	case c.MaxBytes < 0:
		return negative("MaxBytes", c.MaxBytes)
	case c.MaxBytes > 0 && c.Size == nil:
		return errors.New("dispatch: MaxBytes needs Size")
	case c.MaxBytes == 0 && c.Size != nil:
		return errors.New("dispatch: Size would be ignored without MaxBytes")
	}
	for i, l := range c.Limits {
		if err := l.check(fmt.Sprintf("Limits[%d]", i)); err != nil {
			return err
		}
	}
	return c.Retry.check()
}

func (l Limit[T]) check(name string) error {
	switch {
	case l.MaxRunning < 0:
		return negative(name+".MaxRunning", l.MaxRunning)
	case l.Burst < 0:
		return negative(name+".Burst", l.Burst)
	case !(l.PerSecond >= 0) || math.IsInf(l.PerSecond, 1):
		return fmt.Errorf("dispatch: %s.PerSecond is %v, want a finite number, 0 or more", name, l.PerSecond)
	case l.PerSecond == 0 && l.Burst > 0:
		return fmt.Errorf("dispatch: %s.Burst would be ignored without PerSecond", name)
	case l.PerSecond == 0 && l.MaxRunning == 0:
		return fmt.Errorf("dispatch: %s would be ignored without MaxRunning or PerSecond", name)
	case l.interval()*float64(max(l.Burst, 1)) > float64(forever):
		return fmt.Errorf("dispatch: %s.PerSecond is %v, which takes over 100 years to earn its Burst", name, l.PerSecond)
	}
	return nil
}

// interval returns the nanoseconds between starts, or 0 if l has no rate.
func (l Limit[T]) interval() float64 {
	if l.PerSecond == 0 {
		return 0
	}
	return math.Ceil(float64(time.Second) / l.PerSecond)
}

// slack returns how late a timer may be without costing l any of its rate.
func (l Limit[T]) slack() time.Duration {
	if l.Burst > 0 {
		return 0
	}
	return 10 * time.Millisecond
}

func negative[N int | time.Duration](name string, got N) error {
	return fmt.Errorf("dispatch: %s is %v, want 0 or more", name, got)
}
