package dispatch

import (
	"context"
	"errors"
	"reflect"
)

// Attempt returns which attempt, from 1, the Run that was given ctx is making.
// It returns 0 if ctx does not come from a Run.
func Attempt(ctx context.Context) int {
	if c, ok := ctx.Value(runKey{}).(*runContext); ok {
		return c.attempt
	}
	return 0
}

// A runContext is what Run is given. Jobs that follow one another on a ticket share one
// if it suits them, so that a job need not allocate.
type runContext struct {
	context.Context                 // of the ticket
	member          context.Context // of the ticket, in the crew
	values          context.Context // as given to Add
	attempt         int
}

type runKey struct{}

// suits reports whether c, which may be nil, has the values and the attempt.
func (c *runContext) suits(values context.Context, attempt int) bool {
	// Comparing contexts of other kinds can panic.
	return c != nil && c.attempt == attempt &&
		(values == context.Background() || reflect.TypeOf(values).Kind() == reflect.Pointer) && c.values == values
}

// Value asks the ticket's context first. That has no values but the pool's own, by which
// the pool knows the task.
func (c *runContext) Value(key any) any {
	if key == (runKey{}) {
		return c
	}
	if v := c.Context.Value(key); v != nil {
		return v
	}
	return context.WithoutCancel(c.values).Value(key)
}

// valuesOf returns a context with the values of ctx. For a Run's, that is the one which
// lies under it, so that jobs which add one another do not build an endless chain.
func valuesOf(ctx context.Context) context.Context {
	if c, ok := ctx.(*runContext); ok {
		return c.values
	}
	return ctx
}

// isOwn reports whether the caller, known by its goroutine or by ctx, is q's Run or OnDone.
// Wait tells a pool's task that it would wait for itself, however late it is.
func (q *Queue[T]) isOwn(ctx context.Context) bool {
	member := context.Background()
	if c, ok := ctx.Value(runKey{}).(*runContext); ok {
		member = context.WithoutCancel(c.member)
	}
	ended, end := context.WithCancel(member)
	end()
	err := q.crew.Wait(ended)
	return err != nil && !errors.Is(err, context.Canceled)
}
