package workpool_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/workpool"
)

// A task needs a slot in the middle pool, from a task that waits for its group, and one
// in the root, from a task that comes later and waits for its whole pool.
func TestAGuestHasOneHostThroughItsGroupAndOneThroughItsPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 3})
		middle := newSub(t, root, workpool.SubConfig{MaxWorkers: 2})
		leaf := newSub(t, middle, workpool.SubConfig{})
		g, _ := leaf.Group(background)
		early, late, work := newGate(t), newGate(t), newGate(t)
		must(t, root.Go(func() { late.wait(); must(t, leaf.Wait(background)) }))
		for range 2 {
			must(t, middle.Go(func() { early.wait(); must(t, g.Wait()) }))
		}
		synctest.Wait()

		// The group's first task takes both slots of one waiter, and its work the other's in the root.
		g.Go(func() error {
			inner, _ := root.Group(background)
			for range 2 {
				inner.Submit(background, func(context.Context) error { work.wait(); return nil })
			}
			return inner.Wait()
		})
		early.open()
		synctest.Wait()
		var ran journal[string]
		g.Go(func() error { ran.add("second"); return nil })
		ran.want(t)

		late.open()
		ran.want(t, "second")
	})
}
