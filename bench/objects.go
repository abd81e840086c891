package main

import (
	"runtime"
	"sync"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/objpool"
)

// Every arm here and in buffers.go spells out its own loop: a call through a
// func value or an interface would cost a good part of what is being measured.

type object [1024]byte

// newObject is not inlined, so that the object is on the heap as a pooled one is.
//
//go:noinline
func newObject() *object { return new(object) }

// A record is a small object, such as a logger's event.
type record struct {
	words [3]int
	_     [104]byte // keeps other records off this cache line
}

//go:noinline
func newRecord() *record { return new(record) }

//go:noinline
func (r *record) fill(n int) { r.words = [3]int{n, n + 1, n + 2} }

const holdCount = 256

// An objectPool is one way to come by objects.
type objectPool struct {
	pairs  func(n int)     // gets, touches and puts one object, n times
	getAll func([]*object) // fills the slice
	putAll func([]*object)
}

func basinObjects() objectPool {
	p := &objpool.Pool[*object]{New: newObject}
	return objectPool{
		pairs: func(n int) {
			for range n {
				o := p.Get()
				o[0]++
				p.Put(o)
			}
		},
		getAll: func(held []*object) {
			for i := range held {
				held[i] = p.Get()
			}
		},
		putAll: func(held []*object) {
			for _, o := range held {
				p.Put(o)
			}
		},
	}
}

func syncObjects() objectPool {
	p := &sync.Pool{New: func() any { return newObject() }}
	return objectPool{
		pairs: func(n int) {
			for range n {
				o := p.Get().(*object)
				o[0]++
				p.Put(o)
			}
		},
		getAll: func(held []*object) {
			for i := range held {
				held[i] = p.Get().(*object)
			}
		},
		putAll: func(held []*object) {
			for _, o := range held {
				p.Put(o)
			}
		},
	}
}

func newObjects() objectPool {
	return objectPool{
		pairs: func(n int) {
			for range n {
				newObject()[0]++
			}
		},
		getAll: func(held []*object) {
			for i := range held {
				held[i] = newObject()
			}
		},
		putAll: func(held []*object) { clear(held) },
	}
}

// objectArms returns an arm for each way to come by objects.
func objectArms(run func(*harness.B, objectPool)) []harness.Arm {
	return []harness.Arm{
		{Name: harness.Basin, Run: func(b *harness.B) { run(b, basinObjects()) }},
		{Name: "sync.Pool", Run: func(b *harness.B) { run(b, syncObjects()) }},
		{Name: "new", Run: func(b *harness.B) { run(b, newObjects()) }},
	}
}

// usedArms write to each object between its Get and its Put. An atomic
// instruction waits for such writes, so it costs more here than in Pair.
func usedArms() []harness.Arm {
	basin := &objpool.Pool[*record]{New: newRecord}
	std := &sync.Pool{New: func() any { return newRecord() }}
	return timedArms(func(n int) {
		for i := range n {
			r := basin.Get()
			r.fill(i)
			basin.Put(r)
		}
	}, func(n int) {
		for i := range n {
			r := std.Get().(*record)
			r.fill(i)
			std.Put(r)
		}
	})
}

func usedFourArms() []harness.Arm {
	basin := &objpool.Pool[*record]{New: newRecord}
	std := &sync.Pool{New: func() any { return newRecord() }}
	return timedArms(func(n int) {
		var held [4]*record
		for range n {
			for i := range held {
				held[i] = basin.Get()
				held[i].fill(i)
			}
			for _, r := range &held {
				basin.Put(r)
			}
		}
	}, func(n int) {
		var held [4]*record
		for range n {
			for i := range held {
				held[i] = std.Get().(*record)
				held[i].fill(i)
			}
			for _, r := range &held {
				std.Put(r)
			}
		}
	})
}

