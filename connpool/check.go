package connpool

import (
	"context"
	"errors"
	"time"

	"github.com/basin/basin/connpool/internal/pace"
	"github.com/basin/basin/internal/base/list"
)

// doubtAfter is how many connections must be discarded in a row before the idle
// ones are suspected too. One alone is more often a slow request.
const doubtAfter = 2

// checks is the state of a pool's calls of Check.
type checks struct {
	running int
	counted int                   // those of them that waiters can count on
	round   uint64                // times that all were written off as stuck
	stall   alarm                 // for when checks have gone on too long with none passing
	calls   list.List[*checkCall] // those not yet cancelled, the oldest first
}

// A checkCall is one call of Check.
type checkCall struct {
	inPool, inTotal list.Node[*checkCall] // until it ends or is cancelled

	start  instant
	round  uint64
	cancel context.CancelFunc
}

// endLocked cancels the call, if it is still running.
func (call *checkCall) endLocked() {
	call.inPool.Remove()
	call.inTotal.Remove()
	call.cancel()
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

// startCheckLocked checks the idle connection c in the background. Like a dial,
// the check belongs to no caller, so a caller's short deadline cannot condemn a
// sound connection.
func (p *core[T]) startCheckLocked(c *conn[T], now instant) {
	p.removeIdleLocked(c)
	c.checking = true
	p.checks.running++
	p.checks.counted++
	ctx, cancel := context.WithTimeout(p.ctx, p.cfg.DialTimeout)
	call := &checkCall{start: now, round: p.checks.round, cancel: cancel}
	p.checks.calls.PushBack(&call.inPool, call)
	if p.total != nil {
		p.total.noteCheckLocked(call, now)
	}
	p.spawn("Check", func() error { return p.check(ctx, c.value) }, func(err error) { p.checked(c, call, err) })
	p.watchChecksLocked(now)
}

// check calls Check. One that talks to a net.Conn usually heeds only its
// context's deadline, so the pool itself interrupts such a connection.
func (p *core[T]) check(ctx context.Context, value T) (err error) {
	if nc, ok := any(value).(interface{ SetDeadline(time.Time) error }); ok {
		interrupted := make(chan error, 1)
		stop := context.AfterFunc(ctx, func() {
			interrupted <- p.call("SetDeadline", func() error { return nc.SetDeadline(time.Unix(1, 0)) })
		})
		defer func() {
			if !stop() {
				// Even if Check passed, the deadline has spoiled the connection.
				err = errors.Join(ctx.Err(), <-interrupted)
			}
		}()
	}
	return p.cfg.Check(ctx, value)
}

// checked takes c back after its check.
func (p *core[T]) checked(c *conn[T], call *checkCall, err error) {
	p.mu.Lock()
	defer p.unlock()
	s, now := &p.checks, p.now()
	s.running--
	call.endLocked()
	if call.round == s.round {
		s.counted--
	}
	if err == nil || s.counted+p.idle.Len() == 0 {
		s.stall.stop()
	}
	c.provedAt, c.doubted, c.checking = now, err != nil, false
	if err != nil || !p.offerLocked(c, now) {
		p.retireLocked(c)
	}
	p.watchChecksLocked(now)
	p.supplyLocked(now)
}

// preemptChecksLocked cancels the overdue checks if callers need their slots. A
// check is overdue after a second, or as long as it would take to dial instead.
func (p *core[T]) preemptChecksLocked(now instant) {
	if p.open < p.limit || p.unservedLocked() <= 0 {
		return
	}
	for call := range p.checks.calls.All() {
		if due := call.start.Add(max(pace.StallAfter, p.pacer.DialTime())); now < due {
			p.alarm.ringBy(due, now)
			return
		}
		call.endLocked()
	}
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
