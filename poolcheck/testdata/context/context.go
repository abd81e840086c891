package context

import (
	"context"
	"sync"
	"time"
)

type scope struct{ context.Context }

var scopes = sync.Pool{New: func() any { return new(scope) }}

func toUnknownCode(parent context.Context, step func(context.Context) error) error {
	s := scopes.Get().(*scope)
	s.Context = parent
	err := step(s) // want `handed out as a context and put back at context.go:18, but a context may be kept`
	s.Context = nil
	scopes.Put(s)
	return err
}

func limited(ctx context.Context) {
	_, cancel := context.WithTimeout(ctx, time.Second)
	cancel()
}

func toAHelperThatDerives() {
	s := scopes.Get().(*scope)
	defer scopes.Put(s)
	limited(s) // want `handed out as a context`
}

func ended(ctx context.Context) bool { return ctx.Err() != nil }

// A handler that is given the framework's own type knows that type's rules.
func underItsOwnType(handle func(*scope)) bool {
	s := scopes.Get().(*scope)
	defer scopes.Put(s)
	handle(s)
	return ended(s)
}
