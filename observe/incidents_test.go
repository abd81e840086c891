package observe_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

// A shedder is a pool on which a burst runs 8 tasks for a second, drops 64 and
// rejects the rest, all in one sub-pool of two levels.
type shedder struct {
	t     *testing.T
	reg   *observe.Registry
	reads *workpool.Pool
	root  *workpool.Pool
	start time.Time
}

func newShedder(t *testing.T) shedder {
	root := workPool(t, workpool.Config{MaxWorkers: 8, OnPanic: func(context.Context, *workpool.PanicError) {}})
	subPool(t, root, "blue")
	reads, err := subPool(t, root, "red").Sub(workpool.SubConfig{
		Name: "reads", QueueSize: 64, Overflow: workpool.Reject, MaxQueueDelay: 250 * time.Millisecond,
	})
	must(t, err)
	return shedder{t, registry(t, root), reads, root, time.Now()}
}

func (s shedder) burst() {
	for range 200 {
		_ = s.reads.Submit(s.t.Context(), func(context.Context) { time.Sleep(time.Second) }) // most are refused
		synctest.Wait()
	}
}

// watch looks once a second, and describes the last look.
func (s shedder) watch(seconds int, each func()) string {
	var v view
	for range seconds {
		each()
		time.Sleep(time.Second)
		synctest.Wait()
		v = look(s.t, s.reg)
	}
	var lines []string
	for _, f := range v.Findings {
		lines = append(lines, fmt.Sprintf("%s %s: %s", f.State, f.Sub, f.Text))
	}
	for _, in := range v.Incidents {
		end := "now"
		if !in.End.IsZero() {
			end = in.End.Sub(s.start).String()
		}
		lines = append(lines, fmt.Sprintf("incident %s from %v to %s, unwatched %v: %s", in.Sub, in.Start.Sub(s.start), end, in.Unwatched, in.Cost))
	}
	return strings.Join(lines, "\n")
}

func (s shedder) want(got string, want ...string) {
	s.t.Helper()
	if got != strings.Join(want, "\n") {
		s.t.Errorf("got:\n%s\nwant:\n%s", got, strings.Join(want, "\n"))
	}
}

func quiet() {}

func TestSheddingIsOneFindingAtOnceAndIsRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		const first = "incident red/reads from 3s to 4s, unwatched false: 128 tasks rejected, 64 tasks dropped"
		s.want(s.watch(3, quiet))
		s.want(s.watch(1, s.burst),
			"saturated red/reads: Shedding load: 192 of 200 tasks (96%) rejected or dropped within 1 s.",
			"incident red/reads from 3s to now, unwatched false: 128 tasks rejected, 64 tasks dropped")
		if got := s.watch(4, quiet); !strings.Contains(got, "within 1 s. The last was 4 s ago.") {
			t.Errorf("4 s later: %s", got)
		}
		s.want(s.watch(56, quiet), first)

		// The quiet minute is no part of the next trouble.
		s.want(s.watch(5, s.burst),
			"saturated red/reads: Shedding load: 960 of 1,000 tasks (96%) rejected or dropped within 5 s.",
			"incident red/reads from 1m4s to now, unwatched false: 640 tasks rejected, 320 tasks dropped", first)
	})
}

func TestTroubleThatNobodyWatchedIsStillShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		s.burst()
		time.Sleep(time.Hour)
		const past = "incident red/reads from 0s to 1h0m1s, unwatched true: 128 tasks rejected, 64 tasks dropped"
		s.want(s.watch(1, quiet), past)
		s.want(s.watch(1, s.burst), // what is seen to go on is told apart from it
			"saturated red/reads: Shedding load: 192 of 200 tasks (96%) rejected or dropped within 1 s.",
			"incident red/reads from 1h0m1s to now, unwatched false: 128 tasks rejected, 64 tasks dropped", past)
	})
}

