package connpool

import (
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
)

// A readyCall is a call of Ready that is waiting.
type readyCall struct {
	node   list.Node[*readyCall]
	since  instant
	conns  int        // the most open at its start, or at a failure since
	result chan error // holds one
}

// Ready blocks until MinIdle connections are open, or at least one, dialling as
// needed. It does not check those that are open already. Call it at start-up to
// learn of a wrong address or password before the first request does.
//
// It returns a dial's error as soon as a round of dials has failed and added no
// connection. To wait for a server that is still starting, call Ready in a loop,
// which the pool's back-off paces. The error may also match [ErrClosed] or
// ctx's error.
func (p *Pool[T]) Ready(ctx context.Context) error { return p.core.awaitReady(ctx) }

func (p *core[T]) awaitReady(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.mu.Lock()
	if p.closed {
		p.unlock()
		return ErrClosed
	}
	if p.unreadyLocked() <= 0 {
		p.unlock()
		return nil
	}
	r := &readyCall{since: p.now(), conns: p.conns, result: make(chan error, 1)}
	p.ready.PushBack(&r.node, r)
	p.supplyLocked(r.since)
	p.unlock()

	select {
	case err := <-r.result:
		return err
	case <-ctx.Done():
	}
	p.mu.Lock()
	now := p.now()
	waited := now.Sub(r.since)
	r.node.Remove()
	p.supplyLocked(now) // a dial that ran on for this call may now give way
	s := p.situationLocked(waited)
	p.unlock()
	return p.cfg.errorf("not ready after %v (%w): %w", waited.Round(time.Millisecond), s.describe(), ctx.Err())
}

// unreadyLocked returns how many more connections Ready waits for.
func (p *core[T]) unreadyLocked() int { return min(max(p.minIdle, 1), p.limit) - p.conns }

func (p *core[T]) answerReadyLocked(err error) {
	for r := range p.ready.All() {
		r.node.Remove()
		r.result <- err
	}
}

// failReadyLocked is called when the last dial of a round fails with err. It
// spares the calls for which the round added connections.
func (p *core[T]) failReadyLocked(err error) {
	for r := range p.ready.All() {
		if p.conns > r.conns {
			r.conns = p.conns
			continue
		}
		r.node.Remove()
		r.result <- err
	}
}
