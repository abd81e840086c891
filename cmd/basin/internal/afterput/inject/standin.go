//go:build ignore

// This file is added, with owned.go and the facts, to a package that only the generated main
// package of a test imports. So little is compiled again when it changes.
//
// Nothing here may order one goroutine after another, for that would hide
// races. So the tables have no lock, and are hidden from the race detector. A
// lost update or a collision can cost a check, but never makes a false report.

package testdeps

import (
	"internal/runtime/atomic" // which the race detector does not see
	"runtime"
	"sync"
	"unsafe"
)

// Checks are thorough until a call stack has used up its allowance, and then
// brief, which bounds the cost of a hot loop.
const (
	holdBacks = 32 // Gets from one stack that pass over an idle value
	stocked   = 4  // the surplus at which a pool's users may count on its values

	markedBytes = 1 << 20 // marked in full from one stack,
	leastCharge = 4 << 10 // counting each Put as at least this
	fullSpan    = 4 << 20 // the most that is ever marked of one span
	briefSpan   = 1 << 10

	fullFrames  = 16 // shown for a Put
	briefFrames = 6
	hookFrames  = 2 // the hook, and the method of sync.Pool that called it

	maxSpans = 24
)

var (
	finder Finder

	// stacks holds what each call stack has spent.
	stacks [1 << 16]struct{ hash, spent uintptr }

	// idle holds the address of each marked value, shifted left by one, with a
	// low bit that is set if it was marked briefly. One word cannot be torn.
	idle [1 << 16]uintptr

	// lent holds the pool that each value last came from, and its last span then.
	lent [1 << 12]struct{ value, pool, last uintptr }

	pools [1 << 16]poolState
)

type poolState struct {
	addr    uintptr
	surplus int64 // of Puts over Gets
	empty   bool  // it has no New, and its users have been given nil
}

//go:norace
func stateOf(p *sync.Pool) *poolState {
	addr := uintptr(unsafe.Pointer(p))
	s := &pools[slot(addr)]
	if s.addr != addr {
		s.addr, s.surplus, s.empty = addr, 0, false
	}
	return s
}

func init() {
	finder.Learn(facts)
	setHooks()
}

//go:norace
func setHooks() {
	sync.BasinHooks.Probe, sync.BasinHooks.Reuse, sync.BasinHooks.Put = probeHook, reuseHook, putHook
}

// slot scatters addresses over 16 bits.
//
//go:norace
func slot(addr uintptr) uintptr { return uintptr(uint64(addr) * 0x9e3779b97f4a7c15 >> 48) }

// spend charges a call stack, and reports whether it had any allowance left.
//
//go:norace
func spend(stack []uintptr, charge, allowance uintptr) bool {
	var hash uintptr
	for _, pc := range stack {
		hash = hash*1000003 + pc
	}
	s := &stacks[slot(hash)]
	if s.hash != hash {
		s.hash, s.spent = hash, 0
	}
	if s.spent >= allowance {
		return false
	}
	s.spent += charge
	return true
}

// probeHook reads x for the caller, which is a race if x is idle. It
// reports whether x has any memory to watch.
//
//go:norace
func probeHook(x any) bool {
	var found [maxSpans]Span
	var pcs [hookFrames + 1]uintptr
	runtime.BasinCallers(pcs[:])
	spans := finder.Find(found[:0], x)
	for _, s := range spans {
		runtime.BasinProbe(s.Addr, pcs[hookFrames])
	}
	return len(spans) > 0
}

// putHook marks x as written by the pool's next user.
//
//go:norace
func putHook(p *sync.Pool, x any) {
	atomic.Xaddint64(&stateOf(p).surplus, 1)
	var found [maxSpans]Span
	spans := finder.Find(found[:0], x)
	if len(spans) == 0 {
		return
	}
	value, last := uintptr(spans[0].Addr), uintptr(spans[len(spans)-1].Addr)
	// A holder that goes, still full, from one pool to another has given up
	// its contents: the second is a pool of spare holders.
	if l := &lent[slot(value)%uintptr(len(lent))]; l.value == value && l.last == last && l.pool != uintptr(unsafe.Pointer(p)) && !spans[0].View {
		for spans[len(spans)-1].View {
			spans = spans[:len(spans)-1]
		}
	}

	var pcs [32]uintptr
	stack := pcs[hookFrames:max(runtime.BasinCallers(pcs[:]), hookFrames+1)]
	var total uintptr
	for _, s := range spans {
		runtime.BasinProbe(s.Addr, stack[0])
		total += s.Size
	}
	size, frames, record := uintptr(fullSpan), fullFrames, value<<1
	hot := !spend(stack, max(total, leastCharge), markedBytes)
	if hot {
		size, frames, record = briefSpan, briefFrames, value<<1|1
	}
	idle[slot(value)] = record
	var marks [maxSpans]runtime.BasinSpan
	for i, s := range spans {
		marks[i] = runtime.BasinSpan{Addr: s.Addr, Size: min(s.Size, size), View: s.View}
	}
	runtime.BasinMark(marks[:len(spans)], stack[:min(len(stack), frames)], hot)
}

// reuseHook reports whether Get may return x, which it then clears of marks.
// If not, x is dropped, and so stays marked for as long as anyone can reach it.
//
//go:norace
func reuseHook(p *sync.Pool, x any, replaceable bool) bool {
	pool := stateOf(p)
	surplus := atomic.Xaddint64(&pool.surplus, -1)
	if x == nil {
		pool.empty = true
		return true
	}
	_, plain := x.([]byte) // one is as good as another
	replaceable = (replaceable || pool.empty) && (plain || surplus < stocked)
	var found [maxSpans]Span
	spans := finder.Find(found[:0], x)
	if len(spans) == 0 {
		return true
	}
	value, size := uintptr(spans[0].Addr), uintptr(fullSpan)
	if record := idle[slot(value)]; record>>1 == value {
		idle[slot(value)] = 0
		if replaceable && sync.BasinHooks.CountingAllocs == 0 {
			var pcs [32]uintptr
			if spend(pcs[:runtime.BasinCallers(pcs[:])], 1, holdBacks) {
				return false
			}
		}
		if record&1 != 0 {
			size = briefSpan
		}
	}
	for _, s := range spans {
		runtime.BasinUnmark(runtime.BasinSpan{Addr: s.Addr, Size: min(s.Size, size)})
	}
	l := &lent[slot(value)%uintptr(len(lent))]
	l.value, l.pool, l.last = value, pool.addr, uintptr(spans[len(spans)-1].Addr)
	return true
}
