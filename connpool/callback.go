package connpool

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// call runs the named callback and waits for it. A panic or Goexit becomes an
// error. Only a goroutine of its own can contain a Goexit, and that costs
// little beside the I/O that callbacks do.
func (p *core[T]) call(name string, f func() error) error {
	result := make(chan error, 1)
	go func() {
		var err error
		returned := false
		defer func() {
			if !returned {
				err = p.aborted(name, recover())
			}
			result <- err
		}()
		err = f()
		returned = true
	}()
	return <-result
}

// aborted returns the error for a callback that panicked with v or, if v is
// nil, called Goexit. It logs a panic, since the error may reach nobody.
func (p *core[T]) aborted(name string, v any) error {
	if v == nil {
		return fmt.Errorf("%s called runtime.Goexit", name)
	}
	slog.Error("connpool: "+name+" panicked", "pool", p.cfg.Name, "panic", v, "stack", string(debug.Stack()))
	if err, ok := v.(error); ok {
		return fmt.Errorf("%s panicked: %w", name, err)
	}
	return fmt.Errorf("%s panicked: %v", name, v)
}

// callBounded is call for a callback that DialTimeout bounds.
func (p *core[T]) callBounded(ctx context.Context, name string, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, p.cfg.DialTimeout)
	defer cancel()
	return p.call(name, func() error { return f(ctx) })
}

// within runs f, and waits until it returns or ctx ends.
func within(ctx context.Context, f func()) {
	if ctx.Done() == nil {
		f()
		return
	}
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		f()
	}()
	select {
	case <-returned:
	case <-ctx.Done():
	}
}
