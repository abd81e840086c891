// Package shop has a pool of each shape. It is written for Go 1.16.
package shop

import (
	"bytes"
	"runtime"
	"sync"

	"example.com/dep"
)

type order struct{ items [64]int }

func newOrder() interface{} { return new(order) }

var (
	steady  = sync.Pool{New: newOrder}
	pointed = &sync.Pool{New: func() interface{} { return new(order) }}
	leaky   = sync.Pool{New: newOrder}
	emptied = sync.Pool{New: func() interface{} { return new(bytes.Buffer) }}
	growing = sync.Pool{New: func() interface{} { return new(bytes.Buffer) }}
	classes [3]sync.Pool
	pair    struct{ left, right sync.Pool }
	idle    sync.Pool
	names   = wrap(func() interface{} { return new(string) })
	numbers = wrap(func() interface{} { return new(int) })
)

// This is used before package os has started.
var _ = cycle(&steady)

type Till struct {
	receipts sync.Pool
	bare     sync.Pool
}

func NewTill() *Till {
	return &Till{receipts: sync.Pool{New: func() interface{} { return new(order) }}}
}

type wrapper struct{ pool sync.Pool }

func wrap(f func() interface{}) *wrapper {
	w := new(wrapper)
	w.pool.New = func() interface{} { return f() }
	return w
}

func cycle(p *sync.Pool) bool {
	x := p.Get()
	if x == nil {
		x = new(order)
	}
	p.Put(x)
	return true
}

// Trade takes 100 values from most pools.
func Trade() {
	var tills [4]*Till
	for i := range tills {
		tills[i] = NewTill()
	}
	for i := 0; i < 100; i++ {
		for _, p := range []*sync.Pool{&steady, pointed, &classes[i%3], &pair.left, &pair.right, &names.pool, &numbers.pool, &tills[i%4].receipts} {
			cycle(p)
		}
		tills[i%4].bare.Get()
		leaky.Get()
		b := growing.Get().(*bytes.Buffer)
		b.Reset()
		b.WriteString("a receipt")
		if i == 50 {
			b.Write(make([]byte, 4<<20))
		}
		growing.Put(b)
		dep.Use()
	}
	for i := 0; i < 20; i++ {
		cycle(&emptied)
		runtime.GC()
		runtime.GC()
	}
}
