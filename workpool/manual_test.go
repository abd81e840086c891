package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// These are the manual's samples that are not examples.

func fetchAll(ctx context.Context, pool *workpool.Pool, urls []string, fetch func(context.Context, string) error) error {
	g, ctx := pool.Group(ctx)
	for _, url := range urls {
		g.Go(func() error { return fetch(ctx, url) })
	}
	return g.Wait()
}

func TestTheManualsGroupMayFetchThroughItsOwnPool(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 64, Order: workpool.LIFO, MaxQueueDelay: 100 * time.Millisecond}, func(t *testing.T, p *workpool.Pool) {
		must(t, fetchAll(background, p, make([]string, 64), func(ctx context.Context, _ string) error {
			time.Sleep(time.Second)
			return p.Do(ctx, takeASecond)
		}))
	})
}

type message struct{ key string }

func handle(m message) message { return m }

func consume(ctx context.Context, pool *workpool.Pool, messages func(context.Context) iter.Seq[message], writeAndAcknowledge func(context.Context, []message) error) error {
	batches, err := workpool.NewBatcher(pool, workpool.BatchConfig[message]{
		MaxItems: 100,
		MaxDelay: 50 * time.Millisecond,
		Ordered:  true,
		Flush:    writeAndAcknowledge,
	})
	if err != nil {
		return err
	}
	keys := workpool.NewKeyed[string](pool)
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()

	for m := range messages(ctx) {
		err := keys.Submit(ctx, m.key, func(ctx context.Context) {
			if batches.Add(ctx, handle(m)) != nil {
				stopReading() // a batch has failed, and Close will say why
			}
		})
		if err != nil {
			break
		}
	}
	return errors.Join(pool.Close(), batches.Close())
}

func TestTheManualsConsumerWritesEveryMessage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := 0
		must(t, consume(background, newPool(t, workpool.Config{MaxWorkers: 4}),
			func(context.Context) iter.Seq[message] { return slices.Values(make([]message, 2050)) },
			func(_ context.Context, batch []message) error { written += len(batch); return nil }))
		wantEqual(t, "messages written", written, 2050)
	})
}

func ExamplePool_Adjustments() {
	pool, err := workpool.New(workpool.Config{MaxWorkers: 256, Adaptive: true})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	// Later, under load:
	for _, a := range pool.Adjustments() {
		fmt.Printf("%d → %d: %s\n", a.From, a.To, a.Reason)
	}
}
