package racy

import (
	"runtime"
	"sync"
	"testing"
)

// The two goroutines also use a pool, which must not order them.
func TestOrdinaryRace(t *testing.T) {
	var first, second sync.Pool
	n, before := 0, runtime.NumGoroutine()
	go func() {
		n++
		first.Put(new(int))
	}()
	for runtime.NumGoroutine() > before {
		runtime.Gosched()
	}
	second.Put(new(int))
	n++
}

func TestFailure(t *testing.T) { t.Error("as it should") }
