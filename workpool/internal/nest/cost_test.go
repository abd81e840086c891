package nest

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

// cost returns the steps that the tree has taken so far.
func (w *world) cost() int { return int(w.tree.clock) + w.asked + w.told }

// linear checks that the cost of scene, alone or with a bystander, is in proportion to n.
func linear(t *testing.T, name string, scene func(w *world, root *pool, n int)) {
	for _, bystander := range []bool{false, true} {
		t.Run(fmt.Sprintf("%s/bystander=%t", name, bystander), func(t *testing.T) {
			proportional(t, func(n int) int {
				w, root := newWorld(t, plenty)
				if bystander {
					w.bystander(root)
				}
				scene(w, root, n)
				return w.cost()
			})
		})
	}
}

// proportional checks that cost is in proportion to n.
func proportional(t *testing.T, cost func(n int) int) {
	small, large := cost(50), cost(200)
	if t.Logf("50 tasks take %d steps, and 200 take %d", small, large); large > 5*small {
		t.Error("that is out of proportion")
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

// A hub is a set that a crowd waits for, and whose tasks wait for others in turn.
type hub struct {
	*world
	root, side, db *pool
	set            *set
	shared         *set    // what all its tasks wait for, in some scenes
	group          *set    // what all its waiters are in, in some scenes
	tasks          []*task // those of set
	callers        []*task // those that wait for it
}

// hubWaiters has the ways to start a task that will wait for a hub.
var hubWaiters = map[string]func(h *hub) *task{
	"root":     func(h *hub) *task { return h.begin(h.root.all) },
	"sub-pool": func(h *hub) *task { return h.begin(h.side.all) },
	"called":   func(h *hub) *task { return h.call(h.begin(h.root.all), h.root) },
	"called from a sub-pool": func(h *hub) *task {
		return h.call(h.begin(h.side.all), h.root)
	},
	"group": func(h *hub) *task {
		if h.group == nil {
			h.group = h.newSet(h.root)
			h.waiters(h.side, h.group, 1)
		}
		return h.begin(h.group)
	},
}

// hubWaits has the ways for t, a task of a hub, to wait.
var hubWaits = map[string]func(h *hub, t *task){
	"call": func(h *hub, t *task) { h.call(t, h.db) },
	"call that calls": func(h *hub, t *task) {
		if called := h.call(t, h.db); h.hasStarted(called) {
			h.call(called, h.root)
		}
	},
	"group": func(h *hub, t *task) {
		group := h.newSet(h.root)
		h.crowd(group, 2)
		h.block(t, group)
	},
	"future": func(h *hub, t *task) {
		if h.shared == nil {
			h.shared = h.newSet(h.root)
			h.call(h.begin(h.shared), h.db)
		}
		h.block(t, h.shared)
	},
	"whole pool": func(h *hub, t *task) {
		h.begin(h.db.all)
		h.block(t, h.db.all)
	},
}

// drain ends t, after the tasks that it waits for.
func (w *world) drain(t *task) {
	for x := t.blockedIn(); x != nil; x = t.blockedIn() {
		i := slices.IndexFunc(w.started, func(t *task) bool { return t.sets[0] == x.set || t.pool.all == x.set })
		if i >= 0 {
			w.drain(w.started[i])
		} else {
			w.enter(w.take(x.set.queued[0]))
			w.settle()
		}
	}
	w.leave(t)
}

// A hubScene says how a crowd comes to wait for a hub.
type hubScene struct {
	waiter, wait string // keys of hubWaiters and hubWaits
	kind         kind   // of the crowd's waits
	order        string // who comes first
	per          int    // waiters, for every two tasks
	queue        bool   // the hub has a queue, and so has the pool that it calls
}

func (c hubScene) play(w *world, root *pool, n int) {
	h := &hub{world: w, root: root, side: w.newPool(root, plenty), db: w.newPool(root, plenty), set: w.newPool(root, n).all}
	if c.queue {
		w.resize(h.db, 4)
	}
	addTask := func() {
		t := w.begin(h.set)
		h.tasks = append(h.tasks, t)
		hubWaits[c.wait](h, t)
	}
	addWaiters := func(want int) {
		for len(h.callers) < want {
			t := hubWaiters[c.waiter](h)
			h.callers = append(h.callers, t)
			w.await(t, h.set, c.kind)
			w.settle()
		}
	}
	if c.order == "waiters" {
		addWaiters(n * c.per / 2)
	}
	for i := range n {
		if addTask(); c.order == "neither" {
			addWaiters(i * c.per / 2)
		}
	}
	for i := 0; c.queue && i < n; i++ {
		h.tasks = append(h.tasks, w.submit(h.set))
	}
	addWaiters(n * c.per / 2)
	for i, t := range h.tasks {
		if i >= n {
			if !w.hasStarted(t) {
				w.enter(w.take(t))
			}
			h.shared = nil
			hubWaits[c.wait](h, t)
		}
		// Where tasks and waiters come together they also go together, as a Batcher's do.
		if w.drain(t); c.order == "neither" && i < len(h.callers) && len(h.callers[i].waits) > 0 {
			w.end(h.callers[i].waits[0])
			w.leave(h.callers[i])
		}
	}
}

// The crowd here has too few slots for the tasks below it, or too many. With just enough,
// each new vacancy is the only one, and the time is not linear; see vacancy.go.
func TestManyWaitForTasksThatWaitInLinearTime(t *testing.T) {
	for _, waiter := range slices.Sorted(maps.Keys(hubWaiters)) {
		for _, wait := range slices.Sorted(maps.Keys(hubWaits)) {
			for _, order := range []string{"tasks", "waiters", "neither"} {
				for _, c := range []hubScene{
					{waiter, wait, own, order, 1, false},
					{waiter, wait, own, order, 1, true},
					{waiter, wait, own, order, 8, false},
					{waiter, wait, own, order, 8, true},
					{waiter, wait, beside, order, 8, false},
				} {
					linear(t, fmt.Sprint(c), c.play)
				}
			}
		}
	}
}

func TestCrowdsUponCrowdsTakeLinearTimeIfNoSlotStaysVacant(t *testing.T) {
	proportional(t, func(n int) int {
		w, root := newWorld(t, plenty)
		upper, lower := w.newSet(root), w.newSet(root)
		for _, t := range w.crowd(lower, n) {
			w.call(t, root)
		}
		tasks := w.crowd(upper, n)
		w.waiters(root, upper, n)
		for _, t := range tasks {
			w.block(t, lower)
		}
		return w.cost()
	})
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
	linear(t, "a deep nest of sub-pools", func(w *world, root *pool, n int) {
		t := w.begin(root.all)
		for range n {
			t = w.call(t, w.newPool(root, 1))
		}
	})
	linear(t, "tasks of many sub-pools wait for a future that calls and calls", func(w *world, root *pool, n int) {
		db, future := w.newPool(root, plenty), w.newSet(root)
		w.bystander(db)
		t := w.begin(future)
		for range n {
			called := w.call(t, db)
			w.waiters(w.newPool(root, 2), future, 2)
			w.leave(called)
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
	linear(t, "waits beside one task, in a full pool", func(w *world, root *pool, n int) {
		sub := w.newPool(root, 1)
		t := w.begin(sub.all)
		var tasks []*task
		for range n {
			s := w.newSet(sub)
			tasks = append(tasks, w.submit(s))
			w.await(t, s, beside)
			w.settle()
		}
		w.leave(tasks...)
	})
	linear(t, "of many tasks that wait, one has a use for slots", func(w *world, root *pool, n int) {
		sub, hub := w.newPool(root, plenty), w.newSet(root)
		group := w.newSet(sub)
		w.crowd(group, n)
		w.waitersIn(hub, n)
		w.block(w.begin(hub), group)
		w.waiters(sub, hub, n)
	})
	linear(t, "many wait for a group that has a deep nest", func(w *world, root *pool, n int) {
		group := w.newSet(root)
		t := w.crowd(group, n)[0]
		for range n {
			t = w.call(t, root)
		}
		w.waiters(root, group, n)
	})
	linear(t, "many wait for a deep nest that has no use for their slots", func(w *world, root *pool, n int) {
		future := w.newSet(root)
		t := w.begin(future)
		for range n {
			t = w.call(t, root)
		}
		w.waiters(w.newPool(root, plenty), future, n)
	})
	linear(t, "many wait for a group in a pool that is over its limit", func(w *world, root *pool, n int) {
		group := w.newSet(root)
		w.crowd(group, n)
		w.submit(group)
		w.resize(root, 1)
		w.waiters(root, group, n)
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
