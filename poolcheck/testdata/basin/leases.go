package basin

import (
	"context"
	"errors"
	"io"

	"github.com/basin/basin/connpool"
)

type conn struct{ io.ReadWriter }

type (
	pool  = connpool.Pool[*conn]
	lease = connpool.Lease[*conn]
)

func never(ctx context.Context, p *pool) error {
	l, err := p.Acquire(ctx) // want `this lease is not released before the return at leases.go:24, so the pool loses a connection for good: defer`
	if err != nil {
		return err
	}
	_, err = l.Value().Write(nil)
	return err
}

func notOnError(ctx context.Context, p *pool) error {
	l, err := p.Acquire(ctx) // want `not released`
	if err != nil {
		return err
	}
	if _, err := l.Value().Write(nil); err != nil {
		return err
	}
	l.Release()
	return nil
}

func tried(p *pool) {
	if l, ok := p.TryAcquire(); ok { // want `not released`
		io.ReadAll(l.Value())
	}
}

func dropped(ctx context.Context, p *pool) error {
	_, err := p.Acquire(ctx) // want `not released`
	return err
}

func onlyTheConnection(ctx context.Context, p *pool) *conn {
	l, _ := p.Acquire(ctx) // want `not released`
	return l.Value()
}

func acquire(p *pool) (lease, error) { return p.Acquire(context.Background()) }

func viaHelper(p *pool) {
	l, err := acquire(p) // want `not released`
	if err == nil {
		ping(l)
	}
}

func ping(l lease) { l.Value().Write(nil) }

func afterRelease(l lease) {
	l.Release()
	l.Value().Write(nil) // want `l is used after it was released at leases.go:67, so another borrower may have the connection: release it after`
}

func connectionAfterDiscard(l lease) {
	c := l.Value()
	l.Discard()
	c.Write(nil) // want `used after it was released`
}

func connectionReturned(p *pool) (*conn, error) {
	l, err := acquire(p)
	if err != nil {
		return nil, err
	}
	defer l.Release()
	return l.Value(), nil // want `is returned but is released`
}

func forever(p *pool) {
	for {
		if l, ok := p.TryAcquire(); ok { // want `not released before the next round`
			ping(l)
		}
	}
}

func afterDo(ctx context.Context, p *pool) {
	var kept *conn
	p.Do(ctx, func(_ context.Context, c *conn) error {
		kept = c
		return nil
	})
	kept.Write(nil) // want `c is used after it was released`
}

// The rest is right.

func discardsOnError(ctx context.Context, p *pool) error {
	l, err := p.Acquire(ctx)
	if errors.Is(err, connpool.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer l.Release()
	if _, err := l.Value().Write(nil); err != nil {
		l.Discard()
		return err
	}
	return nil
}

func settles(p *pool) (err error) {
	l, err := acquire(p)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			l.Discard()
		} else {
			l.Release()
		}
	}()
	_, err = l.Value().Write(nil)
	return err
}

func hijacks(p *pool) *conn {
	l, _ := acquire(p)
	defer l.Release()
	c := l.Value()
	l.Hijack()
	return c
}

type session struct{ lease lease }

func passesOn(p *pool, how int, s *session, out chan lease, later func(func())) any {
	l, _ := acquire(p)
	switch how {
	case 0:
		return &session{l}
	case 1:
		s.lease = l
	case 2:
		out <- l
	case 3:
		later(l.Release)
	case 4:
		go func() { l.Release() }()
	case 5:
		return func() { l.Release() }
	case 6:
		later(func() { l.Release() })
	default:
		return []lease{l}
	}
	return nil
}

func several(p *pool) {
	var all []lease
	for range 3 {
		if l, ok := p.TryAcquire(); ok {
			all = append(all, l)
		}
	}
	for _, l := range all {
		l.Release()
	}
}

func keyedLease(ctx context.Context, k *connpool.Keyed[string, *[]byte]) (kept *[]byte) {
	lease, err := k.Acquire(ctx, "a") // want `not released before the return`
	if err != nil || lease.Value() == nil {
		return nil
	}
	lease.Release()
	k.Do(ctx, "b", func(_ context.Context, conn *[]byte) error {
		kept = conn
		return nil
	})
	return kept // want `conn or its connection is returned but is released`
}
