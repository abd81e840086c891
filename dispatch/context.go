package dispatch

import (
	"context"
	"reflect"
	"sync/atomic"
)

// Attempt returns which attempt, from 1, the Run that was given ctx is making.
// It returns 0 if ctx does not come from a Run.
func Attempt(ctx context.Context) int {
	if c := attemptOf(ctx); c != nil {
		return c.number
	}
	return 0
}

// An attempt is the context of one call of Run.
type attempt struct {
	context.Context                 // of the pool's task
	values          context.Context // as given to Add
	queue           *Stats          // identifies the queue
	number          int
	returned        atomic.Bool
}

type attemptKey struct{}

func attemptOf(ctx context.Context) *attempt {
	c, _ := ctx.Value(attemptKey{}).(*attempt)
	return c
}

// Value asks the task's context first. That has no values but the pool's own, by which
// the pool knows the task.
func (c *attempt) Value(key any) any {
	if key == (attemptKey{}) {
		return c
	}
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return context.WithoutCancel(c.values).Value(key)
}

// AfterFunc lets package context derive from c without starting a goroutine.
func (c *attempt) AfterFunc(f func()) (stop func() bool) { return context.AfterFunc(c.Context, f) }

// valuesOf returns a context with the values of ctx. If that is an attempt, it returns
// what lies under it, so that jobs which add one another do not build an endless chain.
func valuesOf(ctx context.Context) context.Context {
	if c, ok := ctx.(*attempt); ok {
		return c.values
	}
	return ctx
}

func (c *attempt) end() {
	if c != nil {
		c.returned.Store(true)
	}
}

func same(a, b context.Context) bool {
	return (a == context.Background() || reflect.ValueOf(a).Kind() == reflect.Pointer) && a == b
}
