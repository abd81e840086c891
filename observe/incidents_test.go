package observe_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

// A shedder is a pool on which a burst runs 8 tasks for a second, drops 64 and
// rejects the rest, all in one sub-pool of two levels.
type shedder struct {
	t     *testing.T
	reg   *observe.Registry
	reads *workpool.Pool
	start time.Time
}

func newShedder(t *testing.T) shedder {
	root := workPool(t, workpool.Config{MaxWorkers: 8})
	subPool(t, root, "blue")
	reads, err := subPool(t, root, "red").Sub(workpool.SubConfig{
		Name: "reads", QueueSize: 64, Overflow: workpool.Reject, MaxQueueDelay: 250 * time.Millisecond,
	})
	must(t, err)
	return shedder{t, registry(t, root), reads, time.Now()}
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
		s.want(s.watch(1, quiet), past)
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
