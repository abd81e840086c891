package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/basin/basin/workpool"
)

// A message is one entry of the stream.
type message struct{ id, key, body string }

// totals counts what has been written and acknowledged.
type totals struct{ messages, batches atomic.Int64 }

// consume moves messages from the stream to the list until ctx ends, the stream
// does, or a batch cannot be written. Then it has the grace period to finish those
// that it has read. The rest stay unacknowledged, and the next run gets them.
func consume(ctx context.Context, b *broker, limiter *rate.Limiter, grace time.Duration, done *totals) error {
	pool, err := workpool.New(workpool.Config{MaxWorkers: 16, QueueSize: 1000})
	if err != nil {
		return err
	}
	batches, err := workpool.NewBatcher(pool, workpool.BatchConfig[message]{
		MaxItems: 100,
		MaxDelay: 50 * time.Millisecond,
		Ordered:  true, // or a key's later message could be written first
		Flush: func(ctx context.Context, batch []message) error {
			if err := retry(ctx, func() error { return b.write(ctx, batch) }); err != nil {
				return err
			}
			done.messages.Add(int64(len(batch)))
			done.batches.Add(1)
			return retry(ctx, func() error { return b.acknowledge(ctx, batch) })
		},
	})
	if err != nil {
		return err
	}
	keys := workpool.NewKeyed[string](pool)

	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	for m := range b.messages(ctx) {
		// A full pool blocks here, so the stream keeps the backlog.
		err := keys.Submit(ctx, m.key, func(ctx context.Context) {
			m.body = strings.ToUpper(m.body) // the work
			if limiter.Wait(ctx) != nil || batches.Add(ctx, m) != nil {
				stopReading() // a batch has failed, or time is up; Shutdown says which
			}
		})
		if err != nil {
			break
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	return errors.Join(keys.Wait(ctx), batches.Shutdown(ctx), pool.Shutdown(ctx))
}

// errPermanent marks a failure that no retry would mend.
var errPermanent = errors.New("giving up")

// retry calls f until it succeeds, cannot succeed, or ctx ends.
func retry(ctx context.Context, f func() error) error {
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := f()
		if err == nil || errors.Is(err, errPermanent) || ctx.Err() != nil {
			return err
		}
		slog.Warn("will retry", "err", err)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return err
		}
	}
}
