package workpool

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/basin/basin/workpool/internal/sched"
)

// maxLookAhead bounds the items that Map holds, whatever the pool's limit.
const maxLookAhead = 4096

// Map calls fn on the pool for each value of seq, and yields the results in
// the order of their inputs. It pulls seq on the goroutine that ranges over
// the result, and at most twice the pool's limit, or 4096, values ahead. So
// while seq is blocked, finished results wait for its next value or its end.
//
// An item that fails, panics, is refused or is dropped yields its error, and
// Map goes on. If ctx ends or the pool has finished closing, Map yields what it had
// begun and stops, with ctx.Err() or [ErrClosed] for the first value that it did not. Leaving the loop early cancels
// the calls that remain and waits for those that are running.
//
// Map does not overflow a pool with its own look-ahead: it does what Overflow
// says only when it has no result to wait for, and under MaxQueueDelay it has
// no more calls unfinished than can run at once. A task that ranges over Map may
// run the item that it needs next itself.
func Map[In, Out any](ctx context.Context, p *Pool, seq iter.Seq[In], fn func(context.Context, In) (Out, error)) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		var zero Out
		if err := checkArgs(ctx, seq == nil || fn == nil); err != nil {
			yield(zero, err)
			return
		}
		g := p.newGroup(ctx, true)
		m := &mapper[In, Out]{g: g, tasks: g.tasks.Set(), ctx: new(sched.Follower), fn: fn}
		g.ctx.Watch()
		m.ctx.InitFollowing(&p.core.Origin, g.parent, &g.ctx, nil)
		m.firstIsDone = func() bool { return m.first.done.Load() }
		defer func() {
			if m.len > 0 {
				g.abort(nil, true)
			}
			_ = g.Wait() // items keep their errors to themselves
			m.ctx.Release()
		}()

		var stop error
		for in := range seq {
			if stop = g.ctx.Err(); stop != nil {
				break
			}
			if !m.start(in, yield) {
				return
			}
		}
		for m.len > 0 {
			if !yield(m.pop()) {
				return
			}
		}
		if stop != nil {
			if ctx.Err() == nil {
				stop = context.Cause(&g.ctx) // the pool has ended
			}
			yield(zero, stop)
		}
	}
}

// A mapper holds the items of a Map that have been pulled and not yet yielded.
// Its group carries their cancellation.
type mapper[In, Out any] struct {
	g           *Group
	tasks       *sched.Set      // g's
	ctx         *sched.Follower // apart, so that a context that is kept does not keep the items
	fn          func(context.Context, In) (Out, error)
	firstIsDone func() bool

	// Owned by the goroutine that ranges, and read by the conditions that it
	// waits for.
	first, last *mapItem[In, Out]
	len         int
}

// start submits a call for in, and yields results until there is room to pull
// another. It reports false if yield did.
func (m *mapper[In, Out]) start(in In, yield func(Out, error) bool) bool {
	g, cfg := m.g, m.g.tasks.Pool.Config()
	t := &mapItem[In, Out]{fn: m.fn, in: in}
	t.ctx.Share(m.ctx)
	if g.nested {
		t.alone = m.tasks.NewInner()
	}
	for {
		r := sched.Request{Task: t, Set: m.tasks, Inner: t.alone, Ctx: &g.ctx, Caller: g.caller}
		if m.len > 0 && cfg.Overflow != sched.Block {
			r.IfFull = sched.Probe
		}
		err := g.tasks.Pool.Submit(&r)
		if !errors.Is(err, sched.ErrNoRoom) {
			if err != nil {
				t.Finish(err)
			}
			break
		}
		if !yield(m.pop()) {
			return false
		}
	}
	if m.len++; m.first == nil {
		m.first = t
	} else {
		m.last.next = t
	}
	m.last = t

	reach := g.tasks.Pool.Reach()
	window := 2 * min(reach, maxLookAhead/2)
	for {
		if cfg.MaxQueueDelay > 0 && m.len > 0 && m.len >= reach-1 {
			m.awaitSlot(reach)
		}
		if m.len < window && (m.len == 0 || !m.first.done.Load()) {
			return true
		}
		if !yield(m.pop()) {
			return false
		}
	}
}

// awaitSlot waits until the first item has finished, or another could start at
// once if Map had the pool to itself. One that was queued instead could go stale.
func (m *mapper[In, Out]) awaitSlot(reach int) {
	if m.g.nested {
		reach = max(reach-1, 1) // the caller has a slot while it yields
	}
	m.await(func() bool { return m.tasks.Len() < reach || m.firstIsDone() })
}

// await waits for cond, which must hold once the first item has finished. A task waits
// for that item alone, so that no other is left in its slot.
func (m *mapper[In, Out]) await(cond func() bool) {
	cmp.Or(m.first.alone, m.tasks).Join(m.g.parent, m.g.caller, cond)
}

// pop waits for the first item and returns its result.
func (m *mapper[In, Out]) pop() (Out, error) {
	t := m.first
	if !t.done.Load() {
		m.await(m.firstIsDone)
	}
	m.first, t.next, t.alone = t.next, nil, nil // t's context may be kept, and these lead to other items
	m.len--
	return t.out, t.err
}

// A mapItem is the task for one value of a Map.
type mapItem[In, Out any] struct {
	ctx   sched.Call
	fn    func(context.Context, In) (Out, error)
	alone *sched.Set // stands for it, if a task waits for the Map
	next  *mapItem[In, Out]
	in    In
	out   Out
	err   error
	done  atomic.Bool
}

func (t *mapItem[In, Out]) Call() *sched.Call { return &t.ctx }

func (t *mapItem[In, Out]) Run(ctx context.Context) (err error) {
	t.out, err = t.fn(ctx, t.in)
	return err
}

func (t *mapItem[In, Out]) Finish(err error) {
	t.err = err
	t.done.Store(true)
}
