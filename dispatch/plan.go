package dispatch

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// A plan holds the pending jobs, and chooses which starts next. It is plain data: it
// takes no lock, reads no clock and calls none of the user's functions.
//
// A job waits behind its Order key, then in its tenant's fresh jobs, and before a retry in
// the alarms. Most start from the fresh jobs. If a limit is in the way when a job's turn
// comes, the job is held in a lane, in its tenant's share of that key's gate, where it costs
// nothing. For each start that the key has to spare, it calls the share whose turn it is,
// which then waits for its tenant's turn at the workers. So while every worker is busy, the
// start that a key keeps for one tenant also delays the tenants behind it at that key.
//
// No held job is forgotten, as its key is full, or has called a share, or has set its alarm,
// and each of the three ends in a call of wake.
type plan[T any] struct {
	now     time.Duration
	workers gate[T]
	spares  spares[job[T]]
	lanes   map[string]*lane[T] // by the names of their tenant and keys
	alarms  heap[time.Duration, alarmed[T]]

	held, room amount // what is pending, and the most that may be
	stats      Stats  // but for the fields that held and columns give

	columns         []*column[T] // the limits, followed by the next two if they are not nil
	orders, tenants *column[T]
	limits          int       // how many
	anyone          tenant[T] // of all jobs, if tenants is nil
}

type job[T any] struct {
	value    T
	values   context.Context // as given to Add
	next     *job[T]         // in a fifo
	tenant   *tenant[T]
	order    *key[T] // or nil
	size     int
	attempts int   // begun
	err      error // of the last

	keys   []*key[T] // by column; nil for the Order key ""
	inline [3]*key[T]
}

// An alarm is set for a job's retry, or for a key's rate.
type (
	alarm[T any]   = entry[time.Duration, alarmed[T]]
	alarmed[T any] struct {
		job *job[T]
		key *key[T]
	}
)

// init readies p for a queue configured by c, which has its defaults.
func (p *plan[T]) init(c *Config[T]) {
	p.room = amount{c.MaxPending, c.MaxBytes}
	p.stats = Stats{MaxPending: p.room.jobs, MaxBytes: p.room.bytes}
	p.workers.timed = c.Tenant != nil
	p.workers.join(&p.anyone.share, &p.anyone)
	p.limits = len(c.Limits)
	for _, l := range c.Limits {
		p.columns = append(p.columns, &column[T]{
			namer: l.Key, greed: 1,
			maxRunning: cmp.Or(l.MaxRunning, math.MaxInt), burst: max(l.Burst, 1), interval: time.Duration(l.interval()), slack: l.slack(),
		})
	}
	if c.Order != nil {
		p.orders = &column[T]{namer: c.Order, greed: 1}
		p.columns = append(p.columns, p.orders)
	}
	if c.Tenant != nil {
		p.tenants = &column[T]{namer: c.Tenant, greed: 3}
		p.columns = append(p.columns, p.tenants)
	}
}

// advance moves the time forward to now, and acts on the alarms that are due.
func (p *plan[T]) advance(now time.Duration) {
	p.now = max(p.now, now)
	for len(p.alarms) > 0 && p.alarms[0].rank <= p.now {
		a, late := p.alarms[0].value, p.now-p.alarms[0].rank
		p.alarms.remove(p.alarms[0])
		switch {
		case a.job != nil:
			p.stats.ForRetry--
			p.enqueue(a.job)
		case a.key.held.jobs == 0:
			p.forget(a.key)
		case a.key.gate != nil:
			a.key.gate.late = min(late, a.key.column.slack)
			p.wake(a.key)
		}
	}
}

func (p *plan[T]) setAlarm(k *key[T], at time.Duration) {
	if k.alarm == nil {
		k.alarm = &alarm[T]{value: alarmed[T]{key: k}}
	}
	k.alarm.rank = at
	p.alarms.put(k.alarm)
}

// accept puts a job that has been given room where it must wait.
func (p *plan[T]) accept(j *job[T]) {
	p.stats.Accepted++
	if k := j.order; k != nil {
		if k.running > 0 {
			k.behind.push(single(j))
			p.stats.ForOrder++
			return
		}
		k.running = 1
	}
	p.enqueue(j)
}

// enqueue adds j to its tenant's fresh jobs.
func (p *plan[T]) enqueue(j *job[T]) {
	j.tenant.fresh.push(single(j))
	j.tenant.share.arrive()
	p.stats.ForWorker++
}

// start makes t the turn of the next job, if any can start.
func (p *plan[T]) start(t *turn[T]) {
	for t.job == nil && p.workers.busy() {
		next := p.workers.waiting[0].value.tenant
		if next.toggle = !next.toggle; next.fresh.len == 0 || next.called.Len() > 0 && next.toggle {
			p.startHeld(t, next.called.Front())
		} else {
			p.startFresh(t, next.fresh.pop())
		}
		if next.fresh.len+next.called.Len() == 0 {
			if p.workers.waiting.remove(&next.share.entry); !p.workers.busy() {
				p.workers.lull = p.now
			}
		}
	}
}

// startFresh starts j, unless one of its keys is full or has jobs that came earlier.
func (p *plan[T]) startFresh(t *turn[T], j *job[T]) {
	p.stats.ForWorker--
	for _, k := range j.keys[:p.limits] {
		if k.spare(p.now) == 0 || k.gate != nil && k.gate.jobs > 0 {
			p.holdBack(j, k)
			return
		}
	}
	p.begin(t, j)
}

