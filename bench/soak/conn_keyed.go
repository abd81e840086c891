package main

import (
	"context"
	"time"

	"github.com/basin/basin/connpool"
)

// A fleet has more servers than connections, so that its keys must share.
const fleetSize, fleetMaxOpen = 9, 6

// A fleet is a connpool.Keyed whose keys are the servers themselves.
type fleet struct {
	books   *books
	servers []*backend
	pool    *connpool.Keyed[*backend, *conn]
}

func newFleet(books *books, d dice) *fleet {
	f := &fleet{books: books}
	for i := range fleetSize {
		f.servers = append(f.servers, newServer(books, d.fork(), connConfigs[i%len(connConfigs)]))
	}
	f.pool = must(connpool.NewKeyed(connpool.KeyedConfig[*backend, *conn]{
		MaxOpen: fleetMaxOpen,
		Config:  func(b *backend) connpool.Config[*conn] { return b.cfg },
	}))
	return f
}

func (f *fleet) borrow(d dice) {
	ctx, cancel := d.impatient(context.Background())
	defer cancel()
	b := pick(d, f.servers...)
	if lease, err := f.pool.Acquire(ctx, b); err == nil {
		b.hold(d, lease)
	}
	if s := f.pool.Stats(); s.Open > fleetMaxOpen {
		f.books.report(limitPassed, "keyed: %d connections are open", s.Open)
	}
}

// disturb clears a key, and takes its server down for a while.
func (f *fleet) disturb(d dice) {
	b := pick(d, f.servers...)
	b.down.Store(true)
	f.pool.Clear(b)
	time.Sleep(d.upTo(50 * time.Millisecond))
	b.down.Store(false)
}

// audit checks that the books balance, now and then.
func (f *fleet) audit() {
	var s connpool.Stats
	var dialled, closed uint64
	if !eventually(func() bool {
		s, dialled, closed = f.pool.Stats(), 0, 0
		for _, b := range f.servers {
			dialled, closed = dialled+b.dialled.Load(), closed+b.closed.Load()
		}
		return balanced(s, dialled, closed) && f.pool.Keys() <= s.Open
	}) {
		f.books.report(wrongStats, "keyed: Stats are %+v, with %d keys, %d dialled and %d closed", s, f.pool.Keys(), dialled, closed)
	}
}
