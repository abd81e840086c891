package useafter

import (
	"runtime"
	"sync"
	"sync/atomic"
)

type reading struct {
	degrees float64
}

var readings = sync.Pool{New: func() any { return new(reading) }}

type thermometer struct{ latest atomic.Pointer[reading] }

func (t *thermometer) degrees() float64 { return t.latest.Load().degrees }

func (t *thermometer) record(r *reading) {
	readings.Put(t.latest.Swap(r)) // want `a value from the atomic pointer latest is put back, but a goroutine that loaded it at atomic.go:17 may still be using it`
}

func (t *thermometer) replace(r *reading) {
	if old := t.latest.Load(); t.latest.CompareAndSwap(old, r) {
		readings.Put(old) // want `a value from the atomic pointer latest`
	}
}

// Whoever takes the value out of a slot is its only owner.
var slot atomic.Pointer[reading]

func fillSlot(r *reading) { readings.Put(slot.Swap(r)) }

func slotIsEmpty() bool { return slot.Load() == nil }

func claimSlot() float64 {
	if r := slot.Load(); r != nil && slot.CompareAndSwap(r, nil) {
		return r.degrees
	}
	return 0
}

var (
	locked atomic.Pointer[reading]
	lock   sync.RWMutex
)

func readLocked() float64 {
	lock.RLock()
	defer lock.RUnlock()
	return locked.Load().degrees
}

func replaceLocked(r *reading) {
	lock.Lock()
	defer lock.Unlock()
	readings.Put(locked.Swap(r))
}

// Its callers count themselves as readers, and the writer waits for them.
var (
	counted atomic.Pointer[reading]
	readers atomic.Int32
)

func readCounted() float64 { return counted.Load().degrees }

func replaceCounted(r *reading) {
	old := counted.Swap(r)
	for readers.Load() > 0 {
		runtime.Gosched()
	}
	readings.Put(old)
}

// Nothing takes the value's place, so its owner has finished with it.
var final atomic.Pointer[reading]

func readFinal() float64 { return final.Load().degrees }

func closeFinal() {
	if r := final.Swap(nil); r != nil {
		readings.Put(r)
	}
}

// The loser of a race to fill the pointer puts back a value that nobody has seen.
func fillFinal(r *reading) {
	if !final.CompareAndSwap(nil, r) {
		readings.Put(r)
	}
}
