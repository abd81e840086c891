// Package aftergc calls functions after garbage collections.
//
// It has no goroutine, timer or channel, so it may be used from any synctest
// bubble: the calls come from the runtime's finalizer goroutine, which is in
// none. It does nothing while no function is registered.
package aftergc

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

// A Cycle describes the process just after a collection.
type Cycle struct {
	Now   time.Time // by the real clock
	Tight bool      // live memory is near GOMEMLIMIT
}

var (
	mu    sync.Mutex
	funcs []func(Cycle) bool
	armed bool // run is running, or will after the next collection
)

// Repeat calls f after each collection until it returns false. Collections in
// quick succession may share a call. f must not block.
//
// Between the end of one call and the start of the next, a collection has
// stopped the world.
func Repeat(f func(Cycle) bool) {
	mu.Lock()
	defer mu.Unlock()
	funcs = append(funcs, f)
	if !armed {
		armed = true
		arm()
	}
}

// arm has run called after the next collection to begin: one that is under way
// takes every new object for live.
//
// It does not use runtime.AddCleanup. Go 1.26 queues a cleanup on the processor
// that sweeps its object, and strands it there if GOMAXPROCS falls before the
// sweep ends, which would end these calls for good. Finalizers share one queue.
func arm() {
	// The bait holds a pointer so that it is not batched with other tiny
	// objects, which could keep it alive.
	runtime.SetFinalizer(new(*byte), func(**byte) { run() })
}

func run() {
	mu.Lock()
	due := funcs
	funcs = nil
	mu.Unlock()

	c := Cycle{Now: time.Now(), Tight: tight()}
	due = slices.DeleteFunc(due, func(f func(Cycle) bool) bool { return !f(c) })

	mu.Lock()
	defer mu.Unlock()
	if armed = len(due)+len(funcs) > 0; armed {
		funcs = append(due, funcs...)
		arm()
	}
}

// Only run reads into these, and it never overlaps itself.
var usage = []metrics.Sample{
	{Name: "/gc/heap/live:bytes"},
	{Name: "/memory/classes/heap/stacks:bytes"},
	{Name: "/memory/classes/metadata/other:bytes"},
	{Name: "/memory/classes/metadata/mspan/inuse:bytes"},
	{Name: "/memory/classes/other:bytes"},
}

// tight reports whether what the collector cannot free fills four fifths of
// the memory limit. From there on it runs four times as often as by default.
func tight() bool {
	// This only reads the limit. Package metrics would first build its tables,
	// which a program with no limit need not pay for.
	ceiling := uint64(debug.SetMemoryLimit(-1))
	if ceiling == math.MaxInt64 {
		return false
	}
	metrics.Read(usage)
	var used uint64
	for _, s := range usage {
		if s.Value.Kind() == metrics.KindUint64 {
			used += s.Value.Uint64()
		}
	}
	return used >= ceiling/5*4
}
