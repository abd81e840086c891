package sched

import "context"

// The tasks of a group or Map that is neither nested nor limited go on the ring, as
// detached tasks do, if they only ever leave the queue all together. They need no
// entries: the set counts those that have been taken, and Drop turns the rest into
// tombstones by sealing that count.
const (
	// maxTombstones is how long a ring may be for a member to go on it. That
	// bounds the memory of its tombstones, and the time to skip them.
	maxTombstones = 1 << 15
	// sealed is added to Set.taken by Drop.
	sealed = 1 << 62
)

// A member is a task of a set, on the ring.
type member struct {
	set  *Set
	task Task
}

func (m *member) Call() *Call                   { return m.task.Call() }
func (m *member) Run(ctx context.Context) error { return m.task.Run(ctx) }

func (m *member) Finish(err error) {
	t := m.task
	m.task = nil // its chunk outlives it
	t.Finish(err)
}

// A plainFunc is a task whose context is its set's.
type plainFunc func() error

func (plainFunc) Call() *Call                 { return nil }
func (plainFunc) Finish(error)                {}
func (f plainFunc) Run(context.Context) error { return f() }

// Go submits fn, whose context is s.Ctx, as a task of s. ifFull must be Insist or
// Try, and owner is as in [Request].
func (s *Set) Go(fn func() error, owner *Call, ifFull IfFull) error {
	p := s.pool
	p.s.mu.Lock()
	if s.lane == nil && ifFull == Insist && !owner.Live() && s.push(plainFunc(fn), maxTombstones) {
		p.s.unlock()
		return nil
	}
	var v verdict
	r := Request{Task: plainFunc(fn), Set: s, IfFull: ifFull, Owner: owner, lane: s.lane}
	p.decide(&r, &v)
	p.s.unlock()
	return p.carryOut(&r, &v)
}

// Push submits t as a task of s, if that is quick and the pool has room, and reports
// whether it did. s must have no limit and no owner. Unlike after Submit, t's Finish
// may be called without the lock, and is not called if Drop drops t.
func (s *Set) Push(t Task) bool {
	p := s.pool
	p.s.mu.Lock()
	defer p.s.unlock()
	return s.push(t, min(p.room, maxTombstones))
}

// push puts t on the ring if that is shorter than room, and reports whether it did.
func (s *Set) push(t Task, room int) bool {
	p := s.pool
	if p.stop != open || p.cfg.LIFO || s.dropped != nil {
		return false
	}
	// Allocating each by itself would be a third of the cost, so they come in
	// chunks, which start small.
	if n := len(s.members); n == cap(s.members) {
		s.members = make([]member, 0, min(max(2*n, 4), 32))
	}
	p.lockDoor()
	ok := p.ring.Below(room)
	if ok {
		s.members = append(s.members, member{s, t})
		p.ring.Push(&s.members[len(s.members)-1], p.stamp())
		s.n++
		s.pushed++
	}
	p.unlockDoor()
	if !p.hasOwnWork {
		p.settle()
	}
	return ok
}

// ringSet returns the set of t if that is a member, and otherwise nil.
func ringSet(t Task) *Set {
	if f, ok := t.(*member); ok {
		return f.set
	}
	return nil
}

// claim reports whether a member of s that has been popped is a task rather
// than a tombstone. It needs no lock.
func (s *Set) claim() bool { return s.taken.Add(1) < sealed }

// pop takes the first task that is before limit on p's ring.
func (p *Pool) pop(limit uint64) (job, bool) {
	for {
		t, at, ok := p.ring.PopBefore(limit)
		if set := ringSet(t); set == nil || set.claim() {
			return job{task: t, at: at}, ok
		}
		p.tombstones--
	}
}

// seal drops the members of s that are on the ring, and returns how many there
// were. The caller must settle the pool, and report l that many times.
func (s *Set) seal(l *loss) int {
	if s.pushed == 0 || s.taken.Load() >= sealed {
		return 0
	}
	n := int(s.pushed - (s.taken.Add(sealed) - sealed))
	s.pool.tombstones += n
	l.count(n)
	return n
}

// sweep empties a ring that holds only tombstones, which no worker will come for.
// While a worker has a slot, it may have popped one and not yet said so.
func (p *Pool) sweep() {
	if onRing, tail := p.ringLen(); onRing == 0 && p.n.running == 0 {
		p.pop(tail)
	}
}
