package nest

import (
	"fmt"
	"slices"
	"testing"
)

// cost returns the steps that the tree has taken so far.
func (w *world) cost() int { return int(w.tree.clock) + w.asked + w.told }

// linear checks that the cost of scene, alone or with a bystander, is in proportion to n.
func linear(t *testing.T, name string, scene func(w *world, root *pool, n int)) {
	for _, bystander := range []bool{false, true} {
		t.Run(fmt.Sprintf("%s/bystander=%t", name, bystander), func(t *testing.T) {
			cost := func(n int) int {
				w, root := newWorld(t, plenty)
				if bystander {
					w.bystander(root)
				}
				scene(w, root, n)
				return w.cost()
			}
			if small, large := cost(50), cost(200); large > 5*small {
				t.Errorf("50 tasks take %d steps, and 200 take %d", small, large)
			}
		})
	}
}

func TestManyWaitForOnePoolInLinearTime(t *testing.T) {
	for depth := range 2 {
		for _, per := range []int{1, 2, 4} { // waiters, for every two tasks
			add := func(name string, scene func(w *world, parent, sub *pool, n int)) {
				linear(t, fmt.Sprintf("%s/depth=%d/waiters=%d", name, depth, per), func(w *world, parent *pool, n int) {
					for range depth {
						parent = w.newPool(parent, plenty)
					}
					scene(w, parent, w.newPool(parent, n), n)
				})
			}
			add("tasks first", func(w *world, parent, sub *pool, n int) {
				tasks := w.crowd(sub.all, n)
				w.waiters(parent, sub.all, n*per/2)
				w.leave(tasks...)
			})
			add("waiters first", func(w *world, parent, sub *pool, n int) {
				w.waiters(parent, sub.all, n*per/2)
				tasks := w.crowd(sub.all, n)
				slices.Reverse(tasks)
				w.leave(tasks...)
			})
			add("with a queue", func(w *world, parent, sub *pool, n int) {
				tasks := w.crowd(sub.all, n)
				for range n {
					tasks = append(tasks, w.submit(sub.all))
				}
				w.waiters(parent, sub.all, n*per/2)
				for _, t := range tasks {
					if slices.Contains(sub.all.queued, t) {
						w.enter(w.take(t))
					}
					w.leave(t)
				}
			})
		}
	}
}

func TestOtherCrowdsTakeLinearTime(t *testing.T) {
	for name, k := range map[string]kind{"a task": own, "another goroutine": beside} {
		linear(t, name+" waits for a group whose tasks call a small pool", func(w *world, root *pool, n int) {
			db, group := w.newPool(root, 1), w.newSet(root)
			for _, t := range w.crowd(group, n) {
				w.call(t, db)
			}
			w.await(w.begin(root.all), group, k)
			for range n {
				w.submit(group)
			}
			w.settle()
			for range n {
				w.leave(w.started[len(w.started)-1])
			}
		})
	}
	linear(t, "one task after another waits for a future that waits for waiting tasks", func(w *world, root *pool, n int) {
		future, group := w.newSet(root), w.newSet(root)
		w.waitersIn(group, n)
		w.block(w.begin(future), group)
		w.waiters(root, future, 1)
		for range n {
			t := w.begin(w.newSet(root))
			w.block(t, future)
			w.giveUp(t)
			w.leave(t)
		}
	})
	linear(t, "a deep nest", func(w *world, root *pool, n int) {
		sub := w.newPool(root, plenty)
		w.bystander(sub)
		t := w.begin(root.all)
		for range n {
			s := w.newSet(root)
			next := w.submit(s)
			w.submit(s) // it looks for a host all the way up
			w.block(t, s)
			t = next
		}
	})
	linear(t, "a key", func(w *world, root *pool, n int) {
		sub := w.newPool(root, plenty)
		w.bystander(sub)
		key := w.newSet(sub)
		key.outer = w.newSet(sub)
		var tasks []*task
		for range n {
			tasks = append(tasks, w.submit(key))
			w.waiters(root, key, 1)
		}
		for _, t := range tasks {
			w.leave(w.call(t, root), t)
		}
	})
	linear(t, "a shared future that calls and calls", func(w *world, root *pool, n int) {
		sub, future := w.newPool(root, plenty), w.newSet(root)
		w.bystander(sub)
		t := w.begin(future)
		w.waiters(root, future, n)
		for range n {
			w.leave(w.call(t, sub))
		}
	})
	linear(t, "waits beside one task", func(w *world, root *pool, n int) {
		t := w.begin(root.all)
		var tasks []*task
		for range n {
			s := w.newSet(root)
			tasks = append(tasks, w.begin(s))
			w.await(t, s, beside)
			w.settle()
		}
		w.leave(tasks...)
	})
	linear(t, "waits for room", func(w *world, root *pool, n int) {
		sub := w.newPool(root, 1)
		w.begin(sub.all)
		for _, t := range w.crowd(root.all, n) {
			w.await(t, sub.all, forRoom)
			w.settle()
		}
	})
}
