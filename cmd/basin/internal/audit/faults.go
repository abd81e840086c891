package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/cmd/basin/internal/audit/probe/sites"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

// The thresholds for connections and goroutines. A finding must be right, so
// each is far from what a sound program does.
const (
	// few is the number of needless dials, or of things left open, below which
	// a run is too short to tell.
	few = 20
	// Needless dials count once they are this share of a line's uses.
	redialShare = 0.02
	// Clients are "made per call" if they serve no more uses than this, on average.
	usesPerClient = 10
	// Waiting counts once this many have waited, for this long on average, and
	// for longer in all than connections were in use.
	manyWaits, longWait = 50, time.Millisecond

	// Goroutines are "left running" once this many have been blocked for this
	// long on average. Fewer may be a program's fixed staff.
	manyBlocked, longBlocked = 100, 50 * time.Millisecond
	// They are "short-lived" if there are this many, and this share are both
	// [sites.Brief] and [sites.Rapid].
	manyStarts, shortShare = 50_000, 0.75
	// They are "unbounded" above this peak, which few set as a limit.
	highPeak = 4096
)

func number(n int64) string { return present.Number(float64(n)) }

// forgotten returns how many things were idle when their process ended, if on
// average they had been for the given time, and for twice as long as any that
// came to an end. Otherwise they may be work in progress, and it returns 0.
func forgotten(idle *sites.Idle, end int64, least time.Duration) int64 {
	n := idle.Count.Load()
	if n <= 0 || end-idle.Since.Load()/n <= max(int64(least), 2*idle.Longest.Load()) {
		return 0
	}
	return n
}

// redials returns the site's needless dials for the causes, or 0 if they are few.
func redials(s *sites.Site, causes ...sites.Cause) (n int64) {
	for _, why := range causes {
		n += s.Conns.Redials[why].Load()
	}
	if n < few || float64(n) < redialShare*float64(s.Uses.Load()) {
		return 0
	}
	return n
}

// perCall returns how many clients the site made, or 0 if it used them well.
func perCall(s *sites.Site) int64 {
	if n := s.Conns.Clients.Load(); n*usesPerClient >= s.Uses.Load() {
		return n
	}
	return 0
}

// waits returns the fault, if any, of a site whose limit has that setting.
func waits(s *sites.Site, setting, uses string) []fault {
	n, waited := s.Conns.Waits.Load(), s.Conns.Waited.Load()
	if n < manyWaits || waited/n < int64(longWait) || waited < s.Conns.Busy.Load() {
		return nil
	}
	return []fault{newFault(result.Waits, n, "raise the limit, up to %s, if the server can take it: at %d, %s %s waited %s each for a connection",
		fmt.Sprintf(setting, s.Conns.WantOpen.Load()), s.Conns.Open.Load(), number(n), uses, present.Duration(time.Duration(waited/n)))}
}

// requestFaults judges a line that sends requests, in a process that ended then.
func requestFaults(s *sites.Site, end int64) (faults []fault) {
	if n := perCall(s); n > 0 {
		faults = append(faults, newFault(result.MadePerCall, n,
			"make the http.Transport once, and share it: %s were made, and each dialled afresh", number(n)))
	}
	if n := redials(s, sites.IdleLimit, sites.IdleLimitInAll); n > 0 {
		var settings []string
		var kept int64
		if limit, want := s.Conns.Idle.Load(), s.Conns.WantIdle.Load(); want > limit {
			settings, kept = append(settings, fmt.Sprint("MaxIdleConnsPerHost: ", want)), limit
		}
		if limit, want := s.Conns.IdleInAll.Load(), s.Conns.WantIdleInAll.Load(); limit > 0 && want > limit {
			settings, kept = append(settings, fmt.Sprint("MaxIdleConns: ", want)), cmp.Or(kept, limit)
		}
		if len(settings) > 0 {
			faults = append(faults, newFault(result.IdleLimit, n,
				"set %s on the Transport: it keeps %d idle, so it closed and redialled %s", strings.Join(settings, " and "), kept, number(n)))
		}
	}
	if n := redials(s, sites.KeepAliveOff); n > 0 {
		faults = append(faults, newFault(result.KeepAliveOff, n,
			`remove DisableKeepAlives, Request.Close or "Connection: close": %s connections served one request and were redialled`, number(n)))
	}
	if n := forgotten(&s.Idle, end, 0); n >= few {
		faults = append(faults, newFault(result.NotReturned, n, "close each response's Body: %s were left open", number(n)))
	}
	if n := redials(s, sites.Unread); n > 0 {
		faults = append(faults, newFault(result.NotReturned, n,
			"read each Body to its end before Close, as with io.Copy(io.Discard, resp.Body): closing early cost %s dials", number(n)))
	}
	return append(faults, waits(s, "MaxConnsPerHost: %d", "requests")...)
}

