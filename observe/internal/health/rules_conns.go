package health

import (
	"fmt"
	"math"
	"time"
)

// This file has the rules for pools of connections. Those that are not Basin's
// count less, so no rule takes a zero for evidence: a sql.DB has no Taken.

var connRules = [][]rule{{closed, connsStuck, dialsFail, connsLeak, loansFail, connsSaturate, callersWait, callersRefused, connsSurplus, connsNotReused}}

// A remedy is the advice for each trouble, in the settings of one kind of pool.
type remedy struct {
	held    string // no connection comes back
	silent  string // none is lent, though the pool is not full
	dials   string // fail
	leak    string
	loans   string // fail
	full    string
	surplus string // a format for the number to keep idle
	closes  string // come too soon, for another reason
}

var remedies = map[Kind]remedy{
	ConnPool: {
		held:   "The borrowers are blocked, or have lost their leases. Set LeakAfter to see who they are.",
		silent: "Dial, Check, Recycle or Close is not returning. See whether the server answers, and lower DialTimeout.",
		dials:  "Acquire returns the error. See whether the server is up.",
		leak:   "Release every lease on every path, or use Do. Set LeakAfter to see who holds them.",
		loans:  "Calls are timing out or failing, and each loses its connection. If an error leaves the connection sound, say so with Reusable.",
		full:   "Hold connections for less time, or raise MaxOpen if the server has room.",
		closes: "Connections are closed after little use. See MaxIdle, IdleTimeout and MaxLifetime.",
	},
	SQL: {
		held:    "Queries are blocked, or a Rows, Tx or Conn is never closed. A query inside a loop over Rows needs a second connection: see SetMaxOpenConns.",
		leak:    "Unless the load has grown as much, close every Rows and Conn, and commit or roll back every Tx.",
		full:    "Raise SetMaxOpenConns if the server has room. If it is idle, look for a Rows, Tx or Conn that is never closed.",
		surplus: "Call SetMaxIdleConns(%d), or more. The default is 2.",
		closes:  "Raise SetConnMaxLifetime or SetConnMaxIdleTime.",
	},
	HTTP: {
		silent:  "Dials are not returning, or responses that are never closed fill MaxConnsPerHost. See whether the server answers, and close every Body.",
		dials:   "The client returns the error. See whether the server is up.",
		leak:    "Close every response's Body on every path, and give requests a deadline.",
		loans:   "Requests time out, or the server hangs up. The client returns each error.",
		full:    "Raise MaxConnsPerHost if the server has room, and close every Body promptly.",
		surplus: "Set MaxIdleConnsPerHost: %d, and MaxIdleConns to at least that. The default is 2 for each host.",
		closes:  "Unless each goes to a new host, read every Body to its end. See DisableKeepAlives, MaxIdleConns and IdleConnTimeout, and whether the server closes connections.",
	},
	Foreign: {
		held:   "The borrowers are blocked, or never release their connections.",
		silent: "Dials are not returning. See whether the server answers.",
		dials:  "See whether the server is up.",
		leak:   "Release every connection on every path.",
		loans:  "Calls are timing out or failing, and each loses its connection.",
		full:   "Hold connections for less time, or raise the pool's limit if the server has room.",
		closes: "Connections are closed after little use. See the pool's limits on idle connections and on their age.",
	},
}

func connsStuck(s *subject) *Finding {
	stall := s.stall()
	if stall < s.stuckAfter() {
		return nil
	}
	switch recent := s.history.recent(patience); {
	case !recent.pressed() || s.Busy > 0 && s.Taken+s.Waits == 0: // it might be moving, and not count that
		return nil
	case s.Busy >= s.Limit:
		return s.found(Stuck, stall, remedies[s.Kind].held, "Stuck for %s: no connection has come back, with %s borrowed%s.",
			roughly(stall), whole(s.Busy), s.waiting())
	case recent.change().Failed > 0:
		return nil // dialsFail says why
	}
	return s.found(Stuck, stall, remedies[s.Kind].silent, "Stuck for %s: nothing has been lent, with %s borrowed%s.",
		roughly(stall), s.ofLimit(s.Busy), s.waiting())
}

// waiting returns a clause on the callers that wait, if any are known to.
func (s *subject) waiting() string {
	if s.Backlog == 0 {
		return ""
	}
	return " and " + count(s.Backlog, "caller") + " waiting"
}

func (s *subject) ofLimit(n int64) string {
	if s.Limit == math.MaxInt {
		return whole(n)
	}
	return whole(n) + " of " + whole(s.Limit)
}

func dialsFail(s *subject) *Finding {
	if !s.fresh(s.failed) {
		return nil
	}
	text := count(s.failed.change().Failed, "dial") + " failed"
	if s.fresh(s.shed) {
		text += ", and " + count(s.shed.change().Refused, "caller") + " got no connection,"
	}
	return s.harmed(Failing, s.failed, remedies[s.Kind].dials, "%s", text)
}

