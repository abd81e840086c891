package pace

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	ms          = time.Millisecond
	forever     = 1000 * time.Hour
	dialTimeout = 30 * time.Second
)

// A server says how a dial that begins at the given time will end.
type server func(at time.Duration) (after time.Duration, ok bool)

func takes(d time.Duration) server {
	return func(time.Duration) (time.Duration, bool) { return d, true }
}

func refuses(time.Duration) (time.Duration, bool) { return ms, false }

// until is before for a time, and then after.
func until(end time.Duration, before, after server) server {
	return func(at time.Duration) (time.Duration, bool) {
		if at < end {
			return before(at)
		}
		return after(at)
	}
}

// A sim is a pool reduced to counts, whose callers all arrive at time zero and
// ask until they are served. Unless they stay, each gives up and asks again at once.
type sim struct {
	server         server
	callers, slots int
	hold           time.Duration
	warm           bool // whether a dial of 1ms has succeeded before
	stay           bool

	dials, conns, mostInFlight int
	first, last                time.Duration // when callers were served

	pacer  Pacer
	now    Instant
	events []event // in order
	luck   *rand.Rand
}

type event struct {
	at   Instant
	dial *Dial // or nil, for a connection that comes back
	ok   bool
}

func (s *sim) schedule(e event) {
	i, _ := slices.BinarySearchFunc(s.events, e.at+1, func(e event, at Instant) int { return cmp.Compare(e.at, at) })
	s.events = slices.Insert(s.events, i, e)
}

// follow carries out the pacer's plans, and returns when it wants to be asked again.
func (s *sim) follow(t *testing.T) Instant {
	for {
		room := s.slots - s.conns - s.pacer.InFlight()
		demand := Demand{Want: s.callers, Room: room, Callers: true}
		if s.stay {
			demand.Waited = time.Duration(s.now)
		}
		plan := s.pacer.Plan(s.now, demand)
		if plan.Start > room || plan.Again <= s.now {
			t.Fatalf("at %v, with room for %d: %+v", time.Duration(s.now), room, plan)
		}
		for range plan.Start {
			after, ok := s.server(time.Duration(s.now))
			s.schedule(event{s.now.Add(min(after, dialTimeout)), s.pacer.Begin(s.now), ok && after < dialTimeout})
			s.dials++
			s.mostInFlight = max(s.mostInFlight, s.pacer.InFlight())
		}
		if d := plan.Cancel; d != nil {
			s.events = slices.DeleteFunc(s.events, func(e event) bool { return e.dial == d })
			s.schedule(event{at: s.now, dial: d})
		} else if plan.Start == 0 {
			return plan.Again
		}
	}
}

func (s sim) run(t *testing.T) sim {
	t.Helper()
	s.pacer, s.luck = New(0, 0), rand.New(rand.NewPCG(1, 2))
	if s.warm {
		s.pacer.dialTime, s.pacer.provedAt, s.now = ms, 0, 1
	}
	for s.callers > 0 {
		s.now = s.follow(t)
		if len(s.events) > 0 && s.events[0].at <= s.now {
			e := s.events[0]
			s.now, s.events = e.at, s.events[1:]
			s.happen(e)
		}
		if s.now > Instant(time.Hour) {
			t.Fatalf("%d callers are never served", s.callers)
		}
	}
	return s
}

func (s *sim) happen(e event) {
	if e.dial != nil {
		if !e.ok {
			s.pacer.Failed(e.dial, s.now, s.luck.Float64())
			return
		}
		s.pacer.Succeeded(e.dial, s.now)
		s.conns++
	}
	s.callers--
	s.last = time.Duration(s.now)
	s.first = cmp.Or(s.first, s.last)
	s.schedule(event{at: s.now.Add(cmp.Or(s.hold, forever))})
}

func atMost[T cmp.Ordered](t *testing.T, s sim, what string, got, limit T) {
	t.Helper()
	if got > limit {
		t.Errorf("with %d slots and holds of %v: %s = %v, want at most %v", s.slots, s.hold, what, got, limit)
	}
}

func TestAnyDemandIsMetWithinThreeDialTimes(t *testing.T) {
	for _, dial := range []time.Duration{ms, 150 * ms, 3 * time.Second, 20 * time.Second} {
		for _, hold := range []time.Duration{dial / 100, dial / 10, dial / 3, dial, forever} {
			for _, n := range []int{1, 2, 3, 8, 9, 14, 15, 40, 300, 2000} {
				s := sim{server: takes(dial), callers: n, slots: n, hold: hold}.run(t)
				atMost(t, s, "dial times", float64(s.last)/float64(dial), 3)
			}
		}
	}
}

func TestBurstThatReturnsCanServeOpensFew(t *testing.T) {
	for n := 1; n <= 200; n++ {
		s := sim{server: takes(150 * ms), callers: n, slots: n, hold: 2 * ms}.run(t)
		atMost(t, s, "dials", s.dials, 14)
	}
}

