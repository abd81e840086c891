package sched

import (
	"context"

	"github.com/basin/basin/workpool/internal/goroutine"
	"github.com/basin/basin/workpool/internal/joinctx"
)

// A Handle is the set of a group or a future, for as long as that has any use. The
// set is most of their memory, and goes on to serve another. Set the exported fields before its first use.
type Handle struct {
	Pool     *Pool
	Listener Listener // nil for a future
	set      *Set     // guarded by the lock; nil once it has been retired
}

// A Listener hears what becomes of a group. It is called without the lock.
type Listener interface {
	// Scope returns the context of the tasks which have none of their own: it gives
	// their values, and they do not start once it has ended. Its Watcher must drop
	// the group. Scope alone is called under the lock.
	Scope() *joinctx.Scope
	// Failed gets each error that a task returns, before its slot is given up, and
	// the reason for each panic, each drop, and each refusal under Obey or Insist.
	Failed(error)
	// PoolEnded says that the pool has closed or given up, before the group was
	// dropped or waited for. It must drop the group.
	PoolEnded()
}

// open takes the lock and gives h a set, nested in the calling task if there is one.
func (h *Handle) open(caller *Call) *Set {
	if h.Pool.s.Lock(); h.set == nil { // or else it has been dropped already
		h.adopt(h.Pool.s.spareSets.Get())
	}
	h.set.nestIn(caller)
	return h.set
}

func (h *Handle) adopt(s *Set) {
	s.Init(h.Pool)
	if h.set, s.handle = s, h; h.Listener != nil {
		s.listener, s.scope = h.Listener, h.Listener.Scope()
	}
}

// Start submits the future's task. r.Set is ignored.
func (h *Handle) Start(r *Request) error {
	r.Set = h.open(r.Caller)
	r.Set.last = true
	return h.Pool.submit(r)
}

// Enlist begins the group, and reports whether it is nested in a task. A draining
// pool accepts more tasks for a group that has work. watched says that its
// scope is watched already.
func (h *Handle) Enlist(caller *Call, watched bool) (nested bool) {
	s, p := h.open(caller), h.Pool
	if p.stop != stopped && s.dropped == nil {
		p.groups.PushBack(&s.listed, s)
	}
	s.watched, nested = watched, s.depth > 0
	p.s.Unlock()
	return nested
}

// lock takes the lock and returns h's set. If that has been retired, it returns one
// that drops whatever it is given.
func (h *Handle) lock() *Set {
	h.Pool.s.Lock()
	return h.get()
}

func (h *Handle) get() *Set {
	if h.set == nil {
		h.adopt(&Set{dropped: context.Canceled})
	}
	return h.set
}

// retire finishes with s, which is empty and will be given no more tasks.
func (s *Set) retire() {
	s.last = false
	s.listed.Remove()
	spares := &s.pool.s.spareSets
	if s.handle != nil && s.dropped == nil && len(*spares) < keepCapacity {
		s.handle.set, s.handle, s.listener, s.scope, s.owner = nil, nil, nil, nil, frameRef{}
		spares.Put(s) // it is not touched again before the lock has been released
	} else if s.dropped == nil {
		s.dropped = context.Canceled
	}
}

// Set returns h's set, which is then never reused or leased.
func (h *Handle) Set() *Set {
	s := h.lock()
	defer h.Pool.s.Unlock()
	s.handle = nil
	return s
}

// SetLimit lets at most n of the group's tasks run at once, or any number if n is
// negative. It reports false, and does nothing, if the group has tasks.
func (h *Handle) SetLimit(n int) bool {
	s := h.lock()
	defer h.Pool.s.Unlock()
	if s.n > 0 {
		return false
	}
	if s.limit = n; n < 0 {
		s.limit = Unlimited
	}
	return true
}

// Submit is [Pool.Submit] for a task of the group. r.Set is ignored.
func (h *Handle) Submit(r *Request) error {
	h.Pool.s.mu.Lock()
	r.Set = h.get()
	return h.Pool.submit(r)
}

// Await is [Set.Await] for the future's task.
func (h *Handle) Await(ctx context.Context, caller *Call) error {
	ended := ctx.Err()
	return h.lock().await(ctx, ended, caller, nil)
}

// Join is [Set.Join] for all the group's tasks. Any that come after those are dropped.
func (h *Handle) Join(ctx context.Context) {
	s := h.lock()
	s.last = true
	s.attend()
	s.join(ctx, nil, nil)
}

// Glance says that the calling goroutine may wait for the future, out of the engine's
// sight. If it is a task's, that counts as a wait beside the task.
func (h *Handle) Glance() {
	s := h.lock()
	defer h.Pool.s.Unlock()
	f, _ := h.Pool.s.caller(goroutine.Current(), nil)
	if f == nil || s.n == 0 || f.glances[s] != nil {
		return
	}
	if f.glances == nil {
		f.glances = make(map[*Set]*wait)
	}
	w := &wait{s: h.Pool.s, glancer: f}
	f.glances[s] = w
	s.waits.PushBack(&w.node, w)
	w.begin(s, f, false)
}
