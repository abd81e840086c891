package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestTimingsSeparateWaitFromRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, ok := newPool(t, workpool.Config{MaxWorkers: 1}).Timings(); ok {
			t.Error("timings are on by default")
		}
		p := newPool(t, workpool.Config{MaxWorkers: 1, Timings: true})
		sub := newSub(t, p, workpool.SubConfig{})
		must(t, p.Go(func() { time.Sleep(3 * time.Second) }))
		must(t, sub.Go(func() { time.Sleep(time.Second); panic("boom") }))
		must(t, p.Wait(background))
		for q, want := range map[*workpool.Pool][3]float64{p: {2, 3, 4}, sub: {1, 3, 1}} {
			got, _ := q.Timings()
			wantEqual(t, "count, wait and run", [3]float64{float64(got.Run.Count()), got.Wait.Seconds(), got.Run.Seconds()}, want)
		}
	})
}

// labelsAtGate returns the labels line of the goroutine profile for the goroutine
// that waits at a gate.
func labelsAtGate(t *testing.T) string {
	const function = "(*gate).wait"
	t.Helper()
	synctest.Wait()
	var profile strings.Builder
	must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
	for record := range strings.SplitSeq(profile.String(), "\n\n") {
		if strings.Contains(record, function) {
			_, labels, _ := strings.Cut(record, "# labels: ")
			labels, _, _ = strings.Cut(labels, "\n")
			return labels
		}
	}
	t.Fatalf("no goroutine is in %s", function)
	return ""
}

func TestWorkersHaveOnlyTheLabelsOfTheirTask(t *testing.T) {
	for name, tt := range map[string]struct {
		on           bool
		submit, bare string
	}{
		"off": {false, "", ""},
		"on":  {true, `{"pool":"api/mail", "user":"second"}`, `{"pool":"api"}`},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{Name: "api", MaxWorkers: 1, Labels: tt.on})
			g := newGate(t)
			pprof.Do(background, pprof.Labels("user", "first"), func(context.Context) { must(t, p.Go(g.wait)) })
			wantEqual(t, "labels of a new worker", labelsAtGate(t), tt.bare)
			g.releaseOne()

			pprof.Do(background, pprof.Labels("user", "second"), func(ctx context.Context) {
				must(t, newSub(t, p, workpool.SubConfig{Name: "mail"}).Submit(ctx, func(ctx context.Context) {
					g.wait()
					pprof.SetGoroutineLabels(ctx)
				}))
			})
			wantEqual(t, "labels of a task with a context", labelsAtGate(t), tt.submit)
			must(t, p.Go(g.wait))
			g.releaseOne()
			wantEqual(t, "labels of the next task", labelsAtGate(t), tt.bare)
		})
	}
}

func watchedPool(t *testing.T, workers int) (*workpool.Pool, chan workpool.Stuck) {
	reports := make(chan workpool.Stuck, 10)
	return newPool(t, workpool.Config{
		Name: "api", MaxWorkers: workers, StuckAfter: time.Minute,
		OnStuck: func(r workpool.Stuck) { reports <- r },
	}), reports
}

func TestSlowTasksAreReportedOnceWithTheirStacksGrouped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, reports := watchedPool(t, 8)
		hold(t, p, 3)
		must(t, p.Go(func() { time.Sleep(2 * time.Minute) }))
		must(t, p.Go(func() { time.Sleep(time.Minute - time.Second) }))
		time.Sleep(time.Hour)
		wantEqual(t, "reports", len(reports), 1)
		r := <-reports
		if r.Pool != "api" || r.Stalled || r.For != time.Minute || len(r.Stacks) != 2 {
			t.Fatalf("report: %v", r)
		}
		if st := r.Stacks[0]; st.Count != 3 || st.OnPool || !strings.Contains(st.Trace, "(*gate).wait") {
			t.Errorf("first stack: %+v", st)
		}
	})
}

