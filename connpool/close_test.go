package connpool_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/basin/basin/connpool"
)

type (
	closesPlainly     struct{ closes *int }
	closesWithContext struct{ closes *int }
	closesByPointer   struct{ closes *int }
	closesWithReason  struct{}
)

func (c closesPlainly) Close() { *c.closes++ }

func (c closesWithContext) Close(ctx context.Context) error {
	*c.closes++
	return ctx.Err()
}

func (c *closesByPointer) Close() error {
	*c.closes++
	return nil
}

func (*closesWithReason) Close(string) error { return nil }

// lendOnce makes a pool of v, lends it and closes the pool.
func lendOnce[T any](t *testing.T, v T, closeFunc func(T) error) error {
	p, err := connpool.New(connpool.Config[T]{MaxOpen: 1, Close: closeFunc, Dial: func(context.Context) (T, error) { return v, nil }})
	if err != nil {
		return err
	}
	is(t, p.Do(t.Context(), func(context.Context, T) error { return nil }), nil)
	return p.Close()
}

func TestNoCloseMethodIsPassedOver(t *testing.T) {
	var closes int
	is(t, lendOnce(t, closesPlainly{&closes}, nil), nil)
	is(t, lendOnce(t, &closesWithContext{&closes}, nil), nil)
	is(t, lendOnce(t, closesByPointer{&closes}, nil), nil)
	is(t, lendOnce[any](t, closesPlainly{&closes}, nil), nil)
	equal(t, "closes", closes, 4)

	mentions(t, fmt.Sprint(lendOnce(t, &closesWithReason{}, nil)), "Close function is required", "*connpool_test.closesWithReason")
	mentions(t, fmt.Sprint(lendOnce(t, closesWithReason{}, nil)), "Close function is required")
	is(t, lendOnce(t, &closesWithReason{}, func(c *closesWithReason) error { return c.Close("done") }), nil)
}

// Some clients' Close repeats the error that broke the connection.
func TestCloseReportsOnlyOnSoundConnections(t *testing.T) {
	for name, tt := range map[string]struct {
		end  func(lease)
		want error
	}{"released": {lease.Release, errBroken}, "discarded": {lease.Discard, nil}} {
		bubble(t, name, func(t *testing.T) {
			f := open(t, config{MaxOpen: 1, Close: func(c *conn) error { return errors.Join(c.Close(), errBroken) }}, nil)
			l := f.acquire()
			time.AfterFunc(ms, func() { tt.end(l) })
			is(t, f.Close(), tt.want)
		})
	}
}
