package workpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/sched"
)

// pendingBatches is how many batches' worth a Batcher holds, unless told otherwise.
const pendingBatches = 16

// BatchConfig describes a [Batcher]. Flush, MaxItems and MaxDelay are required.
// Flush and OnError may keep the slice that they get.
type BatchConfig[T any] struct {
	// Flush writes one batch. It runs as a task of the pool, and is never
	// turned away because the pool is full.
	Flush func(context.Context, []T) error
	// OnError gets a batch whose Flush failed or panicked, or that the pool
	// dropped or was too closed to take. The Batcher then goes on.
	//
	// Without it a failure is logged, though not its items, and is never forgotten:
	// every later Flush and Close returns the first. An Ordered Batcher also stops
	// there. It flushes nothing more, and Add returns the error.
	OnError func(batch []T, err error)

	// MaxItems is the size of a full batch.
	MaxItems int
	// MaxDelay is how long after its first item a batch is sent, full or not.
	// It goes on filling until it has a worker.
	MaxDelay time.Duration
	// MaxBytes, if not zero, bounds the sum of Size over a batch. An item that
	// is larger goes alone. At most 16 times MaxBytes are pending, or one such item.
	MaxBytes int
	// Size returns the bytes of an item. It is required with MaxBytes.
	Size func(T) int
	// MaxPending bounds the items that have been accepted and whose flush has
	// not ended. Zero means 16 times MaxItems.
	MaxPending int
	// Ordered makes batches flush one at a time, in the order of their items.
	Ordered bool
}

func (c BatchConfig[T]) check() error {
	switch {
	case c.Flush == nil:
		return errors.New("workpool: Flush is nil")
	case c.MaxItems <= 0:
		return badField("MaxItems", c.MaxItems, "a positive number")
	case c.MaxDelay <= 0:
		return badField("MaxDelay", c.MaxDelay, "a positive duration")
	case c.MaxBytes < 0:
		return badField("MaxBytes", c.MaxBytes, "0 or more")
	case c.MaxBytes > 0 && c.Size == nil:
		return errors.New("workpool: MaxBytes needs Size")
	case c.MaxBytes == 0 && c.Size != nil:
		return errors.New("workpool: Size would be ignored without MaxBytes")
	case c.MaxPending != 0 && c.MaxPending < c.MaxItems:
		return badField("MaxPending", c.MaxPending, fmt.Sprintf("0, or at least MaxItems, which is %d", c.MaxItems))
	}
	return nil
}

// A Batcher gathers items into batches, and flushes each as a task of a pool.
// Items that wait for their batch hold no worker. Make one with [NewBatcher].
// Its methods may be called concurrently.
//
// An accepted item reaches Flush once, or else its batch fails; see
// [BatchConfig.OnError]. Closing the pool flushes what the Batcher holds.
type Batcher[T any] struct {
	cfg             BatchConfig[T]
	maxPendingBytes int
	pool            *Pool
	flushes         sched.Set
	ctx             sched.Follower // theirs
	cancel          context.CancelCauseFunc
	sink            sched.Sink

	mu      lock.Mutex // taken before the engine's lock, never after
	listed  bool       // the pool has sink, as it must while a batch is unsent
	closed  bool
	stopped error // why no more batches are flushed
	stats   BatchStats
	serial  uint64               // batches ever opened
	batches list.List[*batch[T]] // those that have not ended, oldest first
	filling *batch[T]            // the newest, if it takes more items
	length  int                  // of the last to be sealed, which the next is made for
	timer   *time.Timer          // for filling's MaxDelay

	firstErr      error // that of the first batch to fail, if there is no OnError
	failedBatches int

	adders, flushers list.List[*batchWaiter[T]] // oldest first

	spareBatches list.Spares[batch[T]]
	spareWaiters list.Spares[batchWaiter[T]]
	spareFlushes []flush[T]
}

// BatchStats describes a [Batcher]. Every accepted item is pending, flushed or failed.
type BatchStats struct {
	Pending      int // items whose batch has not ended
	PendingBytes int // the sum of their sizes, if there is a Size

	Flushed uint64 // items whose Flush returned nil
	Failed  uint64 // items whose batch failed
	Batches uint64 // batches that have ended, either way
}

// NewBatcher returns a Batcher that flushes on p, or an error that names the
// field of cfg that is wrong.
func NewBatcher[T any](p *Pool, cfg BatchConfig[T]) (*Batcher[T], error) {
	if p == nil {
		return nil, errors.New("workpool: nil pool")
	}
	if err := cfg.check(); err != nil {
		return nil, err
	}
	const most = Unlimited / pendingBatches
	cfg.MaxPending = cmp.Or(cfg.MaxPending, max(cfg.MaxItems, pendingBatches*min(cfg.MaxItems, most)))
	b := &Batcher[T]{cfg: cfg, pool: p, maxPendingBytes: pendingBatches * min(cfg.MaxBytes, most)}
	b.flushes.Init(p.core)
	b.sink.Drain, b.sink.Abandon = b.drain, b.abandon
	var ctx context.Context
	ctx, b.cancel = context.WithCancelCause(context.Background())
	b.ctx.Init(&p.core.Origin, ctx)
	return b, nil
}

