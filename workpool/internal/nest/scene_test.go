package nest

import "testing"

// These are scenes that the model seldom plays.

func TestAGuestStaysWhenAWaitAboveItGivesUp(t *testing.T) {
	w, root := newWorld(t, plenty)
	sub := w.newPool(root, 1)
	a := w.begin(sub.all)
	b := w.call(a, root)
	c := w.call(b, sub)
	w.giveUp(b)
	w.expect(w.hasStarted(c) && sub.Free() == 0, "the guest does not keep its slot")
	d := w.call(b, sub)
	w.expect(!w.hasStarted(d), "a task starts with no slot")
	w.leave(c)
	w.expect(w.hasStarted(d) && sub.Free() == 0, "the next guest does not get the slot")
	w.check()
}

func TestATaskMovesInWhenAGuestThatNobodyAwaitsLeaves(t *testing.T) {
	w, root := newWorld(t, plenty)
	sub := w.newPool(root, 2)
	a, group := w.begin(sub.all), w.newSet(sub)
	w.block(a, group)
	callback := w.newTask(group)
	callback.mode = Slotless
	c := w.call(w.enter(callback), sub)
	b := w.begin(group)
	w.giveUp(callback)
	w.expect(w.hasStarted(b) && sub.Free() == 0, "the guest does not keep its slot")
	w.leave(c)
	w.expect(sub.Free() == 1, "the task does not move in")
}

// circle has a task of each of two pools, which have one slot each, call the other pool.
func (w *world) circle(p, q *pool) (toQ, toP *task) {
	inP, inQ := w.begin(p.all), w.begin(q.all)
	return w.call(inP, q), w.call(inQ, p)
}

func TestTheEndOfACallbackCanLeaveAStandstill(t *testing.T) {
	w, root := newWorld(t, plenty)
	p, q := w.newPool(root, 1), w.newPool(root, 1)
	callback := w.newTask(p.all)
	callback.mode = Slotless
	w.enter(callback)
	x, y := w.circle(p, q)
	w.expect(!w.hasStarted(x) && !w.hasStarted(y), "a task starts over a limit while another is at work")
	w.leave(callback)
	w.expect(w.hasStarted(x) != w.hasStarted(y), "there is not just one task over a limit")
}

func TestACircleOpensThoughItsFirstTasksHaveGone(t *testing.T) {
	w, root := newWorld(t, plenty)
	p, q := w.newPool(root, 1), w.newPool(root, 1)
	inP, inQ := w.begin(p.all), w.begin(q.all)
	toP, toQ := w.newSet(p), w.newSet(q)
	for range 10 {
		w.submit(toP).gone = true
		w.submit(toQ).gone = true
	}
	x, y := w.submit(toP), w.submit(toQ)
	w.block(inP, toQ)
	w.block(inQ, toP)
	w.expect(w.hasStarted(x) || w.hasStarted(y), "the standstill remains")
}

func TestWaitsBesideATaskShareOneGuest(t *testing.T) {
	w, root := newWorld(t, 1)
	host, busy, other := w.begin(root.all), w.newSet(root), w.newSet(root)
	first, second := w.submit(busy), w.submit(busy)
	w.await(host, busy, beside)
	w.settle()
	w.end(w.await(host, other, beside))
	w.settle()
	w.expect(w.hasStarted(first) && !w.hasStarted(second), "there is not just one guest")
}

func TestAGuestBesideOneTaskMovesIntoTheSlotOfAnother(t *testing.T) {
	w, root := newWorld(t, 2)
	sub := w.newPool(root, 1)
	s := w.newSet(sub)
	w.waiters(root, sub.all, 1)
	w.await(w.begin(root.all), s, beside)
	w.settle()
	w.enter(w.newTask(s))
	w.settle()
	w.expect(root.Free() == 0, "the root is over its limit")
}

func TestAQueuedTaskGetsAVacantSlotBeforeARunningOne(t *testing.T) {
	w, root := newWorld(t, 2)
	host, group := w.begin(root.all), w.newSet(root)
	w.begin(group)
	queued := w.submit(group)
	w.block(host, group)
	w.expect(w.hasStarted(queued), "the queued task is left to take its turn")
}

