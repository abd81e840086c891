package health

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

// A watcher looks at one pool on a clock of its own.
type watcher struct {
	Watch
	kind Kind
	time time.Time
}

func (w *watcher) after(d time.Duration, s Sample) Report {
	w.time = w.time.Add(d)
	w.Look(w.time, []Reading{{ID: ID{Kind: w.kind, Pool: "p"}, Sample: s, Added: w.time}})
	return w.Report()
}

// run looks n times, a second apart, and returns the last report.
func (w *watcher) run(n int64, sample func(i int64) Sample) (r Report) {
	for i := range n {
		r = w.after(time.Second, sample(i))
	}
	return r
}

func want(t *testing.T, r Report, state State, texts ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, f.Text)
	}
	if s := r.Page.Panels[0].State; s != state || !slices.Equal(got, texts) {
		t.Errorf("%s %q, want %s %q", s, got, state, texts)
	}
}

func constant(s Sample) func(int64) Sample { return func(int64) Sample { return s } }

func full(i int64) Sample {
	return Sample{Limit: 4, Busy: 4, Backlog: 9, Taken: 100 * i, Done: 100 * i}
}

func TestSaturationTakesPatienceAndEndsAtOnce(t *testing.T) {
	w := watcher{kind: WorkPool}
	want(t, w.run(10, full), Watching)
	want(t, w.after(time.Second, full(10)), Saturated, "Saturated for 10 s: 4 tasks running and 9 waiting. Each second, 100 finish.")
	empty := Sample{Limit: 4, Taken: 1100, Done: 1100}
	want(t, w.after(time.Second, empty), Healthy)
	want(t, w.run(10, constant(empty)), Idle)
}

func TestLongTasksAreStuckOnlyUntilOneIsSeenToFinish(t *testing.T) {
	for _, kind := range []Kind{WorkPool, Queue, ConnPool} {
		w := watcher{kind: kind}
		stuck := func(done int64) bool {
			r := w.after(time.Second, Sample{Limit: 2, Busy: 2, Backlog: 9, Taken: done + 2, Done: done})
			return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.State == Stuck || f.State == Leaking })
		}
		hang := func(done int64) (seconds int) {
			for seconds < 1000 && !stuck(done) {
				seconds++
			}
			return seconds
		}
		for i := range int64(400) { // two tasks of 40 s at a time
			if got, want := stuck(i/40*2), i >= 10 && i < 40; got != want {
				t.Fatalf("%s: after %d s, stuck = %v", kind, i, got)
			}
		}
		if after := hang(20); after > 80 {
			t.Errorf("%s: a hang among long tasks is found after %d s", kind, after)
		}
		if after := hang(1000); after != 10 {
			t.Errorf("%s: a hang after many short tasks is found after %d s", kind, after)
		}
	}
}

func TestSaturationSurvivesRareGapsButBurstsAreNotIt(t *testing.T) {
	gaps := func(every int64) Report {
		w := watcher{kind: WorkPool}
		return w.run(31, func(i int64) Sample {
			s := full(i)
			if i%every == 1 {
				s.Backlog = 0
			}
			return s
		})
	}
	want(t, gaps(8), Saturated, "Saturated for 30 s: 4 tasks running and 9 waiting. Each second, 100 finish.")
	want(t, gaps(2), Healthy)
}

func TestAQuietMinuteIsNotSaturation(t *testing.T) {
	for _, watched := range []bool{true, false} {
		w := watcher{kind: WorkPool}
		w.run(3, full)
		state := Watching
		if watched {
			state = Healthy
			w.run(60, constant(Sample{Limit: 4, Taken: 300, Done: 300}))
		} else {
			w.time = w.time.Add(time.Minute)
		}
		want(t, w.run(5, func(i int64) Sample { return full(4 + i) }), state)
		want(t, w.run(6, func(i int64) Sample { return full(9 + i) }), Saturated, "Saturated for 10 s: 4 tasks running and 9 waiting. Each second, 100 finish.")
	}
}