func TestACallerOfDoThatIsBlockedOnAnotherPoolIsReportedWithItsStack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, reports := watchedPool(t, 2)
		sub, other := newSub(t, p, workpool.SubConfig{Name: "reports", MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
		other.Pause()
		defer other.Resume()
		inBackground(func() error {
			return sub.Do(background, func(ctx context.Context) error { return other.Do(ctx, takeASecond) })
		})
		must(t, sub.Go(nothing))
		r := <-reports
		if r.Pool != "api/reports" || !r.Stalled || r.Stats.Queued != 1 || len(r.Stacks) != 1 || !r.Stacks[0].OnPool {
			t.Errorf("report: %v", r)
		}
		for _, want := range []string{"blocked in a call to a workpool", "workpool.(*Pool).Do", "instrument_test.go:"} {
			if !strings.Contains(r.String(), want) {
				t.Errorf("report lacks %q:\n%v", want, r)
			}
		}
	})
}

func TestProgressPauseAndProperNestingAreNotStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, reports := watchedPool(t, 1)
		must(t, p.Do(background, func(ctx context.Context) error {
			g, ctx := p.Group(ctx)
			for range 100 {
				g.Submit(ctx, func(context.Context) error { time.Sleep(50 * time.Second); return nil })
			}
			return g.Wait()
		}))
		p.Pause()
		must(t, p.Go(nothing))
		time.Sleep(time.Hour)
		wantEqual(t, "reports", len(reports), 0)
	})
}

func TestStuckIsLoggedByDefault(t *testing.T) {
	logged := captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		hold(t, newPool(t, workpool.Config{MaxWorkers: 1, StuckAfter: time.Second}), 2)
		time.Sleep(time.Minute)
	})
	if got := logged.String(); strings.Count(got, "WARN") != 1 || !strings.Contains(got, "no task has started for 1s") {
		t.Errorf("log: %s", got)
	}
}

// gopkg#177
func TestATaskDoesNotInheritTheLabelsOfTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, g := newPool(t, workpool.Config{MaxWorkers: 1}), newGate(t)
		stale := pprof.WithLabels(background, pprof.Labels("tenant", "stale"))
		p.Pause()
		must(t, p.Go(func() { pprof.SetGoroutineLabels(stale) }))
		must(t, p.Go(g.wait))
		p.Resume()
		wantEqual(t, "labels", labelsAtGate(t), "")
	})
}

func TestATaskThatItsCallerRunsHasItsPoolsLabel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{Name: "api", Labels: true, MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns})
		must(t, p.Go(func() { time.Sleep(time.Hour) }))
		g := newGate(t)
		go pprof.Do(background, pprof.Labels("user", "caller"), func(context.Context) {
			must(t, p.Go(g.wait))
			g.wait()
		})
		wantEqual(t, "labels of the task", labelsAtGate(t), `{"pool":"api"}`)
		g.releaseOne()
		wantEqual(t, "labels of the caller", labelsAtGate(t), `{"user":"caller"}`)
	})
}

func TestTimingsIncludeWhatABusyWorkerHasRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Timings: true})
		must(t, p.Go(func() { time.Sleep(time.Second) }))
		hold(t, p, 1)
		time.Sleep(time.Minute)
		got, _ := p.Timings()
		wantEqual(t, "seconds run", got.Run.Seconds(), 1)
	})
}

func TestDoAddsToItsCallersLabelsAndPutsThemBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{Name: "api", MaxWorkers: 1, Labels: true})
		g := newGate(t)
		go pprof.Do(background, pprof.Labels("user", "caller"), func(ctx context.Context) {
			must(t, p.Do(ctx, func(context.Context) error {
				g.wait()
				must(t, newSub(t, p, workpool.SubConfig{Name: "db"}).Do(background, func(ctx context.Context) error {
					pool, _ := pprof.Label(ctx, "pool")
					wantEqual(t, "the context's label", pool, "api/db")
					g.wait()
					return nil
				}))
				g.wait()
				return nil
			}))
			g.wait()
		})
		const both = `{"pool":"api", "user":"caller"}`
		for _, want := range []string{both, `{"pool":"api/db"}`, both, `{"user":"caller"}`} {
			wantEqual(t, "labels", labelsAtGate(t), want)
			g.releaseOne()
		}
	})
}

