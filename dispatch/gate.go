package dispatch

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A gate is where tenants wait for the pool's workers, or for one key of a limit. It says
// whose turn it is: the tenant with the fewest jobs running, so that one whose jobs hang
// takes no more than its part, and of those the one that has used least.
type gate[T any] struct {
	waiting heap[float64, *share[T]]
	// timed says that tenants get equal time here. Otherwise they get equal turns.
	timed bool
	// floor is the most that a share had used when its turn came. No share starts to wait
	// below it, so idleness earns no credit.
	floor float64
	// brief follows the time of the shortest recent jobs. A new share starts that far above
	// the floor, or tenants that come and go with one job each would keep the others waiting.
	brief float64
	// lull is when the gate last became empty. A job that ran through a lull is not charged,
	// so time that nobody else wanted leaves no debt.
	lull time.Duration

	// At a limit:
	key    *key[T]
	shares map[*tenant[T]]*share[T]
	called int           // shares that it has sent on to the workers, and keeps a start for
	jobs   int           // in the lanes of its shares
	tally  *int          // the field of Stats that counts those jobs
	late   time.Duration // how much of its last alarm's lateness the rate makes up for
}

// A share is one tenant's part in one gate.
type share[T any] struct {
	// entry is in gate.waiting while the share waits there. Its rank is what the share
	// has used: nanoseconds if the gate is timed, and otherwise turns.
	entry   entry[float64, *share[T]]
	gate    *gate[T]
	tenant  *tenant[T]
	running int

	// At a limit:
	lanes list.List[*lane[T]]  // they take turns
	call  list.Node[*share[T]] // in tenant.called
}

// A lane has the held jobs that have the same tenant, and the same key at every limit.
// What stops one of them stops them all, so they move from gate to gate as one.
type lane[T any] struct {
	id   string // in plan.lanes
	jobs fifo[T]
	gate *gate[T] // where it waits
	node list.Node[*lane[T]]
}

// A tenant holds what is ready for its next turn at the workers.
type tenant[T any] struct {
	share  share[T]             // of the workers
	fresh  fifo[T]              // jobs that have not been held back
	called list.List[*share[T]] // shares that a limit has sent on
	toggle bool                 // by which the two take turns
}

// join makes s the new share of t in g.
func (g *gate[T]) join(s *share[T], t *tenant[T]) {
	s.gate, s.tenant = g, t
	s.entry.value, s.entry.rank = s, g.floor+max(g.brief, 1)
}

// shareOf returns t's share in the gate of a limit, which it makes if need be.
func (g *gate[T]) shareOf(t *tenant[T]) *share[T] {
	s := g.shares[t]
	if s == nil {
		s = new(share[T])
		g.join(s, t)
		g.shares[t] = s
	}
	return s
}

// busy reports whether any share waits at g.
func (g *gate[T]) busy() bool { return len(g.waiting) > 0 }

// count adds n to the jobs that wait at the gate of a limit.
func (g *gate[T]) count(n int, now time.Duration) {
	*g.tally += n
	if g.jobs += n; g.jobs == 0 {
		g.lull = now
	}
}

// arrive makes s wait at its gate, if it does not already.
func (s *share[T]) arrive() {
	if s.entry.place == 0 {
		s.entry.rank = max(s.entry.rank, s.gate.floor)
		s.gate.waiting.put(&s.entry)
	}
}

// start records that one of s's jobs has passed the gate.
func (s *share[T]) start() {
	g := s.gate
	g.floor = max(g.floor, s.entry.rank)
	if s.running++; g.timed {
		s.entry.class = s.running
	} else {
		s.entry.rank++
	}
	if s.entry.place != 0 {
		g.waiting.put(&s.entry)
	}
}

// stop records that one of s's jobs has ended.
func (s *share[T]) stop(started, now time.Duration) {
	g := s.gate
	if s.running--; !g.timed {
		return
	}
	took := float64(max(now-started, 1))
	g.brief = min(took, 2*g.brief+100)
	if started <= g.lull {
		took = 1
	}
	s.entry.class, s.entry.rank = s.running, s.entry.rank+took
	if s.entry.place != 0 {
		g.waiting.put(&s.entry)
	}
}

// leave forgets a share of a limit if it has no jobs, and its gate with the last.
func (s *share[T]) leave() {
	if g := s.gate; s.running == 0 && s.lanes.Len() == 0 {
		if delete(g.shares, s.tenant); len(g.shares) == 0 {
			g.key.gate = nil
		}
	}
}
