package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/basin/basin/workpool/internal/fifo"
	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/nest"
)

// These are the reasons for which the pool drops an accepted task. Any other is the
// error of a context.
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
	set, also *Set // those whose waiters wait for the report
	doer      *Set // also, if that stands for the report alone
	err       error
	panicked  bool
}

// cancelled reports whether the task, which was dropped, was given up by its caller or group.
func (l *loss) cancelled() bool {
	return !slices.Contains([]error{ErrDisplaced, ErrStale, ErrShutdown}, l.err)
}

// detached reports whether nobody waits for the task.
func (l *loss) detached() bool {
	_, done := l.task.(*FollowerTask)
	return !done && (l.set == nil || l.set.keyed)
}

func (l *loss) count() {
	l.pool.countReporting(1)
	for q := l.pool; q != nil; q = q.parent {
		if l.panicked {
			q.n.panicked++
		} else if q.n.dropped++; l.cancelled() {
			q.n.cancelled++
		}
	}
}

func (p *Pool) countReporting(by int) { p.tally(func(n *counts) { n.reporting += by }) }

// newLoss returns the loss of j. A callback holds no key.
func (p *Pool) newLoss(j job, err error) loss {
	l := loss{pool: p, task: j.task, set: j.set, err: err}
	if j.inner != nil && j.inner.key == nil {
		l.also = j.inner
	}
	return l
}

// evict drops a task from the lane of s. The caller must settle the pool, and then
// lose the result.
func (s *Set) evict(place fifo.Place[cell], reason error) loss {
	var j job
	s.remove(place, &j)
	l := s.pool.newLoss(j, reason)
	l.count()
	if w := j.doer(); w != nil {
		if w.err = reason; s != &w.own {
			l.also, l.doer = &w.own, &w.own
			w.own.n++
		}
		w.end()
	}
	s.vacate()
	return l
}

// shed calls evict, under the lock, until that has no more losses, and returns
// them. It takes the lock, and lets go of it between batches.
func (p *Pool) shed(evict func() (loss, bool)) (losses []loss) {
	var batch [shedBatch]loss
	for more := true; more; {
		n := 0
		p.s.lock()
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

// lose announces and reports tasks that were evicted. It takes the lock.
func (s *scheduler) lose(caller *Call, losses ...loss) {
	for i := range losses {
		losses[i].announce()
	}
	s.report(caller, losses...)
}

// announce ends the task's context as a caller, and tells its set.
func (l *loss) announce() {
	l.task.Call().End()
	l.set.fail(l.err)
}

// report calls the callbacks for some losses, and finishes their tasks. caller, which
// may be nil, is as in [Request]. It takes the lock.
func (s *scheduler) report(caller *Call, losses ...loss) {
	if s.cfg.OnDrop == nil {
		s.logDrops(losses)
	}
	if !slices.ContainsFunc(losses, func(l loss) bool {
		_, loser := l.task.(Loser)
		return loser || l.panicked || s.cfg.OnDrop != nil
	}) {
		for i := range losses {
			losses[i].finish()
		}
		return
	}

	// The callbacks may need the slot of a task that is waiting here. They may also
	// need that of a task which waits for a later loss, so those of each pool and set go side by side.
	w, id := s.root.newWait(), goroutine.Current()
	s.lock()
	reporter := &w.own.nest
	if f, blocked := s.caller(id, caller); blocked && f.waiting {
		reporter = f.nest.Awaits() // it ran the lost task from within this wait
	} else {
		w.begin(&w.own, f, blocked)
	}
	s.unlock()
	type line struct {
		pool *Pool
		set  *Set
	}
	lines := make(map[line][]loss)
	for _, l := range losses {
		key := line{l.pool, cmp.Or(l.also, l.set)}
		lines[key] = append(lines[key], l)
	}
	var reports sync.WaitGroup
	for _, losses := range lines {
		reports.Go(func() {
			for i := range losses {
				losses[i].callBack(reporter)
				losses[i].finish()
			}
		})
	}
	reports.Wait()
	s.lock()
	w.end()
	s.unlock()
	w.free()
}

// logDrops passes on each run of detached tasks that were dropped alike.
func (s *scheduler) logDrops(losses []loss) {
	n := 0
	for i := range losses {
		l := &losses[i]
		if !l.panicked && l.detached() {
			n++
		}
		if n > 0 && (i+1 == len(losses) || losses[i+1].pool != l.pool) {
			s.cfg.LogDrops(l.pool.Path, l.err, n)
			n = 0
		}
	}
}

// callBack calls OnPanic or OnDrop, and Lost. Whoever waits for the task, or for
// reporter, waits for them. It takes the lock.
func (l *loss) callBack(reporter *nest.Set) {
	p, s, err := l.pool, l.pool.s, l.err
	call := func(name string, f func()) { p.callBackFor(name, l.set, l.also, reporter, f) }
	ctx := context.WithoutCancel(p.values(l.task, l.set))
	switch {
	case l.panicked:
		call("OnPanic", func() { s.cfg.OnPanic(ctx, p.Path, err) })
	case s.cfg.OnDrop == nil:
	case l.cancelled():
		call("OnDrop", func() { s.cfg.OnDrop(ctx, fmt.Errorf("%w: %w", ErrDropped, err)) })
	default:
		call("OnDrop", func() { s.cfg.OnDrop(ctx, err) })
	}
	if loser, ok := l.task.(Loser); ok {
		call("a callback", func() { loser.Lost(err) })
	}
}

// callBackFor is shield, as a task with no slot in some sets, any of which may be nil.
func (p *Pool) callBackFor(name string, set, also *Set, reporter *nest.Set, callback func()) {
	p.shield(name, func() {
		p.s.lock()
		f := p.enter(nest.Slotless, set, also, reporter)
		f.set = set
		f.moveIn(goroutine.Current())
		p.s.unlock()
		defer p.Locked(f.leave)
		callback()
	})
}

// CallBack calls f, on behalf of s, and waits for it. f may panic or call Goexit.
func (s *Set) CallBack(name string, f func()) { s.pool.callBackFor(name, s, nil, nil, f) }

// finish ends the waits for a task that has been reported. It takes the lock.
func (l *loss) finish() {
	p := l.pool
	p.s.lock()
	defer p.s.unlock()
	p.countReporting(-1)
	if l.set != nil {
		l.set.finish(l.task, l.err)
	}
	if l.doer != nil {
		l.doer.n--
	}
	l.set.attend()
	l.also.attend()
	p.settle()
}

// shield calls f and waits for it. It does so on another goroutine, which is
// the only guard against Goexit. It is called without the lock.
func (p *Pool) shield(name string, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if v := recover(); v != nil {
				slog.Error("workpool: "+name+" panicked", "pool", p.Path, "panic", v, "stack", string(debug.Stack()))
			}
		}()
		f()
	}()
	<-done
}
