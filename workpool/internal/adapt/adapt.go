// Package adapt searches for the lowest concurrency limit that gives a pool
// its best throughput.
//
// The search is a pure function, [State.Next], from a state and a sample to
// the next state. It reads no clock, and the only time that it knows of is
// time under backlog: when nothing waits, throughput says how much work
// arrives, not how much the pool could do.
//
// Three rules move the limit. While tasks finish, it probes (probe.go): it
// measures throughput at two neighbouring limits and keeps the better. It
// compares with no measurement older than the last, so there is no baseline to
// drift. While no task finishes, it grows on a timetable (stall.go). While
// tasks fail because the queue uses up their time, it doubles (deadline.go).
package adapt

import "time"

// Samples are taken often enough to see where a round ends.
const (
	samplesPerRound = 32
	minInterval     = 5 * time.Millisecond
	maxInterval     = 250 * time.Millisecond
)

// A Sample describes an interval in the life of a pool.
type Sample struct {
	Elapsed   time.Duration
	Succeeded int
	Failed    int // returned an error or panicked
	// Stalled means that no worker has finished a task since the previous
	// sample, which may be long before the interval.
	Stalled bool

	// The rest is as of the interval's end.

	Backlog bool // some task lacks only a slot
	Running int  // above the limit for a while after a decrease
	Pile    int  // runnable goroutines, if they are piling up; otherwise 0
	// Left is how long the next task has until its deadline, or 0 if it has none.
	Left time.Duration
}

// A State is a limit and what is known about it. Make one with [New].
type State struct {
	limit          int
	floor, ceiling int // the ceiling wins if they cross

	age     time.Duration // of all the samples
	moved   time.Duration // the age at which the limit was last set
	backlog bool          // the previous sample ended with one
	round   round         // under way
	skip    int           // tasks that the round needs, if it is not to be measured
	last    time.Duration // the length of the previous round
	pace    time.Duration // the length of the longest recent round, or 0

	need   need
	search search
	stall  stall // under way
	kept   stall // whose growth has stayed, until a round has passed
}

// New returns a state whose limit is start, or the nearest between floor and
// ceiling. The ceiling must be positive.
func New(start, floor, ceiling int) State {
	s := State{floor: max(floor, 1), ceiling: ceiling}
	s.restart(start, 0)
	return s
}

// Limit returns how many tasks may run at once.
func (s State) Limit() int { return s.limit }

// WithCeiling returns s with another ceiling, which must be positive.
func (s State) WithCeiling(ceiling int) State {
	if ceiling == s.ceiling {
		return s
	}
	// A ceiling that is not in the way must not disturb the search, or one
	// that moved often would never let a measurement finish.
	inTheWay := max(s.limit, s.search.from) >= min(ceiling, s.ceiling)
	if s.ceiling = ceiling; inTheWay {
		s.restart(s.limit, s.limit)
	}
	return s
}

// Interval returns how long the next sample should be. It is a whole number of
// milliseconds.
func (s State) Interval() time.Duration {
	d := max(s.last, s.stall.silence) / samplesPerRound
	return min(max(d, minInterval), maxInterval).Truncate(time.Millisecond)
}

// Stuck reports whether a backlog can change nothing until a task finishes.
func (s State) Stuck() bool {
	return s.limit == s.ceiling && s.stall.silence >= s.patience()
}

// Provisional reports whether the limit has grown in a stall, and so needs a
// sample when a task next finishes, backlog or no backlog.
func (s State) Provisional() bool { return s.stall.from != 0 }

// Next returns the state that follows s, and the reason if its limit differs.
func (s State) Next(in Sample) (next State, reason string) {
	before := s.limit
	reason = s.step(in)
	if s.limit == before {
		reason = ""
	}
	return s, reason
}

func (s *State) step(in Sample) string {
	// A backlog is measured from the first sample that it outlasts.
	measurable := s.backlog
	s.backlog = in.Backlog
	s.age += in.Elapsed

	if in.Stalled {
		if reason := s.endure(in); reason != "" {
			return reason
		}
	} else if reason, ended := s.endStall(in); ended {
		return reason
	}

	s.round.note(in)
	if s.late(in.Left) {
		s.round.late++
	}
	if !measurable {
		return ""
	}
	s.round.count(in)
	if s.round.finished() < max(s.limit, s.skip) || s.round.elapsed <= 0 {
		return s.trimGrowth(in.Running)
	}
	r, skipped := s.round, s.skip > 0 || s.age-s.round.elapsed < s.moved+settleTime
	s.round, s.skip, s.kept = round{}, 0, stall{}
	s.last, s.pace = r.elapsed, max(r.elapsed, s.pace/2)
	s.learnNeed(r)
	if skipped {
		return ""
	}
	return s.probe(r, in.Running)
}

// move sets the limit. The tasks that are running began under the old one, so
// the next round is not measured.
func (s *State) move(limit, running int) {
	s.limit = s.clamp(limit)
	s.round, s.skip, s.moved = round{}, max(s.limit, running), s.age
	s.kept = stall{}
}

// restart sets the limit and begins the search again.
func (s *State) restart(limit, running int) {
	s.move(limit, running)
	s.search = search{up: true, coarse: true, fresh: true}
}

func (s *State) clamp(limit int) int { return min(max(limit, s.floor), s.ceiling) }

// raised returns the limit plus n, or the ceiling if that is lower.
func (s *State) raised(n int) int { return s.limit + min(n, s.ceiling-s.limit) }
