package health

import (
	"fmt"
	"slices"
	"strings"
)

// This file has the rules for dispatch's queues. To wait for a key, a limit, a
// rate or a retry is what a job is there for, so that alone is no finding.

// A Reason is something that a queue's jobs wait for.
type Reason int

// The reasons.
const (
	ForWorker Reason = iota
	ForOrder
	ForLimit
	ForRate
	ForRetry
	numReasons
)

// Reasons counts the jobs that wait for each [Reason].
type Reasons [numReasons]int

var reasons = [numReasons]struct{ name, advice string }{
	ForWorker: {"a worker", "Raise the pool's MaxWorkers if what the jobs use has room, or MaxPending and MaxBytes for short bursts."},
	ForOrder:  {"their Order key", "One key's jobs run one at a time, through their retries. Use a finer Order key, or raise MaxPending."},
	ForLimit:  {"a MaxRunning", "What those jobs call is slow. Set the pool's TaskTimeout, or raise that limit's MaxRunning if it has room."},
	ForRate:   {"a PerSecond", "Jobs arrive faster than that limit lets them start. Raise its PerSecond, or MaxPending for short bursts."},
	ForRetry:  {"a retry", "What those jobs call is failing. Lower Retry's Attempts or MaxDelay, or raise MaxPending to outlast it."},
}

// advice returns what to do about the commonest reason.
func (r Reasons) advice() string { return reasons[slices.Index(r[:], slices.Max(r[:]))].advice }

// list returns a phrase for each reason that has any jobs.
func (r Reasons) list() (phrases []string) {
	for i, n := range r {
		if n > 0 {
			phrases = append(phrases, whole(int64(n))+" waiting for "+reasons[i].name)
		}
	}
	return phrases
}

func (s *subject) jobs() string {
	return strings.Join(append([]string{count(s.Busy, "job") + " running"}, s.Reasons.list()...), ", ")
}

func jobsStuck(s *subject) *Finding {
	stall := s.stall()
	if stall < s.stuckAfter() || s.Backlog == 0 {
		return nil
	}
	advice := "Set the pool's TaskTimeout to end blocked jobs, and its StuckAfter to how long one may take."
	if s.Busy == 0 {
		advice = "Its pool is paused, or other tasks hold every worker."
	}
	return s.found(Stuck, stall, advice, "Stuck for %s: no job has ended, with %s.", roughly(stall), s.jobs())
}

func jobsDropped(s *subject) *Finding {
	if s.fresh(s.shed) && s.shed.change().Dropped > 0 {
		return s.harmed(Failing, s.shed, "OnDone has each. Close the queue before its pool, and give Shutdown time to finish.",
			"The queue stopped, and dropped %s", count(s.shed.change().Dropped, "job"))
	}
	return nil
}

func jobsFail(s *subject) *Finding {
	if !s.oftenBroken() {
		return nil
	}
	c := s.broken.change()
	return s.harmed(Failing, s.broken, "OnDone has each error, and by default logs it. If the trouble passes by itself, raise Retry's Attempts or MaxDelay.",
		"%s of %s (%s) failed for good", whole(c.Broken), count(c.Done, "job"), percent(c.Broken, c.Done))
}

func jobsRefused(s *subject) *Finding {
	if !s.fresh(s.shed) {
		return nil
	}
	c := s.shed.change()
	return s.harmed(Saturated, s.shed, s.Reasons.advice(), "Out of room: %s of %s (%s) refused",
		whole(c.Refused), count(c.Taken+c.Refused, "job"), percent(c.Refused, c.Taken+c.Refused))
}

func jobsSaturate(s *subject) *Finding {
	streak := s.history.streak(func(step history) bool { return step.now().Starved > 0 })
	if streak == nil {
		return nil
	}
	recent := streak.recent(patience)
	rate, adders := recent.rate(recent.change().Done), s.Starved-int64(s.Reasons[ForWorker])
	text, advice := fmt.Sprintf("%s. Each second, %s end", s.jobs(), number(rate)), reasons[ForWorker].advice
	if adders > 0 {
		text, advice = text+", and Add keeps "+count(adders, "caller")+" waiting for room", s.Reasons.advice()
	} else if float64(s.Starved) < rate/10 {
		return nil // in a busy queue, some job is always a moment from its worker
	}
	return s.found(Saturated, streak.span(), advice, "Saturated for %s: %s.", span(streak), text)
}

func jobsPanic(s *subject) *Finding {
	if !s.fresh(s.failed) {
		return nil
	}
	return s.harmed(Failing, s.failed, "OnDone has each stack, and by default logs it. A job that panics is not retried.",
		"%s panicked", count(s.failed.change().Failed, "job"))
}
