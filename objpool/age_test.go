package objpool_test

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/basin/basin/internal/mem/aftergc"
	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
)

// ageAll returns once every pool has been told of at least two collections.
func ageAll(t *testing.T) {
	var calls atomic.Int32
	aftergc.Repeat(func(aftergc.Cycle) bool { return calls.Add(1) < 3 })
	memtest.CollectUntil(t, "pools have heard of two collections", func() bool { return calls.Load() == 3 })
}

func TestIdleValuesAreFreedByTheFirstCollectionAfterTheTimeout(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: 20 * time.Millisecond}
	for range 2 { // the second time, the timer has stopped
		use(&p, 100)
		o := p.Get()
		last, start := weak.Make(o), time.Now()
		p.Put(o)
		memtest.WaitUntil(t, "all are let go", func() bool { return p.Stats().Idle == 0 })
		if idle := time.Since(start); idle < p.IdleTimeout {
			t.Errorf("the last value was kept for only %v", idle)
		}
		if runtime.GC(); last.Value() != nil {
			t.Error("a value outlived the collection")
		}
	}
	runtime.KeepAlive(&p)
}

func TestBusyProcessorsValuesAreLetGoWithoutACollection(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: 20 * time.Millisecond}
	for range 2000 {
		use(&p, 4)
	}
	memtest.WaitUntil(t, "all are let go", func() bool { return p.Stats().Idle == 0 })
	if s := p.Stats(); s.Gets != 8000 || s.Puts != 8000 {
		t.Errorf("ageing upset the books: %+v", s)
	}
}

func TestABubblesClockAgesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := objpool.Pool[*object]{New: newObject, IdleTimeout: time.Hour}
		use(&p, 10)
		time.Sleep(24 * time.Hour)
		wantStats(t, &p, objpool.Stats{Gets: 10, Misses: 10, Puts: 10, Idle: 10})
	})
}

// golang/go#22950
func TestWorkingSetSurvivesCollections(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: time.Hour}
	use(&p, 1000)
	ageAll(t)
	ageAll(t)
	use(&p, 1000)
	wantStats(t, &p, objpool.Stats{Gets: 2000, Misses: 1000, Puts: 2000, Idle: 1000})
}

// golang/go#22950
func TestIdleValuesAreCollectedAgainAndAgain(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: 5 * time.Millisecond}
	for range 3 {
		use(&p, 1000)
		o := p.Get()
		last := weak.Make(o)
		p.Put(o)
		memtest.CollectUntil(t, "all are let go", func() bool { return p.Stats().Idle == 0 && last.Value() == nil })
	}
	if s := p.Stats(); s.Gets != 3003 || s.Puts != 3003 || s.Dropped != 0 {
		t.Errorf("ageing upset the books: %+v", s)
	}
}

func TestPoolGivesWayNearTheMemoryLimit(t *testing.T) {
	const size = 1 << 20
	p := objpool.Pool[*[size]byte]{New: func() *[size]byte { return new([size]byte) }, IdleTimeout: time.Hour}
	p.Prewarm(32)

	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 40))
	ageAll(t)
	wantStats(t, &p, objpool.Stats{Idle: 32})

	debug.SetMemoryLimit(36 * size)
	memtest.CollectUntil(t, "the pool gives way", func() bool { return p.Stats().Idle == 0 })
}

func TestUnreachablePoolIsCollected(t *testing.T) {
	p := &objpool.Pool[*object]{IdleTimeout: time.Hour}
	o := new(object)
	pool, value := weak.Make(p), weak.Make(o)
	p.Put(o)
	ageAll(t)
	runtime.KeepAlive(p)
	memtest.CollectUntil(t, "both are collected", func() bool { return pool.Value() == nil && value.Value() == nil })
}

func TestPoolDoesNotHoldWhatItHandedOut(t *testing.T) {
	p := objpool.Pool[*object]{New: newObject, IdleTimeout: time.Hour}
	use(&p, 200)
	var taken []weak.Pointer[object]
	for range 200 {
		taken = append(taken, weak.Make(p.Get()))
	}
	for _, w := range taken {
		memtest.CollectUntil(t, "an abandoned value is collected", func() bool { return w.Value() == nil })
	}
	runtime.KeepAlive(&p)
}
