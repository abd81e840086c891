package workpool_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

func TestStatsTellFailuresTimeoutsAndCancellationsFromShedding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		sub := newSub(t, p, workpool.SubConfig{TaskTimeout: time.Millisecond, MaxQueueDelay: time.Minute})
		wantErr(t, p.Do(background, func(context.Context) error { return errBoom }), errBoom)
		must(t, sub.Do(background, takeASecond)) // it never looks at its context
		g, _ := sub.Group(background)
		g.Go(func() error { time.Sleep(time.Microsecond); return errBoom })
		g.Go(func() error { return nil })
		wantErr(t, g.Wait(), errBoom)
		sub.Pause()
		wantErr(t, sub.Do(background, takeASecond), workpool.ErrStale)
		st := p.Stats()
		st.Limit, st.Workers = 0, 0
		wantEqual(t, "Stats", st, workpool.Stats{Accepted: 5, Completed: 3, Failed: 2, TimedOut: 1, Dropped: 2, Cancelled: 1})
	})
}

// A logBuffer collects what is logged during a test.
type logBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

// drain returns the lines since the last call, from the word "pool" on.
func (l *logBuffer) drain() (lines []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(l.buf.String()) {
		lines = append(lines, line[strings.Index(line, "pool="):strings.Index(line, " reason=")])
	}
	l.buf.Reset()
	return lines
}

func TestDetachedTasksThatAreDroppedAreLoggedInSummary(t *testing.T) {
	log := new(logBuffer)
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(log, nil)))
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{Name: "jobs", MaxWorkers: 1, QueueSize: 1, Overflow: workpool.DropOldest})
		stuck := hold(t, p, 1)
		want := func(lines string) {
			t.Helper()
			synctest.Wait()
			wantEqual(t, "the log", fmt.Sprint(log.drain()), lines)
		}
		awaited := inBackground(func() error { return p.Do(background, takeASecond) })
		must(t, p.Go(nothing))
		wantErr(t, <-awaited, workpool.ErrDisplaced)
		want("[]")
		for range 100 {
			must(t, p.Go(nothing))
		}
		want("[pool=jobs tasks=1]")
		time.Sleep(10 * time.Second)
		want("[pool=jobs tasks=99]")
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, p.Shutdown(ctx), context.DeadlineExceeded)
		want("[pool=jobs tasks=1]")
		stuck.open()
	})
}

func TestOnePoolsShutdownSparesAContextFromAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		parent, cancel := context.WithCancel(background)
		a, b := newPool(t, workpool.Config{MaxWorkers: 1}), newPool(t, workpool.Config{MaxWorkers: 1})
		var kept context.Context
		must(t, a.Do(parent, func(ctx context.Context) error { kept = ctx; ctx.Done(); return nil }))
		must(t, a.Close())
		running := inBackground(func() error {
			return b.Do(parent, func(ctx context.Context) error { <-ctx.Done(); return context.Cause(ctx) })
		})
		grace, stop := context.WithTimeout(background, time.Second)
		defer stop()
		wantErr(t, b.Shutdown(grace), context.DeadlineExceeded)
		wantErr(t, <-running, workpool.ErrClosed)
		must(t, kept.Err())
		cancel()
		<-kept.Done()
	})
}

func TestCancellingAGroupEndsTheGroupsWithinIt(t *testing.T) {
	for _, looked := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1})
			p.Pause()
			outer, ctx := p.Group(context.WithValue(t.Context(), key{}, "v"))
			middle, ctx := p.Group(ctx)
			inner, ctx := p.Group(ctx)
			if looked {
				ctx.Done()
			}
			inner.Go(func() error { return nil })
			outer.Go(nil)
			wantErr(t, ctx.Err(), context.Canceled)
			<-ctx.Done()
			wantMention(t, context.Cause(ctx), "nil func")
			wantEqual(t, "value", ctx.Value(key{}), "v")
			wantLoad(t, p, 0, 0, 0)
			wantErr(t, inner.Wait(), context.Canceled)
			must(t, middle.Wait())
			wantMention(t, outer.Wait(), "nil func")
		})
	}
}

func TestAGroupThatWasWaitedForDropsLaterTasksAndTouchesNoOther(t *testing.T) {
	bothPaths(t, workpool.Config{MaxWorkers: 2}, func(t *testing.T, p *workpool.Pool) {
		old, _ := p.Group(background)
		must(t, old.Wait())
		fresh, _ := p.Group(background)
		fresh.Go(func() error { return takeASecond(background) })
		old.Go(func() error { t.Error("it ran"); return nil })
		wantErr(t, old.Wait(), context.Canceled)
		must(t, fresh.Wait())
	})
}

func TestATimedContextEndsWhenItsTaskReturnsWhetherOrNotItWasLookedAt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
		for lasts, want := range map[time.Duration]error{0: context.Canceled, time.Minute: context.DeadlineExceeded} {
			for _, look := range []bool{false, true} {
				var kept context.Context
				must(t, p.Do(t.Context(), func(ctx context.Context) error {
					if kept = ctx; look {
						ctx.Done()
					}
					must(t, ctx.Err())
					time.Sleep(lasts)
					return nil
				}))
				<-kept.Done()
				wantErr(t, errors.Join(kept.Err()), want)
				wantErr(t, context.Cause(kept), want)
			}
		}
	})
}

func TestATaskHasOneOutcome(t *testing.T) {
	for name, tt := range map[string]struct {
		task func(context.Context) error
		want workpool.Stats
	}{
		"its own error, late":    {func(ctx context.Context) error { <-ctx.Done(); return errBoom }, workpool.Stats{Completed: 1, TimedOut: 1}},
		"another's deadline":     {func(context.Context) error { return context.DeadlineExceeded }, workpool.Stats{Completed: 1, TimedOut: 1}},
		"a panic after its time": {func(ctx context.Context) error { <-ctx.Done(); panic(errBoom) }, workpool.Stats{Panicked: 1}},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, TaskTimeout: time.Second})
			_ = p.Do(background, tt.task)
			tt.want.Limit, tt.want.Accepted = 1, 1
			wantEqual(t, "Stats", p.Stats(), tt.want)
		})
	}
}

func TestOnlyDropsThatNobodyHearsOfAreLoggedByPool(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	var log strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{Name: "root", MaxWorkers: 1, OnPanic: func(context.Context, *workpool.PanicError) { panic("again") }})
		must(t, p.Go(func() { panic(errBoom) }))
		hold(t, p, 1)
		must(t, p.Go(nothing))
		workpool.Async(background, p, func(context.Context) (int, error) { return 0, nil })
		k := workpool.NewKeyed[int](newSub(t, p, workpool.SubConfig{Name: "sub"}))
		must(t, k.Go(1, nothing))
		must(t, k.Go(2, nothing))
		ctx, cancel := context.WithCancel(background)
		cancel()
		wantErr(t, p.Shutdown(ctx), context.Canceled)
	})
	for _, want := range []string{"OnPanic panicked", "pool=root tasks=1", "pool=root/sub tasks=2"} {
		wantEqual(t, "lines with "+want, strings.Count(log.String(), want), 1)
	}
	wantEqual(t, "lines", strings.Count(log.String(), "\n"), 3)
}
