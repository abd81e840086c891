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

	"golang.org/x/time/rate"
)

// flaky is a connection on which the chosen writes fail.
type flaky struct {
	*embedded
	fails func() bool
}

func (f flaky) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	if command == "RPUSH" && f.fails() {
		return nil, errors.New("connection reset")
	}
	return f.embedded.DoContext(ctx, command, args...)
}

// run consumes 3,000 messages at 10,000 a second, and stops reading at the timeout.
func run(t *testing.T, timeout time.Duration, fails func() bool) (*embedded, *totals, error) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.DiscardHandler))
	source := &embedded{size: 3000}
	b, err := newBroker(func(context.Context) (conn, error) { return flaky{source, fails}, nil }, true)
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
		var writes atomic.Int64
		start := time.Now()
		source, done, err := run(t, time.Hour, func() bool { return writes.Add(1)%3 == 0 })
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
		source, _, err := run(t, 50*time.Millisecond, func() bool { return false })
		if n := len(source.written); err != nil || n < 1000 || n == source.size {
			t.Errorf("wrote %d messages: %v", n, err)
		}
	})
}

func TestAnOutageThatOutlastsTheGraceIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var writes atomic.Int64
		source, _, err := run(t, time.Second, func() bool { return writes.Add(1) > 2 })
		if len(source.written) != 200 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("wrote %d messages: %v", len(source.written), err)
		}
	})
}
