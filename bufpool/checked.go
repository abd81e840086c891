package bufpool

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/basin/basin/internal/base/checkmode"
)

func init() {
	checkmode.BufferBorrowers = func(pool any) []string {
		if p, ok := pool.(*Pool); ok && checkmode.Enabled {
			return p.init().ledger.Borrowers()
		}
		return nil
	}
}

// poisonByte fills idle slices in checked mode. It is not valid UTF-8, so a
// read after Put shows up as well as a write.
const poisonByte = 0xf7

func poison(b []byte) {
	b[0] = poisonByte
	for done := 1; done < len(b); {
		done += copy(b[done:], b[:done])
	}
}

// Looking over every idle slice would make each Get cost as much as the pool
// holds. So a Get looks over the last watchedSlices that were put, and leaves
// watchedBytes of them for the next Get to look over again.
const (
	watchedSlices = 128
	watchedBytes  = 256 << 10
)

// A ledger also watches the slices put most recently for writes.
type ledger struct {
	checkmode.Ledger[[]byte]

	mu      sync.Mutex
	watched [][]byte // idle and poisoned; oldest first
}

// Put records that b is idle. It panics if b already was.
func (l *ledger) Put(b []byte) {
	if l.StandsIn() && len(b) > 0 {
		// The stand-in watches b instead. Poison still shows up a string that
		// shares its memory, which the race detector may not see being read.
		l.MustNotBeIdle(b)
		poison(b[:min(len(b), watchedBytes)])
	}
	l.Ledger.Put(b)
}

// watch poisons b, which is about to be idle.
func (l *ledger) watch(b []byte) {
	if l.StandsIn() {
		return
	}
	b = b[:cap(b)]
	poison(b)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.watched) == watchedSlices {
		l.watched = slices.Delete(l.watched, 0, 1)
	}
	l.watched = append(l.watched, b)
}

func (l *ledger) unwatch(b []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watched = slices.DeleteFunc(l.watched, func(w []byte) bool { return &w[0] == &b[:1][0] })
}

// drop records that the pool has let go of b, which it was watching.
func (l *ledger) drop(b []byte) {
	l.unwatch(b)
	l.Forget(b)
}

// inspect panics if a watched slice has been written to.
func (l *ledger) inspect() {
	l.mu.Lock()
	defer l.mu.Unlock()
	total := 0
	for _, b := range l.watched {
		if fault := l.fault(b); fault != "" {
			poison(b) // it stays idle, and one report is enough
			panic(fault)
		}
		total += len(b)
	}
	l.watched = slices.DeleteFunc(l.watched, func(b []byte) bool {
		if total <= watchedBytes {
			return false
		}
		total -= len(b)
		return true
	})
}

// fault describes a write to the idle slice b, or returns "" if there was none.
func (l *ledger) fault(b []byte) string {
	if b[0] == poisonByte && bytes.Equal(b[1:], b[:len(b)-1]) {
		return ""
	}
	at := slices.IndexFunc(b, func(c byte) bool { return c != poisonByte })
	return fmt.Sprintf("bufpool: byte %d of an idle buffer was written after its Put at %s", at, l.PutSite(b))
}

// lend returns b, or under basin test perhaps a new slice, which is now in use.
func (p *Pool) lend(b []byte, wasIdle bool) []byte {
	if checkmode.Enabled {
		return p.checkOut(b, wasIdle)
	}
	return b
}

// checkOut records that b is in use. If b was idle, it must still be poisoned.
func (p *Pool) checkOut(b []byte, wasIdle bool) []byte {
	l := p.init().ledger
	b = b[:cap(b)]
	switch {
	case !wasIdle:
	case !l.StandsIn():
		l.unwatch(b)
		if fault := l.fault(b); fault != "" {
			l.Forget(b)
			panic(fault)
		}
	case !l.Reuse(b, true):
		b = make([]byte, len(b))
	}
	if wasIdle && p.Zero {
		clear(b)
	}
	l.Get(b)
	return b
}
