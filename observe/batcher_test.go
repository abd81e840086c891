package observe_test

import (
	"context"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

// items adds one at each tick to a batcher. Its nth batch takes length(n), and
// then ends with result.
func items(maxItems int, maxDelay time.Duration, length func(n int) time.Duration, result error) scenario {
	return func(t *testing.T) (any, func(int)) {
		n := 0
		b, err := workpool.NewBatcher(workPool(t, workpool.Config{MaxWorkers: 2}), workpool.BatchConfig[int]{
			MaxItems: maxItems, MaxDelay: maxDelay, MaxPending: 1000, Ordered: true,
			Flush:   func(context.Context, []int) error { n++; hold(t, length(n)); return result },
			OnError: func([]int, error) {},
		})
		must(t, err)
		t.Cleanup(func() { b.Close() })
		return b, func(i int) { must(t, b.Add(t.Context(), i)) }
	}
}

func TestFindingsTellABatchersTroublesApart(t *testing.T) {
	checkFindings(t, []story{
		{"a sound batcher", ``, items(10, time.Second, always(tick), nil)},
		{"a long delay", ``, items(1000, time.Minute, always(0), nil)},
		{"a long delay after a full batch", ``, items(250, time.Minute, always(0), nil)},
		{"every batch fails", `failing : 400 of 400 items \(100%\) were not flushed within 40 s\. OnError.*`, items(10, time.Minute, always(0), errBroken)},
		{"the sink hangs", `stuck : Stuck for 3\d s: no batch has ended, with 360 items pending\. .*`, items(10, time.Minute, losing(5), nil)},
		{"too short a delay", `useless : Each second, 10 batches are flushed, .* Raise MaxDelay.*`, items(10, time.Millisecond, always(0), nil)},
	})
}
