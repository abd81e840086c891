package task

import (
	"context"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// An Origin is what the contexts of one pool's tasks have in common. It never changes after Init.
type Origin[F any] struct {
	Path       string          // the names of the pool's ancestors and its own, as "root/sub"
	Halt       *joinctx.Source // cancels the tasks when the pool gives up
	Background context.Context // has the profile labels of a task that brings none

	root    *Origin[F]
	timeout time.Duration // for each task, unless it is 0
}

// Init puts o under parent, which is nil for the root. If labelled is set, its tasks
// are profiled under its Path.
func (o *Origin[F]) Init(parent *Origin[F], name string, timeout time.Duration, labelled bool) {
	*o = Origin[F]{name, joinctx.NewSource(context.Background()), context.Background(), o, timeout}
	if parent != nil {
		o.Path, o.root = strings.Trim(parent.Path+"/"+name, "/"), parent.root
	}
	if labelled {
		o.Background = o.label(o.Background)
	}
}

// Caller returns the task of o's tree on whose behalf ctx is used, or nil.
func (o *Origin[F]) Caller(ctx context.Context) *Call[F] {
	nearest, _ := ctx.Value(callKey{}).(*Call[F])
	return o.callerAt(nearest)
}

func (o *Origin[F]) callerAt(c *Call[F]) *Call[F] {
	for c != nil && c.origin.root != o.root {
		c = c.outer()
	}
	return c
}

// ScopeOf returns the group's context that ctx ends with exactly, if that is plain to see.
func (*Origin[F]) ScopeOf(ctx context.Context) *joinctx.Scope {
	if c, ok := ctx.(*Call[F]); ok && c.follows != nil && c.follows.join.Source == nil {
		ctx = c.follows.join.Parent
	}
	scope, _ := ctx.(*joinctx.Scope)
	return scope
}

// labelKey is the key under which package pprof keeps a context's labels.
var labelKey = joinctx.KeyOf(func(ctx context.Context) { pprof.Label(ctx, "") })

// HasLabels reports whether ctx has profile labels.
func HasLabels(ctx context.Context) bool { return ctx.Value(labelKey) != nil }

// labelled is a context to which a pool has added its profile label.
type labelled struct {
	context.Context
	without context.Context
}

func (o *Origin[F]) label(ctx context.Context) context.Context {
	return &labelled{pprof.WithLabels(ctx, pprof.Labels("pool", o.Path)), ctx}
}

func (o *Origin[F]) labelled() bool {
	_, ok := o.Background.(*labelled)
	return ok
}

// Label returns ctx with the pool's profile label, if labels are on.
func (o *Origin[F]) Label(ctx context.Context) context.Context {
	if o.labelled() {
		return o.label(ctx)
	}
	return ctx
}

// labels returns a context with the labels that c's task is profiled under. It is
// quicker to ask for them than c is. Labels must be on.
func (c *Call[F]) labels() context.Context {
	if l, ok := c.values.(*labelled); ok {
		return l.Context
	}
	return c.origin.Background
}

// Values returns a context with the values of a task of o: c, its own, or else scope, its
// group's. Both may be nil.
func (o *Origin[F]) Values(c *Call[F], scope *joinctx.Scope) context.Context {
	switch {
	case c != nil:
		return c
	case scope != nil:
		return scope
	}
	return o.Background
}

// Labels is Values for the labels that the task is profiled under. They must be on.
func (o *Origin[F]) Labels(c *Call[F], scope *joinctx.Scope) context.Context {
	if c != nil {
		return c.labels()
	}
	return o.Values(nil, scope)
}
