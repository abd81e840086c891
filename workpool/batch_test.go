package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/workpool"
)

// A sink records a batcher's flushes and errors.
type sink struct {
	*workpool.Batcher[int]
	flushed, failed journal[string]
	errs            journal[error]
}

// newSink fills in what cfg lacks. Its Flush, if any, is called after recording.
func newSink(t *testing.T, p *workpool.Pool, cfg workpool.BatchConfig[int]) *sink {
	t.Helper()
	s, then := new(sink), cfg.Flush
	if cfg.MaxDelay == 0 {
		cfg.MaxDelay = time.Second
	}
	cfg.Flush = func(ctx context.Context, batch []int) error {
		if s.flushed.add(fmt.Sprint(batch)); then != nil {
			return then(ctx, batch)
		}
		return nil
	}
	cfg.OnError = func(batch []int, err error) {
		s.failed.add(fmt.Sprint(batch))
		s.errs.add(err)
	}
	var err error
	s.Batcher, err = workpool.NewBatcher(p, cfg)
	must(t, err)
	return s
}

func (s *sink) add(t *testing.T, items ...int) {
	t.Helper()
	for _, v := range items {
		must(t, s.Add(background, v))
	}
}

func (g *gate) flush(context.Context, []int) error { g.wait(); return nil }

func TestBatchConfigErrorsNameTheField(t *testing.T) {
	p := newPool(t, workpool.Config{MaxWorkers: 1})
	for field, spoil := range map[string]func(*workpool.BatchConfig[int]){
		"Flush":       func(c *workpool.BatchConfig[int]) { c.Flush = nil },
		"MaxItems":    func(c *workpool.BatchConfig[int]) { c.MaxItems = 0 },
		"MaxDelay":    func(c *workpool.BatchConfig[int]) { c.MaxDelay = 0 },
		"MaxBytes is": func(c *workpool.BatchConfig[int]) { c.MaxBytes = -1 },
		"needs Size":  func(c *workpool.BatchConfig[int]) { c.MaxBytes = 1 },
		"Size would":  func(c *workpool.BatchConfig[int]) { c.Size = func(int) int { return 1 } },
		"MaxPending":  func(c *workpool.BatchConfig[int]) { c.MaxPending = 9 },
	} {
		cfg := workpool.BatchConfig[int]{MaxItems: 10, MaxDelay: time.Second, Flush: func(context.Context, []int) error { return nil }}
		spoil(&cfg)
		if _, err := workpool.NewBatcher(p, cfg); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("got %v, want an error with %q", err, field)
		}
	}
}

func TestBatchGoesWhenFullOrAfterMaxDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(t, newPool(t, workpool.Config{MaxWorkers: 2}), workpool.BatchConfig[int]{MaxItems: 3})
		s.add(t, 1, 2)
		time.Sleep(time.Second / 2)
		s.add(t, 3, 4)
		s.flushed.want(t, "[1 2 3]")
		time.Sleep(time.Second - time.Nanosecond)
		s.add(t, 5)
		s.flushed.want(t, "[1 2 3]")
		time.Sleep(time.Nanosecond)
		s.flushed.want(t, "[1 2 3]", "[4 5]")
	})
}

func TestBatchStaysWithinMaxBytesAndALargerItemGoesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(t, newPool(t, workpool.Config{MaxWorkers: 2}),
			workpool.BatchConfig[int]{MaxItems: 9, MaxBytes: 10, Size: func(v int) int { return v }, Ordered: true})
		s.add(t, 4, 5, 2, 99, 0, 3, 7, 1)
		s.flushed.want(t, "[4 5]", "[2]", "[99]", "[0 3 7]")
		must(t, s.Close())
		wantErr(t, s.Add(background, 1), workpool.ErrClosed)
		s.flushed.want(t, "[4 5]", "[2]", "[99]", "[0 3 7]", "[1]")
	})
}

func TestBatchThatWaitsForAWorkerKeepsFilling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: workpool.NoQueue, Overflow: workpool.Reject})
		busy, s := hold(t, p, 1), newSink(t, p, workpool.BatchConfig[int]{MaxItems: 3})
		s.add(t, 1)
		time.Sleep(time.Minute)
		s.add(t, 2)
		busy.open()
		s.flushed.want(t, "[1 2]")
	})
}

func TestAddWaitsForRoomInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 4})
		g := newGate(t)
		s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 2, MaxPending: 2, Flush: g.flush})
		s.add(t, 1, 2)
		ctx, cancel := context.WithCancel(background)
		var results []<-chan error
		for i, ctx := range []context.Context{background, ctx, background, background} {
			results = append(results, inBackground(func() error { return s.Add(ctx, 3+i) }))
		}
		cancel()
		wantErr(t, <-results[1], context.Canceled)
		g.releaseOne()
		must(t, errors.Join(<-results[0], <-results[2]))
		closed := inBackground(s.Close)
		wantErr(t, <-results[3], workpool.ErrClosed)
		g.open()
		must(t, <-closed)
		s.flushed.want(t, "[1 2]", "[3 5]")
	})
}

func TestFlushWaitsForEarlierItemsOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSink(t, newPool(t, workpool.Config{MaxWorkers: 4}), workpool.BatchConfig[int]{MaxItems: 2, Flush: func(_ context.Context, batch []int) error {
			time.Sleep(time.Duration(batch[0]) * time.Minute)
			return nil
		}})
		start := time.Now()
		s.add(t, 2, 0, 1)
		flushed := inBackground(func() error { return s.Flush(background) })
		s.add(t, 60)
		must(t, <-flushed)
		wantEqual(t, "time to flush", time.Since(start), 2*time.Minute)

		ctx, cancel := context.WithTimeout(background, time.Minute)
		defer cancel()
		wantErr(t, s.Flush(ctx), context.DeadlineExceeded)
		must(t, s.Close())
	})
}

func TestEachWayOfFailingReachesOnErrorAndFlush(t *testing.T) {
	for name, c := range map[string]struct {
		flush func(context.Context, []int) error
		spoil func(*workpool.Pool)
		want  error
	}{
		"error":   {flush: func(context.Context, []int) error { return errBoom }, want: errBoom},
		"panic":   {flush: func(context.Context, []int) error { panic(errBoom) }, want: errBoom},
		"timeout": {flush: func(ctx context.Context, _ []int) error { <-ctx.Done(); return ctx.Err() }, want: context.DeadlineExceeded},
		"stale":   {spoil: (*workpool.Pool).Pause, want: workpool.ErrStale},
		"shut down": {spoil: func(p *workpool.Pool) {
			_ = p.Go(func() { time.Sleep(time.Second) })
			ctx, cancel := context.WithTimeout(background, time.Millisecond)
			go func() { defer cancel(); _ = p.Shutdown(ctx) }()
			synctest.Wait()
		}, want: workpool.ErrClosed},
	} {
		bubble(t, name, func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Minute, TaskTimeout: time.Minute})
			s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 3, Flush: c.flush})
			if s.add(t, 1, 2); c.spoil != nil {
				c.spoil(p)
			}
			wantErr(t, s.Flush(background), c.want)
			wantEqual(t, "failed", fmt.Sprint(s.failed.all()), "[[1 2]]")
			wantErr(t, s.errs.all()[0], c.want)
			must(t, s.Close())
		})
	}
}

func TestFailedBatchIsLoggedByDefault(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	var log strings.Builder
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 1}),
		workpool.BatchConfig[string]{MaxItems: 2, MaxDelay: time.Hour, Flush: func(context.Context, []string) error { return errBoom }})
	must(t, err)
	must(t, b.Add(background, "secret"))
	wantErr(t, b.Close(), errBoom)
	if got := log.String(); !strings.Contains(got, "items=1 err=boom") || strings.Contains(got, "secret") {
		t.Errorf("logged %q", got)
	}
}

func TestTasksAddAndFlushOnOneWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 1})
		s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 2, MaxPending: 2, Ordered: true})
		var mu sync.Mutex
		for range 2 {
			must(t, p.Submit(background, func(ctx context.Context) {
				mu.Lock() // the other task must not get the slot meanwhile
				defer mu.Unlock()
				for v := range 5 {
					must(t, s.Add(ctx, v))
				}
				must(t, s.Flush(ctx))
			}))
		}
		must(t, p.Close())
		s.flushed.want(t, "[0 1]", "[2 3]", "[4]", "[0 1]", "[2 3]", "[4]")
	})
}

func TestOnlyAPoolsOwnTasksMayAddWhileItDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := newPool(t, workpool.Config{MaxWorkers: 4})
		sub := newSub(t, root, workpool.SubConfig{})
		s, g := newSink(t, sub, workpool.BatchConfig[int]{MaxItems: 1}), newGate(t)
		must(t, sub.Submit(background, func(ctx context.Context) { g.wait(); must(t, s.Add(ctx, 1)) }))
		closed := inBackground(sub.Close)
		wantErr(t, s.Add(background, 2), workpool.ErrClosed)
		wantErr(t, root.Do(background, func(ctx context.Context) error { return s.Add(ctx, 3) }), workpool.ErrClosed)
		g.open()
		must(t, <-closed)
		s.flushed.want(t, "[1]")
	})
}

