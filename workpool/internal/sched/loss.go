package sched

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// These are reasons for which an accepted task is dropped.
var (
	ErrDropped   = errors.New("workpool: task dropped")
	ErrDisplaced = fmt.Errorf("%w to make room for a newer one", ErrDropped)
	ErrStale     = fmt.Errorf("%w after waiting for MaxQueueDelay", ErrDropped)
	ErrShutdown  = fmt.Errorf("%w: %w", ErrDropped, ErrClosed)
)

// shedBatch is how many tasks are dropped in one critical section.
const shedBatch = 16

// A Loser is a Task that wants to hear, with no slot or lock held, that it was
// dropped or panicked. Lost comes after OnDrop or OnPanic, and before Finish.
type Loser interface{ Lost(err error) }

// A loss is an accepted task that was dropped or panicked. It is counted under
// the lock, and announced and reported without it. From the first of these to
// the last it keeps its pool from being empty.
type loss struct {
	pool      *Pool
	task      Task
	set, also *Set // as in entry
	err       error
	panicked  bool
}

// count counts n losses like l.
func (l *loss) count(n int) {
	for q := l.pool; q != nil; q = q.parent {
		q.n.reporting += n
		if l.panicked {
			q.n.panicked += uint64(n)
		} else {
			q.n.dropped += uint64(n)
		}
	}
	for _, s := range [...]*Set{l.set, l.also} {
		if s != nil {
			s.reporting += n
		}
	}
	if f := l.task.Call().follower(); f != nil && l.also != nil {
		f.withdrawn = l.err // see wait.awaitsReport
	}
}

// evict drops e, which is accepted and has not started. The caller must settle
// its pool, and then report the loss.
func (e *entry) evict(reason error) loss {
	l := loss{pool: e.pool, task: e.task, set: e.set, also: e.also, err: reason}
	l.count(1)
	e.pool.dequeue(e)
	e.free()
	l.set.review()
	l.also.review()
	return l
}

// shed calls evict, under the lock, until that has no more losses, and returns
// them. It takes the lock, and lets go of it between batches.
func (p *Pool) shed(evict func() (loss, bool)) (losses []loss) {
	var batch [shedBatch]loss
	for more := true; more; {
		n := 0
		p.s.mu.Lock()
		for n < len(batch) {
			if batch[n], more = evict(); !more {
				break
			}
			n++
		}
		p.settle()
		p.s.unlock()
		losses = append(losses, batch[:n]...)
	}
	return losses
}

// report announces and reports tasks that were evicted.
func report(losses ...loss) {
	for i := range losses {
		losses[i].announce()
	}
	for i := range losses {
		losses[i].report()
	}
}

// announce ends the task's context as a caller, and tells its set.
func (l *loss) announce() {
	c := l.task.Call()
	c.follower().unwatch()
	c.end()
	l.set.fail(l.err)
}

// report calls OnPanic or OnDrop, and then finishes the task.
func (l *loss) report() {
	p, task, err := l.pool, l.task, l.err
	cfg := &p.s.cfg
	if l.panicked || cfg.OnDrop != nil {
		ctx := context.WithoutCancel(p.values(task.Call(), l.set))
		switch {
		case l.panicked:
			p.CallBack("OnPanic", func() { cfg.OnPanic(ctx, p.path, err) })
		case errors.Is(err, ErrDropped):
			p.CallBack("OnDrop", func() { cfg.OnDrop(ctx, err) })
		default:
			p.CallBack("OnDrop", func() { cfg.OnDrop(ctx, fmt.Errorf("%w: %w", ErrDropped, err)) })
		}
	}
	if loser, ok := task.(Loser); ok {
		p.CallBack("a callback", func() { loser.Lost(err) })
	}

	p.s.mu.Lock()
	defer p.s.unlock()
	for q := p; q != nil; q = q.parent {
		q.n.reporting--
	}
	if l.set != nil {
		l.set.finish(task, err, l.also)
	}
	for _, s := range [...]*Set{l.set, l.also} {
		if s != nil {
			s.reporting--
			s.attend(nil)
		}
	}
	p.settle()
}

// CallBack calls f and waits for it. It does so on another goroutine, which is
// the only shield against Goexit. It is called without the lock.
func (p *Pool) CallBack(name string, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if v := recover(); v != nil {
				slog.Error("workpool: "+name+" panicked", "pool", p.path, "panic", v, "stack", string(debug.Stack()))
			}
		}()
		f()
	}()
	<-done
}
