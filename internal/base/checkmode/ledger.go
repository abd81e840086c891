package checkmode

import (
	"fmt"
	"reflect"
	"runtime"
	"sync"
)

// maxOut bounds a ledger's record of values in use, for a program is free
// never to put them back.
const maxOut = 4096

// A Ledger records where a pool's idle values were put, and where those in use
// were taken. It knows them by address and keeps none alive.
type Ledger[T any] struct {
	Package string // in whose name it panics

	standIn standIn

	mu      sync.Mutex
	idle    map[uintptr]put   // by first and by last address
	out     map[uintptr]stack // by first address
	balance int               // values taken and not returned
}

type put struct {
	last uintptr
	from stack
}

// span returns the first and last addresses that identify x, or zeros for a
// value with no identity. Only a slice has two: a reslice usually keeps one.
// Its spare capacity does not count, for that may be a neighbour's.
func span[T any](x T) (first, last uintptr) {
	switch v := reflect.ValueOf(x); v.Kind() {
	case reflect.Map, reflect.Chan:
		return v.Pointer(), v.Pointer()
	case reflect.Pointer:
		if v.Type().Elem().Size() > 0 {
			return v.Pointer(), v.Pointer()
		}
	case reflect.Slice:
		if size := v.Type().Elem().Size(); size > 0 && v.Cap() > 0 {
			return v.Pointer(), v.Pointer() + uintptr(max(v.Len(), 1))*size - 1
		}
	}
	return 0, 0
}

// MustNotBeIdle panics if x is idle, naming the Put that made it so. Under
// basin test, the stand-in fails the test instead.
func (l *Ledger[T]) MustNotBeIdle(x T) {
	if l.probe(x) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mustNotBeIdleLocked(span(x))
}

func (l *Ledger[T]) mustNotBeIdleLocked(first, last uintptr) {
	for _, addr := range [...]uintptr{first, last} {
		if earlier, ok := l.idle[addr]; ok {
			panic(fmt.Sprintf("%s: second Put of a value that is still idle; the first Put was at %s", l.Package, earlier.from.site()))
		}
	}
}

// Put records that x is idle. If x already was, it does as [Ledger.MustNotBeIdle].
func (l *Ledger[T]) Put(x T) {
	first, last := span(x)
	from := callers(siteDepth)
	watched := l.probe(x)
	l.mark(x)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !watched {
		l.mustNotBeIdleLocked(first, last)
	}
	delete(l.out, first)
	if l.balance = max(l.balance-1, 0); l.balance == 0 {
		clear(l.out) // they came back under other addresses, as grown slices do
	}
	if first != 0 {
		if l.idle == nil {
			l.idle = make(map[uintptr]put)
		}
		l.idle[first], l.idle[last] = put{last, from}, put{last, from}
	}
}

// Forget records that x is no longer idle.
func (l *Ledger[T]) Forget(x T) {
	first, _ := span(x)
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.idle, l.idle[first].last)
	delete(l.idle, first)
	runtime.KeepAlive(x) // so that no other value has its address yet
}

// PutSite returns the file and line that put the idle value x.
func (l *Ledger[T]) PutSite(x T) string {
	first, _ := span(x)
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.idle[first].from.site()
}

// Get records that x is in use.
func (l *Ledger[T]) Get(x T) {
	l.Forget(x)
	key, _ := span(x)
	from := callers(traceDepth)
	if key == 0 {
		// There is no telling which such value comes back, so remember each
		// place that took one.
		for _, pc := range from {
			key = key*31 + pc
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.balance++
	if l.out == nil {
		l.out = make(map[uintptr]stack)
	}
	if len(l.out) == maxOut {
		for other := range l.out {
			delete(l.out, other)
			break
		}
	}
	l.out[key] = from
}

// Borrowers returns a stack for each value that may still be in use.
func (l *Ledger[T]) Borrowers() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var stacks []string
	for _, from := range l.out {
		stacks = append(stacks, from.String())
	}
	return stacks
}
