package checkmode

import "sync"

// A standIn reaches the stand-in for a pool's next user that "basin test" builds
// into package sync. To the race detector it writes to each value that is put,
// so that a later touch is a race. In any other build its methods do nothing.
type standIn struct {
	identity sync.Pool // holds nothing
}

// patchedPool has the methods that "basin test" adds to sync.Pool.
type patchedPool interface {
	BasinProbe(x any) bool
	BasinPut(x any)
	BasinReuse(x any, replaceable bool) bool
}

func (s *standIn) patched() (patchedPool, bool) {
	p, ok := any(&s.identity).(patchedPool)
	return p, ok
}

// StandsIn reports whether this is a build by "basin test". Then a pool must
// not touch the contents of a value between [Ledger.Put] and [Ledger.Reuse].
func (l *Ledger[T]) StandsIn() bool {
	_, ok := l.standIn.patched()
	return ok
}

// probe has the stand-in report x if it has been put and not taken since. It
// returns false if the stand-in cannot tell.
func (l *Ledger[T]) probe(x T) bool {
	p, ok := l.standIn.patched()
	return ok && p.BasinProbe(x)
}

// mark makes any further touch of x a report.
func (l *Ledger[T]) mark(x T) {
	if p, ok := l.standIn.patched(); ok {
		p.BasinPut(x)
	}
}

// Reuse readies x, which a Get has come by, for its next user. If x is
// replaceable it may return false instead: the pool has then forgotten x and
// must make another value, so that a late touch of x is still seen.
func (l *Ledger[T]) Reuse(x T, replaceable bool) bool {
	if p, ok := l.standIn.patched(); ok && !p.BasinReuse(x, replaceable) {
		l.Forget(x)
		return false
	}
	return true
}
