package workpool

import (
	"context"
	"fmt"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/sched"
)

// A batch is some items that are flushed together.
//
// It is filling until it is sealed: by being full, by Flush, or by starting to
// run. It is due once it is sealed or MaxDelay has passed, and is then sent to
// the pool, under Ordered only when it is the oldest.
//
// The methods of Batcher in this file need its lock, unless they say otherwise.
type batch[T any] struct {
	node   list.Node[*batch[T]]
	serial uint64
	items  []T
	bytes  int

	deadline  time.Time
	due, sent bool
	err       error // why it failed
}

// hasRoom reports whether an item may be accepted. One of any size may be alone.
func (b *Batcher[T]) hasRoom(size int) bool {
	return b.stats.Pending == 0 || b.stats.Pending < b.cfg.MaxPending && size <= b.maxPendingBytes-b.stats.PendingBytes
}

// accept adds an item for which there is room.
func (b *Batcher[T]) accept(item T, size int) {
	if b.filling != nil && size > b.cfg.MaxBytes-b.filling.bytes {
		b.seal()
	}
	if b.filling == nil {
		b.open()
	}
	t := b.filling
	t.items, t.bytes = append(t.items, item), t.bytes+size
	b.stats.Pending++
	b.stats.PendingBytes += size
	if len(t.items) == b.cfg.MaxItems || size > 0 && t.bytes >= b.cfg.MaxBytes {
		b.seal()
	}
}

// list makes the pool flush b before it stops, and reports whether the pool is open.
func (b *Batcher[T]) list() bool {
	b.listed = true
	return b.pool.core.AddSink(&b.sink)
}

func (b *Batcher[T]) open() {
	if !b.listed {
		b.list()
	}
	b.serial++
	t := b.spareBatches.Get()
	*t = batch[T]{serial: b.serial, items: make([]T, 0, b.length), deadline: time.Now().Add(b.cfg.MaxDelay)}
	b.batches.PushBack(&t.node, t)
	b.filling = t
	if b.timer == nil {
		b.timer = time.AfterFunc(b.cfg.MaxDelay, b.expire)
	} else {
		b.timer.Reset(b.cfg.MaxDelay)
	}
}

// expire takes the lock. It may come late, for a batch that has been sealed.
func (b *Batcher[T]) expire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.filling; t != nil && !time.Now().Before(t.deadline) {
		t.due = true
		b.send(t)
	}
}

// drain acts on the closing of the pool. It takes the lock.
func (b *Batcher[T]) drain() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.listed = false
	b.seal()
}

// seal closes the batch that is filling, if any, to further items.
func (b *Batcher[T]) seal() {
	if t := b.filling; t != nil {
		b.filling, b.length, t.due = nil, len(t.items), true
		b.timer.Stop()
		b.send(t)
	}
}

// send submits t, which may be nil, if its time has come.
func (b *Batcher[T]) send(t *batch[T]) {
	if t == nil || !t.due || t.sent || b.cfg.Ordered && t != b.batches.Front() {
		return
	}
	f := b.newFlush(t)
	if err := b.pool.core.Submit(&sched.Request{Task: f, Set: &b.flushes, IfFull: sched.Insist, Owed: true}); err != nil {
		go f.refused(err)
	}
}

// A flush is the task for a batch, which ends in Run or in lost.
type flush[T any] struct {
	ctx      sched.Call
	b        *Batcher[T]
	batch    *batch[T]
	released list.List[*batchWaiter[T]] // those whose waits end with it
}

func (b *Batcher[T]) newFlush(t *batch[T]) *flush[T] {
	// Flush may keep its context, so these cannot be reused, only made in bulk.
	if len(b.spareFlushes) == 0 {
		b.spareFlushes = make([]flush[T], 32)
	}
	f := &b.spareFlushes[0]
	b.spareFlushes, t.sent = b.spareFlushes[1:], true
	f.b, f.batch = b, t
	f.ctx.Share(&b.ctx)
	return f
}

func (f *flush[T]) Call() *sched.Call { return &f.ctx }

func (f *flush[T]) Run(ctx context.Context) error {
	items, err := f.contents()
	if err == nil {
		err = f.b.cfg.Flush(ctx, items)
	}
	if err != nil {
		f.report(err) // if OnError panics, lost follows
	}
	f.end()
	return err
}

func (f *flush[T]) lost(err error) {
	defer f.end()
	if f.batch.err == nil {
		f.report(err)
	}
}

// Finish comes once f has given up its slot, so only then may a waiting task go on.
func (f *flush[T]) Finish(error) { punch(&f.released) }

// refused fails a batch that the pool will never see. It takes the lock.
func (f *flush[T]) refused(err error) {
	shield("OnError", f.b.pool.core.Path, func() { f.b.flushes.CallBack(func() { f.lost(err) }) })
	f.b.pool.core.Locked(func() { f.Finish(err) })
}

func (f *flush[T]) report(err error) {
	f.batch.err = err
	items, _ := f.contents()
	f.b.onError(items, err)
}

// contents seals the batch, and returns its items and any reason not to flush them.
func (f *flush[T]) contents() ([]T, error) {
	b, t := f.b, f.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.filling == t {
		b.seal()
	}
	items := t.items[:len(t.items):len(t.items)]
	// Shutdown only cancels a batch that has started.
	if b.stopped == sched.ErrShutdown { //nolint:errorlint // a failed Flush may wrap another pool's
		return items, nil
	}
	return items, b.stopped
}

// end recycles the batch, and gives its room to the calls of Add that wait.
func (f *flush[T]) end() {
	b, t := f.b, f.batch
	b.mu.Lock()
	defer b.mu.Unlock()
	t.node.Remove()
	b.count(t)
	for w := range b.flushers.All() {
		if oldest := b.batches.Front(); oldest != nil && oldest.serial <= w.newest {
			break
		}
		w.release(&f.released, nil)
	}
	f.batch, t.items, t.err = nil, nil, nil
	if !b.closed && len(b.spareBatches) <= b.cfg.MaxPending/b.cfg.MaxItems {
		b.spareBatches.Put(t)
	}
	b.admit(&f.released)
	b.send(b.batches.Front())
	if b.listed && b.batches.Len() == 0 {
		b.listed = false
		b.pool.core.RemoveSink(&b.sink)
	}
}

// count records the outcome of t.
func (b *Batcher[T]) count(t *batch[T]) {
	b.stats.Batches++
	b.stats.Pending -= len(t.items)
	b.stats.PendingBytes -= t.bytes
	if t.err == nil {
		b.stats.Flushed += uint64(len(t.items))
		return
	}
	b.stats.Failed += uint64(len(t.items))
	b.failedBatches++
	if b.cfg.OnError != nil {
		for w := range b.flushers.All() {
			if t.serial <= w.newest {
				w.errs = append(w.errs, t.err)
			}
		}
	} else if b.firstErr == nil {
		if b.firstErr = t.err; b.cfg.Ordered && b.stopped == nil {
			b.stopped = fmt.Errorf("workpool: the batcher stopped at a batch that failed: %w", t.err)
			b.seal()
		}
	}
}
