package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// A tenant keeps a pool busy with tasks of one length until the pool closes.
type tenant struct{ used atomic.Int64 }

func newTenant(p *workpool.Pool, length time.Duration) *tenant {
	n := new(tenant)
	go func() {
		task := func() { time.Sleep(length); n.used.Add(int64(length)) }
		for p.Go(task) == nil {
		}
	}()
	return n
}

// wantShares checks how the tenants divide the worker time of the next period.
func wantShares(t *testing.T, period time.Duration, tenants []*tenant, weights ...float64) {
	t.Helper()
	for _, n := range tenants {
		n.used.Store(0)
	}
	time.Sleep(period)
	var used, weight float64
	for i, n := range tenants {
		used += float64(n.used.Load())
		weight += weights[i]
	}
	for i, n := range tenants {
		if got, want := float64(n.used.Load())/used, weights[i]/weight; math.Abs(got/want-1) > 0.05 {
			t.Errorf("tenant %d got %.3f of the time, want %.3f", i, got, want)
		}
	}
}

func TestFairSharesTimeByWeight(t *testing.T) {
	const short, long = time.Millisecond, 100 * time.Millisecond
	for _, workers := range []int{1, 4} {
		for _, lengths := range [][3]time.Duration{{short, short, short}, {long, short, short}, {short, long, short}, {short, short, long}} {
			bubble(t, fmt.Sprint(workers, lengths), func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: workers, QueueSize: 8})
				tenants := []*tenant{
					newTenant(p, lengths[0]), // the parent's own tasks
					newTenant(newSub(t, p, workpool.SubConfig{Weight: 2, QueueSize: 8}), lengths[1]),
					newTenant(newSub(t, p, workpool.SubConfig{Weight: 3, QueueSize: 8}), lengths[2]),
				}
				wantShares(t, 16*time.Second/time.Duration(workers), tenants, 1, 2, 3)
			})
		}
	}
}

// A sub-pool drops out of the competition whenever it is at its own limit or
// has nothing queued, and must not lose what it was owed.
func TestSharesHoldForSubPoolsThatComeAndGo(t *testing.T) {
	const short, long = time.Millisecond, 100 * time.Millisecond
	for name, tt := range map[string]struct {
		parent  workpool.Config
		sub     workpool.SubConfig
		lengths []time.Duration
		weights []float64
	}{
		"limit":    {workpool.Config{MaxWorkers: 1}, workpool.SubConfig{MaxWorkers: 1, QueueSize: 8}, []time.Duration{short, long}, []float64{1, 1}},
		"limits":   {workpool.Config{MaxWorkers: 4}, workpool.SubConfig{MaxWorkers: 2, QueueSize: 8}, []time.Duration{5 * short, long, long}, []float64{1, 1, 1}},
		"no queue": {workpool.Config{MaxWorkers: 1}, workpool.SubConfig{QueueSize: workpool.NoQueue}, []time.Duration{short, long}, []float64{1, 1}},
		"turns":    {workpool.Config{MaxWorkers: 1, Share: workpool.RoundRobin}, workpool.SubConfig{MaxWorkers: 1, QueueSize: 8}, []time.Duration{10 * short, 10 * short}, []float64{3, 1}},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, tt.parent)
			var tenants []*tenant
			for i, length := range tt.lengths {
				tt.sub.Weight = int(tt.weights[i])
				tenants = append(tenants, newTenant(newSub(t, p, tt.sub), length))
			}
			wantShares(t, 10*time.Second, tenants, tt.weights...)
		})
	}
}

