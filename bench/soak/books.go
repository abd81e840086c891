package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
)

// A fault is a kind of broken promise.
type fault int

const (
	taskLost fault = iota
	taskRepeated
	taskMisplaced
	twoOwners
	closedWrongly
	limitPassed
	wrongStats
	strayPanic
	hang
	faultKinds
)

var faultNames = [faultKinds]string{
	taskLost:      "tasks lost",
	taskRepeated:  "tasks run twice",
	taskMisplaced: "tasks run though refused, late or out of order",
	twoOwners:     "objects, buffers or connections with two owners",
	closedWrongly: "connections not closed exactly once",
	limitPassed:   "limits passed",
	wrongStats:    "Stats that disagree with the soak's own counts",
	strayPanic:    "panics that were not planned",
	hang:          "hangs",
}

// logsPerFault is how many faults of each kind are described.
const logsPerFault = 5

// books counts what the soak did, and what went wrong.
type books struct {
	tasks, panics, drops, refusals atomic.Uint64
	lockedWaits, items             atomic.Uint64
	objects, buffers, slabValues   atomic.Uint64
	loans, dials, failedDials      atomic.Uint64

	mu     sync.Mutex // also held to write to log
	log    io.Writer
	faults [faultKinds]int
}

func (b *books) report(f fault, format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.faults[f]++; b.faults[f] <= logsPerFault {
		fmt.Fprintf(b.log, "FAULT: "+format+"\n", args...)
	}
}

func (b *books) logf(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	fmt.Fprintf(b.log, format+"\n", args...)
}

// agree reports a figure of a pool's Stats that is not what the soak counted.
func (b *books) agree(pool, figure string, got, want uint64) {
	if got != want {
		b.report(wrongStats, "%s: %s is %d, want %d", pool, figure, got, want)
	}
}

func (b *books) faultCounts() (each [faultKinds]int, total int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, n := range b.faults {
		total += n
	}
	return b.faults, total
}

// summarize prints the books, and reports whether they are free of faults.
func (b *books) summarize(w io.Writer) bool {
	fmt.Fprintf(w, "Tasks: %d run, of which %d panicked; %d dropped; %d refused.\n",
		b.tasks.Load(), b.panics.Load(), b.drops.Load(), b.refusals.Load())
	fmt.Fprintf(w, "Nested waits under a lock: %d. Items flushed in batches: %d.\n", b.lockedWaits.Load(), b.items.Load())
	fmt.Fprintf(w, "Memory: %d objects, %d buffers, %d slab values.\n", b.objects.Load(), b.buffers.Load(), b.slabValues.Load())
	fmt.Fprintf(w, "Connections: %d loans, %d dialled, %d dials failed.\n\n", b.loans.Load(), b.dials.Load(), b.failedDials.Load())
	each, total := b.faultCounts()
	for f, n := range each {
		fmt.Fprintf(w, "%6d %s\n", n, faultNames[f])
	}
	fmt.Fprintln(w)
	return total == 0
}