// databaseFaults judges a line of p's that opens databases.
func databaseFaults(s *sites.Site, p probe.Process, at func(*sites.Place) string) (faults []fault) {
	if n := perCall(s); n > 0 {
		faults = append(faults, newFault(result.MadePerCall, n,
			"open the sql.DB once, and share it: %s were opened, and each dialled afresh", number(n)))
	}
	if n := redials(s, sites.IdleLimit); n > 0 {
		faults = append(faults, newFault(result.IdleLimit, n,
			"call SetMaxIdleConns(%d): it keeps %d idle, so it closed and redialled %s", s.Conns.WantIdle.Load(), s.Conns.Idle.Load(), number(n)))
	}

	var open, most int64
	var worst *sites.Site
	for i := range p.Sites {
		if q := &p.Sites[i]; q.Parent == s.ID {
			n := forgotten(&q.Idle, p.End, 0)
			if open += n; n > most {
				most, worst = n, q
			}
		}
	}
	// Under a low limit, a few are enough to stop the program.
	if limit := s.Conns.Open.Load(); open >= few || limit > 0 && open >= limit {
		what := "close the Rows"
		if strings.Contains(worst.Via(), ".Begin") {
			what = "commit or roll back the Tx"
		}
		from := at(&worst.At)
		if worst.Caller.Line != 0 {
			from += ", called at " + at(&worst.Caller) + ","
		}
		// Raising the limit would only put off the end, so waits go unmentioned.
		return append(faults, newFault(result.NotReturned, open,
			"%s from %s on every path: %s never gave back a connection", what, from, number(most)))
	}
	return append(faults, waits(s, "SetMaxOpenConns(%d)", "queries")...)
}

// startsForCaller matches the functions that are as good as a go statement, and
// "", which is one. Any other library decides for itself how many it runs.
var startsForCaller = regexp.MustCompile(`^$|\.\(\*WaitGroup\)\.Go$|/errgroup\.`).MatchString

// inTest reports whether a file or a position is a test's, which may start a
// flood of goroutines on purpose.
func inTest(position string) bool { return strings.Contains(position+":", "_test.go:") }

// goroutineFaults judges a line that starts goroutines, in a process that ended
// then. A leak or a flood of tiny goroutines also explains a high peak, so
// there is at most one fault.
func goroutineFaults(s *sites.Site, end int64) []fault {
	started, peak := s.Uses.Load(), s.Peak.Load()
	short := min(s.Goroutines.Brief.Load(), s.Goroutines.Rapid.Load())
	switch blocked := forgotten(&s.Idle, end, longBlocked); {
	case !startsForCaller(s.Via()) || inTest(s.At.File()):
	case blocked >= manyBlocked:
		return []fault{newFault(result.LeftRunning, blocked,
			"give these a way to end, such as a context or a buffered channel: %s were left blocked", number(blocked))}
	case started >= manyStarts && float64(short) >= shortShare*float64(started):
		return []fault{newFault(result.ShortLived, short,
			"do this work in place, in batches or in a workpool: %s goroutines each ran for under %s", number(s.Goroutines.Brief.Load()), present.Duration(sites.Brief))}
	case peak > highPeak:
		return []fault{newFault(result.Unbounded, peak,
			"bound these: %s were alive at once, so give them a low limit, as a workpool or errgroup's SetLimit does", number(peak))}
	}
	return nil
}
