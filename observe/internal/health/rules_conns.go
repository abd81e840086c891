package health

import "fmt"

// This file has the rules for connpools.

func connsStuck(s subject) Finding {
	h := s.history
	stall, now := h.stall(), h.now()
	switch recent := stall.recent(patience); {
	case stall.span() < patience || !recent.pressed():
		return Finding{}
	case now.Busy >= now.Limit:
		return s.found(Stuck, stall, "The borrowers are blocked, or have lost their leases. Set LeakAfter to see who they are.",
			"Stuck for %s: no connection has come back, with %s borrowed and %s waiting.",
			span(stall), whole(now.Busy), count(now.Backlog, "caller"))
	case recent.change().Failed > 0:
		return Finding{} // dialsFail says why
	}
	return s.found(Stuck, stall, "Dial, Check, Recycle or Close is not returning. See whether the server answers, and lower DialTimeout.",
		"Stuck for %s: nothing has been lent, with %s of %s borrowed and %s waiting.",
		span(stall), whole(now.Busy), whole(now.Limit), count(now.Backlog, "caller"))
}

func dialsFail(s subject) Finding {
	if !s.fresh(s.failed) {
		return Finding{}
	}
	c := s.last.minus(s.failed.before)
	text := count(c.Failed, "dial") + " failed"
	if c.Refused > 0 {
		text += ", and " + count(c.Refused, "caller") + " got no connection,"
	}
	return s.harmed(Failing, s.failed, "Acquire returns the error. See whether the server is up.", "%s", text)
}

func connsLeak(s subject) Finding {
	h := s.history
	const advice = "Release every lease on every path, or use Do. Set LeakAfter to see who holds them."
	now := h.now()
	if climb := h.climb(); climb != nil && now.Backlog == 0 {
		return s.found(Leaking, climb, advice, "Leaking: borrowed connections have climbed from %s to %s of %s in %s, faster than the load.",
			whole(climb[0].Busy), whole(now.Busy), whole(now.Limit), span(climb))
	}
	if stall := h.stall(); stall.span() >= leakAfter && now.Busy >= now.Limit {
		return s.found(Leaking, stall, advice, "Leaking: every connection is borrowed, and none has come back for %s.", span(stall))
	}
	return Finding{}
}

func loansFail(s subject) Finding {
	if !s.oftenBroken() {
		return Finding{}
	}
	c := s.broken.change()
	return s.harmed(Failing, s.broken, "Calls are timing out or failing, and each loses its connection. If an error leaves the connection sound, say so with Reusable.",
		"%s of %s (%s) failed", whole(c.Broken), count(c.Done, "loan"), percent(c.Broken, c.Done))
}

func connsSaturate(s subject) Finding {
	h := s.history
	streak := h.streak(func(step history) bool { return step.pressed() && step.now().Busy >= step.now().Limit })
	if streak == nil {
		return Finding{}
	}
	recent := streak.recent(patience)
	c := recent.change()
	text := fmt.Sprintf("%s borrowed and %s waiting. Each second, %s come back",
		count(h.now().Busy, "connection"), count(h.now().Backlog, "caller"), number(recent.rate(c.Done)))
	if c.Refused > 0 {
		text += fmt.Sprintf(" and %s waits time out", number(recent.rate(c.Refused)))
	}
	return s.found(Saturated, streak, "Hold connections for less time, or raise MaxOpen if the server has room.",
		"Saturated for %s: %s.", span(streak), text)
}

func callersRefused(s subject) Finding {
	if !s.fresh(s.shed) {
		return Finding{}
	}
	c := s.shed.change()
	state, advice := Saturated, "Hold connections for less time, or raise MaxOpen if the server has room."
	if c.Taken == 0 && s.Busy < s.Limit {
		state, advice = Failing, "The pool is not full, so Dial or Check takes longer than callers will wait."
	}
	return s.harmed(state, s.shed, advice, "%s of %s (%s) timed out or were refused",
		whole(c.Refused), count(c.Taken+c.Refused, "caller"), percent(c.Refused, c.Taken+c.Refused))
}

func connsNotReused(s subject) Finding {
	h := s.history
	// A connection that is still open may yet be reused, as when a pool warms up.
	recent := h.recent(leakAfter)
	c := recent.change()
	replaced := c.Made - max(c.Busy+recent.now().Kept-recent[0].Kept, 0)
	if recent.span() < patience || c.Taken < enough || replaced*2 < c.Taken {
		return Finding{}
	}
	return s.found(Useless, recent, "Connections are closed after little use. See MaxIdle, IdleTimeout and MaxLifetime.",
		"%s of leases need a new connection.", percent(replaced, c.Taken))
}
