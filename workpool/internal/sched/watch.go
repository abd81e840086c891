package sched

import (
	"context"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/joinctx"
)

// A queued task is dropped when its context ends, though nobody may be there to see it.
// To watch a context costs as much as the rest of a task, and most tasks start at once,
// and look for themselves. So the watch begins only when no worker is on its way.

// A watcher is a group or a task that has yet to watch its context.
type watcher interface{ watch() }

func (s *Set) watch() {
	s.unwatched.Remove()
	s.watched = true
	s.scope.Watch()
}

// A Watch is for a task that has a context of its own.
type Watch struct {
	entry     entry
	ctx, bare context.Context
	node      list.Node[watcher] // in scheduler.unwatched
	unwatch   func() bool
}

// Watch has w drop r's task, if ctx ends before that starts.
func (r *Request) Watch(ctx context.Context, w *Watch) {
	if ctx.Done() != nil {
		w.ctx, w.bare, w.entry.watch, r.entry = ctx, joinctx.Bare(ctx), w, &w.entry
	}
}

func (w *Watch) watch() {
	w.node.Remove()
	e, p, ctx := &w.entry, w.entry.set.pool, w.ctx
	w.unwatch = context.AfterFunc(w.bare, func() {
		reason := ctx.Err()
		p.s.lose(nil, p.shed(func() (Loss, bool) {
			if e.set == nil {
				return Loss{}, false
			}
			return e.set.evict(e.place, reason), true
		})...)
	})
}

func (w *Watch) stop() {
	if w.node.Remove(); w.unwatch != nil {
		w.unwatch()
	}
	w.ctx, w.bare, w.unwatch = nil, nil, nil // the task's context keeps w
}
