package dispatch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A plan holds the pending jobs, and chooses which starts next. It is plain data: it
// takes no lock, reads no clock and calls none of the user's functions.
//
// A job that is not running waits in one of three places: behind its Order key, in the
// alarms until its retry is due, or in a lane. At first that is its tenant's lane, from
// which most jobs start. One that a limit holds back moves to the lane for its tenant and
// all its limits' keys. What stops one job there stops them all, so they wait as one.
//
// A lane that has jobs waits at one gate: that of a key which holds it back, or else that
// of the workers. So it costs nothing until that gate calls it. No lane is forgotten, as
// a key at which lanes wait is full, or has called a lane, or has set its alarm, and each
// of the three ends in a call of wake.
//
// Turns at a key are taken before turns at the workers. So while every worker is busy, the
// start that a key keeps for one tenant also delays the tenants behind it at that key.
type plan[T any] struct {
	now     time.Duration
	tables  []table[T] // by column
	workers gate[T]
	alarms  heap[time.Duration, alarmed[T]]
	spares  spares[job[T]]

	held, room amount // what is pending, and the most that may be
	stats      Stats  // but for the fields that held and tables give
}

type job[T any] struct {
	value  T
	values context.Context
	size   int
	keys   []*key[T] // by column
	inline [limitColumn + 1]*key[T]
	lane   *lane[T] // that it waits in or was started from
	next   *job[T]  // in a fifo

	attempts int   // begun
	err      error // of the last
}

// A lane stands for a tenant and a key for each of the first few limits. Its parent leaves
// out the last of those keys. Only lanes that have none or all of the keys are given jobs.
type lane[T any] struct {
	parent   *lane[T]
	children map[*key[T]]*lane[T]
	share    *share[T] // at the gate of its last key; with no parent, at the workers
	refs     int       // with a parent, the jobs that have it or a lane below it

	jobs   fifo[T]
	at     *share[T] // where it waits, if it has jobs
	node   list.Node[*lane[T]]
	caller *gate[T] // that has called it
}

// An alarm is set for a job's retry, or for a key's rate.
type (
	alarm[T any]   = entry[time.Duration, alarmed[T]]
	alarmed[T any] struct {
		job *job[T]
		key *key[T]
	}
)

// init readies p for a queue configured by c.
func (p *plan[T]) init(c *Config[T]) {
	p.room = amount{cmp.Or(c.MaxPending, defaultMaxPending), c.MaxBytes}
	p.stats = Stats{MaxPending: p.room.jobs, MaxBytes: p.room.bytes}
	p.workers = gate[T]{tally: &p.stats.ForWorker, timed: c.Tenant != nil}
	p.tables = []table[T]{tenantColumn: {namer: c.Tenant, greed: 3}, orderColumn: {namer: c.Order, greed: 1}}
	for _, l := range c.Limits {
		p.tables = append(p.tables, table[T]{
			namer: l.Key, greed: 1,
			maxRunning: cmp.Or(l.MaxRunning, math.MaxInt), burst: max(l.Burst, 1), interval: time.Duration(l.interval()),
		})
	}
	for i := range p.tables {
		if t := &p.tables[i]; t.namer == nil {
			t.only = &key[T]{table: t}
		} else {
			t.buckets = make([]*key[T], 8)
		}
	}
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
			p.wake(a.key)
		}
	}
}

func (p *plan[T]) setAlarm(k *key[T], at time.Duration) {
	if k.alarm == nil {
		k.alarm = &alarm[T]{value: alarmed[T]{key: k}}
	}
	p.alarms.set(k.alarm, at)
}

// accept puts a job that has been given room where it must wait.
func (p *plan[T]) accept(j *job[T]) {
	p.stats.Accepted++
	if k := j.keys[orderColumn]; k != nil {
		if k.running > 0 {
			k.behind.push(j)
			p.stats.ForOrder++
			return
		}
		k.running = 1
	}
	p.enqueue(j)
}

// enqueue puts j in its tenant's lane, or if it would be first there, where it would go next.
func (p *plan[T]) enqueue(j *job[T]) {
	l := j.keys[tenantColumn].lane
	if l.jobs.len == 0 && !p.unhindered(j) {
		l = p.attach(j)
	}
	p.push(l, j)
}

// unhindered reports whether j's limits let it start, ahead of no job that they held back.
func (p *plan[T]) unhindered(j *job[T]) bool {
	keys := j.keys[limitColumn:]
	laneless := len(keys) == 0
	for _, k := range keys {
		if !k.open(p.now) {
			return false
		}
		laneless = laneless || k.gate == nil
	}
	return laneless
}

// attach returns the lane for all of j's keys, and keeps that in being until detach.
func (p *plan[T]) attach(j *job[T]) *lane[T] {
	tenant := j.keys[tenantColumn]
	l := tenant.lane
	for _, k := range j.keys[limitColumn:] {
		child := l.children[k]
		if child == nil {
			if k.gate == nil {
				k.gate = &gate[T]{key: k, tally: &p.stats.ForLimit, timed: p.workers.timed && k.table.interval == 0}
			}
			s := k.gate.shares[tenant]
			if s == nil {
				s = new(share[T])
				k.gate.join(s)
				put(&k.gate.shares, tenant, s)
			}
			child = &lane[T]{parent: l, share: s}
			put(&l.children, k, child)
		}
		l = child
		l.refs++
		l.share.refs++
	}
	return l
}

