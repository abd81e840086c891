package workpool

import "context"

// Wait blocks until nothing is queued or running in the pool or its
// sub-pools, or until ctx ends, when it returns ctx.Err(). The pool stays open.
// One of its own tasks gets an error instead of waiting for itself.
func (p *Pool) Wait(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	return p.core.Wait(ctx)
}

// Close stops the pool and its sub-pools, and blocks until every accepted task
// has run and its batchers have flushed what they hold. It resumes a paused pool,
// and fails blocked and later submissions with [ErrClosed]. While it drains, the
// pool still accepts nested submissions and the tasks of a group that has work.
//
// Close may be called repeatedly and concurrently. Closing a sub-pool leaves its
// parent open, and does not resume it. Close returns nil, except to one of the
// pool's own tasks, for which it closes the pool and cannot wait.
func (p *Pool) Close() error { return p.Shutdown(context.Background()) }

// Shutdown is [Pool.Close] until ctx ends. Then it drops the queued tasks,
// cancels the contexts of the running ones with cause [ErrClosed], and returns
// ctx.Err() once OnDrop has had the former, without waiting for the latter. A
// later Close does wait.
func (p *Pool) Shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	defer p.reporter.drops.flush(false)
	return p.core.Shutdown(ctx)
}

// Closed reports whether Close or Shutdown has been called on the pool or on
// one above it. Its tasks may still be draining.
func (p *Pool) Closed() bool { return p.core.Closed() }