func TestRefusalsDoNotSlowTheGrowthThatOthersAllow(t *testing.T) {
	for refuseAfter, limit := range map[time.Duration]time.Duration{ms: 500 * ms, 50 * ms: time.Second} {
		for seed := range uint64(100) {
			dice := rand.New(rand.NewPCG(seed, 0))
			s := sim{callers: 450, slots: 450, server: func(time.Duration) (time.Duration, bool) {
				if dice.IntN(3) == 0 {
					return refuseAfter, false
				}
				return 45*ms + time.Duration(dice.Int64N(1e7)), true
			}}.run(t)
			atMost(t, s, "time from first to last", s.last-s.first, limit)
		}
	}
}

func TestRefusingServerIsSparedAndSoonFoundAgain(t *testing.T) {
	for outage := 5 * time.Second; outage < 6*time.Second; outage += 17 * ms {
		s := sim{server: until(outage, refuses, takes(ms)), callers: 500, slots: 500}.run(t)
		atMost(t, s, "delay", s.first-outage, 252*ms)
		atMost(t, s, "failed dials", s.dials-500, 35)
	}
}

func TestOutageThatBeginsAmidGrowthSoonGetsOneDialAtATime(t *testing.T) {
	dice := rand.New(rand.NewPCG(3, 0))
	slowRefusal := func(time.Duration) (time.Duration, bool) { return 50*ms + time.Duration(dice.Int64N(1e8)), false }
	s := sim{server: until(120*ms, takes(100*ms), until(10*time.Second, slowRefusal, takes(ms))), callers: 500, slots: 500}.run(t)
	atMost(t, s, "failed dials", s.dials-500, 600)
}

func TestSilentServerIsSoonFoundAgain(t *testing.T) {
	for outage := 2 * time.Second; outage < 100*time.Second; outage += 1300 * ms {
		for _, slots := range []int{2, 3, 100} {
			for warm, limit := range map[bool]time.Duration{true: 260 * ms, false: 1010 * ms} {
				s := sim{server: until(outage, takes(forever), takes(ms)), callers: 1, slots: slots, warm: warm}.run(t)
				atMost(t, s, "delay", s.first-outage, limit)
				atMost(t, s, "dials at once", s.mostInFlight, 10)
			}
		}
		s := sim{server: until(outage, takes(forever), takes(ms)), callers: 1, slots: 1}.run(t)
		atMost(t, s, "delay", s.first-outage, min(outage/2+firstPatience, dialTimeout))
		s = sim{server: until(outage, takes(forever), takes(ms)), callers: 1, slots: 1, warm: true}.run(t)
		atMost(t, s, "delay", s.first-outage, knownPatience+ms)
	}
}

func TestShortTurnsResumeAfterALongOne(t *testing.T) {
	outages, slow := 0, 0
	for outage := 100 * time.Second; outage < 30*time.Minute; outage += 1300 * ms {
		s := sim{server: until(outage, takes(forever), takes(ms)), callers: 1, slots: 1, warm: true}.run(t)
		atMost(t, s, "delay", s.first-outage, dialTimeout+252*ms)
		if outages++; s.first-outage > knownPatience+ms {
			slow++
		}
	}
	if slow > outages/5 {
		t.Errorf("%d of %d recoveries took over %v", slow, outages, knownPatience)
	}
}

func TestServerThatIsOnlySlowIsReached(t *testing.T) {
	for dial := 500 * ms; dial < dialTimeout; dial += 700 * ms {
		for _, warm := range []bool{false, true} {
			s := sim{server: takes(dial), callers: 2, slots: 2, warm: warm}.run(t)
			atMost(t, s, "first connection", s.first, dial+1)
			s = sim{server: takes(dial), callers: 1, slots: 1, warm: warm, stay: true}.run(t)
			atMost(t, s, "first connection", s.first, firstPatience+dial+ms)
			s = sim{server: takes(dial), callers: 1, slots: 1, warm: warm}.run(t)
			if warm && dial > knownPatience { // any sooner, and TestSilentServerIsSoonFoundAgain must fail
				atMost(t, s, "first connection", s.first, shortTurns+dial+ms)
			} else {
				atMost(t, s, "first connection", s.first, 4*dial)
			}
		}
	}
	const outage = 10 * time.Second
	s := sim{server: until(outage, takes(forever), takes(2*time.Second)), callers: 1, slots: 20, warm: true}.run(t)
	atMost(t, s, "delay when it comes back slow", s.first-outage, firstPatience+3*time.Second)
}

func TestSlowDialsAreNotAllGivenUpForTheSakeOfAFewQuickOnes(t *testing.T) {
	const slow = 1500 * ms
	for seed := range uint64(20) {
		dice := rand.New(rand.NewPCG(seed, 0))
		s := sim{callers: 100, slots: 100, server: func(time.Duration) (time.Duration, bool) {
			if dice.IntN(5) == 0 {
				return ms, true
			}
			return slow, true
		}}.run(t)
		atMost(t, s, "time", s.last, 4*slow)
	}
}

// Whatever the server does, the plans stay within the slots, and some event or
// alarm is always due.
func TestNoWeatherLeavesCallersStranded(t *testing.T) {
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		n := 1 + dice.IntN(30)
		storm := func(time.Duration) (time.Duration, bool) {
			return ms << dice.IntN(17), dice.IntN(3) == 0
		}
		s := sim{server: until(time.Minute, storm, takes(ms)), callers: 40, slots: n, hold: time.Second}.run(t)
		atMost(t, s, "time", s.last, 3*time.Minute)
	}
}
