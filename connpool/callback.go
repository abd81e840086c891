package connpool

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
)

// spawn runs the named callback on a new goroutine, and then gives its error to
// then. A panic or Goexit becomes an error. Only a goroutine of its own can
// contain a Goexit, and that costs little beside the I/O that callbacks do.
func (p *core[T]) spawn(name string, f func() error, then func(error)) {
	go func() {
		var err error
		returned := false
		defer func() {
			if !returned {
				err = p.aborted(name, recover())
			}
			then(err)
		}()
		err = f()
		returned = true
	}()
}

// call is spawn for a caller that waits for the error.
func (p *core[T]) call(name string, f func() error) error {
	var result struct {
		sync.WaitGroup
		err error
	}
	result.Add(1)
	p.spawn(name, f, func(err error) { result.err = err; result.Done() })
	result.Wait()
	return result.err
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

// within calls start, and waits until what that started calls done, or ctx ends.
func within(ctx context.Context, start func(done func())) {
	finished := make(chan struct{})
	start(func() { close(finished) })
	select {
	case <-finished:
	case <-ctx.Done():
	}
}
