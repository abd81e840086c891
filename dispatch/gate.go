package dispatch

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A gate is where lanes wait for one key of a limit, or for the pool's workers. It says whose turn it is.
type gate[T any] struct {
	key    *key[T]               // nil for the workers
	shares map[*key[T]]*share[T] // at a limit, by tenant
	called int                   // lanes that it has sent on to the workers, and keeps a start for

	waiting heap[float64, *share[T]] // the shares that have lanes waiting here
	jobs    int                      // in those lanes
	tally   *int                     // the field of Stats that counts those jobs

	// timed says that tenants get equal time here. Otherwise they get equal turns.
	timed bool
	// floor follows the least that a waiting share has used. No share starts to wait below
	// it, so idleness earns no credit.
	floor float64
	// brief follows the time of the shortest recent jobs. A new share starts that far above
	// the floor, or tenants that come and go with one job each would keep the others waiting.
	brief float64
	// contended is a clock that runs only while a lane waits here, so time that nobody else
	// wanted leaves no debt. It was last brought up to date at the time ticked. That is
	// negative if the gate has since been empty: Add does not read the time for this.
	contended, ticked time.Duration
}

// A share is one tenant's part in one gate.
type share[T any] struct {
	gate    *gate[T]
	refs    int                       // at a limit, the jobs whose lanes have it
	waiting list.List[*lane[T]]       // the lanes that wait at the gate; they take turns
	entry   entry[float64, *share[T]] // in gate.waiting, while there are any

	running int           // its jobs, if the gate is timed
	used    float64       // their time in nanoseconds, or else their turns
	charged time.Duration // gate.contended when used was last brought up to date
}

// join makes s a new share in g.
func (g *gate[T]) join(s *share[T]) {
	s.gate, s.entry.value, s.used = g, s, g.floor+max(g.brief, 1)
}

// busy reports whether any lane waits at g.
func (g *gate[T]) busy() bool { return len(g.waiting.entries) > 0 }

// first returns the share whose turn it is. g must be busy.
func (g *gate[T]) first() *share[T] { return g.waiting.entries[0].value }

// count adds n to the jobs that wait at g.
func (g *gate[T]) count(n int) {
	g.jobs += n
	*g.tally += n
}

// park makes l wait at s's gate. A lane that comes straight back from that gate's call has
// been waiting all along, so its share keeps its credit, and the gate's clock runs on.
func (s *share[T]) park(l *lane[T]) {
	g := s.gate
	arrives := l.caller != g
	if l.caller = nil; arrives && !g.busy() {
		g.ticked = -1
	}
	s.waiting.PushBack(&l.node, l)
	l.at = s
	g.count(l.jobs.len)
	if s.waiting.Len() == 1 {
		if s.charge(); arrives {
			s.used = max(s.used, g.floor)
		}
		s.rank()
	}
}

// unpark undoes park.
func (l *lane[T]) unpark() {
	s := l.at
	l.node.Remove()
	l.at = nil
	s.gate.count(-l.jobs.len)
	if s.waiting.Len() == 0 {
		s.gate.waiting.remove(&s.entry)
	}
}

// rank puts s in its place among the shares that wait, if it is one. The share with the
// fewest jobs running goes first, so a tenant whose jobs hang takes no more than its part
// from one that is waiting. Of equals, the one that has used least goes first. Their use
// grows alike, so ranking them by what it was when the clock began needs no upkeep.
func (s *share[T]) rank() {
	if s.waiting.Len() > 0 {
		s.entry.class = s.running
		s.gate.waiting.set(&s.entry, s.usedAtZero())
	}
}

func (s *share[T]) usedAtZero() float64 { return s.used - float64(s.running)*float64(s.charged) }

// outranked reports whether another share that waits at the gate would go before s.
func (s *share[T]) outranked() bool {
	g := s.gate
	return g.busy() && g.first() != s && g.first().entry.before(&entry[float64, *share[T]]{class: s.running, rank: s.usedAtZero()})
}

// charge bills s for the time that its jobs have run since it was last charged.
func (s *share[T]) charge() {
	s.used += float64(s.running) * float64(s.gate.contended-s.charged)
	s.charged = s.gate.contended
}

// add records that s has n more jobs running.
func (s *share[T]) add(n int, now time.Duration) {
	g := s.gate
	if g.busy() && g.ticked >= 0 {
		g.contended += now - g.ticked
	}
	g.ticked = now
	s.charge()
	s.running += n
}

// start records that one of s's jobs has passed the gate.
func (s *share[T]) start(now time.Duration) {
	g := s.gate
	if g.timed {
		s.add(1, now)
	} else {
		s.used++
	}
	s.rank()
	least := s.used
	if g.busy() {
		g.first().charge()
		least = min(least, g.first().used)
	}
	g.floor = max(g.floor, least)
}

// stop records that one of s's jobs has ended, after running for the time given.
func (s *share[T]) stop(took, now time.Duration) {
	if g := s.gate; g.timed {
		s.add(-1, now)
		s.rank()
		g.brief = min(float64(took), 2*g.brief+100)
	}
}
