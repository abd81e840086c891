package workpool

import (
	"context"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/sched"
)

// A batch is the task that flushes some items.
//
// It is filling until it is sealed: by being full, by Flush, or by starting to
// run. It is due once it is sealed or MaxDelay has passed, and is then sent to
// the pool, under Ordered only when it is the oldest. It ends in Run or in Lost.
//
// The methods of Batcher in this file need its lock, unless they say otherwise.
type batch[T any] struct {
	b      *Batcher[T]
	node   list.Node[*batch[T]]
	serial uint64
	items  []T
	bytes  int

	deadline  time.Time
	due, sent bool
	call      *sched.Call
	reported  error // what OnError was given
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
	b.pending++
	if len(t.items) == b.cfg.MaxItems || size > 0 && t.bytes >= b.cfg.MaxBytes {
		b.seal()
	}
}

func (b *Batcher[T]) open() {
	b.serial++
	t := b.spareBatches.Get()
	*t = batch[T]{b: b, serial: b.serial, items: t.items, deadline: time.Now().Add(b.cfg.MaxDelay)}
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

// seal closes the batch that is filling, if any, to further items.
func (b *Batcher[T]) seal() {
	if t := b.filling; t != nil {
		b.filling, t.due = nil, true
		b.timer.Stop()
		b.send(t)
	}
}

// send submits t, which may be nil, if its time has come.
func (b *Batcher[T]) send(t *batch[T]) {
	if t == nil || !t.due || t.sent || b.cfg.Ordered && t != b.batches.Front() {
		return
	}
	// Flush may keep its context, so those cannot be reused, only made in bulk.
	if len(b.spareCalls) == 0 {
		b.spareCalls = make([]sched.Call, 32)
	}
	t.sent, t.call, b.spareCalls = true, &b.spareCalls[0], b.spareCalls[1:]
	t.call.Init(b.pool.core, context.Background())
	if err := b.pool.core.Submit(&sched.Request{Task: t, Set: &b.flushes, IfFull: sched.Insist, Owed: true}); err != nil {
		go func() {
			b.pool.core.CallBack("OnError", func() { t.Lost(err) })
			b.flushes.Recheck()
		}()
	}
}

func (t *batch[T]) Call() *sched.Call { return t.call }

func (t *batch[T]) Run(ctx context.Context) error {
	err := t.b.cfg.Flush(ctx, t.contents())
	if err != nil {
		t.report(err) // if OnError panics, Lost follows
	}
	t.end()
	return err
}

func (t *batch[T]) Lost(err error) {
	defer t.end()
	if t.reported == nil {
		t.report(err)
	}
}

func (*batch[T]) Finish(error) {}

func (t *batch[T]) report(err error) {
	t.reported = err
	t.b.cfg.OnError(t.contents(), err)
}

// contents seals t and returns its items.
func (t *batch[T]) contents() []T {
	t.b.mu.Lock()
	defer t.b.mu.Unlock()
	if t.b.filling == t {
		t.b.seal()
	}
	return t.items[:len(t.items):len(t.items)]
}

// end recycles t, and gives its room to the calls of Add that wait. Those that
// have lent their slots notice when the engine finishes t.
func (t *batch[T]) end() {
	b := t.b
	clear(t.items)
	b.mu.Lock()
	defer b.mu.Unlock()
	for w := range b.waiters.All() {
		if t.serial <= w.newest {
			if t.reported != nil {
				w.errs = append(w.errs, t.reported)
			}
			w.left.Add(-1)
		}
	}
	t.node.Remove()
	b.pending -= len(t.items)
	t.items, t.call, t.reported = t.items[:0], nil, nil
	if !b.closed && len(b.spareBatches) <= b.cfg.MaxPending/b.cfg.MaxItems {
		b.spareBatches.Put(t)
	}
	for b.adders.Len() > 0 && b.pending < b.cfg.MaxPending {
		a := b.adders.Front()
		b.accept(a.item, a.size)
		a.tell(nil)
	}
	b.send(b.batches.Front())
}