func (b *Batcher[T]) onError(items []T, err error) {
	if b.cfg.OnError != nil {
		b.cfg.OnError(items, err)
		return
	}
	slog.Error("workpool: batch not flushed", "pool", b.pool.Name(), "items", len(items), "err", err)
}

// Add puts item in the next batch. It blocks only while the Batcher holds all that it
// may, and then returns ctx.Err() if ctx ends first. It returns [ErrClosed] if the
// Batcher is closed, or if the pool is and a new batch would be needed, though a pool's
// tasks may add while it drains. If the Batcher has stopped at a failure, Add returns that.
//
// Flush and OnError may call Add, as to try an item again, and are let past the bound.
// After an error the item is the caller's.
func (b *Batcher[T]) Add(ctx context.Context, item T) error {
	if ctx == nil {
		return errNilContext
	}
	size := 0
	if b.cfg.Size != nil {
		size = max(b.cfg.Size(item), 0)
	}
	core := b.pool.core
	b.mu.Lock()
	if b.filling == nil && b.refusal() == nil && !b.list() {
		b.mu.Unlock()
		if !b.flushes.Accepts(core.Caller(ctx)) {
			return ErrClosed
		}
		b.mu.Lock()
	}
	fits := b.adders.Len() == 0 && b.hasRoom(size)
	if !fits {
		b.mu.Unlock()
		own := b.flushes.HasCaller(core.Caller(ctx))
		b.mu.Lock()
		fits = own || b.adders.Len() == 0 && b.hasRoom(size)
	}
	err := b.refusal()
	switch {
	case err != nil:
	case fits:
		b.accept(item, size)
	default:
		w := b.spareWaiters.Get()
		w.item, w.size = item, size
		err = b.await(ctx, &b.adders, w)
		b.recycle(w)
	}
	b.mu.Unlock()
	return err
}

// refusal returns why b takes no more items, or nil. It needs the lock.
func (b *Batcher[T]) refusal() error {
	if b.closed {
		return ErrClosed
	}
	return b.stopped
}

// Flush sends the batch that is filling, and blocks until every item accepted so
// far has been flushed or has failed, or until ctx ends, when it returns ctx.Err().
// The batches are unaffected by ctx.
//
// If there is an OnError, Flush returns the errors of the batches that it waited
// for. Otherwise it returns the first error that any batch has had, with a count.
// A flush gets an error instead of waiting for itself.
func (b *Batcher[T]) Flush(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	_, err := b.flush(ctx)
	return err
}

// flush is Flush, and also reports whether it gave up.
func (b *Batcher[T]) flush(ctx context.Context) (gaveUp bool, err error) {
	own := b.flushes.HasCaller(b.pool.core.Caller(ctx))
	b.mu.Lock()
	defer b.mu.Unlock()
	if last := b.batches.Back(); last != nil {
		if b.seal(); own {
			return false, sched.ErrSelfWait
		}
		w := b.spareWaiters.Get()
		defer b.recycle(w)
		w.newest = last.serial
		if err := b.await(ctx, &b.flushers, w); err != nil {
			if b.firstErr != nil {
				err = errors.Join(err, b.failure())
			}
			return true, err
		}
		err = errors.Join(w.errs...)
	}
	return false, cmp.Or(err, b.failure())
}

// failure needs the lock.
func (b *Batcher[T]) failure() error {
	if b.firstErr == nil {
		return nil
	}
	return fmt.Errorf("workpool: %d of %d batches failed, with %d items; the first: %w", b.failedBatches, b.stats.Batches, b.stats.Failed, b.firstErr)
}

// Close fails blocked and later calls of Add with [ErrClosed], and is then like
// [Batcher.Flush] with no deadline. It ends the context that the flushes had. It
// leaves the pool open, and may be called repeatedly.
func (b *Batcher[T]) Close() error { return b.Shutdown(context.Background()) }

// Shutdown is [Batcher.Close] until ctx ends. Then it fails the batches that have not
// started, cancels the contexts of those that have with cause [ErrClosed], and returns
// ctx.Err() once OnError has had the former, without waiting for the latter. A later
// Close does wait.
func (b *Batcher[T]) Shutdown(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	b.mu.Lock()
	b.closed = true
	b.admitNow()
	b.mu.Unlock()
	gaveUp, err := b.flush(ctx)
	if gaveUp {
		b.abandon()
	}
	if err != sched.ErrSelfWait { //nolint:errorlint // a failed Flush may wrap it
		b.cancel(ErrClosed)
	}
	return err
}

// abandon fails the batches that have not started. It takes the lock.
func (b *Batcher[T]) abandon() {
	var unsent []*flush[T]
	b.mu.Lock()
	b.stopped = cmp.Or(b.stopped, sched.ErrShutdown)
	for t := range b.batches.All() {
		if !t.sent {
			unsent = append(unsent, b.newFlush(t))
		}
	}
	b.mu.Unlock()
	b.flushes.Drop(sched.ErrShutdown)
	for _, f := range unsent {
		f.refused(sched.ErrShutdown)
	}
}

// Stats returns the state of the Batcher at one moment.
func (b *Batcher[T]) Stats() BatchStats {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stats
}
