package adapt

import (
	"fmt"
	"time"
)

// A pool in which nothing finishes may have tasks that wait for queued ones,
// or slow tasks, or a downstream that has stopped. They look alike, and only
// the first never ends unaided. So the limit grows, ever more slowly, and the
// growth is reconsidered as soon as a task finishes.
const (
	coldPatience = 250 * time.Millisecond // between doublings, if no task has ever finished
	warmPatience = 500 * time.Millisecond // otherwise, unless a round takes longer
	firstWait    = 3                      // times as long, before the first doubling of a warm pool
	slowdown     = 1.25                   // of each doubling

	// minSamples keeps a starved process, whose samples are few and late, from
	// growing before it has seen its pile.
	minSamples = 8

	// While runnable goroutines pile up, the limit grows by one at a time.
	otherPileWait = time.Second      // to learn whether the pool's tasks are the pile
	ownPileWait   = 30 * time.Second // they are, but they might be spinning for a queued one
)

// A stall is a time in which no task finishes.
type stall struct {
	silence time.Duration // its length
	wait    time.Duration // between its doublings, once there has been one

	from     int     // the limit before it grew, or 0 if it has not
	fromPile float64 // the mean pile at that limit

	// Since the limit last grew.
	waited time.Duration
	conditions
}

// patience returns how long a stall may go on before the limit next grows.
func (s *State) patience() time.Duration {
	switch {
	case s.stall.wait > 0:
		return s.stall.wait
	case s.pace == 0:
		return coldPatience
	}
	return firstWait * max(warmPatience, s.pace)
}

// endure takes a sample in which nothing finished. It returns a reason if it
// changes the limit.
func (s *State) endure(in Sample) string {
	st := &s.stall
	if !in.Backlog {
		return ""
	}
	st.silence += in.Elapsed
	st.waited += in.Elapsed
	st.note(in)
	if st.waited < s.patience() || st.samples < minSamples || s.limit == s.ceiling {
		return ""
	}
	silence := st.silence.Round(time.Millisecond)
	if s.search.from > s.limit {
		s.reject(1, in.Running)
		s.stall = stall{}
		return fmt.Sprintf("with fewer workers, no task finished for %v", silence)
	}

	pile := st.meanPile()
	step := max(s.limit, in.Running)
	reason := "every worker is blocked: no task has finished for %v"
	// If the pile did not grow with the pool, the pool's tasks are not in it.
	if st.saturated() && (st.from == 0 || pile-st.fromPile >= float64(s.limit-st.from)/2) {
		wait := otherPileWait
		if st.from != 0 {
			wait = max(ownPileWait, st.silence/2)
		}
		if st.waited < wait {
			return ""
		}
		step = max(in.Running-s.limit, 0) + 1
		reason = "no task has finished for %v, but goroutines are waiting for a processor: adding only one"
	}

	next := stall{silence: st.silence, from: st.from, fromPile: st.fromPile}
	next.wait = time.Duration(slowdown * float64(s.patience()))
	if st.from == 0 {
		next.from, next.fromPile = s.limit, pile
		if s.pace > 0 {
			next.wait /= firstWait
		}
	}
	s.stall = next
	s.move(s.raised(step), in.Running)
	return fmt.Sprintf(reason, silence)
}

// endStall takes a sample in which a task finished, and reports whether that
// ends a stall that grew the pool.
func (s *State) endStall(in Sample) (reason string, ended bool) {
	st := s.stall
	s.stall = stall{}
	st.silence += in.Elapsed
	st.waited += in.Elapsed
	failing := in.Failed > in.Succeeded

	// Tasks may simply take this long, so expect it of the next ones, unless
	// growth has plainly just freed them. One long outage, though, must not put
	// off the rescue of a deadlock for as long.
	took := st.silence
	if st.waited < st.wait/4 && !failing {
		took = st.waited
	}
	s.pace = max(s.pace, min(took, max(time.Minute, 8*s.pace)))

	switch {
	case st.from == 0:
		return "", false
	case failing:
		s.restart(st.from, in.Running)
		s.search.coarse = false
		return "the blocked tasks are failing, so more workers did not help", true
	case s.search.proven:
		// If the growth was needed after all, the next stall comes before
		// the old limit is proven again, and its growth stays.
		s.restart(st.from, in.Running)
		return "tasks are finishing again: back to the limit that served before", true
	}
	s.restart(s.limit, in.Running)
	s.kept = st
	return "", true
}

// trimGrowth checks the growth that a stall has left, in the round that follows
// it. If the added tasks ran side by side, they would all finish in about the
// length of the stall. Those that are far later were queueing somewhere.
func (s *State) trimGrowth(running int) string {
	st, finished := s.kept, s.round.finished()
	if st.from == 0 || s.round.elapsed < 2*st.silence || finished >= s.limit/2 {
		return ""
	}
	reason := fmt.Sprintf("only %d of %d tasks finished in %v: the rest are queueing for something",
		finished, s.limit, s.round.elapsed.Round(time.Millisecond))
	s.restart(max(st.from, finished), running)
	return reason
}
