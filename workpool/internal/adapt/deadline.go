package adapt

import (
	"fmt"
	"time"
)

// When tasks with deadlines arrive faster than they are served, the queue grows
// until each starts with too little time left. Then all fail, at the limit and
// at its neighbours, so probing sees an outage and goes the wrong way. What
// tells the two apart is whether tasks have as long as they used to need.
const (
	headroom = 1.25 // a task with less than this many times its need is late
	needStep = 1.25 // the most that one round changes the need, so that it follows the median
	// Until tasks have succeeded, deadlines are taken to be this many times the need.
	usualSlack = 8
)

// A need is an estimate of how long a task must hold a slot to succeed.
type need struct {
	measured time.Duration // 0 until most tasks of a round have succeeded
	guessed  time.Duration
}

func (n *need) value() time.Duration {
	if n.measured > 0 {
		return n.measured
	}
	return n.guessed
}

// late reports whether a task with this much time left will be cut short.
func (s *State) late(left time.Duration) bool {
	s.need.guessed = max(s.need.guessed, left/usualSlack)
	// Tasks that end long before their deadlines are not ended by them.
	return left > 0 && left/2 <= s.pace && float64(left) < headroom*float64(s.need.value())
}

// learnNeed takes a round that has just ended.
func (s *State) learnNeed(r round) {
	if r.late > 0 || r.failed >= r.succeeded {
		return
	}
	held := float64(r.elapsed) * float64(s.limit) / float64(r.finished()) // Little's law
	switch before := float64(s.need.measured); {
	case before == 0:
		s.need.measured = time.Duration(held)
	case s.search.from == 0:
		// In a probe, the time may be spent queueing for a downstream.
		s.need.measured = time.Duration(min(max(held, before/needStep), before*needStep))
	}
}

// rescue raises the limit if tasks are failing because they start late, and
// then returns the reason.
func (s *State) rescue(running int) string {
	q := &s.search
	m := &q.now
	if m.failed <= m.n || 2*m.late <= m.samples || m.saturated() || s.limit == s.ceiling {
		return ""
	}
	if q.from > s.limit {
		s.reject(1, running)
	} else {
		s.restart(s.raised(s.limit), running)
	}
	return fmt.Sprintf("tasks are failing because they leave the queue too near their deadlines: they need about %v",
		s.need.value().Round(100*time.Microsecond))
}
