package child

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
)

func TestWatcherLearnsOfExtraPauses(t *testing.T) {
	var c collector
	busy := func(ended, pauses uint64) bool { return c.busy(collections{ended: ended, pauses: pauses}) }
	if busy(3, 6) || !busy(3, 7) || busy(4, 8) || !busy(5, 11) {
		t.Error("it does not follow two pauses a collection")
	}
	if c.rests(collections{ended: 5, pauses: 11}); busy(5, 11) || !busy(5, 12) {
		t.Error("it did not learn of a third pause")
	}
	if c.rests(collections{ended: 5, pauses: 12}); busy(6, 13) || !busy(6, 14) {
		t.Error("it did not recover from being told of a rest during a collection")
	}
}

// This would catch a runtime that counts its pauses in some other way.
func TestTurnLastsUntilACollectionHasEnded(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	live := make([]*int, 1<<20)
	for i := range live {
		live[i] = new(int)
	}
	defer runtime.KeepAlive(live)

	for range 100 {
		runtime.GC()
		c := &Conn{start: time.Now(), length: time.Hour}
		before := c.collector.read()
		if c.collector.rests(before); !c.Over() || c.Resume() {
			t.Fatal("the turn goes on with no collection under way")
		}
		done := make(chan struct{})
		go func() { runtime.GC(); close(done) }()
		for c.collector.read().pauses == before.pauses {
			runtime.Gosched()
		}
		caught := c.Resume()
		if caught {
			c.length = time.Since(c.start)
			for !c.Over() {
				runtime.Gosched()
			}
			if c.collector.read().ended == before.ended && time.Since(c.start) < patience {
				t.Fatal("the turn ended before the collection did")
			}
		}
		if <-done; caught {
			return
		}
	}
	t.Fatal("no collection was ever seen under way")
}
