package sched

// free returns how many of p's slots are open to any task. It is negative while
// p is over its limit.
func (p *Pool) free() int { return p.slots.Free() }

// spare returns the fewest free slots among p and its ancestors, or -1 if one is halted.
func (p *Pool) spare() int {
	n := Unlimited
	for q := p; q != nil; q = q.parent {
		if n = min(n, q.free()); q.slots.Halted {
			return -1
		}
	}
	return n
}

// hasWork reports whether p or a sub-pool would start a task if p allowed it.
func (p *Pool) hasWork() bool { return p.hasOwnWork || p.share.Contested() }

// wantsSlot reports whether p or a sub-pool would start a task if p's ancestors
// allowed it.
func (p *Pool) wantsSlot() bool { return p.hasWork() && p.free() > 0 && !p.slots.Halted }

// settle acts on a change to p's tasks, slots or state.
func (p *Pool) settle() {
	s := p.s
	if p.share == nil && p.blocked.Len() == 0 {
		p.refresh() // all that update would do
	} else {
		p.update()
	}
	for q := p; q != nil; q = q.parent {
		if q.closing && q.empty() {
			q.finish()
		}
		q.whole.attend()
	}
	if p.slots.Touch(); s.nest.Unsettled() {
		s.nest.Settle()
	}
	if s.tuner != nil {
		s.tuner.Observe()
	}
}

// update is the part of settle that hands out no slot. It lets blocked
// submitters in, and tells the pools above p whether p can use a slot.
func (p *Pool) update() {
	for q := p; q != nil; q = q.parent {
		if q.crowded() {
			q.admit()
		}
		if q.refresh(); q.share != nil {
			q.share.SetOwn(q.hasOwnWork)
			q.share.SetReady(q.wantsSlot())
		}
	}
}

// pick returns the pool, p or below, whose task is to have the next slot. p
// must have work.
func (p *Pool) pick() *Pool {
	if p.share == nil {
		return p
	}
	return p.share.Pick()
}

// slotsLeft returns how many free slots p's own tasks can count on, once the
// queued tasks of other pools have had theirs.
func (p *Pool) slotsLeft() int {
	slots, wanted := Unlimited, 0
	var below *Pool
	for q := p; q != nil; below, q = q, q.parent {
		if q.slots.Halted {
			return 0
		}
		if q != p {
			wanted += q.ownDemand()
		}
		if q.Reach() != Unlimited { // or else no number of rivals can matter
			wanted += q.subDemand(below, q.free())
		}
		slots = min(slots, q.free()-wanted)
	}
	return max(slots, 0)
}

// demand returns how many more slots p and its sub-pools would take now, up to enough.
func (p *Pool) demand(enough int) int {
	if !p.wantsSlot() {
		return 0
	}
	enough = min(enough, p.free())
	return min(p.ownDemand()+p.subDemand(nil, enough), enough)
}

func (p *Pool) ownDemand() int { return p.ring.Len() + p.ready + p.knockers }

// subDemand sums the demand of p's sub-pools but one, until it has enough.
func (p *Pool) subDemand(except *Pool, enough int) int {
	n := 0
	for sub := range p.share.Ready {
		if n >= enough {
			break
		}
		if sub != except {
			n += sub.demand(enough - n)
		}
	}
	return n
}
