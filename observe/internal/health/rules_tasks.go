package health

import (
	"fmt"
	"time"
)

// This file has the rules for workpools.

func paused(s subject) Finding {
	if !s.Paused {
		return Finding{}
	}
	f := s.found(Paused, nil, "Call Resume.", "Paused: it starts no tasks, and has %s waiting.%s", whole(s.Backlog), s.losses())
	f.from, f.rulesAll = s.halted, true
	return f
}

// losses returns a sentence on the tasks that are being shed, if any are.
func (s subject) losses() string {
	if !s.fresh(s.shed) {
		return ""
	}
	return fmt.Sprintf(" It has rejected or dropped %s.", whole(s.shed.change().lost()))
}

func tasksStuck(s subject) Finding {
	stall, full := s.history.stall(), s.Busy >= s.Limit
	switch {
	case stall.span() < patience || !full && !stall.recent(patience).pressed():
		return Finding{}
	case s.Busy == 0:
		return s.found(Stuck, stall, "Its tasks get no slot. If its parent's all go to others, see Share, Priority and Weight.",
			"Stuck for %s: no task is running, with %s waiting.%s", span(stall), whole(s.Backlog), s.losses())
	}
	f := s.found(Stuck, stall, "Unless its tasks are meant to take this long, set StuckAfter to see where they are blocked.",
		"Stuck for %s: no task has finished, with %s running and %s waiting.%s", span(stall), whole(s.Busy), whole(s.Backlog), s.losses())
	f.rulesAll = full
	return f
}

func tasksTimeOut(s subject) Finding {
	if !s.oftenBroken() {
		return Finding{}
	}
	c := s.broken.change()
	f := s.harmed(Failing, s.broken, "What the tasks call is slow, or they spent most of their time in the queue. Timings shows which.",
		"%s of %s (%s) timed out", whole(c.Broken), count(max(c.Done, c.Broken), "task"), percent(c.Broken, c.Done))
	f.Text, f.size = f.Text+s.losses(), c.Broken
	return f
}

func tasksSaturate(s subject) Finding {
	// A sub-pool can wait below its own limit, for its parent's slots. In any
	// other pool, a task that waits beside a free slot waits for its key.
	streak := s.history.streak(func(step history) bool {
		now := step.now()
		return step.change().lost() > 0 || now.Backlog > 0 && (now.Busy >= now.Limit || s.Sub != "")
	})
	if streak == nil {
		return Finding{}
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
	return s.found(Saturated, streak, advice, "Saturated for %s: %s.", span(streak), text)
}

func tasksShed(s subject) Finding {
	if !s.fresh(s.shed) {
		return Finding{}
	}
	c := s.shed.change()
	offered := max(s.shed.before.Backlog+c.Taken+c.Refused, c.lost())
	return s.harmed(Saturated, s.shed,
		"Raise MaxWorkers if what the tasks use has room, or QueueSize for short bursts. A task whose caller gives up while it waits also counts as dropped.",
		"Shedding load: %s of %s (%s) rejected or dropped", whole(c.lost()), count(offered, "task"), percent(c.lost(), offered))
}

func tasksLeak(s subject) Finding {
	h := s.history
	climb := h.climb()
	if climb == nil || h.now().Backlog > 0 {
		return Finding{}
	}
	return s.found(Leaking, climb, "Some tasks never return, or all are slowing down. Set StuckAfter to see where they are.",
		"Leaking: running tasks have climbed from %s to %s in %s, faster than the load.",
		whole(climb[0].Busy), whole(h.now().Busy), span(climb))
}

func tasksTooShort(s subject) Finding {
	h := s.history
	recent := h.recent(patience)
	c := recent.change()
	if recent.span() < patience || c.Timed < enough || c.Seconds >= float64(c.Timed)*handOff.Seconds() {
		return Finding{}
	}
	return s.found(Useless, recent, "Call them directly, or put many in one task.",
		"Tasks run for %s on average, about what it costs to hand one over.", duration(time.Duration(c.Seconds*1e9/float64(c.Timed))))
}

func tasksPanic(s subject) Finding {
	if !s.fresh(s.failed) {
		return Finding{}
	}
	n := s.failed.change().Failed
	f := s.harmed(Failing, s.failed, "OnPanic has each stack, and by default logs it.", "%s panicked", count(n, "task"))
	f.size = n
	return f
}
