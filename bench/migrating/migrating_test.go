package migrating

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/alitto/pond/v2"

	"github.com/basin/basin/workpool"
)

var (
	letters   = []string{"a", "b", "c"}
	errBroken = errors.New("broken")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newPool(t *testing.T) *workpool.Pool {
	p := must(workpool.New(workpool.Config{MaxWorkers: 4}))
	t.Cleanup(func() { p.Close() })
	return p
}

func TestGreetingsStartFromAnEmptyBuffer(t *testing.T) {
	for i, greet := range []func(string) string{greetWithSync, greet} {
		for _, name := range []string{"a", strings.Repeat("b", 1<<17), "c", "d"} {
			if got := greet(name); got != "Hello, "+name+"." {
				t.Errorf("version %d: got %.40q", i, got)
			}
		}
	}
}

func TestEveryMessageIsSentBeforeTheReturn(t *testing.T) {
	for i, sendAll := range []func([]string, func(string)) error{sendAllWithAnts, sendAll} {
		var sent atomic.Int64
		if err := sendAll(slices.Repeat(letters, 100), func(string) { sent.Add(1) }); err != nil || sent.Load() != 300 {
			t.Errorf("version %d: sent %d, error %v", i, sent.Load(), err)
		}
	}
}

func TestAuditOutlivesItsContextAndItsPanicIsReported(t *testing.T) {
	type key struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "request"))
	cancel()
	reports := make(chan [2]any, 2)
	audit := func(ctx context.Context) { panic(ctx.Err() == nil) }
	report := func(ctx context.Context, v any) { reports <- [2]any{ctx.Value(key{}), v} }
	auditWithGopool(ctx, audit, report)
	if err := auditWithBasin(ctx, audit, report); err != nil {
		t.Fatal(err)
	}
	if a, b := <-reports, <-reports; a != b || a != [2]any{"request", true} {
		t.Errorf("got %v and %v", a, b)
	}
}

func TestPagesComeInOrderOrNotAtAll(t *testing.T) {
	theirs, ours := pond.NewResultPool[string](4), newPool(t)
	defer theirs.StopAndWait()
	for _, want := range []error{nil, errBroken} {
		fetch := func(_ context.Context, url string) (string, error) { return url, want }
		before, errBefore := fetchAllWithPond(t.Context(), theirs, letters, fetch)
		after, errAfter := fetchAll(t.Context(), ours, letters, fetch)
		if !errors.Is(errBefore, want) || !errors.Is(errAfter, want) || want == nil && (!slices.Equal(before, letters) || !slices.Equal(after, letters)) {
			t.Errorf("pond: %v, %v; Basin: %v, %v; want error %v", before, errBefore, after, errAfter, want)
		}
	}
}

func TestTheFirstErrorCancelsTheOtherChecks(t *testing.T) {
	check := func(ctx context.Context, host string) error {
		if host == "c" {
			return errBroken
		}
		<-ctx.Done()
		return ctx.Err()
	}
	for i, err := range []error{checkAllWithErrgroup(t.Context(), letters, check), checkAll(t.Context(), newPool(t), letters, check)} {
		if !errors.Is(err, errBroken) {
			t.Errorf("version %d: got %v", i, err)
		}
	}
}

func TestOnlyErrgroupRunsTasksAfterCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var ran atomic.Int64
	check := func(context.Context, string) error { ran.Add(1); return nil }
	if err := checkAllWithErrgroup(ctx, letters, check); err != nil || ran.Swap(0) != 3 {
		t.Errorf("errgroup skipped a task, or failed with %v", err)
	}
	if err := checkAll(ctx, newPool(t), letters, check); !errors.Is(err, context.Canceled) || ran.Load() != 0 {
		t.Errorf("Basin ran %d tasks, and returned %v", ran.Load(), err)
	}
}

func TestAConnectionIsReusedUntilItFails(t *testing.T) {
	// Each connection takes two bytes, and then breaks.
	dial := func(context.Context) (net.Conn, error) {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			_, _ = io.CopyN(io.Discard, server, 2) // ends early if the pool closes client
		}()
		return client, nil
	}
	synctest.Test(t, func(t *testing.T) {
		theirs, ours := must(openWithPuddle(dial)), must(open(dial))
		defer theirs.Close()
		defer ours.Close()
		if err := ours.Resize(1); err != nil { // or it may dial a spare
			t.Fatal(err)
		}
		for i, want := range []error{nil, nil, io.ErrClosedPipe, nil} {
			before, after := writeWithPuddle(t.Context(), theirs, []byte{0}), write(t.Context(), ours, []byte{0})
			if !errors.Is(before, want) || !errors.Is(after, want) {
				t.Errorf("write %d: puddle %v, Basin %v, want %v", i, before, after, want)
			}
		}
	})
}

func TestEveryHostIsTriedAndEveryErrorIsReturned(t *testing.T) {
	pool := newPool(t)
	for i, tryAll := range []func([]string, func(string) error) error{
		tryAllWithConc,
		func(hosts []string, try func(string) error) error { return tryAll(pool, hosts, try) },
	} {
		err := tryAll(letters, func(host string) error { return errors.New("<" + host + ">") })
		for _, host := range letters {
			if err == nil || !strings.Contains(err.Error(), "<"+host+">") {
				t.Errorf("version %d: got %v, want the error of %s", i, err, host)
			}
		}
	}
}
