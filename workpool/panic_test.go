package workpool_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// captureLog returns what the default slog logger writes during the test.
func captureLog(t *testing.T) *bytes.Buffer {
	var buf bytes.Buffer
	old := log.Writer()
	log.SetOutput(&buf)
	t.Cleanup(func() { log.SetOutput(old) })
	return &buf
}

// ants#146
func TestPanicsCostNoSlotAndNoTime(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue}, func(t *testing.T, p *workpool.Pool) {
		start := time.Now()
		for range 5 {
			must(t, p.Go(func() { panic("boom") }))
		}
		must(t, p.Go(nothing))
		must(t, p.Wait(background))
		st := p.Stats()
		wantEqual(t, "panicked and completed", [2]uint64{st.Panicked, st.Completed}, [2]uint64{5, 1})
		wantEqual(t, "time passed", time.Since(start), 0)
	})
}

// pond#135
func TestGoexitFailsItsWaiterAndThePoolCarriesOn(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		_, err := workpool.Async(background, p, func(context.Context) (int, error) { runtime.Goexit(); return 0, nil }).Wait(background)
		if !errors.As(err, new(*workpool.PanicError)) {
			t.Errorf("error = %v, want a PanicError", err)
		}
		wantMention(t, err, "Goexit")
		must(t, p.Do(background, func(context.Context) error { return nil }))
		wantEqual(t, "Panicked", p.Stats().Panicked, 1)
	})
}

// brokenError returns an error whose Unwrap panics.
func brokenError() error { return (*fs.PathError)(nil) }

func TestADoWhoseErrorPanicsGivesUpItsSlot(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 1}, func(t *testing.T, p *workpool.Pool) {
		err := p.Do(background, func(context.Context) error { return brokenError() })
		if !errors.As(err, new(*workpool.PanicError)) {
			t.Errorf("error = %v, want a PanicError", err)
		}
		wantLoad(t, p, 0, 0, 0)
		wantEqual(t, "Panicked", p.Stats().Panicked, 1)
	})
}

func TestALateTaskWhoseErrorPanicsIsCountedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
		g, _ := p.Group(background)
		g.Submit(background, func(ctx context.Context) error { <-ctx.Done(); return brokenError() })
		if err := g.Wait(); !errors.As(err, new(*workpool.PanicError)) {
			t.Errorf("error = %v, want a PanicError", err)
		}
		st := p.Stats()
		wantEqual(t, "Panicked", st.Panicked, 1)
		wantEqual(t, "Completed, Failed and TimedOut", [3]uint64{st.Completed, st.Failed, st.TimedOut}, [3]uint64{})
	})
}

func TestAGroupDoesNotLookIntoTheValueOfAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, _ := newPool(t, workpool.Config{MaxWorkers: 1}).Group(background)
		g.Go(func() error { panic(brokenError()) })
		if err := g.Wait(); !errors.As(err, new(*workpool.PanicError)) {
			t.Errorf("error = %v, want a PanicError", err)
		}
	})
}

func explode(context.Context) error { panic(errBoom) }

func TestOnPanicGetsTheValueStackAndContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got *workpool.PanicError
		p := newPool(t, workpool.Config{MaxWorkers: 1, OnPanic: func(ctx context.Context, err *workpool.PanicError) {
			wantEqual(t, "value", ctx.Value(key{}), "v")
			got = err
		}})
		wantErr(t, p.Do(context.WithValue(background, key{}, "v"), explode), errBoom, got)
		if !bytes.Contains(got.Stack, []byte("workpool_test.explode")) {
			t.Errorf("stack lacks the task:\n%s", got.Stack)
		}
	})
}

func TestPanicIsLoggedByDefault(t *testing.T) {
	logged := captureLog(t)
	p, err := workpool.New(workpool.Config{Name: "mail\nforged", MaxWorkers: 1})
	must(t, err)
	wantErr(t, p.Do(background, explode), errBoom)
	must(t, p.Close())
	for _, want := range []string{"ERROR", `pool="mail\nforged"`, "panic=boom", "workpool_test.explode"} {
		if !strings.Contains(logged.String(), want) {
			t.Errorf("log lacks %s:\n%s", want, logged)
		}
	}
}

func TestCallbacksMayMisbehave(t *testing.T) {
	captureLog(t)
	for name, misbehave := range map[string]func(*workpool.Pool){
		"panic":  func(*workpool.Pool) { panic("again") },
		"Goexit": func(*workpool.Pool) { runtime.Goexit() },
		"Do":     func(p *workpool.Pool) { _ = p.Do(background, func(context.Context) error { return nil }) },
	} {
		bubble(t, name, func(t *testing.T) {
			var p *workpool.Pool
			var calls journal[string]
			p = newPool(t, workpool.Config{
				MaxWorkers: 1,
				OnPanic:    func(context.Context, *workpool.PanicError) { calls.add("panic"); misbehave(p) },
				OnDrop:     func(context.Context, error) { calls.add("drop"); misbehave(p) },
			})
			wantErr(t, p.Do(background, explode), errBoom)
			must(t, p.Go(func() { time.Sleep(time.Second) }))
			ctx, cancel := context.WithTimeout(background, time.Millisecond)
			defer cancel()
			wantErr(t, p.Do(ctx, explode), context.DeadlineExceeded)
			must(t, p.Do(background, func(context.Context) error { return nil }))
			calls.want(t, "panic", "drop")
		})
	}
}
