package connpool

import (
	"errors"

	"github.com/basin/basin/internal/base/leases"
)

func init() {
	leases.TroublesOf = func(pool any) leases.Troubles {
		if p, ok := pool.(interface{ troubles() leases.Troubles }); ok {
			return p.troubles()
		}
		return leases.Troubles{}
	}
}

func (h *hub[T]) troubles() leases.Troubles {
	h.mu.Lock()
	defer h.unlock()
	return leases.Troubles{Refused: h.refused.Load(), Discarded: h.discarded, Closed: h.closed}
}

// refuse counts a caller that is given err, and returns it.
func (h *hub[T]) refuse(err error) error {
	if !errors.Is(err, ErrClosed) {
		h.refused.Add(1)
	}
	return err
}
