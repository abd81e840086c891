package nest

import (
	"slices"
	"testing"
)

const plenty = 1 << 20 // slots

// These are the steps that scenes are written in. Each leaves the tree settled.

func (w *world) begin(s *set) *task {
	defer w.settle()
	return w.start(s)
}

func (w *world) block(t *task, s *set) {
	w.await(t, s, own)
	w.settle()
}

func (w *world) leave(tasks ...*task) {
	for _, t := range slices.Clone(tasks) {
		w.finish(t)
		w.settle()
	}
}

// call has t submit a task to p, and wait for it.
func (w *world) call(t *task, p *pool) *task {
	s := w.newSet(p)
	called := w.submit(s)
	w.block(t, s)
	return called
}

// crowd starts n tasks of s.
func (w *world) crowd(s *set, n int) (tasks []*task) {
	for range n {
		tasks = append(tasks, w.begin(s))
	}
	return tasks
}

// waiters starts n tasks of p that wait for s.
func (w *world) waiters(p *pool, s *set, n int) {
	for range n {
		w.block(w.begin(p.all), s)
	}
}

// waitersIn starts n tasks of s. The slots of each are vacant, and out of everybody's reach.
func (w *world) waitersIn(s *set, n int) {
	for _, t := range w.crowd(s, n) {
		w.block(t, w.newSet(s.pool))
	}
}

// bystander leaves a slot of p vacant.
func (w *world) bystander(p *pool) { w.waitersIn(p.all, 1) }

func newWorld(t *testing.T, slots int) (*world, *pool) {
	w := &world{t: t}
	return w, w.newPool(nil, slots)
}

func (w *world) expect(ok bool, otherwise string) {
	if w.t.Helper(); !ok {
		w.t.Fatal(otherwise)
	}
}

func (w *world) hasStarted(t *task) bool { return slices.Contains(w.started, t) }

// giveUp ends the wait that t is blocked in.
func (w *world) giveUp(t *task) {
	w.end(t.blockedIn())
	w.settle()
}
