package workpool_test

import (
	"context"
	"flag"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

var waiters = flag.Int("waiters", 50, "how many tasks wait in each crowd")

// With -v and a larger -waiters, this shows how the time grows. It should be in proportion.
func TestCrowdsOfWaitersFinish(t *testing.T) {
	crowds(func(name string, scene scene) { bubble(t, name, func(t *testing.T) { scene.run(t, *waiters) }) })
}

// A scene has n tasks wait on p.
type scene func(t *testing.T, p *workpool.Pool, n int)

func (s scene) run(t *testing.T, n int) {
	s(t, newPool(t, workpool.Config{MaxWorkers: workpool.Unlimited, QueueSize: workpool.Unlimited}), n)
}

func crowds(add func(string, scene)) {
	nop := func(context.Context) error { return nil }
	nap := func(d time.Duration) func(context.Context) error {
		return func(context.Context) error { time.Sleep(d); return nil }
	}
	bystander := func(t *testing.T, p *workpool.Pool) {
		s := newSub(t, p, workpool.SubConfig{})
		s.Pause()
		_ = p.Go(func() { must(t, s.Do(background, nop)) })
		synctest.Wait()
	}
	for _, from := range []string{"root", "sub"} {
		add("fanout-from-"+from, func(t *testing.T, p *workpool.Pool, n int) {
			a, db := p, newSub(t, p, workpool.SubConfig{MaxWorkers: 4, QueueSize: workpool.Unlimited})
			if from == "sub" {
				a = newSub(t, p, workpool.SubConfig{})
			}
			_ = a.Do(background, func(ctx context.Context) error {
				g, _ := p.Group(ctx)
				for range n {
					g.Go(func() error { return db.Do(ctx, nap(time.Millisecond)) })
				}
				return g.Wait()
			})
		})
	}
	for _, kind := range []string{"alone", "bystander", "setlimit"} {
		add("comb-"+kind, func(t *testing.T, p *workpool.Pool, n int) {
			if must(t, p.Resize(2)); kind == "bystander" {
				bystander(t, p)
			} else {
				_ = p.Resize(1)
			}
			var rec func(d int) error
			rec = func(d int) error {
				if d == 0 {
					return nil
				}
				g, _ := p.Group(background)
				if kind == "setlimit" {
					g.SetLimit(1)
					g.Go(func() error { return nil })
				}
				g.Go(func() error { return rec(d - 1) })
				if kind != "setlimit" {
					g.Go(func() error { return nil })
				}
				return g.Wait()
			}
			_ = p.Do(background, func(context.Context) error { return rec(n) })
		})
	}
	add("hotkey", func(t *testing.T, p *workpool.Pool, n int) {
		s := newSub(t, p, workpool.SubConfig{QueueSize: workpool.Unlimited})
		k := workpool.NewKeyed[int](s)
		for range n {
			_ = p.Go(func() {
				_ = k.Do(background, 1, func(ctx context.Context) error { return p.Do(ctx, nap(time.Millisecond)) })
			})
		}
		_ = p.Wait(background)
	})
	add("hotkey-bystander", func(t *testing.T, p *workpool.Pool, n int) {
		s := newSub(t, p, workpool.SubConfig{QueueSize: workpool.Unlimited})
		_ = s.Go(func() { must(t, p.Do(background, nap(time.Hour))) })
		k := workpool.NewKeyed[int](s)
		for range n {
			_ = p.Go(func() { must(t, k.Do(background, 1, nap(time.Millisecond))) })
		}
		_ = p.Wait(background)
	})
	add("sharedfuture", func(t *testing.T, p *workpool.Pool, n int) {
		f := workpool.Async(background, p, func(ctx context.Context) (int, error) {
			time.Sleep(time.Second)
			for range n {
				g, _ := p.Group(ctx)
				g.Go(func() error { return p.Do(ctx, nap(time.Millisecond)) })
				time.Sleep(time.Microsecond)
				_ = g.Wait()
			}
			return 0, nil
		})
		for range n {
			_ = p.Go(func() { _, _ = f.Wait(background) })
		}
		_ = p.Wait(background)
	})
	for _, flush := range []string{"plain", "nested"} {
		add("batcher-"+flush, func(t *testing.T, p *workpool.Pool, n int) {
			db := newSub(t, p, workpool.SubConfig{MaxWorkers: 4})
			b, _ := workpool.NewBatcher(p, workpool.BatchConfig[int]{MaxItems: 2, MaxDelay: time.Second, Flush: func(ctx context.Context, _ []int) error {
				if flush == "nested" {
					return db.Do(ctx, func(ctx context.Context) error { return p.Do(ctx, nap(time.Millisecond)) })
				}
				return nap(time.Millisecond)(ctx)
			}})
			for i := range n {
				_ = p.Go(func() { must(t, b.Add(background, i)); b.Flush(background) })
			}
			_ = p.Wait(background)
			b.Close()
		})
	}
	add("tenants", func(t *testing.T, p *workpool.Pool, n int) {
		db := newSub(t, p, workpool.SubConfig{MaxWorkers: 4})
		for range n {
			_ = newSub(t, p, workpool.SubConfig{MaxWorkers: 1}).Go(func() { must(t, db.Do(background, nap(time.Millisecond))) })
		}
		_ = p.Wait(background)
	})
	add("subwait", func(t *testing.T, p *workpool.Pool, n int) {
		s := newSub(t, p, workpool.SubConfig{QueueSize: workpool.Unlimited})
		for i := range n {
			_ = s.Go(func() { time.Sleep(time.Duration(i+1) * time.Second) })
		}
		for range n {
			_ = p.Go(func() { must(t, s.Wait(background)) })
		}
		_ = p.Wait(background)
	})
	add("done", func(t *testing.T, p *workpool.Pool, n int) {
		_ = p.Do(background, func(ctx context.Context) error {
			var cs []<-chan struct{}
			for i := range n {
				cs = append(cs, workpool.Async(ctx, p, func(context.Context) (int, error) { time.Sleep(time.Duration(i+1) * time.Second); return 0, nil }).Done())
			}
			for _, c := range cs {
				<-c
			}
			return nil
		})
	})
	add("blockedtasks", func(t *testing.T, p *workpool.Pool, n int) {
		_ = p.Resize(n)
		s := newSub(t, p, workpool.SubConfig{MaxWorkers: 2, QueueSize: 2})
		for range n {
			_ = p.Go(func() {
				time.Sleep(time.Second)
				for range 2 {
					_ = s.Go(func() { time.Sleep(time.Millisecond) })
				}
			})
		}
		_ = p.Wait(background)
	})
}