func connsLeak(s *subject) *Finding {
	if climb := s.history.climb(); climb != nil && s.Backlog == 0 {
		load := ""
		if s.Taken > 0 {
			load = ", faster than the load"
		}
		return s.found(Leaking, climb.span(), remedies[s.Kind].leak, "Leaking: borrowed connections have climbed from %s to %s in %s%s.",
			whole(climb[0].Busy), s.ofLimit(s.Busy), span(climb), load)
	}
	if stall := s.stall(); stall >= max(leakAfter, s.stuckAfter()) && s.Busy >= s.Limit && s.Taken > 0 {
		return s.found(Leaking, stall, remedies[s.Kind].leak, "Leaking: every connection is borrowed, and none has come back for %s.", roughly(stall))
	}
	return nil
}

func loansFail(s *subject) *Finding {
	if !s.oftenBroken() {
		return nil
	}
	c := s.broken.change()
	return s.harmed(Failing, s.broken, remedies[s.Kind].loans,
		"%s of %s (%s) failed", whole(c.Broken), count(max(c.Done, c.Broken), "loan"), percent(c.Broken, c.Done))
}

func connsSaturate(s *subject) *Finding {
	streak := s.history.streak(func(step history) bool { return step.pressed() && step.now().Busy >= step.now().Limit })
	if streak == nil {
		return nil
	}
	recent := streak.recent(patience)
	c := recent.change()
	text := count(s.Busy, "connection") + " borrowed" + s.waiting()
	if s.Taken > 0 {
		text += fmt.Sprintf(". Each second, %s come back", number(recent.rate(c.Done)))
		if c.Refused > 0 {
			text += fmt.Sprintf(" and %s waits time out", number(recent.rate(c.Refused)))
		}
	}
	return s.found(Saturated, streak.span(), remedies[s.Kind].full, "Saturated for %s: %s.", span(streak), text)
}

// callersWait finds saturation in a pool that does not say how many callers wait
// now, or has a limit for each host.
func callersWait(s *subject) *Finding {
	if s.Kind == ConnPool {
		return nil
	}
	streak := s.history.streak(func(step history) bool {
		c := step.change()
		// Somebody waits for half of the time, and not just for a dial.
		return 2*c.WaitTime > step.span() && c.Waits > 2*c.Made
	})
	if streak == nil {
		return nil
	}
	recent := streak.recent(patience)
	c := recent.change()
	return s.found(Saturated, streak.span(), remedies[s.Kind].full, "Saturated for %s: each second, %s callers wait for a connection, for %s on average.",
		span(streak), number(recent.rate(c.Waits)), duration(c.WaitTime/time.Duration(max(c.Waits, 1))))
}

func callersRefused(s *subject) *Finding {
	if !s.fresh(s.shed) {
		return nil
	}
	c := s.shed.change()
	state, advice := Saturated, remedies[s.Kind].full
	if c.Taken == 0 && s.Busy < s.Limit {
		state, advice = Failing, remedies[s.Kind].silent
	}
	return s.harmed(state, s.shed, advice, "%s of %s (%s) timed out or were refused",
		whole(c.Refused), count(c.Taken+c.Refused, "caller"), percent(c.Refused, c.Taken+c.Refused))
}

// connsSurplus finds a pool that keeps closing connections for want of room
// among the idle. One that does so after a rare burst is working as it should.
func connsSurplus(s *subject) *Finding {
	h := s.history
	recent := h.recent(leakAfter)
	c := recent.change()
	if c.Surplus < enough || 20*c.Surplus < c.Taken || recent.span() < patience {
		return nil
	}
	bursts := 0
	for i := 1; i < len(h); i++ {
		if h[i].Surplus > h[i-1].Surplus {
			bursts++
		}
	}
	if bursts < 3 {
		return nil
	}
	keep := s.Peak
	if s.Limit < math.MaxInt {
		keep = s.Limit
	} else if s.Kind == SQL && keep <= s.Kept { // every burst fell between two looks
		keep = 4 * max(s.Kept, 2)
	}
	return s.found(Useless, recent.span(), fmt.Sprintf(remedies[s.Kind].surplus, keep),
		"Each second, %s connections are closed because too many are idle, and then dialled again.", number(recent.rate(c.Surplus)))
}

func connsNotReused(s *subject) *Finding {
	// A connection that is still open may yet be reused, as when a pool warms up.
	recent := s.history.recent(leakAfter)
	c := recent.change()
	replaced := c.Made - max(c.Busy+c.Kept, 0) - c.Surplus
	switch {
	case recent.span() < patience:
	case c.Taken >= enough && replaced*2 >= c.Taken:
		return s.found(Useless, recent.span(), remedies[s.Kind].closes, "%s of leases need a new connection.", percent(replaced, c.Taken))
	case s.Taken == 0 && replaced >= enough && recent.rate(replaced)*patience.Seconds() >= float64(s.Peak):
		// With no count of loans, go by age: all are replaced within patience.
		return s.found(Useless, recent.span(), remedies[s.Kind].closes, "Each second, %s connections are closed and dialled again.", number(recent.rate(replaced)))
	}
	return nil
}
