package sched

import (
	"context"

	"github.com/basin/basin/workpool/internal/goroutine"
)

// Keys is a set whose tasks run one at a time, in order, for each key. Each key has an inner
// set. Its user keeps those, and finds them with functions that are called under the lock.
type Keys struct {
	set   Set
	bound int
}

// A Key is told, under the lock, when its set has no more use.
type Key interface{ Forget() }

// Init makes k an empty set of p's tasks.
func (k *Keys) Init(p *Pool) {
	k.set.Init(p)
	k.set.keyed, k.bound = true, Unlimited
}

// InitKey makes s the set of a key.
func (k *Keys) InitKey(s *Set, key Key) {
	s.Init(k.set.pool)
	s.outer, s.key, s.limit = &k.set, key, 1
}

// SetBound lets at most n tasks wait behind each key's active one.
func (k *Keys) SetBound(n int) { k.set.pool.Locked(func() { k.bound = n }) }

// Submit is [Pool.Submit] for a task of the key whose set find returns. r.Set is ignored.
func (k *Keys) Submit(find func() *Set, r *Request) error {
	p := k.set.pool
	p.s.mu.Lock()
	r.Set, r.Inner = &k.set, find()
	r.Inner.bound = k.bound
	return p.submit(r)
}

// Do is [Pool.Do] for such a task. To wait for that is also to wait for the key's earlier tasks.
func (k *Keys) Do(ctx context.Context, find func() *Set, fn func(context.Context) error) error {
	p, id := k.set.pool, goroutine.Current()
	t, caller := p.NewAwaited(ctx, fn)
	p.s.Lock()
	s := find()
	if s.bound = k.bound; s.running > 0 {
		if f, _ := p.s.caller(id, caller); f.runsIn(p, s) {
			p.s.Unlock()
			return ErrSelfWait
		}
	}
	return p.do(&Request{Task: t, Set: &k.set, Inner: s, Ctx: ctx, Caller: caller}, id)
}

// Wait waits until no key has a task.
func (k *Keys) Wait(ctx context.Context) error { return k.set.pool.waitFor(ctx, &k.set) }