// startHeld starts the first job of a share that was called, unless its gate has a better
// claimant by now, or one of the job's keys is full.
func (p *plan[T]) startHeld(t *turn[T], s *share[T]) {
	g, l := s.gate, s.lanes.Front()
	defer p.wake(g.key)
	s.call.Remove()
	g.called--
	if g.key.spare(p.now) == 0 || g.busy() && g.waiting[0].before(&s.entry) {
		g.waiting.put(&s.entry)
		return
	}
	l.node.Remove()
	keys := l.jobs.first.keys[:p.limits]
	if full := slices.IndexFunc(keys, func(k *key[T]) bool { return k.spare(p.now) == 0 }); full >= 0 {
		g.count(-l.jobs.len, p.now)
		p.park(l, keys[full])
	} else {
		g.count(-1, p.now)
		if p.begin(t, l.jobs.pop()); l.jobs.len > 0 {
			s.lanes.PushBack(&l.node, l)
		} else if delete(p.lanes, l.id); len(p.lanes) == 0 {
			p.lanes = nil // a map never shrinks
		}
	}
	if s.lanes.Len() > 0 {
		g.waiting.put(&s.entry)
	}
	s.leave()
}

// holdBack puts j in its lane. If that is new, it waits for k.
func (p *plan[T]) holdBack(j *job[T], k *key[T]) {
	id := make([]byte, 0, 128)
	for _, k := range j.keys {
		if k != j.order {
			id = append(binary.AppendUvarint(id, uint64(len(k.name))), k.name...)
		}
	}
	if l := p.lanes[string(id)]; l != nil {
		l.jobs.push(single(j))
		l.gate.count(1, p.now)
		return
	}
	if p.lanes == nil {
		p.lanes = map[string]*lane[T]{}
	}
	l := &lane[T]{id: string(id), jobs: single(j)}
	p.lanes[l.id] = l
	p.park(l, k)
}

// park makes l wait for k.
func (p *plan[T]) park(l *lane[T], k *key[T]) {
	if k.gate == nil {
		k.gate = &gate[T]{
			timed: p.workers.timed && k.column.interval == 0,
			key:   k, shares: map[*tenant[T]]*share[T]{}, tally: &p.stats.ForLimit,
		}
	}
	s := k.gate.shareOf(l.jobs.first.tenant)
	if s.lanes.Len() == 0 {
		s.arrive()
	}
	s.lanes.PushBack(&l.node, l)
	l.gate = k.gate
	l.gate.count(l.jobs.len, p.now)
	p.wake(k)
}

// wake calls as many of the shares that wait at k as could pass it.
func (p *plan[T]) wake(k *key[T]) {
	g, c := k.gate, k.column
	if g == nil {
		return
	}
	spare := k.spare(p.now)
	for ; g.busy() && g.called < spare; g.called++ {
		s := g.waiting[0].value
		g.waiting.remove(&s.entry)
		s.tenant.called.PushBack(&s.call, s)
		s.tenant.share.arrive()
	}
	if g.busy() && c.interval > 0 && g.called < min(k.slots(), c.burst) { // time alone brings the next start
		p.setAlarm(k, k.rested-time.Duration(c.burst-g.called-1)*c.interval)
	}
	*g.tally -= g.jobs
	switch {
	case spare > 0:
		g.tally = &p.stats.ForWorker
	case k.slots() > 0:
		g.tally = &p.stats.ForRate
	default:
		g.tally = &p.stats.ForLimit
	}
	*g.tally += g.jobs
}

// begin makes t an attempt at j, and charges its tenant and its limits.
func (p *plan[T]) begin(t *turn[T], j *job[T]) {
	t.job = j
	if p.tenants != nil {
		j.tenant.share.start()
	}
	for _, k := range j.keys[:p.limits] {
		k.running++
		due := p.now
		if k.gate != nil {
			due -= k.gate.late
			s := k.gate.shareOf(j.tenant)
			s.start()
			t.shares = append(t.shares, s)
		}
		if interval := k.column.interval; interval > 0 {
			k.rested = max(k.rested, due) + interval
		}
	}
	p.stats.Running++
	if j.attempts++; j.attempts > 1 {
		p.stats.Retries++
	}
}

// stop undoes begin. The caller must then retry or finish the job.
func (p *plan[T]) stop(t *turn[T]) {
	p.stats.Running--
	if p.tenants != nil {
		t.job.tenant.share.stop(t.started, p.now)
	}
	for _, s := range t.shares {
		s.stop(t.started, p.now)
		s.leave()
	}
	for _, k := range t.job.keys[:p.limits] {
		k.running--
		p.wake(k)
	}
}

// retry enqueues j again after the delay.
func (p *plan[T]) retry(j *job[T], delay time.Duration) {
	p.stats.ForRetry++
	p.alarms.put(&alarm[T]{rank: p.now + delay, value: alarmed[T]{job: j}})
}

// finish gives j's Order key to the next job, and releases j.
func (p *plan[T]) finish(j *job[T]) {
	if k := j.order; k != nil {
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
	for _, a := range slices.Clone(p.alarms) {
		if j := a.value.job; j != nil {
			p.alarms.remove(a)
			all.push(single(j))
		}
	}
	for p.workers.busy() {
		s := p.workers.waiting[0].value
		p.workers.waiting.remove(&s.entry)
		all.push(s.tenant.fresh)
		s.tenant.fresh = fifo[T]{}
	}
	for _, l := range p.lanes {
		all.push(l.jobs)
		l.gate.key.gate = nil
	}
	p.lanes = nil
	if p.orders != nil {
		for k := range p.orders.all {
			all.push(k.behind)
			k.behind = fifo[T]{}
		}
	}
	s := &p.stats
	s.ForWorker, s.ForOrder, s.ForLimit, s.ForRate, s.ForRetry = 0, 0, 0, 0, 0
	s.Running += all.len
	return all
}
