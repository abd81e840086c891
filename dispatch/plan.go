package dispatch

import (
	"context"
	"slices"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A plan holds the pending jobs, and chooses which starts next. It is plain data: it
// takes no lock, reads no clock and calls none of the user's functions.
//
// A job that is not running waits in one of three places: behind its Order key, in the
// alarms until its retry is due, or in its lane. A lane holds the jobs that have the same
// tenant and the same key for each limit, so what stops one stops them all, and they wait
// as one. A lane that has jobs waits at one gate: that of a limit's key which holds it
// back, or else that of the workers. So a blocked lane costs nothing until its gate calls it.
//
// No job is forgotten at a gate, because of one invariant: where lanes wait, the gate is
// full, or has called a lane, or has set its alarm. Each of the three ends in a call of wake.
type plan[T any] struct {
	now     time.Duration
	tables  []table[T] // by column
	workers gate[T]
	alarms  heap[time.Duration, alarm[T]]

	held, room amount // what is pending, and the most that may be
	stats      Stats  // but for the fields that held and tables give

	spareJobs   spares[job[T]]
	spareLanes  spares[lane[T]]
	spareShares spares[share[T]]
	spareKeys   spares[key[T]]
	spareGates  spares[gate[T]]
}

// A job has a name in each column.
const (
	tenantColumn = iota
	orderColumn
	limitColumn // of the first limit; the others follow
)

type job[T any] struct {
	value  T
	values context.Context
	size   int
	lane   *lane[T]
	order  *key[T] // or nil
	next   *job[T] // in a fifo

	attempts int   // begun
	err      error // of the last
}

// A lane stands for a tenant and one key for each of the first few limits. Its parent
// leaves out the last of those keys. Only a lane that has them all is given jobs.
type lane[T any] struct {
	parent *lane[T]
	share  *share[T] // at the gate of its last key; if it has no parent, at the workers
	refs   int       // pending jobs, its children's included

	jobs   fifo[T]
	at     *gate[T] // where it waits, if it has jobs
	node   list.Node[*lane[T]]
	caller *gate[T] // the gate that called it, and keeps a start for it
}

// An alarm is set for a job's retry, or for a key's rate.
type alarm[T any] struct {
	job *job[T]
	key *key[T]
}

// advance moves the time forward to now, and acts on the alarms that are due.
func (p *plan[T]) advance(now time.Duration) {
	p.now = max(p.now, now)
	for len(p.alarms.entries) > 0 && p.alarms.entries[0].rank <= p.now {
		e := p.alarms.entries[0]
		p.alarms.remove(e)
		switch a := e.value; {
		case a.job != nil:
			p.stats.ForRetry--
			p.enqueue(a.job)
		case a.key.held.jobs == 0:
			p.forget(a.key)
		default:
			p.wake(a.key.gate)
		}
	}
}

// accept puts a job that has been given room where it must wait.
func (p *plan[T]) accept(j *job[T]) {
	p.stats.Accepted++
	if k := j.order; k != nil {
		if k.taken {
			k.behind.push(j)
			p.stats.ForOrder++
			return
		}
		k.taken = true
	}
	p.enqueue(j)
}

// enqueue puts j in its lane.
func (p *plan[T]) enqueue(j *job[T]) {
	l := j.lane
	l.jobs.push(j)
	if l.at != nil {
		l.at.count(1)
	} else {
		p.place(l)
	}
}

// place makes l wait at a gate where it would go ahead of others, or else at the workers.
func (p *plan[T]) place(l *lane[T]) {
	at := l
	for ; at.parent != nil; at = at.parent {
		if g := at.share.gate; g.busy() || g.spare(p.now) <= g.called {
			at.share.park(l, p.now)
			p.wake(g)
			return
		}
	}
	at.share.park(l, p.now)
}

// wake sends on to the workers as many of the lanes at g as could pass it.
func (p *plan[T]) wake(g *gate[T]) {
	for g.busy() && g.called < g.spare(p.now) {
		l := g.take(p.now)
		l.caller = g
		g.called++
		root := l
		for root.parent != nil {
			root = root.parent
		}
		root.share.park(l, p.now)
	}
	if !g.busy() {
		return
	}
	*g.tally -= g.jobs
	g.tally = &p.stats.ForRate
	if g.slots() <= g.called {
		g.tally = &p.stats.ForLimit
	} else if g.tokens(p.now) == 0 {
		p.alarms.set(&g.alarm, g.rested-time.Duration(g.rule.burst-1)*g.rule.interval)
	}
	*g.tally += g.jobs
}

// start returns the job whose turn it is, now running, or nil if no job can start.
func (p *plan[T]) start() (j *job[T]) {
	for j == nil && p.workers.busy() {
		l := p.workers.take(p.now)
		caller := l.caller
		if caller != nil {
			l.caller = nil
			caller.called--
		}
		j = p.startFrom(l)
		if caller != nil {
			p.wake(caller)
		}
	}
	return j
}

// startFrom starts l's first job. If a gate has shut while l waited for a worker, it
// makes l wait there instead, and returns nil.
func (p *plan[T]) startFrom(l *lane[T]) *job[T] {
	for at := l; at.parent != nil; at = at.parent {
		if g := at.share.gate; g.spare(p.now) == 0 {
			at.share.park(l, p.now)
			p.wake(g)
			return nil
		}
	}
	for at := l; at != nil; at = at.parent {
		at.share.start(p.now)
	}
	j := l.jobs.pop()
	if l.jobs.len > 0 {
		p.place(l)
	}
	p.stats.Running++
	if j.attempts++; j.attempts > 1 {
		p.stats.Retries++
	}
	return j
}

// stop records that j's attempt has ended. The caller must then retry or finish j.
func (p *plan[T]) stop(j *job[T], took time.Duration) {
	p.stats.Running--
	for at := j.lane; at != nil; at = at.parent {
		at.share.stop(took, p.now)
		if at.parent != nil {
			p.wake(at.share.gate)
		}
	}
}

// retry puts j back in its lane after the delay.
func (p *plan[T]) retry(j *job[T], delay time.Duration) {
	p.stats.ForRetry++
	p.alarms.set(&entry[time.Duration, alarm[T]]{value: alarm[T]{job: j}}, p.now+delay)
}

// finish lets the next job of j's Order key go on, and releases j.
func (p *plan[T]) finish(j *job[T]) {
	if k := j.order; k != nil {
		if k.taken = k.behind.len > 0; k.taken {
			p.stats.ForOrder--
			p.enqueue(k.behind.pop())
		}
	}
	p.release(j)
}

// evict removes and returns all the jobs that wait, those of each Order key in order.
// They keep their room, and count as running, until the caller releases them.
func (p *plan[T]) evict() (all fifo[T]) {
	for _, e := range slices.Clone(p.alarms.entries) {
		if j := e.value.job; j != nil {
			p.alarms.remove(e)
			all.push(j)
		}
	}
	empty := func(g *gate[T]) {
		for g.busy() {
			all.take(&g.take(p.now).jobs)
		}
	}
	empty(&p.workers)
	for i := range p.tables[limitColumn:] {
		for k := range p.tables[limitColumn+i].all {
			empty(k.gate)
		}
	}
	for k := range p.tables[orderColumn].all {
		all.take(&k.behind)
	}
	p.stats.ForOrder, p.stats.ForRetry = 0, 0
	p.stats.Running += all.len
	return all
}
