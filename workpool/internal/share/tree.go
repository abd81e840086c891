package share

import "time"

// A Node is a class that divides the slots it gets between its own tasks and the nodes below it.
type Node[T any] struct {
	Value T

	clock  *clock
	parent *Node[T]
	class  Class[*Node[T]] // in the parent's Queue
	rivals *rivals[T]      // nil while no node is below it
}

type rivals[T any] struct {
	Queue[*Node[T]]
	own Class[*Node[T]]
}

// A clock tells the nodes of a tree the time, or zero while none of their policies needs it.
type clock struct {
	read   func() time.Duration
	needed bool
}

func (c *clock) now() time.Duration {
	if !c.needed {
		return 0
	}
	return c.read()
}

// NewRoot returns the root of a tree. now must return a time that is positive and never falls.
func NewRoot[T any](v T, now func() time.Duration) *Node[T] {
	return &Node[T]{Value: v, clock: &clock{read: now}}
}

// Divide lets n have nodes below it, unless that is already so. running is how many slots it holds.
func (n *Node[T]) Divide(policy Policy, running int) {
	if n.rivals == nil {
		n.clock.needed = n.clock.needed || policy == Fair || policy == ShortestFirst
		n.rivals = &rivals[T]{Queue[*Node[T]]{Policy: policy}, Class[*Node[T]]{Value: n, Weight: 1, Running: running}}
	}
}

// Add returns a new node below n, which must be divided.
func (n *Node[T]) Add(v T, weight, priority int) *Node[T] {
	sub := &Node[T]{Value: v, clock: n.clock, parent: n}
	sub.class = Class[*Node[T]]{Value: sub, Weight: weight, Priority: priority}
	return sub
}

// SetOwn records whether n has a task of its own that needs a slot.
func (n *Node[T]) SetOwn(ready bool) {
	if r := n.rivals; r != nil && r.own.IsReady() != ready {
		r.SetReady(&r.own, ready, n.clock.now())
	}
}

// SetReady records whether n could use a slot of its parent's.
func (n *Node[T]) SetReady(ready bool) {
	if n.parent != nil && n.class.IsReady() != ready {
		n.parent.rivals.SetReady(&n.class, ready, n.clock.now())
	}
}

// Knows reports whether SetOwn(own) and SetReady(ready) would change nothing.
func (n *Node[T]) Knows(own, ready bool) bool {
	return (n.rivals == nil || n.rivals.own.IsReady() == own) && (n.parent == nil || n.class.IsReady() == ready)
}

// Contested reports whether n, which may be nil, is divided and has a class that is ready.
func (n *Node[T]) Contested() bool { return n != nil && n.rivals != nil && n.rivals.Len() > 0 }

// Ready yields the values of the nodes just below n that are ready, in no set order.
func (n *Node[T]) Ready(yield func(T) bool) {
	for i := 0; n.Contested() && i < n.rivals.Len(); i++ {
		if sub := n.rivals.ready[i].Value; sub != n && !yield(sub.Value) {
			return
		}
	}
}

// Pick returns the value of the node, n or below, whose own task is to have the next slot.
func (n *Node[T]) Pick() T {
	for n.rivals != nil {
		next := n.rivals.Next(n.clock.now())
		if next == n {
			break
		}
		n = next
	}
	return n.Value
}

// Start records that a task of n's own is at work, and returns the time.
func (n *Node[T]) Start() (since time.Duration) {
	now, starving := n.clock.now(), false
	if r := n.rivals; r != nil {
		r.Start(&r.own, false, now)
		starving = r.Starving(now)
	}
	for ; n.parent != nil; n = n.parent {
		n.parent.rivals.Start(&n.class, starving, now)
		starving = n.parent.rivals.Starving(now)
	}
	return now
}

// Stop undoes Start, for a slot that has served some tasks since then. since is 0 if it is unknown.
func (n *Node[T]) Stop(since time.Duration, tasks int) {
	now, each := n.clock.now(), time.Duration(-1)
	if since != 0 {
		each = (now - since) / time.Duration(tasks)
	}
	if r := n.rivals; r != nil {
		r.Stop(&r.own, each, now)
	}
	for ; n.parent != nil; n = n.parent {
		n.parent.rivals.Stop(&n.class, each, now)
	}
}