func TestFairBanksNoIdleTime(t *testing.T) {
	for name, history := range map[string]func(*testing.T, *workpool.Pool){
		"busy": func(*testing.T, *workpool.Pool) {},
		"a long task": func(t *testing.T, p *workpool.Pool) {
			must(t, p.Go(func() { time.Sleep(time.Hour) }))
			time.Sleep(time.Hour)
		},
		"a long backlog": func(t *testing.T, p *workpool.Pool) { g := hold(t, p, 6); time.Sleep(time.Hour); g.open() },
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 2})
			early, late := newSub(t, p, workpool.SubConfig{QueueSize: 8}), newSub(t, p, workpool.SubConfig{QueueSize: 8})
			history(t, early)
			tenants := []*tenant{newTenant(early, 10*time.Millisecond)}
			if name == "busy" {
				time.Sleep(10 * time.Second)
			}
			wantShares(t, 2*time.Second, append(tenants, newTenant(late, 10*time.Millisecond)), 1, 1)
		})
	}
}

func TestFairSharesNest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		left := newSub(t, p, workpool.SubConfig{})
		tenants := []*tenant{
			newTenant(newSub(t, left, workpool.SubConfig{QueueSize: 8}), 10*time.Millisecond),
			newTenant(newSub(t, left, workpool.SubConfig{QueueSize: 8, Weight: 3}), 3*time.Millisecond),
			newTenant(newSub(t, p, workpool.SubConfig{QueueSize: 8}), 7*time.Millisecond),
		}
		wantShares(t, 3*time.Second, tenants, 1, 3, 4)
	})
}

// order queues n tasks on each pool, named by letters, and returns the order in
// which one worker runs them.
func order(t *testing.T, root *workpool.Pool, n int, pools ...*workpool.Pool) string {
	t.Helper()
	root.Pause()
	var ran journal[byte]
	for i, p := range pools {
		for range n {
			must(t, p.Go(func() { ran.add(byte('a' + i)); time.Sleep(time.Duration(1+i) * time.Millisecond) }))
		}
	}
	root.Resume()
	must(t, root.Wait(background))
	return string(ran.all())
}

func TestRoundRobinSharesTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.RoundRobin})
		a, b := newSub(t, p, workpool.SubConfig{}), newSub(t, p, workpool.SubConfig{})
		wantEqual(t, "order", order(t, p, 3, a, b, p), "abcabcabc")
		heavy := newSub(t, p, workpool.SubConfig{Weight: 2})
		wantEqual(t, "weighted order", order(t, p, 6, a, heavy), "abbabbabbaaa")
	})
}

func TestPriorityIsStrict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
		sub := func(priority int) *workpool.Pool { return newSub(t, p, workpool.SubConfig{Priority: priority}) }
		wantEqual(t, "order", order(t, p, 2, sub(-1), p, sub(5), sub(5)), "cdcdbbaa")
	})
}

func TestShortestFirstStarvesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.ShortestFirst})
		sub := func() *workpool.Pool { return newSub(t, p, workpool.SubConfig{QueueSize: 4}) }
		a, b, c := sub(), sub(), sub()
		wantEqual(t, "order", order(t, p, 3, a, b, c), "abcaabbcc") // one of each to measure them

		newTenant(a, 20*time.Millisecond)
		slow := newTenant(b, time.Second)
		for range 3 {
			slow.used.Store(0)
			time.Sleep(time.Minute)
			if turns := time.Duration(slow.used.Load()) / time.Second; turns < 1 || turns > 3 {
				t.Errorf("the slow sub-pool had %d turns in a minute", turns)
			}
		}
	})
}

func TestNestedShortestFirstServesEveryLeafWithinAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := workpool.SubConfig{QueueSize: 2, Share: workpool.ShortestFirst}
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.ShortestFirst})
		newTenant(newSub(t, p, cfg), 50*time.Millisecond)
		slow := newSub(t, p, cfg)
		var leaves []*tenant
		for range 6 {
			leaves = append(leaves, newTenant(newSub(t, slow, cfg), time.Second))
		}
		for minute := range 4 {
			time.Sleep(time.Minute)
			for i, n := range leaves {
				if n.used.Swap(0) == 0 {
					t.Errorf("leaf %d was not served in minute %d", i, minute)
				}
			}
		}
	})
}

func TestSubPoolHasItsOwnLimitAndQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3, QueueSize: 1, Overflow: workpool.Reject})
		narrow := newSub(t, p, workpool.SubConfig{MaxWorkers: 1, QueueSize: 2, Overflow: workpool.Reject})
		wide := newSub(t, p, workpool.SubConfig{QueueSize: 1, Overflow: workpool.Reject})
		hold(t, narrow, 3)
		hold(t, wide, 3)
		hold(t, p, 1)
		for _, q := range []*workpool.Pool{narrow, wide, p} {
			wantErr(t, q.Go(nothing), workpool.ErrFull)
		}
		wantEqual(t, "narrow", narrow.Stats(), workpool.Stats{Limit: 1, Workers: 1, Running: 1, Queued: 2, Accepted: 3, Rejected: 1})
		wantEqual(t, "parent", p.Stats(), workpool.Stats{Limit: 3, Workers: 3, Running: 3, Queued: 4, Accepted: 7, Rejected: 3})

		must(t, p.Resize(10))
		wantLoad(t, p, 5, 2, 0)
		wantEqual(t, "limit of wide", wide.Stats().Limit, 10)
		must(t, narrow.Resize(2))
		wantLoad(t, narrow, 2, 1, 0)
	})
}

func TestBlockedSubmitterOfAQueuelessSubPoolGetsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 8})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.NoQueue})
		wantShares(t, 2*time.Second, []*tenant{newTenant(p, time.Millisecond), newTenant(sub, time.Millisecond)}, 1, 1)
		wantEqual(t, "Queued", sub.Stats().Queued, 0)
	})
}

func TestPauseAndCloseReachSubPoolsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		a, b := newSub(t, p, workpool.SubConfig{Name: "a"}), newSub(t, p, workpool.SubConfig{Name: "b"})
		inner := newSub(t, a, workpool.SubConfig{})
		var ran journal[string]
		p.Pause()
		b.Pause()
		must(t, inner.Go(ran.task("inner")))
		must(t, b.Go(ran.task("b")))
		ran.want(t)
		p.Resume()
		ran.want(t, "inner")

		must(t, a.Close())
		wantErr(t, inner.Go(nothing), workpool.ErrClosed)
		must(t, p.Do(background, func(ctx context.Context) error {
			wantErr(t, a.Submit(ctx, func(context.Context) {}), workpool.ErrClosed)
			return nil
		}))
		if subs := p.Subs(); !slices.Equal(subs, []*workpool.Pool{b}) || subs[0].Name() != "b" {
			t.Errorf("Subs = %v, want only b", subs)
		}

		must(t, p.Close())
		ran.want(t, "inner", "b")
		_, err := b.Sub(workpool.SubConfig{})
		wantErr(t, err, workpool.ErrClosed)
	})
}

func TestNestingAcrossSubPoolsAlsoWhileDraining(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		cfg := workpool.SubConfig{MaxWorkers: 1, QueueSize: workpool.NoQueue}
		a, b := newSub(t, p, cfg), newSub(t, p, cfg)
		must(t, a.Submit(background, func(ctx context.Context) {
			time.Sleep(time.Second)
			must(t, b.Submit(ctx, func(context.Context) {}))
			must(t, b.Wait(ctx))
			wantErr(t, b.Do(ctx, func(ctx context.Context) error { return a.Do(ctx, explode) }), errBoom)
		}))
		must(t, p.Close())
		wantEqual(t, "Accepted", p.Stats().Accepted, 4)
	})
}

func TestShutdownOfASubPoolSparesTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		sub := newSub(t, p, workpool.SubConfig{MaxWorkers: 1})
		for range 2 {
			must(t, sub.Submit(background, func(ctx context.Context) { <-ctx.Done() }))
		}
		must(t, p.Submit(background, func(ctx context.Context) { time.Sleep(time.Hour); must(t, ctx.Err()) }))
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, sub.Shutdown(ctx), context.DeadlineExceeded)
		wantLoad(t, p, 1, 0, 0)
		wantEqual(t, "Dropped", p.Stats().Dropped, 1)
	})
}

