package basin

import (
	"context"
	"slices"
	"time"

	"github.com/basin/basin/workpool"
)

func step(context.Context) error { return nil }

func count(context.Context) (int, error) { return 0, nil }

func foreignContexts(outer context.Context, p *workpool.Pool) {
	p.Submit(outer, func(ctx context.Context) {
		p.Do(outer, step)                // want `the task submitted at tasks.go:16 waits on its own pool with a context other than its own, so .* deadlocks: pass on`
		p.Do(context.Background(), step) // want `waits on its own pool`

		workpool.Async(ctx, p, count).Wait(outer) // want `waits on its own pool`

		timed, cancel := context.WithTimeout(outer, time.Second)
		defer cancel()
		g, _ := p.Group(timed)
		g.Submit(ctx, step)
		g.Wait() // want `waits on its own pool`

		for range workpool.Map(outer, p, slices.Values([]int{1}), func(context.Context, int) (int, error) { return 0, nil }) { // want `waits on its own pool`
		}
	})
}

func noContext(ctx context.Context, p *workpool.Pool) {
	p.Go(func() {
		p.Wait(ctx) // want `waits on its own pool`
	})
	g, ctx := p.Group(ctx)
	g.Go(func() error {
		return p.Do(ctx, step) // want `waits on its own pool .*: start it with Submit`
	})
	g.Wait()
}

func subPools(outer context.Context, p *workpool.Pool) {
	p.Submit(outer, func(ctx context.Context) {
		sub, _ := p.Sub(workpool.SubConfig{})
		defer sub.Close()   // want `waits on its own pool .*: call Shutdown with the context`
		sub.Do(outer, step) // want `waits on its own pool`
		sub.Do(ctx, step)
		sub.Shutdown(ctx)
	})
}

type crawler struct{ pool, other *workpool.Pool }

func (c *crawler) fetch(ctx context.Context) error { return c.pool.Do(ctx, step) }
func (c *crawler) detached(context.Context) error  { return c.fetch(context.TODO()) }

func (c *crawler) viaHelpers(outer context.Context) {
	c.pool.Do(outer, func(ctx context.Context) error {
		c.fetch(ctx)
		return c.fetch(outer) // want `waits on its own pool`
	})
	c.pool.Do(outer, c.detached) // want `waits on its own pool`
	c.pool.Do(outer, c.fetch)
	c.other.Do(outer, c.detached)
}

var shared *workpool.Pool

func onShared(context.Context) {
	shared.Do(context.Background(), step) // want `waits on its own pool`
}

func byName(ctx context.Context) { shared.Submit(ctx, onShared) }

type key struct{}

func ownContext(outer context.Context, p, other *workpool.Pool) {
	p.Submit(outer, func(ctx context.Context) {
		p.Do(ctx, step)
		p.Submit(outer, func(context.Context) {})
		other.Do(outer, step)
		go p.Do(outer, step)

		ctx, cancel := context.WithCancel(context.WithValue(ctx, key{}, 1))
		defer cancel()
		g, gctx := p.Group(ctx)
		g.Submit(gctx, func(ctx context.Context) error { return p.Do(ctx, step) })
		workpool.Async(outer, p, count).Wait(gctx)
		g.Wait()
	})
}

func unlimited(ctx context.Context) {
	p, _ := workpool.New(workpool.Config{MaxWorkers: workpool.Unlimited})
	p.Go(func() { p.Do(ctx, step) })
}

func keyed(outer context.Context, p *workpool.Pool) {
	k := workpool.NewKeyed[string](p)
	k.Do(outer, "a", func(ctx context.Context) error {
		k.Do(ctx, "b", step)
		return k.Do(outer, "c", step) // want `waits on its own pool`
	})
	k.TryGo("a", func() { p.Do(outer, step) }) // want `start it with Submit`
}
