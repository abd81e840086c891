package connpool

import (
	"errors"

	"github.com/basin/basin/internal/base/troubles"
)

func init() {
	troubles.OfConns = func(pool any) troubles.Conn {
		if p, ok := pool.(interface{ troubles() troubles.Conn }); ok {
			return p.troubles()
		}
		return troubles.Conn{}
	}
}

func (p *Pool[T]) troubles() troubles.Conn     { return p.core.troubles() }
func (k *Keyed[K, T]) troubles() troubles.Conn { return k.hub.troubles() }

func (h *hub[T]) troubles() troubles.Conn {
	h.mu.Lock()
	defer h.unlock()
	return troubles.Conn{Refused: h.refused.Load(), Discarded: h.discarded, Closed: h.closed}
}

// refuse counts a caller that is given err, and returns it.
func (h *hub[T]) refuse(err error) error {
	if !errors.Is(err, ErrClosed) {
		h.refused.Add(1)
	}
	return err
}