func TestTimingsCoverTasksThatTheirWaitersRunAndTasksThatPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Timings: true})
		must(t, p.Do(background, func(context.Context) error { time.Sleep(time.Second); return nil }))
		must(t, p.Go(func() { time.Sleep(time.Second); panic(errBoom) }))
		must(t, p.Wait(background))
		timings, _ := p.Timings()
		wantEqual(t, "tasks timed", timings.Run.Count(), 2)
	})
}

func TestATaskThatWaitsIsNotStuckButItsGuestIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports journal[string]
		p := newPool(t, workpool.Config{MaxWorkers: 1, StuckAfter: time.Second, OnStuck: func(r workpool.Stuck) {
			reports.add(fmt.Sprint(len(r.Stacks), r.Stats.Running, r.Stalled))
		}})
		must(t, p.Go(func() {
			_, _ = workpool.Async(background, p, func(context.Context) (int, error) { time.Sleep(time.Minute); return 0, nil }).Wait(background)
		}))
		time.Sleep(10 * time.Second)
		reports.want(t, "1 1 false")
		must(t, p.Go(nothing))
		time.Sleep(10 * time.Second)
		reports.want(t, "1 1 false", "1 1 true")
	})
}

func TestAPausedPoolOrOneWithAFreshTaskIsNotStalled(t *testing.T) {
	for _, paused := range []bool{false, true} {
		bubble(t, fmt.Sprint("paused ", paused), func(t *testing.T) {
			var stalls journal[bool]
			p := newPool(t, workpool.Config{MaxWorkers: 2, StuckAfter: time.Second, OnStuck: func(r workpool.Stuck) { stalls.add(r.Stalled) }})
			hold(t, p, 1)
			if paused {
				hold(t, p, 1)
				p.Pause()
			}
			for range 100 {
				must(t, p.Go(func() { time.Sleep(100 * time.Millisecond) }))
			}
			time.Sleep(5 * time.Second)
			stalls.want(t, false)
		})
	}
}

func TestATasksContextHasItsCallersValuesAndLabelsWhetherOrNotLabelsAreOn(t *testing.T) {
	for _, on := range []bool{false, true} {
		p := newPool(t, workpool.Config{Name: "api", MaxWorkers: 1, Labels: on})
		ctx := context.WithValue(background, key{}, "v")
		for user, ctx := range map[string]context.Context{"": ctx, "ann": pprof.WithLabels(ctx, pprof.Labels("user", "ann"))} {
			must(t, p.Do(ctx, func(ctx context.Context) error {
				got, _ := pprof.Label(ctx, "user")
				wantEqual(t, "label", got, user)
				wantEqual(t, "value", ctx.Value(key{}), "v")
				return nil
			}))
		}
	}
}

func TestANestedDoPutsBackTheLabelsThatItsCallerAdded(t *testing.T) {
	for _, caller := range []string{"task", "callback"} {
		bubble(t, caller, func(t *testing.T) {
			var p *workpool.Pool
			g := newGate(t)
			step := func(ctx context.Context) {
				must(t, p.Do(background, succeed))
				pprof.Do(ctx, pprof.Labels("step", "one"), func(ctx context.Context) {
					must(t, p.Do(ctx, succeed))
					g.wait()
				})
			}
			p = newPool(t, workpool.Config{Name: "api", MaxWorkers: 1, Labels: true, OnPanic: func(ctx context.Context, _ *workpool.PanicError) { step(ctx) }})
			if caller == "task" {
				must(t, p.Submit(background, step))
			} else {
				must(t, p.Go(func() { panic(errBoom) }))
			}
			wantEqual(t, "labels", labelsAtGate(t), `{"pool":"api", "step":"one"}`)
			g.open()
		})
	}
}

