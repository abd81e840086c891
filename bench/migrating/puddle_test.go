package migrating

import (
	"context"
	"errors"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnOutageFailsEveryCallerWithinOneDial(t *testing.T) {
	dial := func(context.Context) (net.Conn, error) {
		time.Sleep(time.Millisecond)
		return nil, errBroken
	}
	synctest.Test(t, func(t *testing.T) {
		theirs, ours := must(openWithPuddle(dial)), must(open(dial))
		defer theirs.Close()
		defer ours.Close()
		for range 3 {
			start := time.Now()
			var wg sync.WaitGroup
			for range 16 {
				wg.Go(func() {
					if err := writeWithPuddle(t.Context(), theirs, nil); !errors.Is(err, errBroken) {
						t.Errorf("puddle: %v", err)
					}
				})
				wg.Go(func() {
					if err := write(t.Context(), ours, nil); !errors.Is(err, errBroken) {
						t.Errorf("Basin: %v", err)
					}
				})
			}
			if wg.Wait(); time.Since(start) != time.Millisecond {
				t.Errorf("failed after %v", time.Since(start))
			}
		}
	})
}
