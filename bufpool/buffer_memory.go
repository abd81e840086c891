package bufpool

import (
	"bytes"
	"cmp"

	"github.com/basin/basin/internal/mem/bytesptr"
	"github.com/basin/basin/internal/mem/procpin"
	"github.com/basin/basin/objpool"
)

// This file has a Buffer take memory and give it back.
//
// Most buffers take one slice, of the usual size, whose bin is known. So makeRoom
// and Release try the front of this processor's private cache themselves, which
// saves a small buffer a quarter of its time. No cache is private in checked mode.

// An outgrown is memory that a buffer has left. It is held until Release,
// because the caller may still have a slice of it.
type outgrown struct {
	mem  []byte
	next *outgrown
}

var outgrowns = objpool.Pool[*outgrown]{New: func() *outgrown { return new(outgrown) }}

// Release empties the buffer and returns its memory to the pool. It may be
// repeated, and the buffer may be used again.
func (b *Buffer) Release() {
	if b.mem == nil {
		b.undo = undoNothing
		return
	}
	peak := max(b.peak, len(b.mem))
	if bin := b.pool.usual[b.use].Load(); bin == nil || !suits(bin.Cost, peak) {
		b.pool.learn(b.use, peak)
	} else if bin.Cost == cap(b.mem) && b.old == nil && !b.pool.Zero {
		id := procpin.Pin()
		if t := bin.Table(); t.Has(id) {
			if private := t.Cache(id).Private(); private.Open() && private.PushFront(bytesptr.Of(b.mem)) {
				procpin.Unpin(id)
				b.forget()
				return
			}
		}
		procpin.Unpin(id)
	}
	b.pool.Put(b.detach())
}

// detach returns the buffer's memory, and gives back all that it has outgrown.
func (b *Buffer) detach() []byte {
	for o := b.old; o != nil; o = b.old {
		b.pool.Put(o.mem)
		b.old, *o = o.next, outgrown{}
		outgrowns.Put(o)
	}
	mem := b.mem
	b.forget()
	return mem
}

func (b *Buffer) forget() { b.mem, b.read, b.peak, b.undo, b.wiped = nil, 0, 0, undoNothing, false }

// makeRoom makes n bytes available, when fewer are.
func (b *Buffer) makeRoom(n int) {
	if b.mem == nil && b.pool != nil {
		if bin := b.pool.usual[b.use].Load(); bin != nil && n <= bin.Cost && bin.Cost <= quickSize {
			id := procpin.Pin()
			if t := bin.Table(); t.Has(id) {
				if private := t.Cache(id).Private(); private.Open() {
					if x, ok := private.PopFront(); ok {
						b.mem = bytesptr.Slice(x, bin.Cost)[:0]
						procpin.Unpin(id)
						return
					}
				}
			}
			procpin.Unpin(id)
			mem, wasIdle := b.pool.take(bin.Cost)
			if b.mem = mem[:0]; !wasIdle {
				b.pool.learn(b.use, n)
			}
			return
		}
	}
	b.slideOrMove(n)
}

func (b *Buffer) slideOrMove(n int) {
	unread := b.unread()
	need := len(unread) + n
	if need < 0 {
		panic(bytes.ErrTooLarge)
	}
	// Slide down only to fill at most half. A nearly full queue is then not
	// copied on every write, and the n bytes last consumed stay intact, as
	// b.Write(b.Next(n)) needs.
	if need > b.Cap() || len(unread) > 0 && need > b.Cap()/2 {
		b.pool = cmp.Or(b.pool, &std)
		b.moveTo(b.pool.getLarger(b.Cap(), need, b.pool.usualSize(b.use)))
	}
	b.mem, b.read = append(b.mem[:0], unread...), 0
}

// moveTo gives the buffer other memory, without copying to it.
func (b *Buffer) moveTo(mem []byte) {
	largest := int(b.pool.state.Load().maxSize)
	switch {
	case b.mem == nil:
	case b.Cap() > largest:
		b.pool.Put(nil) // nobody else would get it, so it need only be counted
	default:
		o := outgrowns.Get()
		*o = outgrown{b.mem, b.old}
		b.old = o
	}
	b.mem, b.wiped = mem[:0], b.pool.Zero || cap(mem) > largest
}

// wipe zeroes the available bytes, unless that has been done for this memory.
func (b *Buffer) wipe() {
	if !b.wiped && b.mem != nil {
		clear(b.mem[len(b.mem):cap(b.mem)])
		b.wiped = true
	}
}
