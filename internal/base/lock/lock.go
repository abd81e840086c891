// Package lock provides a mutex for critical sections that are brief and hot.
package lock

import "sync"

// The pauses are in iterations of an empty loop. The first is about 3 µs, which is what
// it can cost to move a pool's state to another processor and back. With a shorter one,
// two processors can spend most of their time doing so.
const (
	firstPause = 8192
	lastPause  = 32768
)

// A Mutex is a [sync.Mutex] that backs off before it parks.
//
// A sync.Mutex spins only if its processor has nothing else to run, so in a busy
// program each collision parks a goroutine. When it does spin, it takes the lock
// the moment it is free, and all that the lock guards moves between caches at
// every turn. Keeping away for a while lets the holder take many turns in a row.
//
// It is as fair as a sync.Mutex, whose TryLock fails once a waiter is starving.
type Mutex struct{ mu sync.Mutex }

// Lock locks m, blocking until it can.
func (m *Mutex) Lock() {
	if !m.mu.TryLock() {
		m.lockSlow(1)
	}
}

// LockPatiently is Lock, but keeps away four times as long. It is for a caller that does so
// little between its turns that it gains nothing by running beside the holder.
func (m *Mutex) LockPatiently() {
	if !m.mu.TryLock() {
		m.lockSlow(4)
	}
}

func (m *Mutex) lockSlow(patience int) {
	for pause := firstPause; pause <= lastPause; pause *= 2 {
		for range patience * pause { // touches no memory, unlike polling the lock
		}
		if m.mu.TryLock() {
			return
		}
	}
	m.mu.Lock()
}

// Unlock unlocks m.
func (m *Mutex) Unlock() { m.mu.Unlock() }
