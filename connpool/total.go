package connpool

import (
	"time"

	"github.com/basin/basin/connpool/internal/pace"
	"github.com/basin/basin/internal/base/list"
)

// A total shares the slots of a [Keyed] among its keys. The hub's lock guards it.
//
// A key is hungry when it would dial for its callers but no slot is free. Freed
// slots go to hungry keys first, in turn, so none is free while one is hungry.
// A slot is freed for a hungry key in one of three ways:
//
//   - The connection that has been idle longest is closed (evictLocked).
//   - A connection is closed on its return, though its own key has callers
//     waiting, because the hungry key is worse off (cedeLocked).
//   - A check or dial that is overdue is cancelled (preempt).
//
// A slot stays taken until Close returns, so in the first two cases it is
// promised to the hungry key, its heir, and no more are closed for that need
// unless Close is slow (reviewPromiseLocked).
type total[T any] struct {
	*hub[T]
	uses     uint64                // orders the connections by their last use
	hungry   list.List[*core[T]]   // the next to be served first
	heirs    list.List[*core[T]]   // those that have been promised all that they lack
	dialling list.List[*core[T]]   // those with dials in flight
	checking list.List[*checkCall] // the oldest first
	ages     ages[T]
	alarm    alarm // for when a hungry key may have what it is now refused
}

// keyState is a pool's standing in a total.
type keyState[T any] struct {
	turn      list.Node[*core[T]] // in hungry or heirs
	dialling  list.Node[*core[T]]
	short     int    // dials that it would have started, when it last tried
	promised  int    // slots that are being freed for it
	forget    func() // takes it out of the Keyed
	forgotten bool
}

// preemptEvery is how often overdue checks and dials are looked for while a key is hungry.
const preemptEvery = 50 * time.Millisecond

// promiseLasts is how long an heir waits for Close before it looks elsewhere.
const promiseLasts = 250 * time.Millisecond

// lacksLocked returns how many more slots to free for p. MinIdle is no reason to.
func (p *core[T]) lacksLocked() int {
	return min(p.key.short, p.unservedLocked()) - p.key.promised
}

// settleLocked is called whenever p has tried to supply itself, and was left
// short by so many slots.
func (t *total[T]) settleLocked(p *core[T], short int, now instant) {
	k := &p.key
	if p.pacer.InFlight() == 0 {
		k.dialling.Remove()
	} else if !k.dialling.Linked() {
		t.dialling.PushBack(&k.dialling, p)
	}
	wasHungry := k.turn.Linked() && k.short > 0 && k.promised == 0
	if k.short = short; !wasHungry || p.lacksLocked() <= 0 {
		t.requeueLocked(p)
	}
	t.evictLocked(now)

	if p.open > 0 || p.waiters.Len() > 0 {
		return
	}
	if until := p.pacer.KeepUntil(); now < until && !t.closed {
		p.alarm.ringBy(until, now)
		return
	}
	p.alarm.stop()
	p.checks.stall.stop()
	k.forgotten = true
	k.forget()
}

// requeueLocked puts p at the back of the list that it belongs in, if any.
func (t *total[T]) requeueLocked(p *core[T]) {
	p.key.turn.Remove()
	switch lacks := p.lacksLocked(); {
	case lacks > 0:
		t.hungry.PushBack(&p.key.turn, p)
	case p.key.promised > 0 && lacks+p.key.promised > 0:
		t.heirs.PushBack(&p.key.turn, p)
	}
}

// nextHungryLocked returns the hungry key whose turn it is, or nil. Returning
// connections may have served some since they were listed.
func (t *total[T]) nextHungryLocked() *core[T] {
	for {
		p := t.hungry.Front()
		if p == nil || p.lacksLocked() > 0 {
			return p
		}
		t.requeueLocked(p)
	}
}

// shareLocked offers a slot that has just been freed to its heir, if it has one,
// and then to the keys that lack one.
func (t *total[T]) shareLocked(heir *core[T], now instant) {
	if heir != nil {
		heir.endPromiseLocked(now)
	}
	for _, keys := range []*list.List[*core[T]]{&t.hungry, &t.heirs} {
		for t.roomLocked() > 0 && keys.Len() > 0 {
			p := keys.Front()
			p.key.turn.Remove()
			p.supplyLocked(now)
		}
	}
}

func (t *total[T]) noteUseLocked(c *conn[T]) {
	t.uses++
	c.use = t.uses
}

// noteReturnLocked is called when c comes back sound. It reports whether it took
// c for another key.
func (t *total[T]) noteReturnLocked(c *conn[T], now instant) bool {
	t.noteUseLocked(c)
	return t.hungry.Len() > 0 && t.cedeLocked(c, now)
}

// noteIdleLocked is called when c has become idle.
func (t *total[T]) noteIdleLocked(c *conn[T], now instant) {
	t.ages.add(c)
	t.evictLocked(now)
}