// detach undoes attach, if j was attached.
func (j *job[T]) detach() {
	for l := j.lane; l != nil && l.parent != nil; l = l.parent {
		g := l.share.gate
		if l.refs--; l.refs == 0 {
			drop(&l.parent.children, g.key)
		}
		if l.share.refs--; l.share.refs == 0 {
			if drop(&g.shares, j.keys[tenantColumn]); g.shares == nil {
				g.key.gate = nil
			}
		}
	}
	j.lane = nil
}

func (p *plan[T]) push(l *lane[T], j *job[T]) {
	j.lane = l
	l.jobs.push(j)
	if l.at != nil {
		l.at.gate.count(1)
	} else {
		p.place(l)
	}
}

// place makes l wait at a key that is not open. Failing that it waits to be called by one
// that other tenants use, as only that key knows whose turn it is, or else at the workers.
func (p *plan[T]) place(l *lane[T]) {
	at := l
	var shared *lane[T]
	for ; at.parent != nil && at.share.gate.key.open(p.now); at = at.parent {
		if len(at.share.gate.shares) > 1 {
			shared = at
		}
	}
	if at.parent == nil && shared != nil {
		at = shared
	}
	if at.share.park(l); at.parent != nil {
		p.wake(at.share.gate.key)
	}
}

// wake sends on to the workers as many of the lanes that wait at k as could pass it.
func (p *plan[T]) wake(k *key[T]) {
	g := k.gate
	if g == nil {
		return
	}
	for g.busy() && g.called < k.spare(p.now) {
		l := g.first().waiting.Front()
		l.unpark()
		l.jobs.first.keys[tenantColumn].lane.share.park(l)
		l.caller = g
		g.called++
	}
	if !g.busy() {
		return
	}
	*g.tally -= g.jobs
	g.tally = &p.stats.ForRate
	if k.slots() <= g.called {
		g.tally = &p.stats.ForLimit
	} else if t := k.table; k.tokens(p.now) == 0 {
		p.setAlarm(k, k.rested-time.Duration(t.burst-1)*t.interval)
	}
	*g.tally += g.jobs
}

// start returns the job whose turn it is, now running, or nil if no job can start.
func (p *plan[T]) start() (j *job[T]) {
	for j == nil && p.workers.busy() {
		if l := p.workers.first().waiting.Front(); l.parent == nil {
			j = p.startNew(l)
		} else {
			j = p.startHeld(l)
		}
	}
	return j
}

// startNew starts the first job of a tenant's lane, or moves it to another and returns nil.
func (p *plan[T]) startNew(l *lane[T]) *job[T] {
	j := l.jobs.pop()
	p.workers.count(-1)
	if l.jobs.len == 0 {
		l.unpark()
	} else if s := l.share; s.waiting.Len() > 1 {
		l.node.Remove()
		s.waiting.PushBack(&l.node, l)
	}
	if !p.unhindered(j) {
		p.push(p.attach(j), j)
		return nil
	}
	p.begin(j)
	return j
}

// startHeld starts the first job of any other lane. It makes l wait again, and returns nil,
// if one of its keys has shut since, or the gate that called it has a better claimant by now.
func (p *plan[T]) startHeld(l *lane[T]) *job[T] {
	l.unpark()
	caller := l.caller
	if caller != nil {
		caller.called--
		defer p.wake(caller.key)
	}
	for at := l; at.parent != nil; at = at.parent {
		s, g := at.share, at.share.gate
		if g.key.spare(p.now) == 0 || g == caller && s.outranked() {
			s.park(l)
			p.wake(g.key)
			return nil
		}
	}
	j := l.jobs.pop()
	if p.begin(j); l.jobs.len > 0 {
		p.place(l)
	} else {
		l.caller = nil
	}
	return j
}

func (p *plan[T]) begin(j *job[T]) {
	for _, k := range j.keys[limitColumn:] {
		k.running++
		k.rested = max(k.rested, p.now) + k.table.interval
	}
	for l := j.lane; l != nil && (l.parent != nil || p.workers.timed); l = l.parent {
		l.share.start(p.now)
	}
	p.stats.Running++
	if j.attempts++; j.attempts > 1 {
		p.stats.Retries++
	}
}

// stop records that j's attempt has ended. The caller must then retry or finish j.
func (p *plan[T]) stop(j *job[T], took time.Duration) {
	p.stats.Running--
	for l := j.lane; l != nil; l = l.parent {
		l.share.stop(took, p.now)
	}
	j.detach()
	for _, k := range j.keys[limitColumn:] {
		k.running--
		p.wake(k)
	}
}

// retry enqueues j again after the delay.
func (p *plan[T]) retry(j *job[T], delay time.Duration) {
	p.stats.ForRetry++
	p.alarms.set(&alarm[T]{value: alarmed[T]{job: j}}, p.now+delay)
}

// finish gives j's Order key to the next job, and releases j.
func (p *plan[T]) finish(j *job[T]) {
	if k := j.keys[orderColumn]; k != nil {
		if k.behind.len == 0 {
			k.running = 0
		} else {
			p.stats.ForOrder--
			p.enqueue(k.behind.pop())
		}
	}
	p.release(j)
}

// evict removes and returns all the jobs that wait, those of each Order key in order. They
// count as running until the caller releases them. The plan must accept no job afterwards.
func (p *plan[T]) evict() (all fifo[T]) {
	for _, e := range slices.Clone(p.alarms.entries) {
		if j := e.value.job; j != nil {
			p.alarms.remove(e)
			all.push(j)
		}
	}
	empty := func(g *gate[T]) {
		for g != nil && g.busy() {
			l := g.first().waiting.Front()
			l.unpark()
			all.take(&l.jobs)
		}
	}
	empty(&p.workers)
	for i := range p.tables {
		for k := range p.tables[i].all {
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
