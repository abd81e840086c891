package health

import (
	"fmt"
	"time"
)

// This file has the rules for workpools.

func paused(s *subject) *Finding {
	if !s.Paused {
		return nil
	}
	f := s.found(Paused, 0, "Call Resume.", "Paused: it starts no tasks, and has %s waiting.%s", whole(s.Backlog), s.losses())
	f.from, f.rulesAll = s.halted, true
	return f
}

// losses returns a sentence on the tasks that are being shed, if any are.
func (s *subject) losses() string {
	if !s.fresh(s.shed) {
		return ""
	}
	return fmt.Sprintf(" It has rejected or dropped %s.", whole(s.shed.change().lost()))
}

func tasksStuck(s *subject) *Finding {
	stall, full := s.stall(), s.Busy >= s.Limit
	switch {
	case stall < s.stuckAfter() || !full && !s.history.recent(patience).pressed():
		return nil
	case s.Busy == 0:
		return s.found(Stuck, stall, "Its tasks get no slot. If its parent's all go to others, see Share, Priority and Weight.",
			"Stuck for %s: no task is running, with %s waiting.%s", roughly(stall), whole(s.Backlog), s.losses())
	}
	advice := "Set StuckAfter to how long a task may take. The pool then reports where slower ones are blocked."
	if s.StuckAfter > 0 {
		advice = "That is past its StuckAfter. OnStuck has the tasks' stacks, and by default logs them."
	}
	f := s.found(Stuck, stall, advice,
		"Stuck for %s: no task has finished, with %s running and %s waiting.%s", roughly(stall), whole(s.Busy), whole(s.Backlog), s.losses())
	f.rulesAll = full
	return f
}

func tasksTimeOut(s *subject) *Finding {
	if !s.oftenBroken() {
		return nil
	}
	c := s.broken.change()
	f := s.harmed(Failing, s.broken, "What the tasks call is slow, or they spent most of their time in the queue. Timings shows which.",
		"%s of %s (%s) timed out", whole(c.Broken), count(max(c.Done, c.Broken), "task"), percent(c.Broken, c.Done))
	f.Text, f.size = f.Text+s.losses(), s.lately(s.broken).Broken
	return f
}

func tasksSaturate(s *subject) *Finding {
	// A sub-pool can wait below its own limit, for its parent's slots. In any
	// other pool, a task that waits beside a free slot waits for its key.
	streak := s.history.streak(func(step history) bool {
		now := step.now()
		return step.change().lost() > 0 || now.Backlog > 0 && (now.Busy >= now.Limit || s.Sub != "")
	})
	if streak == nil {
		return nil
	}
	recent := streak.recent(patience)
	c := recent.change()
	text := fmt.Sprintf("%s running and %s waiting. Each second, %s finish", count(s.Busy, "task"), whole(s.Backlog), number(recent.rate(c.Done)))
	advice := "Raise MaxWorkers if what the tasks use has room, or else shed load. basin sweep finds the size."
	if c.lost() > 0 {
		text += fmt.Sprintf(" and %s are rejected or dropped", number(recent.rate(c.lost())))
		advice = "It is shedding load. Raise MaxWorkers if what the tasks use has room: basin sweep finds the size."
	}
	switch {
	case s.Sub != "" && s.Busy < s.Limit:
		advice = "It is waiting for its parent's slots. Raise its Weight or Priority, or the parent's MaxWorkers."
	case s.Sub != "":
		advice = "It has all the slots that it may. Raise its MaxWorkers, or its parent's if it sets none."
	}
	return s.found(Saturated, streak.span(), advice, "Saturated for %s: %s.", span(streak), text)
}

func tasksShed(s *subject) *Finding {
	if !s.fresh(s.shed) {
		return nil
	}
	c := s.shed.change()
	offered := max(s.shed.before.Backlog+c.Taken+c.Refused, c.lost())
	return s.harmed(Saturated, s.shed,
		"Raise MaxWorkers if what the tasks use has room, or QueueSize for short bursts.",
		"Shedding load: %s of %s (%s) rejected or dropped", whole(c.lost()), count(offered, "task"), percent(c.lost(), offered))
}

func tasksLeak(s *subject) *Finding {
	h := s.history
	climb := h.climb()
	// Tasks that may take longer than the climb has lasted need not have ended yet.
	if climb == nil || climb.span() < s.StuckAfter || h.now().Backlog > 0 {
		return nil
	}
	return s.found(Leaking, climb.span(), "Some tasks never return, or all are slowing down. Set StuckAfter to see where they are.",
		"Leaking: running tasks have climbed from %s to %s in %s, faster than the load.",
		whole(climb[0].Busy), whole(h.now().Busy), span(climb))
}

func tasksTooShort(s *subject) *Finding {
	h := s.history
	recent := h.recent(patience)
	c := recent.change()
	if recent.span() < patience || c.Timed < enough || c.Seconds >= float64(c.Timed)*handOff.Seconds() {
		return nil
	}
	return s.found(Useless, recent.span(), "Call them directly, or put many in one task.",
		"Tasks run for %s on average, about what it costs to hand one over.", duration(time.Duration(c.Seconds*1e9/float64(c.Timed))))
}

func tasksPanic(s *subject) *Finding {
	if !s.fresh(s.failed) {
		return nil
	}
	n := s.failed.change().Failed
	f := s.harmed(Failing, s.failed, "OnPanic has each stack, and by default logs it.", "%s panicked", count(n, "task"))
	f.size = s.lately(s.failed).Failed
	return f
}

// tasksErr needs more evidence than the other failures. Many errors are answers,
// such as "not found", and when a group fails its other tasks fail with it.
func tasksErr(s *subject) *Finding {
	streak := s.history.streak(func(step history) bool {
		c := step.change()
		return c.Erred > 0 && 2*c.Erred >= c.Done
	})
	if streak == nil || streak.change().Erred < enough {
		return nil
	}
	c := streak.change()
	f := s.found(Failing, streak.span(), "Whoever waits for each task gets its error. See whether what the tasks call is up.",
		"Failing for %s: %s of %s (%s) returned an error.", span(streak), whole(c.Erred), count(c.Done, "task"), percent(c.Erred, c.Done))
	f.size = s.history.recent(patience).change().Erred
	return f
}
