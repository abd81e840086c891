package sched

import (
	"runtime/pprof"
	"time"
)

// runInline runs t for its submitter, outside the limit. It is called without
// the lock.
func (p *Pool) runInline(t Task, set *Set) {
	if !p.s.cfg.Labels {
		p.runHere(t, set)
		return
	}
	// A goroutine's labels cannot be read, so the submitter's could not be put
	// back. It waits for a goroutine that has the task's.
	done := make(chan struct{})
	go func() {
		defer close(done)
		pprof.SetGoroutineLabels(p.labelsOf(t.Call(), set))
		p.runHere(t, set)
	}()
	<-done
}

func (p *Pool) runHere(t Task, set *Set) {
	s, c := p.s, t.Call()
	l := loss{pool: p, task: t, set: set, err: p.cancelled(c, set)}
	var result error
	var began time.Duration
	if p.timings != nil {
		began = s.now()
	}
	defer func() {
		if l.panicked {
			l.err = s.cfg.PanicError(recover())
		}
		c.end()
		if l.err != nil {
			l.announce()
			defer l.report()
		}
		s.mu.Lock()
		defer s.unlock()
		p.n.inline--
		if p.timings != nil && (l.err == nil || l.panicked) {
			p.timings.record(0, s.clock()-began)
		}
		if l.err != nil {
			l.count(1)
		} else if set != nil {
			set.finish(t, result, nil)
			set.attend(nil)
		}
		p.settle()
	}()
	if l.err == nil {
		c.begin(nil)
		l.panicked = true // unless it returns
		result = p.run(t, c, set)
		l.panicked = false
	}
}
