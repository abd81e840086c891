package workpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/sched"
)

// keepAdders is how many records of blocked calls a Batcher keeps for reuse.
const keepAdders = 64

// BatchConfig describes a [Batcher]. Flush, MaxItems and MaxDelay are required.
// Flush and OnError must not keep the slice that they get, or call the Batcher.
type BatchConfig[T any] struct {
	// Flush writes one batch. It runs as a task of the pool, and is never
	// turned away because the pool is full.
	Flush func(context.Context, []T) error
	// OnError gets a batch whose Flush failed or panicked, or that the pool
	// dropped or was too closed to take. The default logs the error, but not
	// the items, with [log/slog].
	OnError func(batch []T, err error)

	// MaxItems is the size of a full batch.
	MaxItems int
	// MaxDelay is how long after its first item a batch is sent, full or not.
	// It goes on filling until it has a worker.
	MaxDelay time.Duration
	// MaxBytes, if not zero, bounds the sum of Size over a batch. An item that
	// is larger goes alone.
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
// An accepted item reaches Flush once, or else OnError. Close the Batcher before
// its pool: a batch that is still filling when the pool has closed has nowhere to
// run, and goes to OnError.
type Batcher[T any] struct {
	cfg     BatchConfig[T]
	pool    *Pool
	flushes sched.Set

	mu      lock.Mutex // taken before the engine's lock, never after
	closed  bool
	pending int                  // items in batches
	serial  uint64               // batches ever opened
	batches list.List[*batch[T]] // those that have not ended, oldest first
	filling *batch[T]            // the newest, if it takes more items
	timer   *time.Timer          // for filling's MaxDelay
	adders  list.List[*adder[T]] // calls of Add that wait for room, oldest first
	waiters list.List[*flushWaiter]

	spareBatches list.Spares[batch[T]]
	spareAdders  list.Spares[adder[T]]
	spareCalls   []sched.Call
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
	cfg.MaxPending = cmp.Or(cfg.MaxPending, max(cfg.MaxItems, 16*min(cfg.MaxItems, Unlimited/16)))
	if cfg.OnError == nil {
		cfg.OnError = func(batch []T, err error) {
			slog.Error("workpool: batch not flushed", "pool", p.Name(), "items", len(batch), "err", err)
		}
	}
	b := &Batcher[T]{cfg: cfg, pool: p}
	b.flushes.Init(p.core)
	return b, nil
}

// An adder is a call of Add that waits for room.
type adder[T any] struct {
	item     T
	size     int
	node     list.Node[*adder[T]]
	answered atomic.Bool
	answer   chan error // has room for the one answer
}

// Add puts item in the next batch. It blocks only while MaxPending items are
// pending, and then returns ctx.Err() if ctx ends first. It returns [ErrClosed]
// if the Batcher is closed, or if the pool is and a new batch would be needed.
// After an error the item is the caller's. Once warm, Add does not allocate.
//
// A running task that passes its context may add while the pool drains, and
// lends its slot to the flushes while it waits.
func (b *Batcher[T]) Add(ctx context.Context, item T) error {
	if ctx == nil {
		return errNilContext
	}
	size := 0
	if b.cfg.Size != nil {
		size = max(b.cfg.Size(item), 0)
	}
	b.mu.Lock()
	if b.filling == nil && b.pool.Closed() {
		b.mu.Unlock()
		if !b.pool.core.Accepts(b.pool.core.Caller(ctx)) {
			return ErrClosed
		}
		b.mu.Lock()
	}
	switch {
	case b.closed:
		b.mu.Unlock()
		return ErrClosed
	case b.pending < b.cfg.MaxPending:
		b.accept(item, size)
		b.mu.Unlock()
		return nil
	}
	a := b.spareAdders.Get()
	if a.answer == nil {
		a.answer = make(chan error, 1)
	}
	a.item, a.size = item, size
	a.answered.Store(false)
	b.adders.PushBack(&a.node, a)
	b.mu.Unlock()
	return b.awaitRoom(ctx, a)
}

// awaitRoom returns a's answer, which is ctx's error if that comes first.
func (b *Batcher[T]) awaitRoom(ctx context.Context, a *adder[T]) (err error) {
	heard := false
	if caller := b.pool.core.Caller(ctx); caller.Live() {
		err = b.flushes.Await(ctx, caller, a.answered.Load)
	} else { // the engine need not look at this wait after each flush
		select {
		case err = <-a.answer:
			heard = true
		case <-ctx.Done():
			err = ctx.Err()
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if !heard && a.answered.Load() {
		err = <-a.answer
	}
	a.node.Remove()
	if a.item = *new(T); len(b.spareAdders) < keepAdders {
		b.spareAdders.Put(a)
	}
	return err
}

func (a *adder[T]) tell(err error) {
	a.node.Remove()
	a.answered.Store(true)
	a.answer <- err
}

// A flushWaiter is a call of Flush. It waits for the oldest batches.
type flushWaiter struct {
	node   list.Node[*flushWaiter]
	newest uint64       // the serial number of the last of them
	left   atomic.Int64 // how many have not ended
	errs   []error
}

// Flush sends the batch that is filling, and blocks until every item accepted so
// far has been through Flush or OnError. It returns the errors of the batches
// that it waited for, which OnError gets too, or ctx.Err() if ctx ends first. The
// batches are unaffected by ctx. A running task that passes its context lends
// its slot while it waits.
func (b *Batcher[T]) Flush(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	w := new(flushWaiter)
	b.mu.Lock()
	if last := b.batches.Back(); last != nil {
		w.newest = last.serial
		w.left.Store(int64(b.batches.Len()))
		b.waiters.PushBack(&w.node, w)
	}
	b.seal()
	b.mu.Unlock()

	err := b.flushes.Await(ctx, b.pool.core.Caller(ctx), func() bool { return w.left.Load() == 0 })
	b.mu.Lock()
	defer b.mu.Unlock()
	w.node.Remove()
	return cmp.Or(err, errors.Join(w.errs...))
}

// Close fails blocked and later calls of Add with [ErrClosed], and is then like
// [Batcher.Flush] with no deadline. It leaves the pool open, and may be called
// repeatedly. It lends no slot, so a task of the pool must call Flush first.
func (b *Batcher[T]) Close() error {
	b.mu.Lock()
	b.closed = true
	for a := range b.adders.All() {
		a.tell(ErrClosed)
	}
	b.mu.Unlock()
	b.flushes.Recheck()
	return b.Flush(context.Background())
}
