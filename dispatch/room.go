package dispatch

import (
	"cmp"
	"context"
	"maps"
	"time"
)

// An amount is some room in a queue.
type amount struct{ jobs, bytes int }

func (a amount) plus(b amount) amount  { return amount{a.jobs + b.jobs, a.bytes + b.bytes} }
func (a amount) minus(b amount) amount { return amount{a.jobs - b.jobs, a.bytes - b.bytes} }

// A table holds the keys of one column: the tenants, the keys of Order or those of a limit.
type table[T any] struct {
	keys map[string]*key[T]
	peak int     // of len(keys), since the map was made
	only *key[T] // in place of keys, if the column has no function to name jobs
	// greed is how many times the queue's free room one key may hold, or 0 for any amount.
	// Switches share their buffers so. At 1, a key has half of what the others leave.
	greed int
	rule  rule // of a limit
}

// A key is a name in a table. It lasts while it has pending jobs, or its gate has yet to rest.
type key[T any] struct {
	table *table[T]
	name  string
	held  amount

	// For a tenant or the key of a limit:
	gate   *gate[T]
	shares few[*key[T], share[T]] // by tenant

	// For a key of Order:
	taken  bool // a job has its turn
	behind fifo[T]
}

// all yields t's keys.
func (t *table[T]) all(yield func(*key[T]) bool) {
	if t.only != nil {
		yield(t.only)
		return
	}
	maps.Values(t.keys)(yield)
}

// allows reports whether a key of t may hold so much, when the queue has so much free.
func (t *table[T]) allows(held, free amount) bool {
	return t.greed == 0 || held.jobs == 1 || (held.jobs-1)/t.greed < free.jobs && (held.bytes == 0 || (held.bytes-1)/t.greed < free.bytes)
}

// init readies p for a queue configured by c.
func (p *plan[T]) init(c *Config[T]) {
	p.room = amount{cmp.Or(c.MaxPending, defaultMaxPending), c.MaxBytes}
	p.stats = Stats{MaxPending: p.room.jobs, MaxBytes: p.room.bytes}
	p.workers = gate[T]{rule: new(rule), tally: &p.stats.ForWorker, brief: leastCost}
	p.tables = make([]table[T], limitColumn+len(c.Limits))
	for i := range p.tables {
		t := &p.tables[i]
		if i >= limitColumn {
			l := c.Limits[i-limitColumn]
			t.rule = rule{l.MaxRunning, time.Duration(l.interval()), max(l.Burst, 1)}
		}
		switch {
		case c.namer(i) == nil && i != orderColumn:
			t.only = p.newKey(i, "")
		case i == tenantColumn:
			t.keys, t.greed = map[string]*key[T]{}, 3
		default:
			t.keys, t.greed = map[string]*key[T]{}, 1
		}
	}
}

// namer returns the function, if any, that gives a job's name in a column.
func (c *Config[T]) namer(column int) func(T) string {
	switch column {
	case tenantColumn:
		return c.Tenant
	case orderColumn:
		return c.Order
	}
	return c.Limits[column-limitColumn].Key
}

func (p *plan[T]) newKey(column int, name string) *key[T] {
	k := p.spareKeys.get()
	k.table, k.name = &p.tables[column], name
	if column == tenantColumn {
		k.gate = &p.workers
	} else if column >= limitColumn {
		g := p.spareGates.get()
		g.rule, g.tally, g.brief, g.alarm.value.key = &k.table.rule, &p.stats.ForLimit, leastCost, k
		k.gate = g
	}
	return k
}

// charge gives a key, which it makes if need be, the room of one more job.
func (p *plan[T]) charge(column int, name string, size amount) *key[T] {
	t := &p.tables[column]
	k := t.only
	if k == nil {
		if k = t.keys[name]; k == nil {
			k = p.newKey(column, name)
			t.keys[name] = k
			t.peak = max(t.peak, len(t.keys))
		}
	}
	k.held = k.held.plus(size)
	return k
}

// refund undoes charge.
func (p *plan[T]) refund(k *key[T], size amount) {
	if k.held = k.held.minus(size); k.held.jobs == 0 {
		p.forget(k)
	}
}

