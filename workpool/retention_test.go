package workpool_test

import (
	"context"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/basin/basin/workpool"
)

func TestAKeptContextOfANestedMapKeepsNoOtherItem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var kept context.Context
		var last weak.Pointer[[1024]byte]
		item := func(ctx context.Context, i int) (*[1024]byte, error) {
			if i == 0 {
				kept = ctx
			}
			return new([1024]byte), ctx.Err()
		}
		must(t, p.Do(background, func(ctx context.Context) error {
			for out, err := range workpool.Map(ctx, p, slices.Values([]int{0, 1, 2}), item) {
				must(t, err)
				last = weak.Make(out)
			}
			return nil
		}))
		runtime.GC()
		if last.Value() != nil {
			t.Error("the first item's context keeps the last item's result")
		}
		runtime.KeepAlive(kept)
	})
}

// Each sub-pool has a task that uses the one before, while a task waits for it as a whole.
func TestASubPoolDoesNotKeepTheClosedOnesThatItUsed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 8})
		const generations = 100
		var closed []weak.Pointer[workpool.Pool]
		current := newSub(t, root, workpool.SubConfig{})
		for range generations {
			older, newer := current, newSub(t, root, workpool.SubConfig{})
			away, start := newGate(t), newGate(t)
			must(t, older.Go(func() {
				must(t, root.Do(background, func(context.Context) error { away.wait(); return nil }))
			}))
			must(t, newer.Go(func() { start.wait(); must(t, older.Do(background, succeed)) }))
			must(t, root.Go(func() { must(t, newer.Wait(background)) }))
			synctest.Wait()
			start.open()
			synctest.Wait()
			away.open()
			must(t, older.Close())
			current, closed = newer, append(closed, weak.Make(older))
		}
		runtime.GC()
		runtime.GC() // which empties a sync.Pool
		closed = slices.DeleteFunc(closed, func(p weak.Pointer[workpool.Pool]) bool { return p.Value() == nil })
		if len(closed) > generations/4 {
			t.Errorf("%d of %d closed sub-pools are still in memory", len(closed), generations)
		}
	})
}
