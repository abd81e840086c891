package observe_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/workpool"
)

const tick = 100 * time.Millisecond

// hang returns a task that runs until the test ends.
func hang(t *testing.T) func() { return func() { <-t.Context().Done() } }

// hold waits for d, or for the end of the test.
func hold(t *testing.T, d time.Duration) {
	select {
	case <-time.After(d):
	case <-t.Context().Done():
	}
}

// A scenario makes a real pool, and returns what happens to it at each tick.
type scenario func(t *testing.T) (pool any, step func(i int))

func tasks(cfg workpool.Config, length func(i int) time.Duration) scenario {
	return func(t *testing.T) (any, func(int)) {
		p := workPool(t, cfg)
		return p, func(i int) { _ = p.TryGo(func() { hold(t, length(i)) }) } // some are refused
	}
}

func leases(cfg connpool.Config[int], length func(i int) time.Duration, result error) scenario {
	return func(t *testing.T) (any, func(int)) {
		p := connPool(t, cfg)
		return p, func(i int) {
			go func() {
				_ = p.Do(t.Context(), func(context.Context, int) error { hold(t, length(i)); return result }) // some fail
			}()
		}
	}
}

func always(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }

// losing is short, except that one in n never ends.
func losing(n int) func(int) time.Duration {
	return func(i int) time.Duration {
		if i%n == 0 {
			return time.Hour
		}
		return time.Millisecond
	}
}

// erring calls a sub-pool at each tick, and one call in n returns an error.
func erring(n int) scenario {
	return func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 4})
		sub := subPool(t, p, "sub")
		return p, func(i int) {
			_ = sub.Do(t.Context(), func(context.Context) error {
				if i%n == 0 {
					return errBroken
				}
				return nil
			})
		}
	}
}

var errBroken = errors.New("broken")

// A story is a scenario that is watched for 40 s. Its want is a pattern for the
// whole of its findings, each as "state sub: text advice".
type story struct {
	name, want string
	scenario
}

