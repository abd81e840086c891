// Package speed has a pool that pays many times over, and a place that lacks one.
package speed

import "sync"

type page [256 << 10]byte

var pages = sync.Pool{New: func() interface{} { return new(page) }}

type Printer struct{ sheets sync.Pool }

func NewPrinter() *Printer {
	return &Printer{sheets: sync.Pool{New: func() interface{} { return new(page) }}}
}

func (p *Printer) Print() { p.sheets.Put(p.sheets.Get()) }

func Render() { pages.Put(pages.Get()) }

var last *page

func Wasteful() { last = new(page) }

var stock sync.Pool

// Restock counts on getting back what it has just put, sooner or later.
func Restock() {
	for i := 0; i < 100; i++ {
		stock.Put(&last)
		if stock.Get() != nil {
			return
		}
	}
	panic("out of stock")
}
