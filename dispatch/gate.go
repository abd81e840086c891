package dispatch

import (
	"math"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A gate is something that jobs must pass to start: one key of a limit, or the pool's
// workers. It knows how many more may pass, and whose turn it is among those that wait.
type gate[T any] struct {
	rule    *rule
	running int
	rested  time.Duration // when it will have earned back its whole burst
	called  int           // lanes that it has sent on to the workers, and keeps a start for
	alarm   entry[time.Duration, alarm[T]]

	waiting heap[float64, *share[T]] // the shares that have lanes waiting here, by rank
	jobs    int                      // in those lanes
	tally   *int                     // the field of Stats that counts those jobs

	// floor follows the least that a waiting share has used. No share starts to wait below
	// it, so idleness earns no credit.
	floor float64
	// brief follows the cost of the shortest recent jobs. A new share starts that far above
	// the floor, or tenants that come and go with one job each would keep the others waiting.
	brief float64
	// contended is a clock that runs only while a lane waits here, so time that nobody else
	// wanted leaves no debt. It was last brought up to date at the time ticked.
	contended, ticked time.Duration
}

// A rule is what the gates of one limit have in common.
type rule struct {
	maxRunning int           // 0 for no bound
	interval   time.Duration // between starts; 0 for no rate
	burst      int
}

// leastCost is the least that a job counts for, in nanoseconds, and the cost of a turn at a rate.
const leastCost = 100

// A share is one tenant's part in one gate. It lasts while the tenant has jobs that need the gate.
type share[T any] struct {
	key, tenant *key[T]
	gate        *gate[T]
	refs        int                       // pending jobs
	lanes       few[*lane[T], lane[T]]    // that end or pass here, by parent
	waiting     list.List[*lane[T]]       // the lanes that wait at the gate; they take turns
	entry       entry[float64, *share[T]] // in gate.waiting, while there are any

	running int           // its jobs; not counted at a gate with a rate
	used    float64       // the time that its jobs have run; at a gate with a rate, their starts
	charged time.Duration // gate.contended when used was last brought up to date
}

// tokens returns how many jobs g's rate lets start now.
func (g *gate[T]) tokens(now time.Duration) int {
	r := g.rule
	if r.interval == 0 {
		return math.MaxInt
	}
	return r.burst - int((max(g.rested-now, 0)+r.interval-1)/r.interval)
}

// slots returns how many more jobs g's bound lets run.
func (g *gate[T]) slots() int {
	if g.rule.maxRunning == 0 {
		return math.MaxInt
	}
	return g.rule.maxRunning - g.running
}

// spare returns how many jobs may pass g now.
func (g *gate[T]) spare(now time.Duration) int { return min(g.slots(), g.tokens(now)) }

// busy reports whether any lane waits at g.
func (g *gate[T]) busy() bool { return len(g.waiting.entries) > 0 }

// count adds n to the jobs that wait at g.
func (g *gate[T]) count(n int) {
	g.jobs += n
	*g.tally += n
}

// take removes and returns the lane whose turn it is. g must be busy.
func (g *gate[T]) take(now time.Duration) *lane[T] {
	s := g.waiting.entries[0].value
	s.charge(now)
	l := s.waiting.Front()
	l.node.Remove()
	l.at = nil
	g.count(-l.jobs.len)
	if s.waiting.Len() == 0 {
		g.waiting.remove(&s.entry)
	}
	least := s.used
	if g.busy() {
		next := g.waiting.entries[0].value
		next.charge(now)
		least = min(least, next.used)
	}
	g.floor = max(g.floor, least)
	return l
}

// park makes l wait at s's gate.
func (s *share[T]) park(l *lane[T], now time.Duration) {
	s.waiting.PushBack(&l.node, l)
	l.at = s.gate
	l.at.count(l.jobs.len)
	if s.waiting.Len() == 1 {
		s.charge(now)
		s.used = max(s.used, s.gate.floor)
		s.rank()
	}
}

// rank puts s in its place among the shares that wait, if it is one. The share with the
// fewest jobs running goes first, so a tenant whose jobs hang takes no more than its part
// from one that is waiting. Of equals, the one that has used least goes first. Their use
// grows alike, so ranking them by what it was when the clock began needs no upkeep.
func (s *share[T]) rank() {
	if s.waiting.Len() > 0 {
		s.entry.class = s.running
		s.gate.waiting.set(&s.entry, s.used-float64(s.running)*float64(s.charged))
	}
}

// charge bills s for the time that its jobs have run since it was last charged.
func (s *share[T]) charge(now time.Duration) {
	g := s.gate
	if g.busy() {
		g.contended += now - g.ticked
	}
	g.ticked = now
	s.used += float64(s.running) * float64(g.contended-s.charged)
	s.charged = g.contended
}

// start records that one of s's jobs has passed the gate.
func (s *share[T]) start(now time.Duration) {
	g := s.gate
	g.running++
	if g.rule.interval > 0 {
		g.rested = max(g.rested, now) + g.rule.interval
		s.used += leastCost
	} else {
		s.charge(now)
		s.running++
	}
	s.rank()
}

// stop records that one of s's jobs has ended, after running for the time given.
func (s *share[T]) stop(took, now time.Duration) {
	g := s.gate
	g.running--
	if g.rule.interval == 0 {
		s.charge(now)
		s.running--
		s.rank()
		g.brief = min(max(float64(took), leastCost), 2*g.brief)
	}
}
