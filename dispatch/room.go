package dispatch

import (
	"context"
	"fmt"
	"slices"
)

// An amount is some room in a queue.
type amount struct{ jobs, bytes int }

func (a amount) plus(b amount) amount  { return amount{a.jobs + b.jobs, a.bytes + b.bytes} }
func (a amount) minus(b amount) amount { return amount{a.jobs - b.jobs, a.bytes - b.bytes} }
func (a amount) min(b amount) amount   { return amount{min(a.jobs, b.jobs), min(a.bytes, b.bytes)} }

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

// A place is one key, or with no column the whole queue.
type place[T any] struct {
	column *column[T]
	name   string
}

// allows reports whether a key of c may hold so much, when the queue has so much free.
func (c *column[T]) allows(held, free amount) bool {
	free = free.min(held) // so that the products cannot overflow
	return held.jobs <= c.greed*free.jobs && held.bytes <= c.greed*free.bytes || held.jobs == 1 || c.namer == nil
}

// lacks reports whether there is no room for jobs of the given total, part of which need the place.
func (p *plan[T]) lacks(total, part amount, at place[T]) bool {
	free := p.room.minus(p.held).minus(total)
	return free.jobs < 0 || free.bytes < 0 || at.column != nil && !at.column.allows(at.column.held(at.name).plus(part), free)
}

// admit accepts all of o's jobs, with the values of ctx. If bounded is set and they do
// not fit, it accepts none, and returns why.
func (p *plan[T]) admit(ctx context.Context, o *offer[T], bounded bool) *lack[T] {
	free := p.room.minus(p.held).minus(o.total)
	if bounded && (free.jobs < 0 || free.bytes < 0) {
		return &lack[T]{need: o.total}
	}
	p.held = p.held.plus(o.total)
	var jobs fifo[T]
	var overdrawn *key[T]
	for n, value := range o.jobs {
		j := p.spares.get()
		j.value, j.values, j.size, j.tenant = value, valuesOf(ctx), o.sizes[n], &p.anyone
		if j.keys == nil {
			j.keys = slices.Grow(j.inline[:0], len(p.columns))[:len(p.columns)]
		}
		for i, c := range p.columns {
			if name := o.names[n*len(p.columns)+i]; name != "" || c != p.orders {
				k := c.get(name)
				if p.hold(j, i, k); bounded && !c.allows(k.held, free) {
					overdrawn = k
				}
			}
		}
		jobs.push(single(j))
	}
	if k := overdrawn; k != nil {
		l := &lack[T]{place[T]{k.column, k.name}, k.held}
		for jobs.len > 0 {
			p.release(jobs.pop())
		}
		l.need = l.need.minus(k.held)
		return l
	}
	for jobs.len > 0 {
		p.accept(jobs.pop())
	}
	return nil
}

// neverFits returns an error if an empty queue configured by c would refuse o.
func neverFits[T any](c *Config[T], o *offer[T]) error {
	room, total := amount{c.MaxPending, c.MaxBytes}, o.total
	switch {
	case total.bytes > room.bytes:
		return fmt.Errorf("dispatch: %d bytes can never fit: MaxBytes is %d", total.bytes, room.bytes)
	case total.jobs > room.jobs:
		return fmt.Errorf("dispatch: %d jobs can never fit: MaxPending is %d", total.jobs, room.jobs)
	case total.jobs == 1 || total.jobs <= room.jobs/2 && total.bytes <= room.bytes/2: // whatever their keys
		return nil
	}
	var empty plan[T]
	empty.init(c)
	l := empty.admit(context.Background(), o, true)
	if l == nil {
		return nil
	}
	bound := "MaxPending"
	if l.at.column.allows(amount{jobs: l.need.jobs}, room.minus(total)) {
		bound = "MaxBytes"
	}
	return fmt.Errorf("dispatch: %d jobs can never fit: the %d for %q would take more of %s than one key or tenant may",
		total.jobs, l.need.jobs, l.at.name, bound)
}

// hold makes k j's key in column i.
func (p *plan[T]) hold(j *job[T], i int, k *key[T]) {
	j.keys[i] = k
	k.held = k.held.plus(amount{1, j.size})
	switch k.column {
	case p.orders:
		j.order = k
	case p.tenants:
		if k.tenant == nil {
			k.tenant = new(tenant[T])
		}
		if j.tenant = k.tenant; k.held.jobs == 1 {
			p.workers.join(&k.tenant.share, k.tenant)
		}
	}
}

// release gives back j's room and its keys.
func (p *plan[T]) release(j *job[T]) {
	size := amount{1, j.size}
	p.held = p.held.minus(size)
	for i, k := range j.keys {
		if k != nil {
			j.keys[i] = nil
			if k.held = k.held.minus(size); k.held.jobs == 0 {
				p.forget(k)
			}
		}
	}
	j.value, j.values, j.order, j.attempts, j.err = *new(T), nil, nil, 0, nil
	p.spares.put(j)
}

// forget removes a key that has no jobs. If a new key could then start more than k's
// rate allows, it sets an alarm to try again.
func (p *plan[T]) forget(k *key[T]) {
	if k.rested > p.now {
		p.setAlarm(k, k.rested)
		return
	}
	if k.alarm != nil {
		p.alarms.remove(k.alarm)
	}
	k.column.remove(k)
}
