package workpool

import (
	"context"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/sched"
)

// keepWaiters is how many records of blocked calls a Batcher keeps for reuse.
const keepWaiters = 64

// A batchWaiter is a call of Add that waits for room, or of Flush that waits for the
// oldest batches. If it is a task's, the flushes may run in that task's slot.
type batchWaiter[T any] struct {
	node     list.Node[*batchWaiter[T]]
	ticket   sched.Ticket
	released bool
	err      error

	// For Add.
	item T
	size int

	// For Flush.
	newest uint64  // the serial number of the last of those batches
	errs   []error // theirs, if there is an OnError
}

// release decides w's outcome, and moves it to a list that must then be punched.
// It needs the Batcher's lock.
func (w *batchWaiter[T]) release(to *list.List[*batchWaiter[T]], err error) {
	w.node.Remove()
	w.released, w.err = true, err
	to.PushBack(&w.node, w)
}

// punch lets waiters go on. It needs the engine's lock.
func punch[T any](released *list.List[*batchWaiter[T]]) {
	for w := range released.All() {
		w.node.Remove()
		w.ticket.Punch()
	}
}

// admit releases the calls of Add that can now be answered, in turn. It needs the lock.
func (b *Batcher[T]) admit(released *list.List[*batchWaiter[T]]) {
	for w := range b.adders.All() {
		err := b.refusal()
		if err == nil && !b.hasRoom(w.size) {
			return
		}
		if err == nil {
			b.accept(w.item, w.size)
		}
		w.release(released, err)
	}
}

// admitNow is admit for a caller that is not a flush.
func (b *Batcher[T]) admitNow() {
	var released list.List[*batchWaiter[T]]
	if b.admit(&released); released.Len() > 0 {
		b.pool.core.Locked(func() { punch(&released) })
	}
}

// await puts w in a queue, and returns its outcome, or ctx's error if that comes first.
// It needs the lock, and lets go of it meanwhile.
func (b *Batcher[T]) await(ctx context.Context, queue *list.List[*batchWaiter[T]], w *batchWaiter[T]) error {
	queue.PushBack(&w.node, w)
	b.mu.Unlock()
	caller := b.pool.core.Caller(ctx)
	err := b.flushes.Await(ctx, caller, &w.ticket)
	b.mu.Lock()
	switch {
	case err == nil:
	case w.released: // just too late to give up
		b.mu.Unlock()
		_ = b.flushes.Await(context.Background(), caller, &w.ticket)
		b.mu.Lock()
	default:
		w.node.Remove()
		b.admitNow() // a smaller item may have been waiting behind it
		return err
	}
	return w.err
}

func (b *Batcher[T]) recycle(w *batchWaiter[T]) {
	if *w = (batchWaiter[T]{}); len(b.spareWaiters) < keepWaiters {
		b.spareWaiters.Put(w)
	}
}