func TestSubPoolTasksMakeRoomInTheirParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 3, QueueSize: 2})
		g := hold(t, newSub(t, p, workpool.SubConfig{}), 3)
		must(t, p.Resize(1))
		inBackground(func() error { return p.Go(nothing) })
		wantLoad(t, p, 3, 0, 1)
		g.releaseOne()
		wantLoad(t, p, 2, 1, 0)
	})
}

func TestResizingASubPoolLeavesAnAdaptiveCeilingAlone(t *testing.T) {
	p := newPool(t, workpool.Config{MaxWorkers: 1000, MinWorkers: 8, Adaptive: true})
	before, sub := p.Stats().Limit, newSub(t, p, workpool.SubConfig{})
	must(t, sub.Resize(1))
	wantEqual(t, "limits", [2]int{p.Stats().Limit, sub.Stats().Limit}, [2]int{before, 1})
}

func TestDoOnAParentCountsTowardsItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		sub, busy := newSub(t, p, workpool.SubConfig{}), newGate(t)
		inBackground(func() error { return p.Do(background, func(context.Context) error { busy.wait(); return nil }) })
		var ran journal[string]
		must(t, sub.Go(func() { time.Sleep(time.Second) }))
		synctest.Wait()
		must(t, p.Go(ran.task("parent")))
		must(t, sub.Go(ran.task("sub")))
		time.Sleep(time.Minute)
		ran.want(t, "sub", "parent")
	})
}

func TestEachPoolKeepsItsOwnWayOfSharingAmongOthers(t *testing.T) {
	bubble(t, "Fair above RoundRobin", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		turns := newSub(t, p, workpool.SubConfig{Share: workpool.RoundRobin})
		wantShares(t, 5*time.Second, []*tenant{
			newTenant(newSub(t, p, workpool.SubConfig{QueueSize: 8}), 10*time.Millisecond),
			newTenant(newSub(t, turns, workpool.SubConfig{QueueSize: 8}), 50*time.Millisecond),
		}, 1, 1)
	})
	bubble(t, "Priority above Fair", func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
		high := newSub(t, newSub(t, p, workpool.SubConfig{Priority: 1}), workpool.SubConfig{})
		var ran journal[int]
		queueUp(p, feeds(t, p)["Go"], 4, func(i int) {
			if ran.add(i); i == 1 {
				must(t, high.Go(ran.task(-1)))
			}
		})
		ran.want(t, 0, 1, -1, 2, 3)
	})
}

func TestASubPoolWithNoQueueCannotCountOnASlotThatItsParentsTaskWillTake(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: workpool.NoQueue})
		must(t, p.Go(newGate(t).wait))
		wantErr(t, sub.TryGo(nothing), workpool.ErrFull)
	})
}

func TestFairSharesHoldAfterTasksHaveComeAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 8})
		sub := newSub(t, p, workpool.SubConfig{QueueSize: 8})
		trickle(t, p, 8)
		wantShares(t, 2*time.Second, []*tenant{newTenant(p, 10*time.Millisecond), newTenant(sub, 10*time.Millisecond)}, 1, 1)
	})
}

func TestASubPoolsTaskThatLacksOnlyAWorkerCountsAsRunning(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that workers lag behind
	synctest.Test(t, func(t *testing.T) {
		sub := newSub(t, newPool(t, workpool.Config{MaxWorkers: 1}), workpool.SubConfig{})
		busy := newGate(t)
		must(t, errors.Join(sub.Go(busy.wait), sub.Go(busy.wait)))
		st := sub.Stats()
		wantEqual(t, "running and queued", [2]int{st.Running, st.Queued}, [2]int{1, 1})
	})
}

func TestClosingASubPoolLeavesItsParentItsStandingWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MinWorkers: 2, MaxWorkers: 2})
		must(t, newSub(t, p, workpool.SubConfig{}).Close())
		wantEqual(t, "Workers", p.Stats().Workers, 2)
	})
}