func TestSaturatedSubPoolIsToldWhichLimitBinds(t *testing.T) {
	for busy, advice := range map[int64]string{4: "Raise its MaxWorkers", 2: "waiting for its parent's slots"} {
		var w Watch
		var r Report
		for i := range int64(11) {
			s := full(i)
			s.Busy = busy
			w.Look(time.Unix(i, 0), []Reading{{ID: ID{Kind: WorkPool, Pool: "p", Sub: "s"}, Sample: s}})
			r = w.Report()
		}
		if len(r.Findings) != 1 || !strings.Contains(r.Findings[0].Advice, advice) {
			t.Errorf("%d of 4 running: got %+v, want the advice %q", busy, r.Findings, advice)
		}
	}
}

func TestQuietPoolsRateIsALineAndNotADot(t *testing.T) {
	w := watcher{kind: WorkPool}
	c := w.run(30, constant(Sample{Limit: 4})).Page.Panels[0].Charts[2]
	if len(c.Values) < 2 || slices.Contains(c.Values, nil) {
		t.Errorf("%s = %v", c.Title, c.Values)
	}
}

func TestTwoLooksProveAStallButNotSaturation(t *testing.T) {
	w := watcher{kind: WorkPool}
	w.after(0, full(0))
	want(t, w.after(time.Minute, full(1)), Watching)
	want(t, w.after(time.Minute, full(1)), Stuck, "Stuck for 60 s: no task has finished, with 4 running and 9 waiting.")
}

func TestStallOutlastsTheWindowInTwoPoints(t *testing.T) {
	w := watcher{kind: WorkPool}
	r := w.run(601, constant(full(1)))
	want(t, r, Stuck, "Stuck for 10 min: no task has finished, with 4 running and 9 waiting.")
	if n := len(r.Page.Panels[0].Times); n != 2 {
		t.Errorf("%d points, want 2", n)
	}
}

func TestFirstCallerAfterAQuietSpellIsNotAStall(t *testing.T) {
	w := watcher{kind: ConnPool}
	w.run(60, constant(Sample{Limit: 4, Busy: 1, Taken: 1}))
	want(t, w.after(time.Second, Sample{Limit: 4, Busy: 1, Taken: 1, Backlog: 1}), Healthy)
	want(t, w.after(time.Second, Sample{Limit: 4, Busy: 1, Taken: 1, Failed: 1}), Failing, "1 dial failed within 1 s.")
}

func TestHistoryStartsAfreshAfterABreakOrForANewPool(t *testing.T) {
	w := watcher{kind: WorkPool}
	w.run(20, full)
	want(t, w.after(time.Second, full(0)), Watching)
	w.run(20, full)
	r := w.after(time.Hour, full(20))
	want(t, r, Watching)
	if r.Watched != 0 {
		t.Errorf("Watched = %v, want 0", r.Watched)
	}
}

func TestManyViewersKeepNoMoreHistory(t *testing.T) {
	w := watcher{kind: WorkPool}
	var r Report
	for i := range int64(1400) {
		// Only every ninth look sees a new rejection.
		r = w.after(100*time.Millisecond, Sample{Limit: 1, Taken: i, Done: i, Refused: i / 9})
		if i > 120 && len(r.Findings) != 1 {
			t.Fatalf("look %d has the findings %v, want one", i, r.Findings)
		}
	}
	if n, most := len(r.Page.Panels[0].Times), int(window/spacing)+3; n > most {
		t.Errorf("%d points, want at most %d", n, most)
	}
}

func TestMissesAreJudgedAtTheFirstLook(t *testing.T) {
	w := watcher{kind: ObjPool}
	want(t, w.after(0, Sample{Taken: 1000, Done: 1000, Made: 900}), Useless, "90% of Gets have missed since the start.")
	warming := watcher{kind: ObjPool}
	want(t, warming.after(0, Sample{Taken: 1000, Busy: 900, Done: 100, Made: 900}), Watching)
}

