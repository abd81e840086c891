package dispatch

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	defaultMinDelay = 100 * time.Millisecond
	defaultMaxDelay = 30 * time.Second
)

// Retry says how a job whose Run returned an error is tried again. Meanwhile the job
// holds its room and its place in its Order, but no worker and no part of a limit.
type Retry struct {
	// Attempts is how many times a job may run in all. Zero means 1.
	Attempts int
	// The first delay is MinDelay, and each doubles the last. Jitter adds up to half, but
	// no delay is over MaxDelay. Zero means 100 ms and 30 s, or the other if that is nearer.
	MinDelay, MaxDelay time.Duration
}

func (r Retry) check() error {
	switch {
	case r.Attempts < 0:
		return negative("Retry.Attempts", r.Attempts)
	case r.MinDelay < 0:
		return negative("Retry.MinDelay", r.MinDelay)
	case r.MaxDelay < 0:
		return negative("Retry.MaxDelay", r.MaxDelay)
	case r.Attempts <= 1 && r.MinDelay > 0:
		return errors.New("dispatch: Retry.MinDelay would be ignored, as Retry.Attempts is under 2")
	case r.Attempts <= 1 && r.MaxDelay > 0:
		return errors.New("dispatch: Retry.MaxDelay would be ignored, as Retry.Attempts is under 2")
	case r.MaxDelay > 0 && r.MinDelay > r.MaxDelay:
		return fmt.Errorf("dispatch: Retry.MinDelay is %v, above Retry.MaxDelay, which is %v", r.MinDelay, r.MaxDelay)
	}
	return nil
}

// allows reports whether a job is tried again after the given attempt failed with err.
func (r Retry) allows(attempt int, err error) bool {
	return attempt < r.Attempts && !errors.As(err, new(*permanentError))
}

// delay returns how long it waits first.
func (r Retry) delay(attempt int, err error) time.Duration {
	if asked := (*retryAfterError)(nil); errors.As(err, &asked) && asked.delay > 0 {
		return min(asked.delay, forever)
	}
	most := min(cmp.Or(r.MaxDelay, max(defaultMaxDelay, r.MinDelay)), forever)
	least := min(cmp.Or(r.MinDelay, defaultMinDelay), most)
	// The top of the range is capped, not the result, so delays still differ at MaxDelay.
	high := min(time.Duration(min(math.Ldexp(1.5*float64(least), attempt-1), float64(forever))), most)
	low := max(high/3*2, least)
	return low + rand.N(max(high-low, 0)+1)
}

// Permanent returns an error that wraps err, and tells the queue not to try the job
// again. It returns nil if err is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

// RetryAfter returns an error that wraps err, and tells the queue to wait for d before
// the job's next attempt, if it has one left. MaxDelay does not bound d. If d is not
// positive, the usual delay applies. The result is not nil, even if err is.
func RetryAfter(d time.Duration, err error) error {
	if err == nil {
		err = fmt.Errorf("dispatch: asked to retry after %v", d)
	}
	return &retryAfterError{err, d}
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

type retryAfterError struct {
	error
	delay time.Duration
}

func (e *retryAfterError) Unwrap() error { return e.error }
