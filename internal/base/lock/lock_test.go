package lock

import (
	"runtime"
	"sync"
	"testing"
)

func TestOneHolderAtATime(t *testing.T) {
	const goroutines, turns = 8, 2000
	var m Mutex
	var wg sync.WaitGroup
	count := 0
	for range goroutines {
		wg.Go(func() {
			for i := range turns {
				[]func(){m.Lock, m.LockPatiently}[i%2]()
				seen := count
				if i%100 == 0 {
					runtime.Gosched() // outlasts the others' pauses
				}
				count = seen + 1
				m.Unlock()
			}
		})
	}
	wg.Wait()
	if count != goroutines*turns {
		t.Errorf("count = %d, want %d", count, goroutines*turns)
	}
}
