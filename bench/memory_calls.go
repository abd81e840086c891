package main

import "github.com/basin/basin/bench/harness"

// A way is an arm that repeats one call. Each caller gets its own from start.
type way struct {
	name  string
	start func() (call func())
}

// stateless returns a way whose callers can share call.
func stateless(name string, call func()) way { return way{name, func() func() { return call }} }

func (w way) loop(n int) {
	call := w.start()
	for range n {
		call()
	}
}

// oneCaller returns a workload in which one goroutine makes the calls.
func oneCaller(name, about string, ways []way, targets ...harness.Target) harness.Workload {
	w := harness.Workload{Name: name, Unit: "call", About: about, Targets: targets}
	for _, way := range ways {
		w.Arms = append(w.Arms, harness.Arm{Name: way.name, Run: func(b *harness.B) { b.Time(way.loop) }})
	}
	return w
}

// manyCallers returns the parallel form of the workload called name.
func manyCallers(name string, ways []way) harness.Workload {
	w := harness.Workload{Name: name + "Parallel", Unit: "call", About: name + " on every processor at once; the time is that of one processor."}
	for _, way := range ways {
		w.Arms = append(w.Arms, harness.Arm{Name: way.name, Run: func(b *harness.B) { b.Time(onEveryProcessor(way.loop)) }})
	}
	return w
}

// escape takes p to the heap, as passing it to a reader or a library would.
var escape = func([]byte) {}
