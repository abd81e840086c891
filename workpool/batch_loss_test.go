package workpool_test

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/workpool"
)

// failingFirst returns a Batcher with no OnError, whose first batch fails.
func failingFirst(t *testing.T, ordered bool, failure error) (*workpool.Batcher[int], *journal[string]) {
	old := slog.Default()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	t.Cleanup(func() { slog.SetDefault(old) })
	written := new(journal[string])
	b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 1}), workpool.BatchConfig[int]{
		MaxItems: 2, MaxPending: 4, MaxDelay: time.Minute, Ordered: ordered,
		Flush: func(_ context.Context, batch []int) error {
			if time.Sleep(time.Second); batch[0] == 0 {
				return failure
			}
			written.add(fmt.Sprint(batch))
			return nil
		},
	})
	must(t, err)
	return b, written
}

func TestABatcherWithNoOnErrorNeverForgetsAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, written := failingFirst(t, false, errBoom)
		for i := range 5 {
			must(t, b.Add(background, i))
		}
		time.Sleep(time.Hour)
		for _, err := range []error{b.Flush(background), b.Close(), b.Close()} {
			wantErr(t, err, errBoom)
			wantMention(t, err, "1 of 3 batches")
		}
		written.want(t, "[2 3]", "[4]")
		wantEqual(t, "Stats", b.Stats(), workpool.BatchStats{Flushed: 3, Failed: 2, Batches: 3})
	})
}

func TestAnOrderedBatcherWithNoOnErrorStopsAtAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, written := failingFirst(t, true, errBoom)
		for i := range 4 {
			must(t, b.Add(background, i))
		}
		wantErr(t, b.Add(background, 4), errBoom) // it was waiting for room
		wantErr(t, b.Add(background, 5), errBoom)
		wantErr(t, b.Close(), errBoom)
		written.want(t)
		wantEqual(t, "Stats", b.Stats(), workpool.BatchStats{Failed: 4, Batches: 2})
	})
}

func TestABatcherHoldsSixteenBatchesOfBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, stall := newPool(t, workpool.Config{MaxWorkers: 2}), newGate(t)
		s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 1000, MaxBytes: 100, Size: func(n int) int { return n },
			Flush: func(context.Context, []int) error { stall.wait(); return nil }})
		for range 31 {
			s.add(t, 50)
		}
		ctx, cancel := context.WithCancel(background)
		large := inBackground(func() error { return s.Add(ctx, 51) })
		small := inBackground(func() error { return s.Add(background, 50) })
		wantEqual(t, "bytes while the small item waits its turn", s.Stats().PendingBytes, 1550)
		cancel()
		wantErr(t, <-large, context.Canceled)
		must(t, <-small)
		wantEqual(t, "Stats", s.Stats(), workpool.BatchStats{Pending: 32, PendingBytes: 1600})
		stall.open()
		s.add(t, 5000) // larger than the whole bound
		must(t, s.Close())
	})
}

func TestClosingAPoolFlushesItsBatchersInFullBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 8})
		s := newSink(t, newSub(t, p, workpool.SubConfig{}), workpool.BatchConfig[int]{MaxItems: 3, MaxDelay: time.Hour})
		for i := range 5 {
			must(t, p.Go(func() { time.Sleep(time.Duration(i+1) * time.Second); s.add(t, i) }))
		}
		start := time.Now()
		must(t, p.Close())
		wantEqual(t, "flushed at Close", fmt.Sprint(s.flushed.all()), "[[0 1 2] [3 4]]")
		wantEqual(t, "Close took", time.Since(start), 5*time.Second)
		wantErr(t, s.Add(background, 5), workpool.ErrClosed)
	})
}

func TestAnExpiredShutdownFailsTheBatchesThatHaveNotStarted(t *testing.T) {
	for _, ordered := range []bool{false, true} {
		for _, ofPool := range []bool{false, true} {
			bubble(t, fmt.Sprint("ordered ", ordered, ", of the pool ", ofPool), func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 1})
				s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 2, MaxDelay: time.Hour, Ordered: ordered,
					Flush: func(ctx context.Context, _ []int) error {
						<-ctx.Done()
						time.Sleep(time.Second)
						return context.Cause(ctx)
					}})
				s.add(t, 1, 2, 3, 4, 5)
				ctx, cancel := context.WithTimeout(background, time.Second)
				defer cancel()
				shutdown := s.Shutdown
				if ofPool {
					shutdown = p.Shutdown
				}
				wantErr(t, shutdown(ctx), context.DeadlineExceeded)
				wantEqual(t, "Stats", s.Stats(), workpool.BatchStats{Pending: 2, Failed: 3, Batches: 2})
				wantErr(t, s.Close(), workpool.ErrClosed)
				s.flushed.want(t, "[1 2]")
				for _, err := range s.errs.all() {
					wantErr(t, err, workpool.ErrClosed)
				}
			})
		}
	}
}

// A batch that the pool has started as Shutdown gives up is flushed, as the pool's counts say.
func TestBatchStartedAsShutdownGivesUp(t *testing.T) {
	expired, cancel := context.WithCancel(t.Context())
	cancel()
	for round := range 500 {
		p, err := workpool.New(workpool.Config{MaxWorkers: 2, OnDrop: func(context.Context, error) {}})
		must(t, err)
		var flushed, failed atomic.Uint64
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{
			MaxItems: 1, MaxPending: 64, MaxDelay: time.Hour,
			Flush:   func(context.Context, []int) error { flushed.Add(1); return nil },
			OnError: func([]int, error) { failed.Add(1) },
		})
		must(t, err)
		const items = 32
		for i := range items {
			must(t, b.Add(t.Context(), i))
		}
		_ = b.Shutdown(expired)
		must(t, p.Close())
		if s := p.Stats(); s.Completed != flushed.Load() || flushed.Load()+failed.Load() != items {
			t.Fatalf("round %d: the pool ran %d batches of %d, but Flush had %d and OnError %d", round, s.Completed, items, flushed.Load(), failed.Load())
		}
	}
}

