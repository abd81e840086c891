package workpool

import "context"

// Wait blocks until nothing is queued or running in the pool or its
// sub-pools, or until ctx ends, when it returns ctx.Err(). The pool stays open.
// A task that passes its own context gets an error instead of waiting for
// itself.
func (p *Pool) Wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return p.core.Wait(ctx)
}

// Close stops the pool and its sub-pools, and blocks until every accepted task
// has run. It resumes a paused pool, and fails blocked and later submissions
// with [ErrClosed]. While it drains, the pool still accepts nested submissions
// and the tasks of a group that has work.
//
// Close always returns nil. It may be called repeatedly and concurrently, but
// not by one of the pool's tasks. Closing a sub-pool leaves its parent open,
// and does not resume it. A task of the parent that calls Close keeps a slot
// that the sub-pool may need, and can deadlock: it must instead pass its
// context to [Pool.Shutdown].
func (p *Pool) Close() error { return p.Shutdown(context.Background()) }

// Shutdown is [Pool.Close] until ctx ends. Then it drops the queued tasks,
// cancels the contexts of the running ones with cause [ErrClosed], and returns
// ctx.Err() once OnDrop has had the former, without waiting for the latter. A
// later Close does wait.
func (p *Pool) Shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return p.core.Shutdown(ctx)
}

// Closed reports whether Close or Shutdown has been called on the pool or on
// one above it. Its tasks may still be draining.
func (p *Pool) Closed() bool { return p.core.Closed() }
