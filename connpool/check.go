package connpool

import (
	"context"

	"github.com/basin/basin/connpool/internal/pace"
	"github.com/basin/basin/internal/base/list"
)

// doubtAfter is how many connections must be discarded in a row before the idle
// ones are suspected too. One alone is more often a slow request.
const doubtAfter = 2

// checks is the state of a pool's calls of Check.
type checks struct {
	running int
	counted int    // those of them that waiters can count on
	round   uint64 // times that all were written off as stuck
	stall   alarm  // for when checks have gone on too long with none passing
}

// A checkCall is one call of Check.
type checkCall struct {
	node   list.Node[*checkCall] // in a Keyed's total, until it ends or is cancelled
	start  instant
	round  uint64
	cancel context.CancelFunc
}

// noteDiscardLocked is called when a connection fails in use. After a server
// restarts, all the idle ones are dead however recently they worked.
func (p *core[T]) noteDiscardLocked() {
	if p.discards = min(p.discards+1, doubtAfter); p.discards < doubtAfter || p.cfg.Check == nil {
		return
	}
	for c := range p.idle.All() {
		c.doubted = true
	}
}

// dueCheck reports whether the idle connection c must be checked before it is lent.
func (p *core[T]) dueCheck(c *conn[T], now instant) bool {
	return p.cfg.Check != nil && (c.doubted || now.Sub(c.provedAt) >= p.cfg.CheckAfter)
}

// useIdleLocked finds an idle connection for each waiter that no check is
// running for. Most are due a check, or the waiter would have taken one.
func (p *core[T]) useIdleLocked(now instant) {
	for p.idle.Len() > 0 && p.checks.counted < p.waiters.Len() {
		c := p.nextIdleLocked(p.rotates)
		if p.dueCheck(c, now) {
			p.startCheckLocked(c, now)
			continue
		}
		p.removeIdleLocked(c)
		if !p.offerLocked(c, now) {
			p.retireLocked(c)
		}
	}
}

// startCheckLocked checks the idle connection c in the background.
func (p *core[T]) startCheckLocked(c *conn[T], now instant) {
	p.removeIdleLocked(c)
	p.checks.running++
	p.checks.counted++
	ctx, cancel := context.WithCancel(p.ctx)
	call := &checkCall{start: now, round: p.checks.round, cancel: cancel}
	if p.total != nil {
		p.total.noteCheckLocked(call, now)
	}
	go p.check(ctx, c, call)
	p.watchChecksLocked(now)
}

// check runs Check on c. Like a dial it belongs to no caller, so a caller's
// short deadline cannot condemn a sound connection.
func (p *core[T]) check(ctx context.Context, c *conn[T], call *checkCall) {
	err := p.callBounded(ctx, "Check", func(ctx context.Context) error { return p.cfg.Check(ctx, c.value) })
	call.cancel()

	p.mu.Lock()
	defer p.unlock()
	s, now := &p.checks, p.now()
	s.running--
	call.node.Remove()
	if call.round == s.round {
		s.counted--
	}
	if err == nil || s.counted+p.idle.Len() == 0 {
		s.stall.stop()
	}
	c.provedAt, c.doubted = now, false
	if err != nil || !p.offerLocked(c, now) {
		p.retireLocked(c)
	}
	p.watchChecksLocked(now)
	p.supplyLocked(now)
}

// watchChecksLocked sets the stall alarm if a check is being counted on.
func (p *core[T]) watchChecksLocked(now instant) {
	if p.checks.counted > 0 && !p.closed {
		p.checks.stall.ringBy(now.Add(min(pace.StallAfter, p.cfg.DialTimeout/2)), now)
	}
}

// checksStalled is the function of the stall alarm: a check has hung, or several
// have failed slowly. What silenced one idle connection, such as a firewall, has
// probably silenced them all. So rather than make callers sit through one
// timeout after another, it checks all that are due at once, and dials for the
// waiters meanwhile.
func (p *core[T]) checksStalled() {
	p.mu.Lock()
	defer p.unlock()
	s, now := &p.checks, p.now()
	if now < s.stall.at {
		return // it was stopped, and perhaps set again, as it went off
	}
	for c := range p.idle.All() {
		if p.dueCheck(c, now) {
			p.startCheckLocked(c, now)
		}
	}
	s.stall.stop()
	s.counted = 0
	s.round++
	p.supplyLocked(now)
}