// forget removes a key that has no jobs. If a new key could then start more than k's
// rate allows, it sets an alarm to try again.
func (p *plan[T]) forget(k *key[T]) {
	t := k.table
	if k == t.only {
		return
	}
	if g := k.gate; g != nil && g != &p.workers {
		if g.rested > p.now {
			p.alarms.set(&g.alarm, g.rested)
			return
		}
		p.alarms.remove(&g.alarm)
		p.spareGates.put(g)
	}
	delete(t.keys, k.name)
	p.spareKeys.put(k)
	if t.peak >= roomy && len(t.keys) < t.peak/8 {
		t.keys, t.peak = maps.Collect(maps.All(t.keys)), len(t.keys)
	}
}

// hold gives a new job its room, keys and lane, whether or not it fits.
func (p *plan[T]) hold(j *job[T], names []string) {
	size := amount{1, j.size}
	p.held = p.held.plus(size)
	var tenant *key[T]
	for column, name := range names {
		if column == orderColumn {
			if name != "" {
				j.order = p.charge(column, name, size)
			}
			continue
		}
		k := p.charge(column, name, size)
		if column == tenantColumn {
			tenant = k
		}
		s := k.shares.get(tenant)
		if s == nil {
			s = p.spareShares.get()
			s.key, s.tenant, s.gate, s.entry.value = k, tenant, k.gate, s
			s.used = k.gate.floor + k.gate.brief
			k.shares.add(tenant, s)
		}
		l := s.lanes.get(j.lane)
		if l == nil {
			l = p.spareLanes.get()
			l.parent, l.share = j.lane, s
			s.lanes.add(j.lane, l)
		}
		s.refs++
		l.refs++
		j.lane = l
	}
}

// release undoes hold, and recycles j.
func (p *plan[T]) release(j *job[T]) {
	size := amount{1, j.size}
	p.held = p.held.minus(size)
	if j.order != nil {
		p.refund(j.order, size)
	}
	for l := j.lane; l != nil; {
		parent, s, k := l.parent, l.share, l.share.key
		if l.refs--; l.refs == 0 {
			s.lanes.remove(parent)
			p.spareLanes.put(l)
		}
		if s.refs--; s.refs == 0 {
			k.shares.remove(s.tenant)
			p.spareShares.put(s)
		}
		p.refund(k, size)
		l = parent
	}
	p.spareJobs.put(j)
}

// An offer is the jobs of one call of Add, with what the user's functions say of them.
type offer[T any] struct {
	jobs  []T
	names []string // for each job, one in each column
	sizes []int
	total amount
}

// A place is what may lack room: one key, or with no table the whole queue.
type place[T any] struct {
	table *table[T]
	name  string
}

// A lack says why an offer was refused.
type lack[T any] struct {
	place[T]
	part amount // what the offer needs of that place
}

// lacks reports whether an offer of the given total still has the lack.
func (p *plan[T]) lacks(total amount, l lack[T]) bool {
	free := p.room.minus(p.held).minus(total)
	if free.jobs < 0 || free.bytes < 0 {
		return true
	}
	return l.table != nil && !l.table.allows(l.held().plus(l.part), free)
}

func (pl place[T]) held() amount {
	if k := pl.table.keys[pl.name]; k != nil {
		return k.held
	}
	return amount{}
}

// admit accepts all of o's jobs, with the values of ctx. If bounded is set and they do
// not fit, it accepts none, and says what is lacking.
func (p *plan[T]) admit(ctx context.Context, o *offer[T], bounded bool) (l lack[T], ok bool) {
	if bounded && p.lacks(o.total, l) {
		return l, false
	}
	var jobs fifo[T]
	for i, value := range o.jobs {
		j := p.spareJobs.get()
		j.value, j.values, j.size = value, ctx, o.sizes[i]
		p.hold(j, o.names[i*len(p.tables):][:len(p.tables)])
		jobs.push(j)
	}
	for j := jobs.first; bounded && j != nil; j = j.next {
		if k := p.overdrawn(j); k != nil {
			l = lack[T]{place[T]{k.table, k.name}, k.held}
			for jobs.len > 0 {
				p.release(jobs.pop())
			}
			l.part = l.part.minus(l.held())
			return l, false
		}
	}
	for jobs.len > 0 {
		p.accept(jobs.pop())
	}
	return l, true
}

// overdrawn returns one of j's keys that holds more than it may, or nil.
func (p *plan[T]) overdrawn(j *job[T]) *key[T] {
	free := p.room.minus(p.held)
	if k := j.order; k != nil && !k.table.allows(k.held, free) {
		return k
	}
	for l := j.lane; l != nil; l = l.parent {
		if k := l.share.key; !k.table.allows(k.held, free) {
			return k
		}
	}
	return nil
}