func TestAnOrderedBatcherStopsAtAnotherPoolsShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := newPool(t, workpool.Config{MaxWorkers: 1})
		hold(t, other, 1)
		dropped := inBackground(func() error { return other.Do(background, func(context.Context) error { return nil }) })
		synctest.Wait()
		expired, cancel := context.WithCancel(background)
		cancel()
		wantErr(t, other.Shutdown(expired), context.Canceled)
		failure := <-dropped
		wantErr(t, failure, workpool.ErrDropped)

		b, written := failingFirst(t, true, failure)
		for i := range 4 {
			must(t, b.Add(background, i))
		}
		wantErr(t, b.Close(), failure)
		written.want(t)
	})
}

func TestFlushAndOnErrorMayKeepTheirBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var flushed, failed [][]int
		b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 1}), workpool.BatchConfig[int]{
			MaxItems: 2,
			MaxDelay: time.Second,
			Flush: func(_ context.Context, batch []int) error {
				flushed = append(flushed, batch)
				return errBoom
			},
			OnError: func(batch []int, _ error) { failed = append(failed, batch) },
		})
		must(t, err)
		for v := range 6 {
			must(t, b.Add(background, v+1))
			synctest.Wait()
		}
		must(t, b.Close())
		wantEqual(t, "batches", fmt.Sprint(flushed, failed), "[[1 2] [3 4] [5 6]] [[1 2] [3 4] [5 6]]")
	})
}

func TestOnErrorMayAddToAFullBatcher(t *testing.T) {
	for name, fail := range map[string]func() error{
		"error": func() error { return errBoom },
		"panic": func() error { panic(errBoom) },
	} {
		bubble(t, name, func(t *testing.T) {
			const n = 100
			var b *workpool.Batcher[int]
			b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 2}), workpool.BatchConfig[int]{
				MaxItems:   1,
				MaxPending: 2,
				MaxDelay:   time.Second,
				Flush: func(_ context.Context, batch []int) error {
					if time.Sleep(time.Millisecond); batch[0] < n {
						return fail()
					}
					return nil
				},
				OnError: func(batch []int, _ error) { must(t, b.Add(background, batch[0]+n)) },
			})
			must(t, err)
			for v := range n {
				must(t, b.Add(background, v))
			}
			time.Sleep(time.Minute)
			wantEqual(t, "Stats", b.Stats(), workpool.BatchStats{Flushed: n, Failed: n, Batches: 2 * n})
		})
	}
}

func TestAFlushDoesNotWaitForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b *workpool.Batcher[int]
		b, err := workpool.NewBatcher(newPool(t, workpool.Config{MaxWorkers: 2}), workpool.BatchConfig[int]{
			MaxItems: 1,
			MaxDelay: time.Second,
			Flush: func(ctx context.Context, _ []int) error {
				if b.Flush(ctx) == nil || b.Close() == nil {
					t.Error("a flush was told that it had ended")
				}
				return ctx.Err()
			},
		})
		must(t, err)
		must(t, b.Add(background, 1))
		synctest.Wait()
		must(t, b.Close())
		wantEqual(t, "Flushed", b.Stats().Flushed, 1)
	})
}

func TestOnErrorOfABatchThatWasNeverSentDoesNotWaitForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		stuck := newGate(t)
		var b *workpool.Batcher[int]
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{
			MaxItems: 1, MaxDelay: time.Second, Ordered: true,
			Flush: func(context.Context, []int) error { stuck.wait(); return nil },
			OnError: func([]int, error) {
				ctx, cancel := context.WithTimeout(background, time.Hour) // Close would hang for good
				defer cancel()
				if b.Flush(ctx) == nil || ctx.Err() != nil {
					t.Error("Flush waited for the batch whose OnError called it")
				}
			},
		})
		must(t, err)
		must(t, b.Add(background, 1))
		must(t, b.Add(background, 2))
		time.AfterFunc(time.Minute, stuck.open)
		ctx, cancel := context.WithTimeout(background, time.Second)
		defer cancel()
		wantErr(t, b.Shutdown(ctx), context.DeadlineExceeded)
	})
}

func TestWorkThatAFlushWaitsForMayAddToItsBatcher(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 2})
		var b *workpool.Batcher[int]
		b, err := workpool.NewBatcher(p, workpool.BatchConfig[int]{
			MaxItems: 1, MaxPending: 1, MaxDelay: time.Second,
			Flush: func(ctx context.Context, items []int) error {
				if items[0] > 0 {
					return nil
				}
				ctx, cancel := context.WithTimeout(ctx, time.Hour) // or it would hang for good
				defer cancel()
				g, ctx := p.Group(ctx)
				g.Go(func() error { return b.Add(ctx, 1) })
				time.Sleep(time.Second) // so that another worker runs it
				return g.Wait()
			},
		})
		must(t, err)
		must(t, b.Add(background, 0))
		must(t, b.Flush(background))
	})
}

func TestABatchThatIsDroppedReachesOnErrorAndNotTheLog(t *testing.T) {
	logged := captureLog(t)
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1, MaxQueueDelay: time.Second})
		hold(t, p, 1)
		s := newSink(t, p, workpool.BatchConfig[int]{MaxItems: 1})
		s.add(t, 1)
		time.Sleep(time.Minute)
		s.failed.want(t, "[1]")
	})
	wantEqual(t, "log", logged.String(), "")
}
