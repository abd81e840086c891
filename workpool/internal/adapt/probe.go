package adapt

import (
	"fmt"
	"math"
	"time"
)

// Limits and throughputs are compared by the logarithms of their ratios. The
// span of a probe is that of its limits, so a gain equal to the span means
// that throughput is proportional to workers.
const (
	// worthwhile is the share of the span that more workers must gain. Less
	// is a tie. It comes to 7% for twice the workers.
	worthwhile = 0.1
	// They must also gain doubt standard errors, up to maxDoubt of the span.
	doubt, maxDoubt = 0.7, 0.3
	// scaling is the share of the span above which it pays to double.
	scaling = 0.6
	// precision is the noise, as a share of the span, at which to stop measuring.
	precision = 0.125
	// certain is how many standard errors settle a probe early.
	certain = 3
	// The work has changed if, at one limit, throughput gains or loses
	// upsetGain, or the pile grows by upsetPile of the limit.
	upsetGain = 0.4
	upsetPile = 0.25
)

// How long to measure one limit: at least the minimum, and however noisy it
// is, no longer than it takes to have the time and either the rounds or plenty
// of tasks.
const (
	settleTime = 50 * time.Millisecond // at least this much is left out after a change
	minTime    = 150 * time.Millisecond
	minRounds  = 2
	plenty     = 200

	coarseTime   = 400 * time.Millisecond
	coarseRounds = 4
	fineTime     = 600 * time.Millisecond
	fineRounds   = 24
)

// A probe that fails is not repeated until it has cost only probeCost of the
// throughput since it began, within bounds.
const (
	probeCost = 0.02
	minRest   = 500 * time.Millisecond
	maxRest   = 16 // times the length of the probe
)

// search is the state of the probing. It measures the limit, moves to another
// and measures that. If that is better, it goes on from there in the same
// direction. If not, it moves back and tries the other direction.
type search struct {
	up     bool // the direction of this probe or the next
	coarse bool // it doubles or halves; otherwise it adds a quarter or removes a fifth
	fresh  bool // it is the first since the search began or the work changed
	proven bool // tasks have succeeded, at this limit or one it was probed from
	streak int  // probes in a row that succeeded

	from int   // the limit to go back to; 0 unless probing
	base meter // of from while probing, and otherwise the previous one of this limit
	now  meter

	// Times, as of State.age.
	began            time.Duration // this probe
	nextUp, nextDown time.Duration // the earliest for the next in each direction
}

// probe takes a round that was all run at the current limit. It returns the
// reason for any change to the limit.
func (s *State) probe(r round, running int) string {
	q := &s.search
	q.now.add(r)
	if q.now.rounds < minRounds || q.now.elapsed < minTime {
		return ""
	}
	if reason := s.rescue(running); reason != "" {
		return reason
	}
	if q.from != 0 {
		return s.judge(running)
	}
	if !q.measured(span(s.limit, s.neighbour())) {
		return ""
	}
	q.proven = q.now.n > 0
	if up, ok := s.upset(); ok {
		// This measurement may straddle the change, so take another.
		*q = search{up: up, coarse: true, fresh: true, proven: q.proven}
		return ""
	}
	q.base, q.now = q.now, meter{}
	if !s.canProbe() {
		q.turn()
		return ""
	}
	return s.begin(running)
}

// upset reports whether the last two measurements of the limit show that the
// work has changed, and which way to search.
func (s *State) upset() (up, ok bool) {
	before, now := &s.search.base, &s.search.now
	if before.rounds == 0 {
		return false, false
	}
	// Tasks that turn from waiting to computing need not change the throughput.
	if now.meanPile()-before.meanPile() > upsetPile*float64(s.limit) && now.saturated() {
		return false, true
	}
	g, noise := gain(before, now)
	return g > 0, math.Abs(g) > max(upsetGain, certain*noise)
}

// measured reports whether q.now is good enough for a probe of this span.
func (q *search) measured(span float64) bool {
	m := &q.now
	switch {
	case m.noise() <= precision*span:
		return true
	case q.coarse:
		return m.elapsed >= coarseTime && (m.rounds >= coarseRounds || m.n >= plenty)
	}
	return m.elapsed >= fineTime && (m.rounds >= fineRounds || m.n >= plenty)
}

// span returns the distance between two limits. If they are equal there is
// nothing to probe, and it is that of a doubling, which is quick to measure.
func span(a, b int) float64 {
	if a == b {
		return math.Ln2
	}
	return math.Abs(math.Log(float64(a) / float64(b)))
}

