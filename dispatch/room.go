package dispatch

import (
	"context"
	"slices"
)

// An amount is some room in a queue.
type amount struct{ jobs, bytes int }

func (a amount) plus(b amount) amount  { return amount{a.jobs + b.jobs, a.bytes + b.bytes} }
func (a amount) minus(b amount) amount { return amount{a.jobs - b.jobs, a.bytes - b.bytes} }
func (a amount) min(b amount) amount   { return amount{min(a.jobs, b.jobs), min(a.bytes, b.bytes)} }

// allows reports whether a key of t may hold so much, when the queue has so much free.
func (t *table[T]) allows(held, free amount) bool {
	if t.only != nil || held.jobs == 1 {
		return true
	}
	free = free.min(held) // so that the products cannot overflow
	return held.jobs <= t.greed*free.jobs && held.bytes <= t.greed*free.bytes
}

// hold gives a new job its room and its keys, whether or not it fits.
func (p *plan[T]) hold(j *job[T], names []string) {
	size := amount{1, j.size}
	p.held = p.held.plus(size)
	if j.keys == nil {
		j.keys = slices.Grow(j.inline[:0], len(names))[:len(names)]
	}
	for column, name := range names {
		if column != orderColumn || name != "" {
			k := p.tables[column].get(name)
			k.held = k.held.plus(size)
			j.keys[column] = k
		}
	}
	if tenant := j.keys[tenantColumn]; tenant.held.jobs == 1 {
		if tenant.lane == nil {
			tenant.lane = &lane[T]{share: new(share[T])}
		}
		p.workers.join(tenant.lane.share)
	}
}

// release undoes hold, and recycles j.
func (p *plan[T]) release(j *job[T]) {
	size := amount{1, j.size}
	p.held = p.held.minus(size)
	for column, k := range j.keys {
		if k != nil {
			j.keys[column] = nil
			if k.held = k.held.minus(size); k.held.jobs == 0 {
				p.forget(k)
			}
		}
	}
	j.value, j.values, j.attempts, j.err = *new(T), nil, 0, nil
	p.spares.put(j)
}

// forget removes a key that has no jobs. If a new key could then start more than k's
// rate allows, it sets an alarm to try again.
func (p *plan[T]) forget(k *key[T]) {
	switch {
	case k == k.table.only:
	case k.rested > p.now:
		p.setAlarm(k, k.rested)
	default:
		if k.alarm != nil {
			p.alarms.remove(k.alarm)
		}
		k.table.remove(k)
	}
}

// An offer is the jobs of one call of Add, with what the user's functions say of them.
type offer[T any] struct {
	jobs  []T
	names []string // for each job, one in each column
	sizes []int
	total amount
}

// A lack says why an offer was refused.
type lack[T any] struct {
	at   place[T]
	need amount // what the offer needs there
}

// A place is one key, or with no table the whole queue.
type place[T any] struct {
	table *table[T]
	name  string
}

// lacks reports whether there is no room for jobs of the given total, part of which need the place.
func (p *plan[T]) lacks(total, part amount, at place[T]) bool {
	free := p.room.minus(p.held).minus(total)
	return free.jobs < 0 || free.bytes < 0 || at.table != nil && !at.table.allows(at.table.held(at.name).plus(part), free)
}

// admit accepts all of o's jobs, with the values of ctx. If bounded is set and they do
// not fit, it accepts none, says why in l, and returns false.
func (p *plan[T]) admit(ctx context.Context, o *offer[T], bounded bool, l *lack[T]) bool {
	if bounded && p.lacks(o.total, o.total, place[T]{}) {
		l.at, l.need = place[T]{}, o.total
		return false
	}
	var jobs fifo[T]
	for i, value := range o.jobs {
		j := p.spares.get()
		j.value, j.values, j.size = value, ctx, o.sizes[i]
		p.hold(j, o.names[i*len(p.tables):][:len(p.tables)])
		jobs.push(j)
	}
	for j := jobs.first; bounded && j != nil; j = j.next {
		if k := p.overdrawn(j); k != nil {
			l.at, l.need = place[T]{k.table, k.name}, k.held
			for jobs.len > 0 {
				p.release(jobs.pop())
			}
			l.need = l.need.minus(l.at.table.held(l.at.name))
			return false
		}
	}
	for jobs.len > 0 {
		p.accept(jobs.pop())
	}
	return true
}

// overdrawn returns one of j's keys that holds more than it may, or nil.
func (p *plan[T]) overdrawn(j *job[T]) *key[T] {
	free := p.room.minus(p.held)
	for _, k := range slices.Backward(j.keys) {
		if k != nil && !k.table.allows(k.held, free) {
			return k
		}
	}
	return nil
}
