package main

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
)

type object struct {
	owned atomic.Bool
	uses  int // not atomic, so that the race detector checks each handover
}

type node struct {
	owner *uint64 // the only reference to it, so the collector must see it
}

// memoryLoad exercises objpool, bufpool and slab.
type memoryLoad struct {
	books   *books
	objects []*objpool.Pool[*object]
	buffers []*bufpool.Pool
	slabs   *objpool.Pool[*slab.Slab[node]]
	returns chan func() // each gives something back, on whichever goroutine takes it
}

func newMemoryLoad(b *books, d dice) *memoryLoad {
	newObject := func() *object { return new(object) }
	slabs := objpool.Of[slab.Slab[node]]()
	slabs.IdleTimeout = idleTimeout
	return &memoryLoad{
		books: b,
		objects: []*objpool.Pool[*object]{
			{New: newObject},
			{New: newObject, MaxIdle: 50, IdleTimeout: idleTimeout,
				Keep: func(o *object) bool { return o.uses < 100 },
				Reset: func(*object) {
					if d.oneIn(500) {
						panic(errPlanned)
					}
				}},
		},
		buffers: []*bufpool.Pool{
			{IdleTimeout: idleTimeout},
			{MaxSize: 16 << 10, MaxRetained: 128 << 10, Zero: true},
		},
		slabs:   slabs,
		returns: make(chan func(), 16),
	}
}

func (l *memoryLoad) actors() []func(dice) {
	// A use is brief beside the other actors' steps.
	uses := func(d dice) {
		for range 16 {
			l.use(d)
		}
	}
	return []func(dice){uses, uses, uses, uses, l.disturb}
}

// use takes something from a pool, and gives it back or leaves that to another
// goroutine.
func (l *memoryLoad) use(d dice) {
	giveBack := pick(d, l.takeObjects, l.takeSlice, l.takeBuffer, l.takeSlab)(d)
	d.dawdle()
	if d.oneIn(2) {
		select {
		case l.returns <- giveBack:
			return
		case earlier := <-l.returns:
			earlier()
		}
	}
	giveBack()
}

func (l *memoryLoad) takeObjects(d dice) (giveBack func()) {
	p := pick(d, l.objects...)
	held := make([]*object, 1+d.IntN(100))
	for i := range held {
		held[i] = p.Get()
		if held[i].owned.Swap(true) {
			l.books.report(twoOwners, "objpool: Get returned an object that was in use")
		}
		held[i].uses++
	}
	l.books.objects.Add(uint64(len(held)))
	return func() {
		for _, o := range held {
			o.owned.Store(false)
			for put := false; !put; { // after a panic in Reset, o is still ours
				survive(func() { p.Put(o); put = true })
			}
		}
	}
}

// size returns a length up to 64 KiB, each magnitude as likely as the next.
func size(d dice) int { return 1 + d.IntN(1<<d.IntN(17)) }

// wantAll checks that nobody else has written to b.
func (l *memoryLoad) wantAll(b []byte, mark byte) {
	if bytes.Count(b, []byte{mark}) != len(b) {
		l.books.report(twoOwners, "bufpool: a slice of %d bytes holds another user's", len(b))
	}
}

func (l *memoryLoad) takeSlice(d dice) (giveBack func()) {
	p, mark := pick(d, l.buffers...), byte(d.Uint32())
	get, dirty := p.Get, d.oneIn(2)
	if dirty {
		get = p.GetDirty
	}
	b := get(size(d))
	b = b[:cap(b)]
	if p.Zero || !dirty {
		l.wantAll(b, 0)
	}
	copy(b, bytes.Repeat([]byte{mark}, len(b)))
	l.books.buffers.Add(1)
	return func() {
		l.wantAll(b, mark)
		p.Put(b)
	}
}

func (l *memoryLoad) takeBuffer(d dice) (giveBack func()) {
	b, mark := pick(d, l.buffers...).Buffer(), byte(d.Uint32())
	for range 3 {
		must(b.Write(bytes.Repeat([]byte{mark}, size(d))))
	}
	l.books.buffers.Add(1)
	return func() {
		l.wantAll(b.Bytes(), mark)
		b.Release()
		b.Release() // allowed, and must not free the memory twice
	}
}

func (l *memoryLoad) takeSlab(d dice) (giveBack func()) {
	s, mark := l.slabs.Get(), d.Uint64()
	var held []*node
	for range 1 + d.IntN(8) {
		held = append(held, s.New())
		row := s.Make(d.IntN(40))
		for i := range row {
			held = append(held, &row[i])
		}
	}
	for _, n := range held {
		if n.owner != nil {
			l.books.report(twoOwners, "slab: a new value was not zero")
		}
		n.owner = new(mark)
	}
	l.books.slabValues.Add(uint64(len(held)))
	return func() {
		for _, n := range held {
			if n.owner == nil || *n.owner != mark {
				l.books.report(twoOwners, "slab: a value changed under its owner")
			}
		}
		l.slabs.Put(s)
	}
}

// disturb clears and warms pools that are in use, and reads their Stats.
func (l *memoryLoad) disturb(d dice) {
	objects, buffers := pick(d, l.objects...), pick(d, l.buffers...)
	pick(d, objects.Clear, buffers.Clear, func() { objects.Prewarm(d.IntN(200)) }, func() { objects.Stats(); buffers.Stats() })()
	time.Sleep(d.upTo(50 * time.Millisecond))
}

func (l *memoryLoad) audit() {
	for len(l.returns) > 0 {
		(<-l.returns)()
	}
	for _, p := range l.objects {
		s := p.Stats()
		l.books.agree("objpool", "Puts", s.Puts, s.Gets)
		if p.MaxIdle > 0 && s.Idle > p.MaxIdle {
			l.books.report(limitPassed, "objpool: %d objects are idle", s.Idle)
		}
	}
	for _, p := range l.buffers {
		s := p.Stats()
		l.books.agree("bufpool", "Puts", s.Puts, s.Gets)
		if p.MaxRetained > 0 && s.RetainedBytes > p.MaxRetained {
			l.books.report(limitPassed, "bufpool: %d bytes are idle", s.RetainedBytes)
		}
	}
}

func (l *memoryLoad) close() {} // these pools need no closing