func TestATaskMovesInWithOneThatWaitsForItself(t *testing.T) {
	w, root := newWorld(t, plenty)
	group := w.newSet(root)
	self, other := w.begin(group), w.begin(root.all)
	w.await(other, group, beside) // a new task of the group starts beside this one
	w.block(self, group)
	free := root.Free()
	w.begin(group)
	w.expect(root.Free() == free, "the task keeps a slot of its own")
}

func TestATaskThatWaitsForItselfMovesInWithAnother(t *testing.T) {
	w, root := newWorld(t, plenty)
	sub, outer := w.newPool(root, 2), w.newSet(root)
	inner := w.newSet(sub)
	self := w.begin(inner)
	callback := w.newTask(outer)
	callback.mode = Slotless
	w.block(w.enter(callback), inner)
	w.block(self, outer)
	w.waiters(sub, outer, 1)
	w.expect(sub.Free() == 1, "the task keeps a slot of its own")
}

func TestTwoVacanciesAtOnceServeAPoolThatIsOverItsLimit(t *testing.T) {
	w, root := newWorld(t, 1)
	w.bystander(root)
	group, left, right := w.newSet(root), w.newSet(root), w.newSet(root)
	w.begin(group)
	queued := w.submit(group)
	for _, s := range []*set{left, right} {
		callback := w.newTask(s)
		callback.mode = Slotless
		w.block(w.enter(callback), group)
	}
	hosts := w.crowd(root.all, 2)
	free := root.Free()
	w.await(hosts[0], left, own)
	w.await(hosts[1], right, beside)
	w.settle()
	w.expect(w.hasStarted(queued) && root.Free() == free, "one does not move in, and the other start")
}

func TestAWaitIsReopenedOnlyForSearchesThatHavePassedIt(t *testing.T) {
	w, root := newWorld(t, plenty)
	sub, s := w.newPool(root, 1), w.newSet(root)
	w.waiters(root, s, 3)
	waits := &s.Set.waits
	first, second := waits.front, waits.front.next
	waits.pass(first, need{limit: &sub.Limit})
	first.value.reopen(&root.Limit)
	second.value.reopen(&sub.Limit)
	w.expect(waits.front == first && first.next == second, "a wait moves for no reason")
	first.value.reopen(&sub.Limit)
	w.expect(waits.back == first, "a wait stays ahead of a bookmark")
}

func TestBookmarksAreFew(t *testing.T) {
	w, root := newWorld(t, plenty)
	future := w.newSet(root)
	caller := w.begin(future)
	w.waiters(root, future, 2)
	w.expect(future.busy.marks == nil, "a roll of one task has a bookmark")
	for range 2 * maxMarks {
		sub := w.newPool(root, 2)
		w.bystander(sub)
		w.leave(w.call(caller, sub))
	}
	n := 0
	for m := future.Set.waits.marks; m != nil; m = m.older {
		n++
	}
	w.expect(n == maxMarks, "bookmarks pile up")
}

func TestChangesThatCannotMatterLeaveNothingToSettle(t *testing.T) {
	w, root := newWorld(t, plenty)
	sub, s := w.newPool(root, 1), w.newSet(root)
	quiet := func(what string) {
		t.Helper()
		w.expect(!w.tree.Unsettled(), what+" needs settling")
	}
	host, guest := w.start(s), w.newTask(root.all)
	w.run(host, guest)
	w.finish(guest)
	w.finish(host)
	quiet("a task that runs its own guest")
	w.expect(w.cost() == 0, "it takes a search")

	w.bystander(root)
	w.submit(sub.all)
	quiet("a task that nobody waits for")

	w.await(w.begin(root.all), w.newSet(root), forRoom)
	w.begin(sub.all)
	w.submit(sub.all)
	quiet("a pool that is at work")
}

func TestASetIsLookedAtOnceAndOnlyIfASlotIsVacant(t *testing.T) {
	w, root := newWorld(t, 1)
	s := w.call(w.begin(root.all), root).sets[0]
	asks := func(submissions int) int {
		w.asked = 0
		for range submissions {
			w.submit(s)
		}
		w.settle()
		return w.asked
	}
	newcomer := w.start(root.all)
	w.expect(asks(1) == 0 && newcomer.hidden.Linked(), "there is a search with no slot vacant")
	w.bystander(root)
	w.expect(asks(10) == asks(1), "it is looked at for each task")
}