// neighbour returns the limit to probe next, which at a bound is the current one.
func (s *State) neighbour() int {
	switch q := &s.search; {
	case q.up && q.coarse:
		return s.raised(s.limit)
	case q.up:
		return s.raised(max(s.limit/4, 1))
	case q.coarse:
		return s.clamp(s.limit - s.limit/2)
	}
	return s.clamp(s.limit - max(s.limit/5, 1))
}

// canProbe reports whether, after search.base, the next probe is worth making.
func (s *State) canProbe() bool {
	switch q := &s.search; {
	case s.neighbour() == s.limit:
		return false
	case q.up:
		return s.age >= q.nextUp && !q.base.failing() && !q.base.saturated()
	default:
		// A pool that keeps up would tie with any other that does, down to
		// one that only just does, behind a long queue.
		return s.age >= q.nextDown && !q.base.keepingUp()
	}
}

// begin starts a probe from the current limit, which search.base describes.
func (s *State) begin(running int) string {
	q := &s.search
	q.from, q.began = s.limit, s.age
	s.move(s.neighbour(), running)
	switch {
	case q.base.n == 0:
		return "every task is failing: trying fewer workers"
	case q.up:
		return fmt.Sprintf("trying whether more workers beat %s tasks/s", figure(q.base.rate()))
	}
	return fmt.Sprintf("trying whether fewer workers match %s tasks/s", figure(q.base.rate()))
}

// judge ends the probe if enough is known, and returns the verdict.
func (s *State) judge(running int) string {
	q := &s.search
	width := span(q.from, s.limit)
	g, noise := gain(&q.base, &q.now)
	extra := g // what the higher limit gains over the lower
	if !q.up {
		extra = -g
	}
	margin := extra - worthwhile*width
	if math.Abs(margin) < certain*noise && !q.measured(width) {
		return ""
	}
	// Noise would otherwise often stop a descent across a plateau.
	margin -= min(doubt*noise, maxDoubt*width)
	// Doubling has the benefit of the doubt: it is what makes a start fast, and
	// the next measurement, of more tasks, will be better.
	mayScale := q.up && q.coarse && extra+2*noise > scaling*width
	moreIsBetter := margin > 0 || mayScale
	result := fmt.Sprintf("%s tasks/s at %d against %s at %d", figure(q.now.rate()), s.limit, figure(q.base.rate()), q.from)

	switch {
	case q.up && moreIsBetter:
		scales := extra-noise > scaling*width || q.streak > 0 && extra > scaling*width
		s.accept(mayScale || scales, running)
		return "more workers helped: " + result
	case q.up:
		s.reject(1-math.Exp(g), running)
		return "more workers did not help: " + result
	case moreIsBetter:
		s.reject(1-math.Exp(g), running)
		return "fewer workers did worse: " + result
	}
	reason := "fewer workers did as well: " + result
	if q.now.n == 0 {
		reason = "every task is still failing"
	} else if q.base.n == 0 {
		reason = "with fewer workers, tasks succeed again: " + result
	}
	s.accept(q.coarse || q.streak > 0, running)
	return reason
}

// accept ends a probe at its limit, and begins the next if it can.
func (s *State) accept(coarse bool, running int) {
	q := &s.search
	q.streak++
	q.from, q.coarse, q.fresh, q.proven = 0, coarse, false, q.now.n > 0
	q.base, q.now = q.now, meter{}
	switch {
	case !s.canProbe():
		q.turn()
	case coarse || q.base.noise() <= precision*span(s.limit, s.neighbour()):
		s.begin(running)
	}
}

// reject ends a probe that lost the given share of the throughput.
func (s *State) reject(loss float64, running int) {
	q := &s.search
	s.move(q.from, running)
	if !q.coarse {
		rest := max(minRest, time.Duration(float64(s.age-q.began)*min(max(loss, 0)/probeCost, maxRest)))
		if q.up {
			q.nextUp = s.age + rest
		} else {
			q.nextDown = s.age + rest
		}
	}
	q.from, q.now = 0, meter{}
	q.turn()
}

// turn reverses the search. Its steps become fine, unless the other direction
// is still unexplored.
func (q *search) turn() {
	q.up, q.coarse = !q.up, q.coarse && q.fresh
	q.fresh, q.streak = false, 0
}

// figure formats a rate with no more digits than mean anything.
func figure(rate float64) string {
	if rate >= 100 {
		return fmt.Sprintf("%.0f", rate)
	}
	return fmt.Sprintf("%.3g", rate)
}
