package connpool

import (
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A renewal has a successor dialled shortly before a connection reaches
// MaxLifetime, so that no caller waits for that dial. The connection still
// expires on time if there is no room for a successor, or it is late.
type renewal[T any] struct {
	timer *time.Timer
	due   bool                // the timer has gone off
	node  list.Node[*conn[T]] // in the pool's renewals, until the successor lands
}

// limitLifeLocked gives the new connection c its lifetime.
func (p *core[T]) limitLifeLocked(c *conn[T], now instant) {
	life := jitter(p.cfg.MaxLifetime)
	c.expires = now.Add(life)
	c.renewal.timer = time.AfterFunc(life-min(p.pacer.OverdueAfter(), life/4), c.renew)
}

// renew is the function of c's renewal timer.
func (c *conn[T]) renew() {
	p := c.pool
	p.mu.Lock()
	defer p.unlock()
	c.renewal.due = true
	if now := p.now(); c.member.Linked() && p.missedLocked(c, now) {
		p.renewals.PushBack(&c.renewal.node, c)
		p.supplyLocked(now)
	}
}

// missedLocked reports whether c is worth a successor: it has been lent in the
// last tenth of its life, or MinIdle cannot do without it.
func (p *core[T]) missedLocked(c *conn[T], now instant) bool {
	if !c.node.Linked() && !c.checking || c.gen.Load() > 0 && now.Sub(c.idleSince) < p.cfg.MaxLifetime/10 {
		return true
	}
	lacking := p.minIdle - p.renewals.Len()
	for other := range p.idle.Backward() {
		if lacking <= 0 {
			break
		}
		if !other.renewal.due {
			lacking--
		}
	}
	return lacking > 0
}

// succeedLocked ends the life of the connection that has waited longest for a
// successor, because a new one has landed that no caller needs.
func (p *core[T]) succeedLocked() {
	old := p.renewals.Front()
	old.renewal.node.Remove()
	old.expires = 0
	if old.node.Linked() {
		p.removeIdleLocked(old)
		p.retireLocked(old)
	}
}

func (r *renewal[T]) stop() {
	if r.timer != nil {
		r.timer.Stop()
		r.node.Remove()
	}
}