// queue simulates tasks that arrive at random and run for a random time, and
// returns the share of looks that find a leak. One in every lose never ends.
func queue(rng *rand.Rand, perSecond, meanSeconds float64, lose int64) float64 {
	const warmUp, looks = 200, 1000
	var h history
	s := Sample{Limit: math.MaxInt}
	ends := make(map[int]int64)
	next, leaks := 0.0, 0
	for second := range warmUp + looks {
		for ; next < float64(second); next += rng.ExpFloat64() / perSecond {
			if s.Taken++; s.Taken%lose != 0 {
				ends[int(math.Ceil(next+rng.ExpFloat64()*meanSeconds))]++
			}
		}
		s.Done += ends[second]
		s.Busy = s.Taken - s.Done
		if second >= warmUp {
			h = h.add(point{at: time.Duration(second) * time.Second, Sample: s})
			leaks += len(judge(&subject{Reading: &Reading{ID: ID{Kind: WorkPool}, Sample: s}, record: &record{history: h, last: look{time: time.Unix(0, 0)}, moved: time.Unix(0, 0)}}))
		}
	}
	return float64(leaks) / looks
}

func TestRandomLoadIsNotALeakAndDoesNotHideOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, load := range [][2]float64{{1, 2}, {5, 10}, {20, 0.2}, {100, 1}, {50, 20}} {
		if share := queue(rng, load[0], load[1], math.MaxInt64); share > 0.002 {
			t.Errorf("%v a second for %v s: a leak was found in %.1f%% of looks", load[0], load[1], 100*share)
		}
	}
	if share := queue(rng, 20, 0.2, 25); share < 0.9 {
		t.Errorf("a real leak was found in only %.0f%% of looks", 100*share)
	}
}

func TestPageKeepsTheTroubledAmongTooManyPools(t *testing.T) {
	readings := make([]Reading, 3*maxPanels)
	for i := range readings {
		readings[i].ID = ID{Kind: ObjPool, Pool: fmt.Sprint(i)}
	}
	last := &readings[len(readings)-1]
	last.Sample = Sample{Taken: 100, Done: 100, Made: 100}
	var w Watch
	w.Look(time.Unix(0, 0), readings)
	page := w.Report().Page
	if len(page.Panels) != maxPanels || page.Omitted != 2*maxPanels || page.Panels[maxPanels-1].ID != last.ID {
		t.Errorf("%d panels, %d omitted, and the last is %v", len(page.Panels), page.Omitted, page.Panels[len(page.Panels)-1].ID)
	}
}

func TestWords(t *testing.T) {
	got := []string{whole(999), whole(1234567), whole(-123456), number(0.26), number(1999.6), size(1536), size(0), duration(1500 * time.Microsecond)}
	if want := []string{"999", "1,234,567", "-123,456", "0.3", "2,000", "1.5 KiB", "0 B", "1.5 ms"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOwnThresholdDecidesWhatIsStuck(t *testing.T) {
	var w Watch
	for i := range int64(602) {
		s := Sample{Limit: 4, Busy: 4, Taken: 4 + i, Cancelled: i} // it changes, and so outruns the history
		w.Look(time.Unix(i, 0), []Reading{{ID: ID{Kind: WorkPool, Pool: "p"}, Sample: s, StuckAfter: 10 * time.Minute}})
		if stuck := len(w.findings) > 0; stuck != (i >= 600) {
			t.Fatalf("after %d s the findings are %+v", i, w.findings)
		}
	}
}

func TestATrickleOfTimeoutsDoesNotDiluteABurst(t *testing.T) {
	w := watcher{kind: WorkPool}
	want(t, w.run(1001, func(i int64) Sample { return Sample{Limit: 4, Taken: 100 * i, Done: 100 * i, Broken: i} }), Healthy)
	want(t, w.after(time.Second, Sample{Limit: 4, Taken: 100_100, Done: 100_100, Broken: 1090}), Failing, "90 of 100 tasks (90%) timed out within 1 s.")
}
