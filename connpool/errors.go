package connpool

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrClosed means that the pool has been closed.
	ErrClosed = errors.New("connpool: pool is closed")

	// ErrTooManyWaiters means that no connection was free and
	// [Config.MaxWaiters] callers were already waiting.
	ErrTooManyWaiters = errors.New("connpool: too many waiters")
)

// A failure is a dial's error, in each form that a caller may get. They are made
// in advance because that calls the error's methods, which the lock forbids.
type failure struct {
	cause   error // from Dial
	err     error // names the pool
	crowded error // also matches ErrTooManyWaiters
	at      instant
}

func (p *core[T]) newFailure(cause error) *failure {
	err := p.cfg.errorf("dial: %w", cause)
	return &failure{cause: cause, err: err, crowded: fmt.Errorf("%w (%w)", ErrTooManyWaiters, err), at: p.now()}
}

// A situation is what a pool was doing when a caller gave up on it.
type situation struct {
	limit, inUse, waiting, changing, checking int

	total   int // a Keyed's MaxOpen, if that has been reached
	failure *failure
	ago     time.Duration // since the failure
	failing bool          // whether the failure bears on this caller
}

func (p *core[T]) situationLocked(waited time.Duration) situation {
	s := situation{
		limit:    p.limit,
		inUse:    p.conns - p.idle.Len() - p.checks.running,
		waiting:  p.waiters.Len(),
		changing: p.open - p.conns,
		checking: p.checks.running,
		failure:  p.failure,
	}
	if p.total != nil && p.roomLocked() <= 0 {
		s.total = p.stats.Limit
	}
	if s.failure != nil {
		s.ago = p.now().Sub(s.failure.at)
		s.failing = p.pacer.Failing() || s.ago < waited
	}
	return s
}

// describe puts s in words, as an error that matches the dial's if dials fail.
func (s situation) describe() error {
	text := fmt.Sprintf("%d of %d in use, %d waiting", s.inUse, s.limit, s.waiting)
	if s.limit == Unlimited {
		text = fmt.Sprintf("%d in use with no limit, %d waiting", s.inUse, s.waiting)
	}
	if s.changing > 0 {
		text += fmt.Sprintf(", %d being dialled or closed", s.changing)
	}
	if s.checking > 0 {
		text += fmt.Sprintf(", %d being checked", s.checking)
	}
	if s.total > 0 {
		text += fmt.Sprintf(", all %d open across the keys", s.total)
	}
	if s.failure == nil {
		return errors.New(text)
	}
	text += fmt.Sprintf("; last dial error, %v ago: ", s.ago.Round(time.Millisecond))
	if s.failing {
		return fmt.Errorf("%s%w", text, s.failure.cause)
	}
	return errors.New(text + fmt.Sprint(s.failure.cause))
}
