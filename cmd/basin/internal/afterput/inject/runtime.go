//go:build ignore

// This file is added to the runtime. It gives the race detector a context that
// belongs to no goroutine, as the runtime does for timers. Having no goroutine,
// the stand-in needs no scheduling, is in no synctest bubble, and is invisible
// to tests that look for leaked goroutines.

package runtime

import (
	"internal/abi"
	"unsafe"
)

// A BasinSpan is memory to mark.
type BasinSpan struct {
	Addr unsafe.Pointer
	Size uintptr
	View bool // it is what the value refers to, and not the value itself
}

var basin struct {
	lock mutex

	// Hot loops have a stand-in of their own, so as not to push other Puts out
	// of the history that the detector keeps for a context.
	cold, hot basinStandIn

	// Only the addresses of these count, as points of synchronization.
	handOver, tick uint64
}

// A basinStandIn is a succession of contexts. A context's writes are forgotten
// when its history has overflowed, or when a new goroutine takes its slot, of
// which the detector has 256 and reuses the oldest. So a context retires young.
type basinStandIn struct {
	contexts [8]uintptr // the first is at work
	marks    int        // made by it
	born     uint64     // goroutines created before it
}

func (s *basinStandIn) context(parent uintptr, hot bool) uintptr {
	now := sched.goidgen.Load()
	if s.contexts[0] == 0 || now-s.born > 64 || !hot && s.marks >= 1024 {
		last := len(s.contexts) - 1
		if s.contexts[last] != 0 {
			racectxend(s.contexts[last])
		}
		for i := last; i > 0; i-- {
			s.contexts[i] = s.contexts[i-1]
		}
		s.contexts[0], s.marks, s.born = racectxstart(abi.FuncPCABIInternal(basinMarkValue)+1, parent), 0, now
	}
	s.marks++
	return s.contexts[0]
}

// These stand at the top of a stack in the race detector's report, and tell
// the command that reads it what kind of access it was.

func basinMarkValue() { print("value") }
func basinMarkView()  { print("view") }
func basinProbe()     { print("probe") }

// BasinCallers fills pcs with the return addresses of the physical frames,
// beginning with its caller's.
//
//go:noinline
func BasinCallers(pcs []uintptr) int {
	if tracefpunwindoff() || getg().m.hasCgoOnStack() {
		return callers(1, pcs)
	}
	return fpTracebackPCs(unsafe.Pointer(getfp()), pcs)
}

// BasinProbe reads addr on behalf of the call at pc.
func BasinProbe(addr unsafe.Pointer, pc uintptr) {
	racereadrangepc(addr, 1, pc, abi.FuncPCABIInternal(basinProbe)+1)
}

// BasinMark has the stand-in write to the spans, as far as the race detector
// knows, from the given stack. The write follows all that the caller has done,
// and nothing is ever ordered after it.
func BasinMark(spans []BasinSpan, stack []uintptr, hot bool) {
	gp := getg()
	if gp.raceignore != 0 {
		return
	}
	lock(&basin.lock)
	caller, standIn := gp.racectx, &basin.cold
	if hot {
		standIn = &basin.hot
	}
	ctx := standIn.context(caller, hot)
	racerelease(unsafe.Pointer(&basin.handOver))

	gp.racectx = ctx
	raceacquire(unsafe.Pointer(&basin.handOver))
	// A finalizer is ordered after everybody's present. Move past that.
	racerelease(unsafe.Pointer(&basin.tick))
	for i := len(stack) - 1; i >= 0; i-- {
		racefuncenter(stack[i])
	}
	for _, s := range spans {
		pc := abi.FuncPCABIInternal(basinMarkValue)
		if s.View {
			pc = abi.FuncPCABIInternal(basinMarkView)
		}
		racewriterangepc(s.Addr, s.Size, 0, pc+1)
	}
	for range stack {
		racefuncexit()
	}
	gp.racectx = caller

	// The detector sees no race within a slot. If the stand-in has just taken
	// the caller's, this finds the caller another.
	racerelease(unsafe.Pointer(&basin.handOver))
	unlock(&basin.lock)
}

// BasinUnmark has the race detector forget every access to a span.
func BasinUnmark(s BasinSpan) {
	if isvalidaddr(s.Addr) {
		racemalloc(s.Addr, s.Size)
	}
}
