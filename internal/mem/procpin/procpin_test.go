package procpin

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basin/basin/internal/testutil/memtest"
)

func TestNoIDHasTwoHolders(t *testing.T) {
	memtest.Stress(t, func(t *testing.T) {
		var holders [256]atomic.Int32
		var shared atomic.Bool
		var wg sync.WaitGroup
		for range 32 {
			wg.Go(func() {
				for range 2000 {
					id := Pin()
					if holders[id].Add(1) > 1 {
						shared.Store(true)
					}
					holders[id].Add(-1)
					Unpin(id)
				}
			})
		}
		wg.Wait()
		if shared.Load() {
			t.Error("two goroutines held one id")
		}
	})
}
