package health

import (
	"fmt"
	"slices"
	"time"
)

// A State sums up a pool in a word.
type State string

// The states. The first five are those of findings.
const (
	Stuck     State = "stuck"     // work waits, and nothing moves
	Leaking   State = "leaking"   // things are taken and not given back
	Failing   State = "failing"   // dials fail, or tasks panic
	Saturated State = "saturated" // work moves, but more arrives than fits
	Useless   State = "useless"   // pooling saves little or nothing
	Watching  State = "watching"  // too early to say
	Healthy   State = "healthy"
	Idle      State = "idle"
)

// rank is lower for a graver state.
func (s State) rank() int {
	return slices.Index([]State{Stuck, Leaking, Failing, Saturated, Useless, Watching, Healthy, Idle}, s)
}

// A Finding is something wrong with a pool.
type Finding struct {
	ID
	State  State
	Text   string // what was seen
	Advice string // what to do next
}

const (
	// patience is how long a condition must last to be a finding, and the time
	// over which rates are taken.
	patience = 10 * time.Second
	// leakAfter is the shortest climb that counts as a leak.
	leakAfter = 30 * time.Second
	// enough is the fewest events of which a share means anything.
	enough = 50
	// handOff is roughly what it costs to give a task to another goroutine.
	handOff = 500 * time.Nanosecond
)

// A rule returns a finding without its ID, or the zero Finding.
type rule func(ID, history) Finding

// rules lists each kind's rules. A group yields at most its first finding, for
// a stuck pool also looks saturated and a leaking one also misses.
var rules = map[Kind][][]rule{
	WorkPool: {{tasksStuck, tasksLeak, tasksSaturate, tasksTooShort}, {tasksPanic}},
	ConnPool: {{connsStuck, connsLeak, connsSaturate, connsNotReused}, {dialsFail}},
	ObjPool:  {{valuesLeak, valuesMiss}},
	BufPool:  {{valuesLeak, valuesMiss}},
}

func judge(id ID, h history) []Finding {
	var findings []Finding
	for _, group := range rules[id.Kind] {
		for _, rule := range group {
			if f := rule(id, h); f.State != "" {
				f.ID = id
				findings = append(findings, f)
				break
			}
		}
	}
	return findings
}

func status(h history, findings []Finding) State {
	if len(findings) > 0 {
		return slices.MinFunc(findings, func(a, b Finding) int { return a.State.rank() - b.State.rank() }).State
	}
	now, change := h.now(), h.recent(patience).change()
	switch {
	case h.span() < patience:
		return Watching
	case change == Sample{} && now.Backlog == 0 && (now.Busy == 0 || now.Limit == 0):
		return Idle
	}
	return Healthy
}

func found(state State, advice, format string, args ...any) Finding {
	return Finding{State: state, Text: fmt.Sprintf(format, args...), Advice: advice}
}

func tasksStuck(id ID, h history) Finding {
	stall, now := h.stall(), h.now()
	switch {
	case stall.span() < patience || !stall.recent(patience).pressed():
		return Finding{}
	case now.Busy > 0:
		return found(Stuck, "Unless its tasks are meant to take this long, set StuckAfter to see where they are blocked.",
			"Stuck for %s: no task has finished, with %s running and %s waiting.", span(stall), whole(now.Busy), whole(now.Backlog))
	}
	advice := "The pool is probably paused."
	if id.Sub != "" {
		advice = "It is paused, or its parent's slots all go to others: see Share, Priority and Weight."
	}
	return found(Stuck, advice, "Stuck for %s: no task is running, with %s waiting.", span(stall), whole(now.Backlog))
}

func connsStuck(_ ID, h history) Finding {
	stall, now := h.stall(), h.now()
	switch recent := stall.recent(patience); {
	case stall.span() < patience || !recent.pressed():
		return Finding{}
	case now.Busy >= now.Limit:
		return found(Stuck, "The borrowers are blocked, or have lost their leases. Set LeakAfter to see who they are.",
			"Stuck for %s: no connection has come back, with %s borrowed and %s waiting.",
			span(stall), whole(now.Busy), count(now.Backlog, "caller"))
	case recent.change().Failed > 0:
		return Finding{} // dialsFail says why
	}
	return found(Stuck, "Dial, Check, Recycle or Close is not returning. See whether the server answers, and lower DialTimeout.",
		"Stuck for %s: nothing has been lent, with %s of %s borrowed and %s waiting.",
		span(stall), whole(now.Busy), whole(now.Limit), count(now.Backlog, "caller"))
}

func tasksLeak(_ ID, h history) Finding {
	climb := h.climb()
	if climb == nil || h.now().Backlog > 0 {
		return Finding{}
	}
	return found(Leaking, "Some tasks never return, or all are slowing down. Set StuckAfter to see where they are.",
		"Leaking: running tasks have climbed from %s to %s in %s, faster than the load.",
		whole(climb[0].Busy), whole(h.now().Busy), span(climb))
}

