package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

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

// A Loss is an accepted task that was dropped or panicked. It is counted under
// the lock, and announced and reported without it. From the first of these to
// the last it keeps its pool from being empty.
type Loss struct {
	Pool     *Pool
	Task     Task
	Err      error
	Panicked bool

	set, also *Set      // those whose waiters wait for the report
	reporter  *nest.Set // likewise
}

// Cancelled reports whether the task, which was dropped, was given up by its caller or group.
func (l *Loss) Cancelled() bool {
	return !slices.Contains([]error{ErrDisplaced, ErrStale, ErrShutdown}, l.Err)
}

// Detached reports whether nobody waits for the task.
func (l *Loss) Detached() bool {
	_, done := l.Task.(*Awaited)
	return !done && (l.set == nil || l.set.keyed)
}

// Values returns a context with the values that the task was submitted with.
func (l *Loss) Values() context.Context { return l.Pool.Values(l.Task.Call(), l.set.context()) }

func (l *Loss) count() {
	if l.also != nil {
		l.also.n++
	}
	for q := l.Pool; q != nil; q = q.parent {
		if q.n.reporting++; l.Panicked {
			q.n.panicked++
		} else if q.n.dropped++; l.Cancelled() {
			q.n.cancelled++
		}
	}
}

// newLoss returns the loss of j. A callback holds no key.
func (p *Pool) newLoss(j job, err error) Loss {
	l := Loss{Pool: p, Task: j.task, set: j.set, Err: err}
	if j.inner != nil && j.inner.key == nil {
		l.also = j.inner
	}
	return l
}

// lose announces and reports tasks that were evicted. It takes the lock.
func (s *scheduler) lose(caller *Call, losses ...Loss) {
	for i := range losses {
		losses[i].announce()
	}
	s.report(caller, losses...)
}

// announce ends the task's context as a caller, and tells its set.
func (l *Loss) announce() {
	l.Task.Call().End()
	l.set.fail(l.Err)
}

// report calls the callbacks for some losses, and finishes their tasks. caller, which
// may be nil, is as in [Request]. It takes the lock.
func (s *scheduler) report(caller *Call, losses ...Loss) {
	if !s.cfg.Reporter.Note(losses) {
		for i := range losses {
			losses[i].finish()
		}
		return
	}

	// The callbacks may need the slot of a task that is waiting here. They may also
	// need that of a task which waits for a later loss, so those of each pool and set go side by side.
	type line struct {
		pool *Pool
		set  *Set
	}
	lines := make(map[line][]Loss)
	for _, l := range losses {
		key := line{l.Pool, cmp.Or(l.also, l.set)}
		lines[key] = append(lines[key], l)
	}
	s.root.standBy(caller, func(reporter *nest.Set) {
		var reports sync.WaitGroup
		for _, losses := range lines {
			reports.Go(func() {
				for _, l := range losses {
					l.reporter = reporter
					s.cfg.Reporter.Report(&l)
					l.finish()
				}
			})
		}
		reports.Wait()
	})
}

// CallBack calls f as a task with no slot, for which whoever waits for the loss waits.
func (l *Loss) CallBack(f func()) { l.Pool.callBack(l.set, l.also, l.reporter, f) }

// CallBack is [Loss.CallBack] for whoever waits for s.
func (s *Set) CallBack(f func()) { s.pool.callBack(s, nil, nil, f) }

// callBack calls callback as a task in some sets, any of which may be nil. It takes the lock.
func (p *Pool) callBack(set, also *Set, reporter *nest.Set, callback func()) {
	p.s.Lock()
	f := p.enter(nest.Slotless, set, also, reporter)
	f.set = set
	f.moveIn(goroutine.Current())
	p.s.Unlock()
	defer p.Locked(f.leave)
	callback()
}

// finish ends the waits for a task that has been reported. It takes the lock.
func (l *Loss) finish() {
	p := l.Pool
	p.s.Lock()
	defer p.s.Unlock()
	p.tally(func(n *counts) { n.reporting-- })
	if l.set != nil {
		l.set.finish(l.Task, l.Err)
	}
	if l.also != nil {
		l.also.n--
	}
	l.set.attend()
	l.also.attend()
	p.settle()
}
