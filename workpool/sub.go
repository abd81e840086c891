package workpool

import (
	"slices"
	"time"

	"github.com/basin/basin/workpool/internal/share"
)

// Sub returns a pool that has its own queue and runs its tasks in p's slots,
// which p shares out as its Share says. Sub-pools nest. The methods Stats,
// Wait, Pause and Close of p include them, and p keeps each until one of the
// two is closed. Sub returns [ErrClosed] if p is closed, or an error that
// names the field of cfg that is wrong.
func (p *Pool) Sub(cfg SubConfig) (*Pool, error) {
	if err := cfg.check(p.cfg.Share); err != nil {
		return nil, err
	}
	s := p.s
	sub := newPool(s, p, cfg)
	sub.class = share.Class[*Pool]{Value: sub, Weight: max(cfg.Weight, 1), Priority: cfg.Priority}

	s.mu.Lock()
	defer s.unlock()
	if p.stop != open {
		return nil, ErrClosed
	}
	if p.shares == nil {
		s.spillLocked()
		s.plain = false
		p.shares = &share.Queue[*Pool]{Policy: share.Policy(p.cfg.Share)}
		s.timedShares = s.timedShares || p.shares.Policy.Timed()
		p.own = share.Class[*Pool]{Value: p, Weight: 1, Running: p.n.running}
		p.settleLocked()
	}
	p.subs.PushBack(&sub.sibling, sub)
	return sub, nil
}

// Subs returns p's direct sub-pools, oldest first, but for those that have
// been closed and have drained.
func (p *Pool) Subs() []*Pool {
	p.s.mu.Lock()
	defer p.s.unlock()
	return slices.Collect(p.subs.All())
}

// treeLocked returns p and all its descendants.
func (p *Pool) treeLocked() []*Pool {
	tree := []*Pool{p}
	for i := 0; i < len(tree); i++ {
		tree = slices.AppendSeq(tree, tree[i].subs.All())
	}
	return tree
}

// within reports whether p is ancestor or one of its descendants.
func (p *Pool) within(ancestor *Pool) bool {
	for p != nil && p != ancestor {
		p = p.parent
	}
	return p != nil
}

func (p *Pool) reach() int {
	p.s.mu.Lock()
	defer p.s.unlock()
	return p.reachLocked()
}

// reachLocked returns how many tasks p can run at once: the lowest limit among
// it and its ancestors.
func (p *Pool) reachLocked() int {
	limit := p.limit
	for q := p.parent; q != nil; q = q.parent {
		limit = min(limit, q.limit)
	}
	return limit
}

// shareTimeLocked returns the time, or zero if no policy in use needs it.
func (s *scheduler) shareTimeLocked() time.Duration {
	if !s.timedShares {
		return 0
	}
	return s.nowLocked()
}

// pickLocked returns the pool, p or below, whose task is to have the next
// slot. p must want one.
func (p *Pool) pickLocked() *Pool {
	for p.shares != nil {
		next := p.shares.Next(p.s.shareTimeLocked())
		if next == p {
			break
		}
		p = next
	}
	return p
}

// advertiseLocked tells the pools above p whether it can use a slot.
func (p *Pool) advertiseLocked() {
	if p.shares != nil {
		p.shares.SetReady(&p.own, p.hasOwnWorkLocked(), p.s.shareTimeLocked())
	}
	for q := p; q.parent != nil; q = q.parent {
		q.parent.shares.SetReady(&q.class, q.wantsSlotLocked(), p.s.shareTimeLocked())
	}
}

// classes yields every queue in which p's own tasks compete, with the class
// that stands for them there.
func (p *Pool) classes(yield func(*share.Queue[*Pool], *share.Class[*Pool]) bool) {
	if p.shares != nil && !yield(p.shares, &p.own) {
		return
	}
	for q := p; q.parent != nil; q = q.parent {
		if !yield(q.parent.shares, &q.class) {
			return
		}
	}
}

// startShareLocked bills p for a slot from now on, and returns the time.
func (p *Pool) startShareLocked() time.Duration {
	now, starving := p.s.shareTimeLocked(), false
	for queue, class := range p.classes {
		queue.Start(class, starving, now)
		starving = queue.Starving(now)
	}
	p.advertiseLocked()
	return now
}

// stopShareLocked stops the billing for a slot. since is zero if it is not
// known when the slot was taken.
func (p *Pool) stopShareLocked(since time.Duration) {
	now, held := p.s.shareTimeLocked(), time.Duration(-1)
	if since != 0 {
		held = now - since
	}
	for queue, class := range p.classes {
		queue.Stop(class, held, now)
	}
}
