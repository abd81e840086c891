package workpool_test

import (
	"context"
	"testing"
	"time"

	"github.com/basin/basin/workpool"
)

// Tasks that are dropped together are reported in turn, once the last has been dropped. So no
// more than a queue of them may go together, or a flood would put off their reports while it
// lasted. This needs the real clock, under which tasks go stale while others are being dropped.
func TestAFloodOfStaleTasksIsReportedAQueueAtATime(t *testing.T) {
	const queue, marks = 1 << 15, 5
	heard, release := make(chan struct{}, marks), make(chan struct{})
	defer close(release)
	p := newPool(t, workpool.Config{
		MaxWorkers:    1,
		QueueSize:     queue,
		MaxQueueDelay: 5 * time.Millisecond,
		OnDrop: func(ctx context.Context, _ error) {
			if ctx.Value(key{}) != nil {
				heard <- struct{}{}
				<-release
			}
		},
	})
	p.Pause()
	for range marks {
		for range queue + 1 {
			must(t, p.Go(nothing))
		}
		must(t, p.Submit(context.WithValue(background, key{}, true), func(context.Context) {}))
	}
	for range marks {
		select {
		case <-heard:
		case <-time.After(20 * time.Second):
			t.Fatal("two tasks that were never in the queue together were dropped together")
		}
	}
}