// noteCheckLocked is called when a check begins.
func (t *total[T]) noteCheckLocked(call *checkCall, now instant) {
	t.checking.PushBack(&call.inTotal, call)
	if t.hungry.Len() > 0 {
		t.alarm.ringBy(now.Add(preemptEvery), now)
	}
}

// evictLocked closes idle connections for the hungry keys.
func (t *total[T]) evictLocked(now instant) {
	if t.closed || t.roomLocked() > 0 {
		return // shareLocked is still at work
	}
	for passed := 0; ; {
		p := t.nextHungryLocked()
		if p == nil || passed >= t.hungry.Len() {
			return
		}
		c := t.ages.oldest()
		if c == nil {
			if t.dialling.Len()+t.checking.Len() > 0 {
				t.alarm.ringBy(now.Add(preemptEvery), now)
			}
			return
		}
		// Two busy keys must not trade a slot at every loan. So unless p is the
		// poorer, the connection must have been idle for as long as a dial takes,
		// or p's caller must have waited long.
		at := min(c.idleSince.Add(p.pacer.DialTime()), p.waiters.Front().since.Add(pace.StallAfter))
		if now < at && !p.poorerLocked(c.pool) {
			t.alarm.ringBy(at, now)
			t.requeueLocked(p) // a key behind it may have a better claim
			passed++
			continue
		}
		c.pool.removeIdleLocked(c)
		t.bequeathLocked(c, p, now)
	}
}

// poorerLocked reports whether p has no slot, or would still have no more than q
// after taking one from it.
func (p *core[T]) poorerLocked(q *core[T]) bool {
	slots := p.open + p.key.promised
	return slots == 0 || slots+1 < q.conns
}

// cedeLocked closes c, which has just come back, if the next hungry key has a
// better claim to its slot than the callers waiting for c. It reports whether it
// did. The slots end up evenly shared among the busy keys. If those outnumber
// the slots, they take turns in the order that their callers came.
func (t *total[T]) cedeLocked(c *conn[T], now instant) bool {
	p, q := t.nextHungryLocked(), c.pool
	if p == nil || q.waiters.Len() == 0 || !q.wantedLocked(c, now) {
		return false
	}
	lead := q.waiters.Front().since.Sub(p.waiters.Front().since)
	slotless := p.open+p.key.promised == 0
	switch {
	case p == q:
	case slotless && q.conns == 1 && lead < 0:
		return false // p keeps its turn until its caller is the older
	case p.poorerLocked(q), lead > pace.StallAfter:
		t.bequeathLocked(c, p, now)
		return true
	}
	t.requeueLocked(p)
	return false
}

// bequeathLocked closes c, which is not idle, and promises its slot to heir.
func (t *total[T]) bequeathLocked(c *conn[T], heir *core[T], now instant) {
	c.pool.retireLocked(c)
	c.heir, c.heirUntil = heir, now.Add(promiseLasts)
	c.alarm.ringBy(c.heirUntil, now)
	heir.key.promised++
	t.requeueLocked(heir)
}

// reviewPromiseLocked lets c's heir look for another slot if c is slow to close.
// The same server's other connections would be as slow, so they go last.
func (t *total[T]) reviewPromiseLocked(c *conn[T], now instant) {
	if now < c.heirUntil {
		c.alarm.ringBy(c.heirUntil, now)
		return
	}
	for sibling := range c.pool.idle.All() {
		t.noteUseLocked(sibling)
	}
	heir := c.heir
	c.heir = nil
	heir.endPromiseLocked(now)
}

// endPromiseLocked is called when a slot that p was promised is free, or late.
func (p *core[T]) endPromiseLocked(now instant) {
	p.key.promised--
	p.key.turn.Remove()
	p.supplyLocked(now)
}

// preempt is the function of the alarm. For each hungry key it cancels one
// overdue check or dial, so that servers that hang cannot hold every slot.
func (t *total[T]) preempt() {
	t.mu.Lock()
	defer t.unlock()
	t.alarm.stop()
	now := t.now()
	t.evictLocked(now)

	var wanted, urgent int
	for p := range t.hungry.All() {
		if p.lacksLocked() > 0 {
			wanted++
			if p.open == 0 && !p.pacer.Troubled(now) {
				urgent++
			}
		}
	}
	if t.closed {
		return
	}
	for call := range t.checking.All() {
		if wanted == 0 || now.Sub(call.start) < pace.StallAfter {
			break
		}
		call.endLocked()
		wanted, urgent = wanted-1, urgent-1
	}
	// Urgent needs may never cease, so a slow server would never be reached unless
	// some of the keys that have given way before were spared them.
	spare := (t.stats.Limit-1)/4 + 1
	for q := range t.dialling.All() {
		if wanted == 0 {
			return
		}
		spared := spare > 0 && q.pacer.GaveWay()
		if spared {
			spare--
		}
		if d := q.pacer.Yield(now, urgent > 0 && !spared); d != nil {
			d.Cancel()
			wanted, urgent = wanted-1, urgent-1
		}
	}
}