func connsLeak(_ ID, h history) Finding {
	const advice = "Release every lease on every path, or use Do. Set LeakAfter to see who holds them."
	now := h.now()
	if climb := h.climb(); climb != nil && now.Backlog == 0 {
		return found(Leaking, advice, "Leaking: borrowed connections have climbed from %s to %s of %s in %s, faster than the load.",
			whole(climb[0].Busy), whole(now.Busy), whole(now.Limit), span(climb))
	}
	if stall := h.stall(); stall.span() >= leakAfter && now.Busy >= now.Limit {
		return found(Leaking, advice, "Leaking: every connection is borrowed, and none has come back for %s.", span(stall))
	}
	return Finding{}
}

func valuesLeak(_ ID, h history) Finding {
	climb := h.climb()
	if climb == nil {
		return Finding{}
	}
	// A value need not be put back, and a few that are not cost little.
	c := climb.change()
	if c.Taken < enough || c.Busy*20 < c.Taken {
		return Finding{}
	}
	return found(Leaking, "The pool must make new ones in their place. Look for a path without Put: basin vet finds some.",
		"Leaking: %s of Gets in the last %s were not put back.", percent(c.Busy, c.Taken), span(climb))
}

func tasksSaturate(id ID, h history) Finding {
	// A sub-pool can wait below its own limit, for its parent's slots. In any
	// other pool, a task that waits beside a free slot waits for its key.
	streak := h.streak(func(step history) bool {
		now := step.now()
		return step.change().Refused > 0 || now.Backlog > 0 && (now.Busy >= now.Limit || id.Sub != "")
	})
	if streak == nil {
		return Finding{}
	}
	recent := streak.recent(patience)
	c := recent.change()
	text := fmt.Sprintf("%s running and %s waiting. Each second, %s finish",
		count(h.now().Busy, "task"), whole(h.now().Backlog), number(recent.rate(c.Done)))
	advice := "Raise MaxWorkers if what the tasks use has room, or else shed load. basin sweep finds the size."
	if lost := c.Refused + c.Dropped; lost > 0 {
		text += fmt.Sprintf(" and %s are rejected or dropped", number(recent.rate(lost)))
		advice = "It is shedding load. Raise MaxWorkers if what the tasks use has room: basin sweep finds the size."
	}
	switch now := h.now(); {
	case id.Sub != "" && now.Busy < now.Limit:
		advice = "It is waiting for its parent's slots. Raise its Weight or Priority, or the parent's MaxWorkers."
	case id.Sub != "":
		advice = "It has all the slots that it may. Raise its MaxWorkers, or its parent's if it sets none."
	}
	return found(Saturated, advice, "Saturated for %s: %s.", span(streak), text)
}

func connsSaturate(_ ID, h history) Finding {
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
	return found(Saturated, "Hold connections for less time, or raise MaxOpen if the server has room.",
		"Saturated for %s: %s.", span(streak), text)
}

func tasksTooShort(_ ID, h history) Finding {
	recent := h.recent(patience)
	c := recent.change()
	if recent.span() < patience || c.Timed < enough || c.Seconds >= float64(c.Timed)*handOff.Seconds() {
		return Finding{}
	}
	return found(Useless, "Call them directly, or put many in one task.",
		"Tasks run for %s on average, about what it costs to hand one over.", duration(time.Duration(c.Seconds*1e9/float64(c.Timed))))
}

func connsNotReused(_ ID, h history) Finding {
	// A connection that is still open may yet be reused, as when a pool warms up.
	recent := h.recent(leakAfter)
	c := recent.change()
	replaced := c.Made - max(c.Busy+recent.now().Kept-recent[0].Kept, 0)
	if recent.span() < patience || c.Taken < enough || replaced*2 < c.Taken {
		return Finding{}
	}
	return found(Useless, "Connections are closed after little use. See Discard, Reusable, MaxIdle and MaxLifetime.",
		"%s of leases need a new connection.", percent(replaced, c.Taken))
}

func valuesMiss(id ID, h history) Finding {
	// Until there is a history, the pool's whole life stands in for it.
	recent, verb := h.recent(leakAfter), "miss"
	c := recent.change()
	if recent.span() < patience {
		c, verb = h.now().Sample, "have missed since the start"
	}
	// Misses that only add to what is in use are a warm-up, or a leak.
	if c.Taken < enough || c.Made*2 < c.Taken || c.Busy*2 > c.Made {
		return Finding{}
	}
	advice := "Values are let go before they are needed again. Raise IdleTimeout, or stop pooling them."
	switch refused := c.Dropped*2 >= c.Made; {
	case refused && id.Kind == ObjPool:
		advice = percent(c.Dropped, c.Done) + " of Puts are dropped. See Keep and MaxIdle, or stop pooling these."
	case refused:
		advice = percent(c.Dropped, c.Done) + " of Puts are dropped. See MaxSize and MaxRetained, or stop pooling these."
	}
	return found(Useless, advice, "%s of Gets %s.", percent(c.Made, c.Taken), verb)
}

func tasksPanic(_ ID, h history) Finding {
	return failures(h, "task", "panicked", "OnPanic has each stack, and by default logs it.")
}

func dialsFail(_ ID, h history) Finding {
	return failures(h, "dial", "failed", "Acquire returns the error. See whether the server is up.")
}

func failures(h history, noun, verb, advice string) Finding {
	recent := h.recent(patience)
	n := recent.change().Failed
	if n <= 0 {
		return Finding{}
	}
	return found(Failing, advice, "%s %s in the last %s.", count(n, noun), verb, span(recent))
}
