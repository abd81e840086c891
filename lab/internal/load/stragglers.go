package load

import (
	"context"
	"time"
)

// A steady run ends with its pool full, so being unfinished is no fault in a
// request. But one that has been in service for longer than any that ended may
// be hung, and leaving it out would hide the worst that the service did. Such a
// straggler gets the grace to answer in, and counts with its whole wait.

// keepStragglersLocked forgets the other pending requests.
func (b *books) keepStragglersLocked(now time.Duration) {
	for id, r := range b.pending {
		if !r.begun || now-r.start <= b.longest {
			delete(b.pending, id)
		}
	}
}

// endStragglerLocked notes the end of a request after the books have closed.
func (b *books) endStragglerLocked(id int64, end time.Duration) {
	r, ok := b.pending[id]
	if !ok {
		return
	}
	delete(b.pending, id)
	b.noteLatencyLocked(r.due, end, 1)
	b.noteLateLocked(r.due, end)
	if len(b.pending) == 0 {
		close(b.answered)
	}
}

// awaitStragglers waits for those that the closed books kept, and gives up on
// the rest.
func (b *books) awaitStragglers(ctx context.Context) {
	b.mu.Lock()
	wait := len(b.pending) > 0 && b.now()-b.lastFinish < b.config.Grace // or they have had it
	b.mu.Unlock()
	if wait {
		select {
		case <-b.answered:
		case <-ctx.Done():
		case <-time.After(b.config.Grace):
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.giveUpLocked(b.now())
}

// giveUpLocked counts each pending request with its wait so far.
func (b *books) giveUpLocked(now time.Duration) {
	for _, r := range b.pending {
		b.noteLatencyLocked(r.due, now, 1)
		if r.begun && b.config.Shape == Saturate {
			b.run.Hung++
		}
	}
	clear(b.pending)
}