func TestSlowFlushFillsBatchesAndPilesUpNoGoroutines(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		bubble(t, fmt.Sprint("ordered ", ordered), func(t *testing.T) {
			p := newPool(t, workpool.Config{MaxWorkers: 16, QueueSize: 100})
			var peak atomic.Int64
			s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 50, MaxDelay: time.Millisecond, MaxPending: 200, Ordered: ordered,
				Flush: func(context.Context, []int) error {
					time.Sleep(time.Second)
					peak.Store(max(peak.Load(), int64(p.Stats().Workers)))
					return nil
				}})
			for v := range 5000 {
				must(t, p.Submit(background, func(ctx context.Context) { must(t, s.Add(ctx, v)) }))
			}
			must(t, errors.Join(p.Wait(background), s.Close()))
			if n := len(s.flushed.all()); n > 105 || peak.Load() > 40 {
				t.Errorf("100 batches' worth took %d batches and %d goroutines", n, peak.Load())
			}
		})
	}
}

func TestAddAllocatesOnlyEachBatch(t *testing.T) {
	if checkmode.Enabled {
		t.Skip("the race detector allocates")
	}
	b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 2}),
		workpool.BatchConfig[int]{MaxItems: 10, MaxDelay: time.Hour, Flush: func(context.Context, []int) error { return nil }})
	must(t, err)
	if n := testing.AllocsPerRun(20, func() {
		for v := range 1000 {
			_ = b.Add(background, v)
		}
	}); n > 110 {
		t.Errorf("%v allocations for 100 batches", n)
	}
	must(t, b.Close())
}

func TestNoAcceptedItemIsLost(t *testing.T) {
	atEachGOMAXPROCS(t, 40, func(t *testing.T, r *rand.Rand) {
		const adders, each = 4, 60
		var (
			accepted, flushed, reported [adders * each]atomic.Int32
			flushing                    meter
			order                       journal[int]
		)
		cfg := randomConfig(r, workpool.Block, workpool.Reject, workpool.DropOldest, workpool.CallerRuns)
		cfg.MaxQueueDelay = pick(r, 0, 0, 2*time.Millisecond)
		p := newPool(t, cfg)
		size, ordered := 1+r.IntN(8), r.IntN(2) == 0
		fails := func(batch []int) bool { return batch[0]%7 < 3 }
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{
			MaxItems: size, MaxPending: size + r.IntN(20), MaxDelay: time.Millisecond, Ordered: ordered,
			Flush: func(_ context.Context, batch []int) error {
				flushing.enter()
				defer flushing.leave()
				if len(batch) > size {
					t.Errorf("a batch of %d", len(batch))
				}
				for _, v := range batch {
					flushed[v].Add(1)
					order.add(v)
				}
				time.Sleep(time.Duration(batch[0]%3) * time.Millisecond)
				switch batch[0] % 7 {
				case 0:
					panic(errBoom)
				case 1:
					runtime.Goexit()
				case 2:
					return errBoom
				}
				return nil
			},
			OnError: func(batch []int, err error) {
				ran := flushed[batch[0]].Load() > 0
				if ran != (!errors.Is(err, workpool.ErrDropped) && !errors.Is(err, workpool.ErrClosed)) || ran && !fails(batch) {
					t.Errorf("OnError got %v for %v; flushed: %v", err, batch, ran)
				}
				for _, v := range batch {
					if !ran {
						reported[v].Add(1)
					}
				}
				switch batch[0] % 5 {
				case 0:
					panic(errBoom)
				case 1:
					runtime.Goexit()
				}
			},
		})
		must(t, err)
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.DiscardHandler))

		var wg sync.WaitGroup
		for a := range adders {
			r := fork(r)
			wg.Go(func() {
				for v := a * each; v < (a+1)*each; v++ {
					ctx, cancel := context.WithTimeout(background, time.Duration(r.IntN(9))*time.Millisecond)
					add := func(ctx context.Context) error {
						err := b.Add(ctx, v)
						if err == nil {
							accepted[v].Add(1)
						}
						return err
					}
					_ = pick(r, add, add, func(ctx context.Context) error { return p.Do(ctx, add) }, b.Flush)(ctx)
					cancel()
					dawdle(r)
				}
			})
		}
		ctx, cancel := context.WithTimeout(background, time.Duration(r.IntN(40))*time.Millisecond)
		defer cancel()
		stops := []func() error{b.Close, func() error { return p.Shutdown(ctx) }}
		r.Shuffle(2, func(i, j int) { stops[i], stops[j] = stops[j], stops[i] })
		time.Sleep(time.Duration(r.IntN(40)) * time.Millisecond)
		for _, stop := range stops {
			_ = stop() // whatever it says, each item must be accounted for
		}
		wg.Wait()

		for v := range accepted {
			if a, f, e := accepted[v].Load(), flushed[v].Load(), reported[v].Load(); a != f+e {
				t.Errorf("item %d: accepted %d, flushed %d, reported %d", v, a, f, e)
			}
		}
		for a := range adders {
			own := slices.DeleteFunc(order.all(), func(v int) bool { return v/each != a })
			if ordered && (!slices.IsSorted(own) || flushing.peak.Load() > 1) {
				t.Errorf("flushed %v, and %d batches at once", own, flushing.peak.Load())
			}
		}
	})
}
