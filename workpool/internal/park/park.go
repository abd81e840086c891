// Package park blocks goroutines that wait under a lock, as sync.Cond does. But each is
// woken by name, may give up when its context ends, and need not take the lock again.
package park

import (
	"context"
	"sync"
)

// A Spot is where one goroutine at a time parks. It is guarded by its user's lock.
type Spot struct {
	signal chan struct{} // has room for one
	parked bool          // its goroutine needs the signal
	next   *Spot         // in a Woken
}

// Park releases l, and blocks until s is woken. If ctx, which may be nil, ends first,
// Park takes l again and returns ctx.Err().
func (s *Spot) Park(ctx context.Context, l sync.Locker) error {
	if s.signal == nil {
		s.signal = make(chan struct{}, 1)
	}
	s.parked = true
	l.Unlock()
	if ctx == nil || ctx.Done() == nil {
		<-s.signal // cheaper than a select
		return nil
	}
	select {
	case <-s.signal:
		return nil
	case <-ctx.Done():
	}
	err := ctx.Err()
	if l.Lock(); s.parked {
		s.parked = false
		return err
	}
	l.Unlock()
	<-s.signal
	return nil
}

// Woken holds the goroutines that are to go on once the lock is released. The zero
// value is empty.
type Woken struct{ first *Spot }

// Add wakes s, if it is parked. It needs the lock.
func (w *Woken) Add(s *Spot) {
	if s.parked {
		s.parked, s.next, w.first = false, w.first, s
	}
}

// Take empties w, and returns what it held. It needs the lock.
func (w *Woken) Take() Woken {
	all := *w
	if all.first != nil {
		w.first = nil
	}
	return all
}

// Signal lets the goroutines go on. It is best called without the lock.
func (w Woken) Signal() {
	for s := w.first; s != nil; {
		signal := s.signal
		s.next, s = nil, s.next
		signal <- struct{}{}
	}
}
