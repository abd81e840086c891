package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gomodule/redigo/redis"
	"golang.org/x/time/rate"
)

// flaky is a connection on which the chosen writes fail.
type flaky struct {
	*embedded
	fault func() error
}

func (f flaky) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	if command == "RPUSH" {
		if err := f.fault(); err != nil {
			return nil, err
		}
	}
	return f.embedded.DoContext(ctx, command, args...)
}

var errReset = errors.New("connection reset")

// failing returns a fault that gives err to the chosen writes, counted from 1.
func failing(err error, chosen func(n int64) bool) func() error {
	var writes atomic.Int64
	return func() error {
		if chosen(writes.Add(1)) {
			return err
		}
		return nil
	}
}

// run consumes 3,000 messages at 10,000 a second, and stops reading at the timeout.
func run(t *testing.T, timeout time.Duration, fault func() error) (*embedded, *totals, error) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	source := &embedded{size: 3000}
	b, err := newBroker(func(context.Context) (conn, error) { return flaky{source, fault}, nil }, true)
	if err != nil {
		t.Fatal(err)
	}
	defer b.conns.Close()
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	var done totals
	err = consume(ctx, b, rate.NewLimiter(10_000, 1), time.Minute, &done)

	next := map[int]int{}
	for _, line := range source.written {
		var key, n int
		if _, err := fmt.Sscanf(line, "k%d M%d", &key, &n); err != nil || n != key+100*next[key] {
			t.Fatalf("%q is out of order, after %d of its key", line, next[key])
		}
		next[key]++
	}
	if source.acknowledged != len(source.written) {
		t.Errorf("acknowledged %d messages and wrote %d", source.acknowledged, len(source.written))
	}
	return source, &done, err
}

func TestEveryMessageIsWrittenInOrderThoughWritesFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		source, done, err := run(t, time.Hour, failing(errReset, func(n int64) bool { return n%3 == 0 }))
		if err != nil || len(source.written) != source.size || done.batches.Load() > 31 {
			t.Errorf("wrote %d messages in %d batches: %v", len(source.written), done.batches.Load(), err)
		}
		if took := time.Since(start); took < 299*time.Millisecond {
			t.Errorf("took %v, which is faster than the rate allows", took)
		}
	})
}

func TestStoppingFinishesWhatWasSubmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _, err := run(t, 50*time.Millisecond, func() error { return nil })
		if n := len(source.written); err != nil || n < 1000 || n == source.size {
			t.Errorf("wrote %d messages: %v", n, err)
		}
	})
}

func TestAnOutageThatOutlastsTheGraceIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, _, err := run(t, time.Second, failing(errReset, func(n int64) bool { return n > 2 }))
		if len(source.written) != 200 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("wrote %d messages: %v", len(source.written), err)
		}
	})
}

func TestABatchThatCannotBeWrittenStopsTheConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusal := redis.Error("WRONGTYPE not a list")
		source, _, err := run(t, time.Hour, failing(refusal, func(n int64) bool { return n == 3 }))
		if len(source.written) != 200 || source.delivered == source.size || !errors.Is(err, refusal) {
			t.Errorf("read %d messages and wrote %d: %v", source.delivered, len(source.written), err)
		}
	})
}