func TestAnIdleWorkerHasNoLabels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must(t, newPool(t, workpool.Config{Name: "resting", MaxWorkers: 1, Labels: true}).Go(nothing))
		synctest.Wait()
		var profile strings.Builder
		must(t, pprof.Lookup("goroutine").WriteTo(&profile, 1))
		wantEqual(t, "a goroutine has the pool's label", strings.Contains(profile.String(), `"resting"`), false)
	})
}

func TestTimingsCountEachTaskThatRanAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1, Overflow: workpool.CallerRuns, Timings: true})
		trickle(t, p, 8)
		busy := hold(t, p, 2)
		cancelled, cancel := context.WithCancel(background)
		cancel()
		g, _ := p.Group(background)
		g.Submit(cancelled, succeed)
		wantErr(t, g.Wait(), context.Canceled)
		busy.open()
		must(t, p.Wait(background))
		timings, _ := p.Timings()
		wantEqual(t, "tasks timed", timings.Run.Count(), 10)
	})
}

func TestOnlyATaskThatHoldsASlotIsStuckHoweverManyOthersPassIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports journal[int]
		p := newPool(t, workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue, Overflow: workpool.CallerRuns, StuckAfter: time.Minute,
			OnStuck: func(r workpool.Stuck) { reports.add(len(r.Stacks)) }})
		stuck, brief := hold(t, p, 1), hold(t, p, 1)
		inBackground(func() error { return p.Go(stuck.wait) }) // runs on its caller
		brief.open()
		for range 100 {
			time.Sleep(time.Second)
			must(t, p.Go(nothing))
		}
		reports.want(t, 1)
		stuck.open()
		time.Sleep(100 * 365 * 24 * time.Hour) // a timer that kept running would take minutes to get through this
	})
}

func TestCloseWaitsForOnStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events journal[string]
		p := newPool(t, workpool.Config{MaxWorkers: 1, StuckAfter: time.Second, OnStuck: func(workpool.Stuck) {
			time.Sleep(time.Hour)
			events.add("reported")
		}})
		must(t, p.Go(sleepFor(time.Minute)))
		must(t, p.Close())
		events.add("closed")
		events.want(t, "reported", "closed")
	})
}

func TestATaskOfAGroupHasItsPoolsLabel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, gate := newPool(t, workpool.Config{Name: "api", MaxWorkers: 1, Labels: true}), newGate(t)
		g, _ := p.Group(pprof.WithLabels(background, pprof.Labels("user", "caller")))
		g.Go(func() error { gate.wait(); return nil })
		wantEqual(t, "labels", labelsAtGate(t), `{"pool":"api", "user":"caller"}`)
	})
}

func TestATaskAndTheGuestThatItRunsAreEachTimedFromTheirOwnStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, reports := watchedPool(t, 1)
		work := func(context.Context) error { time.Sleep(50 * time.Second); return nil }
		must(t, p.Do(background, func(ctx context.Context) error {
			return errors.Join(work(ctx), p.Do(ctx, work), work(ctx))
		}))
		wantEqual(t, "reports", len(reports), 0)
	})
}

func TestAPoolIsStalledByTheTasksOfItsSubPools(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports journal[string]
		p := newPool(t, workpool.Config{Name: "root", MaxWorkers: 1, StuckAfter: time.Second, OnStuck: func(r workpool.Stuck) {
			reports.add(fmt.Sprint(r.Pool, " stalled: ", r.Stalled))
		}})
		hold(t, newSub(t, p, workpool.SubConfig{Name: "sub"}), 2)
		time.Sleep(5 * time.Second)
		reports.want(t, "root stalled: true")
	})
}