var stories = []story{
	{"busy workers", ``, tasks(workpool.Config{MaxWorkers: 4}, always(390*time.Millisecond))},
	{"a long task beside a free slot", ``, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 2})
		must(t, p.Go(hang(t)))
		return p, func(int) {}
	}},
	{"every worker hung and no backlog", `stuck : Stuck for 39 s: no task has finished, with 1 running and 0 waiting\. .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1})
		sub := subPool(t, p, "sub")
		return p, func(i int) {
			if i == 0 {
				must(t, sub.Go(hang(t)))
			}
		}
	}},
	{"a third dropped as stale", `saturated : Saturated for 39 s: .* are rejected or dropped\. It is shedding load.*`,
		tasks(workpool.Config{MaxWorkers: 1, MaxQueueDelay: 20 * time.Millisecond}, func(i int) time.Duration { return time.Duration(i%2) * 150 * time.Millisecond })},
	{"every task times out", `failing : 400 of 400 tasks \(100%\) timed out within 40 s\. .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 4, TaskTimeout: time.Millisecond})
		return p, func(int) { must(t, p.Submit(t.Context(), func(ctx context.Context) { <-ctx.Done() })) }
	}},
	{"every call's deadline passes", `failing sub: 400 of 400 tasks \(100%\) timed out within 40 s\. .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 4})
		sub := subPool(t, p, "sub")
		return p, func(int) {
			if err := sub.Do(t.Context(), func(context.Context) error { return context.DeadlineExceeded }); err == nil {
				t.Error("the call succeeded")
			}
		}
	}},
	{"long tasks within StuckAfter", ``, func(t *testing.T) (any, func(int)) {
		sub := subPool(t, workPool(t, workpool.Config{MaxWorkers: 2, StuckAfter: 10 * time.Minute}), "sub")
		return sub, func(i int) {
			for n := 0; n < 2 && i%300 == 0; n++ {
				must(t, sub.Go(func() { hold(t, 30*time.Second-time.Millisecond) }))
			}
		}
	}},
	{"filling with tasks within StuckAfter", ``, tasks(workpool.Config{MaxWorkers: workpool.Unlimited, StuckAfter: 10 * time.Minute}, always(time.Minute))},
	{"tasks past StuckAfter", `stuck : Stuck for 39 s: .*OnStuck.*`,
		tasks(workpool.Config{MaxWorkers: 2, StuckAfter: 30 * time.Second, OnStuck: func(workpool.Stuck) {}}, always(time.Hour))},
	{"a group that fails", ``, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 100})
		return p, func(i int) {
			if i%150 != 0 {
				return
			}
			g, _ := p.Group(t.Context())
			for range 1000 {
				g.Go(func() error { time.Sleep(time.Millisecond); return errBroken })
			}
			if err := g.Wait(); !errors.Is(err, errBroken) || p.Stats().Cancelled == 0 {
				t.Errorf("Wait = %v, with %+v", err, p.Stats())
			}
		}
	}},
	{"some calls return an error", ``, erring(3)},
	{"every call returns an error", `failing sub: Failing for 39 s: 390 of 390 tasks \(100%\) returned an error\. .*`, erring(1)},
	{"closed", `closed : Closed: it refuses all new work\. .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1})
		must(t, p.Close())
		return p, func(int) {}
	}},
	{"paused sub-pool", `paused sub: Paused: it starts no tasks, and has 400 waiting\. Call Resume\.`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1})
		sub := subPool(t, p, "sub")
		sub.Pause()
		return p, func(int) { must(t, sub.Go(func() {})) }
	}},
	{"growing load", ``, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: workpool.Unlimited})
		return p, func(i int) {
			for range 1 + i/40 {
				must(t, p.Go(func() { hold(t, 450*time.Millisecond) }))
			}
		}
	}},
	{"too few workers", `saturated : Saturated for 39 s: 2 tasks running and 31\d waiting\. Each second, 2 finish\. Raise MaxWorkers.*`,
		tasks(workpool.Config{MaxWorkers: 2}, always(990*time.Millisecond))},
	{"too few workers and no queue", `saturated : Saturated for 39 s: .* and 8 are rejected or dropped\. It is shedding load.*`,
		tasks(workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue}, always(990*time.Millisecond))},
	{"blocked workers", `stuck : Stuck for 39 s: no task has finished, with 2 running and 398 waiting\. .*StuckAfter.*`,
		tasks(workpool.Config{MaxWorkers: 2}, always(time.Hour))},
	{"blocked workers and no queue", `stuck : Stuck for 39 s: no task has finished.*`,
		tasks(workpool.Config{MaxWorkers: 2, QueueSize: workpool.NoQueue}, always(time.Hour))},
	{"tasks that never return", `leaking : Leaking: running tasks have climbed from 0 to 40 in 40 s.*`,
		tasks(workpool.Config{MaxWorkers: workpool.Unlimited}, losing(10))},
	{"empty tasks", `useless : Tasks run for 0 ns on average.*`, tasks(workpool.Config{MaxWorkers: 2, Timings: true}, always(0))},
	{"panics", `failing : 400 tasks panicked within 40 s\. .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1, OnPanic: func(context.Context, *workpool.PanicError) {}})
		return p, func(int) { must(t, p.Go(func() { panic("oops") })) }
	}},
	{"paused", `paused : Paused: it starts no tasks, and has 400 waiting\. Call Resume\.`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1})
		p.Pause()
		return p, func(int) { must(t, p.Go(func() {})) }
	}},
	{"starved sub-pool", `stuck low: .*no task is running.*all go to others.*\nsaturated : .*`, func(t *testing.T) (any, func(int)) {
		p := workPool(t, workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
		high, err := p.Sub(workpool.SubConfig{Name: "high", Priority: 1})
		must(t, err)
		low := subPool(t, p, "low")
		return p, func(int) {
			must(t, high.Go(func() { hold(t, 190*time.Millisecond) }))
			must(t, low.Go(func() {}))
		}
	}},

	{"busy connections", ``, leases(connpool.Config[int]{MaxOpen: 4}, always(350*time.Millisecond), nil)},
	{"too few connections", `saturated : Saturated for 39 s: 2 connections borrowed and \d+ callers waiting\. Each second, .* waits time out\. .*MaxOpen.*`,
		leases(connpool.Config[int]{MaxOpen: 2, AcquireTimeout: time.Second}, always(430*time.Millisecond), nil)},
	{"lost leases", `leaking : Leaking: borrowed connections have climbed from 0 to 10 of 20 in 40 s.*LeakAfter.*`,
		leases(connpool.Config[int]{MaxOpen: 20}, losing(40), nil)},
	{"every lease lost", `stuck : Stuck for 39 s: no connection has come back, with 2 borrowed and 398 callers waiting\. .*LeakAfter.*`,
		leases(connpool.Config[int]{MaxOpen: 2}, always(time.Hour), nil)},
	{"every lease lost and no callers", `leaking : Leaking: every connection is borrowed, and none has come back for 40 s\. .*`, func(t *testing.T) (any, func(int)) {
		p := connPool(t, connpool.Config[int]{MaxOpen: 1})
		_, err := p.Acquire(t.Context())
		must(t, err)
		return p, func(int) {}
	}},
	{"every connection discarded", `failing : 400 of 400 loans \(100%\) failed within 40 s\. .*Reusable.*`,
		leases(connpool.Config[int]{MaxOpen: 4}, always(time.Millisecond), errBroken)},
	{"server down", `failing : \d+ dials failed, and \d+ callers got no connection, within 40 s\. .*`,
		leases(connpool.Config[int]{MaxOpen: 4, Dial: func(context.Context) (int, error) { return 0, errBroken }}, always(0), nil)},
	{"connections that expire at once", `useless : 100% of leases need a new connection\. .*MaxLifetime.*`,
		leases(connpool.Config[int]{MaxOpen: 4, MaxLifetime: 50 * time.Millisecond}, always(time.Millisecond), nil)},
	{"connections closed", `closed : .*`, func(t *testing.T) (any, func(int)) {
		p := connPool(t, connpool.Config[int]{MaxOpen: 1})
		must(t, p.Close())
		return p, func(int) {}
	}},
	{"callers turned away in bursts", `saturated : 6 of 10 callers \(60%\) timed out or were refused within 6 s\. The last was 4 s ago\. .*`, func(t *testing.T) (any, func(int)) {
		p, borrow := leases(connpool.Config[int]{MaxOpen: 1, MaxWaiters: 1}, always(time.Millisecond), nil)(t)
		return p, func(i int) {
			for n := 0; n < 5 && (i == 300 || i == 350); n++ {
				borrow(i)
				synctest.Wait()
			}
		}
	}},
	{"server silent", `stuck : Stuck for 39 s: nothing has been lent, with 0 of 4 borrowed.*DialTimeout.*`,
		leases(connpool.Config[int]{MaxOpen: 4, DialTimeout: time.Hour, Dial: func(ctx context.Context) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}}, always(0), nil)},

	{"objects reused", ``, func(*testing.T) (any, func(int)) {
		p := objpool.Of[int]()
		p.Prewarm(256)
		return p, func(int) { p.Put(p.Get()) }
	}},
	{"objects not put back", `leaking : Leaking: 25% of Gets in the last 40 s were not put back\. .*`, func(*testing.T) (any, func(int)) {
		p := objpool.Of[int]()
		return p, func(i int) {
			if x := p.Get(); i%4 != 0 {
				p.Put(x)
			}
		}
	}},
	{"objects never put back", `leaking : Leaking: 100% of Gets.*`, func(*testing.T) (any, func(int)) {
		p := objpool.Of[int]()
		return p, func(int) { p.Get() }
	}},
	{"objects turned away", `useless : 100% of Gets miss\. 100% of Puts are dropped\. See Keep.*`, func(*testing.T) (any, func(int)) {
		p := objpool.Of[int]()
		p.Keep = func(*int) bool { return false }
		return p, func(int) { p.Put(p.Get()) }
	}},
	{"buffers too large", `useless : 9\d% of Gets miss\. 90% of Puts are dropped\. See MaxSize.*`, func(*testing.T) (any, func(int)) {
		p := &bufpool.Pool{MaxSize: 1024}
		return p, func(i int) { p.Put(p.Get(1024 + i%10)) }
	}},
}

func TestFindingsTellTroublesApart(t *testing.T) { checkFindings(t, stories) }

func checkFindings(t *testing.T, stories []story) {
	for _, c := range stories {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool, step := c.scenario(t)
				reg := registry(t, pool)
				v := look(t, reg)
				for i := range 400 {
					step(i)
					time.Sleep(tick)
					synctest.Wait()
					if i%10 == 9 {
						v = look(t, reg)
					}
					if c.want == "" && len(v.Findings) > 0 {
						break
					}
				}
				var lines []string
				for _, f := range v.Findings {
					lines = append(lines, fmt.Sprintf("%s %s: %s %s", f.State, f.Sub, f.Text, f.Advice))
				}
				if got := strings.Join(lines, "\n"); !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
					t.Errorf("findings:\n%s\nwant:\n%s", got, c.want)
				}
			})
		})
	}
}