func timedArms(basin, std func(n int)) []harness.Arm {
	return []harness.Arm{
		{Name: harness.Basin, Run: func(b *harness.B) { b.Time(basin) }},
		{Name: "sync.Pool", Run: func(b *harness.B) { b.Time(std) }},
	}
}

// onEveryProcessor returns a loop that runs loop on every processor at once.
func onEveryProcessor(loop func(n int)) func(n int) {
	return func(n int) {
		var wg sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			wg.Go(func() { loop(n) })
		}
		wg.Wait()
	}
}

func holdObjects(b *harness.B, p objectPool) {
	held := make([]*object, holdCount)
	b.Time(func(n int) {
		for range n {
			p.getAll(held)
			p.putAll(held)
		}
	})
}

// handOffObjects has up to the given number of batches under way. With few, the
// scheduler has the two goroutines take turns, often on one processor.
func handOffObjects(b *harness.B, p objectPool, batches int) {
	empty := make(chan []*object, batches)
	for range batches {
		empty <- make([]*object, holdCount)
	}
	b.Time(func(n int) {
		full := make(chan []*object, batches)
		go func() {
			defer close(full)
			for range n {
				held := <-empty
				p.getAll(held)
				full <- held
			}
		}()
		for held := range full {
			p.putAll(held)
			empty <- held
		}
	})
}

func collectBetweenUses(b *harness.B, p objectPool) {
	held := make([]*object, 1000)
	b.Time(func(n int) {
		for range n {
			p.getAll(held)
			p.putAll(held)
			clear(held)
			runtime.GC()
			runtime.GC()
		}
	})
}

func init() {
	pair := []harness.Target{harness.Beats(harness.Time, 1.05, "sync.Pool"), harness.NoAllocs()}
	register(
		harness.Workload{
			Name: "Pair", Unit: "pair", Targets: pair,
			About: "Get and Put of one 1 KiB object.",
			Arms:  objectArms(func(b *harness.B, p objectPool) { b.Time(p.pairs) }),
		},
		harness.Workload{
			Name: "PairParallel", Unit: "pair", Targets: pair,
			About: "Pair on every processor at once; the time is that of one processor.",
			Arms:  objectArms(func(b *harness.B, p objectPool) { b.Time(onEveryProcessor(p.pairs)) }),
		},
		harness.Workload{
			Name: "Used", Unit: "pair", Targets: pair,
			About: "Get an object, write three words to it through a call, and Put it.",
			Arms:  usedArms(),
		},
		harness.Workload{
			Name: "UsedFour", Unit: "batch",
			About:   "Used, holding four objects at a time.",
			Arms:    usedFourArms(),
			Targets: []harness.Target{harness.Beats(harness.Time, 1.5, "sync.Pool"), harness.NoAllocs()},
		},
		harness.Workload{
			Name: "Hold", Unit: "batch",
			About:   "Get 256 objects, then Put them.",
			Arms:    objectArms(holdObjects),
			Targets: []harness.Target{harness.Beats(harness.Time, 1.2, "sync.Pool")},
		},
		harness.Workload{
			Name: "Handoff", Unit: "batch",
			About:   "Get on one goroutine and Put on another, 256 objects at a time, with up to 64 batches under way so that both run at once.",
			Arms:    objectArms(func(b *harness.B, p objectPool) { handOffObjects(b, p, 64) }),
			Targets: []harness.Target{harness.Beats(harness.Time, 2, "sync.Pool")},
		},
		harness.Workload{
			Name: "HandoffInTurn", Unit: "batch",
			About: "Handoff with one batch under way, so that the goroutines take turns.",
			Arms:  objectArms(func(b *harness.B, p objectPool) { handOffObjects(b, p, 1) }),
		},
		harness.Workload{
			Name: "Collections", Unit: "round",
			About:   "Use 1,000 objects, run two collections, and repeat.",
			Arms:    objectArms(collectBetweenUses),
			Targets: []harness.Target{harness.Beats(harness.Bytes, 100, "sync.Pool")},
		},
	)
}