func TestScrapesNarrowDownAnIncident(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		for i := range 40 {
			if i == 4 {
				s.burst()
			}
			time.Sleep(15 * time.Second)
			s.reg.Snapshot()
		}
		s.want(s.watch(1, quiet), "incident red/reads from 1m0s to 1m15s, unwatched true: 128 tasks rejected, 64 tasks dropped")
	})
}

func TestOnlyTheLatestIncidentsAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		for range 25 {
			s.watch(1, s.burst)
			s.watch(11, quiet)
		}
		if all := look(t, s.reg).Incidents; len(all) != 20 || all[0].Start.Sub(s.start) != 24*12*time.Second {
			t.Errorf("%d incidents, of which the first is %+v", len(all), all[0])
		}
	})
}

// flooder adds a sub-pool, and returns a function that has it refuse ten tasks.
func (s shedder) flooder(name string) func() {
	sub, err := s.root.Sub(workpool.SubConfig{Name: name, MaxWorkers: 1, QueueSize: workpool.NoQueue})
	must(s.t, err)
	return func() {
		for range 11 {
			_ = sub.TryGo(func() { time.Sleep(time.Millisecond) })
		}
	}
}

func TestSiblingsHaveTheirOwnIncidents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		faulty, flood := subPool(t, s.root, "faulty"), s.flooder("green")
		s.watch(1, quiet)
		s.watch(1, func() { must(t, faulty.Go(func() { panic("oops") })) })
		s.watch(1, s.burst)
		s.watch(5, flood)
		s.want(s.watch(20, quiet),
			"incident green from 3s to 8s, unwatched false: 50 tasks rejected",
			"incident red/reads from 2s to 3s, unwatched false: 128 tasks rejected, 64 tasks dropped",
			"incident faulty from 1s to 2s, unwatched false: 1 task panicked")
	})
}

func TestTroubleThatSpreadsIsCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		s.watch(1, quiet)
		for i := range 6 {
			s.watch(1, s.flooder(fmt.Sprint(i)))
		}
		s.want(s.watch(20, quiet), "incident  from 1s to 7s, unwatched false: 60 tasks rejected")
	})
}

func TestCostAndFindingGiveOneCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connPool(t, connpool.Config[int]{MaxOpen: 1})
		reg := registry(t, p)
		var v view
		for range 30 { // the first two are too few for a finding
			_ = p.Do(t.Context(), func(context.Context, int) error { return errBroken })
			time.Sleep(time.Second)
			v = look(t, reg)
		}
		if len(v.Incidents) != 1 || v.Incidents[0].Cost != "30 loans failed" || !strings.HasPrefix(v.Findings[0].Text, "30 of 30 loans") {
			t.Errorf("got %+v and %+v", v.Incidents, v.Findings)
		}
	})
}

func TestPageOpenedDuringAnOverloadShowsOnlyWhatIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShedder(t)
		s.watch(3, quiet)
		time.Sleep(80 * time.Second)
		for range 4 {
			s.burst()
			time.Sleep(time.Second)
		}
		look(t, s.reg)
		s.watch(2, s.burst)
		v := look(t, s.reg)
		if in := v.Incidents[0]; len(v.Incidents) != 1 || in.Start.Sub(s.start) != 3*time.Second || in.Noticed.Sub(s.start) != 87*time.Second || v.Watched != 2 {
			t.Errorf("after %v s of watching: %+v, want one that began between 3 s and 87 s", v.Watched, v.Incidents)
		}
		panel := v.Page.Panels[0]
		for _, chart := range panel.Charts {
			for i := 1; i < len(panel.Times); i++ {
				if long := panel.Times[i]-panel.Times[i-1] > 5; long && chart.Values[i] != nil {
					t.Errorf("%s has the value %v for the time that nobody watched", chart.Title, *chart.Values[i])
				}
			}
		}
		if shed := panel.Charts[3]; shed.Max != 192 {
			t.Errorf("%s reaches %v, want 192", shed.Title, shed.Max)
		}
		if state := v.Page.Panels[1].State; state != "watching" {
			t.Errorf("a quiet sub-pool is already %s", state)
		}
	})
}
