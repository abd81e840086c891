package park

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/basin/basin/internal/base/lock"
	"github.com/basin/basin/workpool/internal/goroutine"
)

const giver, other goroutine.ID = 1, 2

// Package workpool tests that the yield breaks up a convoy.
func TestOnlyTheGiverOfABriefTurnYieldsAndOnlyOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		turn time.Duration
		then func(*Convoy)
		due  bool
	}{
		"a brief turn":        {brief - 1, func(*Convoy) {}, true},
		"another has arrived": {0, func(c *Convoy) { c.Arrive(other, new(lock.Mutex)) }, true},
		"a longer turn":       {brief, func(*Convoy) {}, false},
		"the next has woken":  {0, (*Convoy).Woke, false},
		"it has yielded":      {0, func(c *Convoy) { c.Arrive(giver, new(lock.Mutex)) }, false},
	} {
		var c Convoy
		c.Took(tc.turn)
		c.Gave(giver)
		if tc.then(&c); (c.giver.Load() == uint64(giver)) != tc.due {
			t.Errorf("%s: a yield is due: %t", name, !tc.due)
		}
	}
}

func TestOnlyTheGiverKeepsAwayWhileTheLockIsHeld(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var (
		c  Convoy
		mu lock.Mutex
		wg sync.WaitGroup
	)
	mu.Lock()
	held := true
	c.Took(0)
	c.Gave(giver)
	c.Arrive(other, &mu)
	wg.Go(func() {
		if c.Arrive(giver, &mu); held {
			t.Error("the giver went on while the lock was held")
		}
	})
	for range 100 {
		runtime.Gosched()
	}
	held = false
	mu.Unlock()
	wg.Wait()
}
