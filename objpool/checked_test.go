package objpool_test

import (
	"testing"
	"time"

	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
)

func putTwice[T any](t *testing.T, first, second T) {
	t.Helper()
	var p objpool.Pool[T]
	site := memtest.NextLine()
	p.Put(first)
	memtest.Panics(t, func() { p.Put(second) }, "objpool: second Put", site)
	wantStats(t, &p, objpool.Stats{Puts: 1, Idle: 1})
}

// resty#745
func TestSecondPutNamesTheFirst(t *testing.T) {
	memtest.NeedChecked(t)
	o, m, s, c := new(object), map[int]int{}, make([]int, 8), make(chan int)
	putTwice(t, o, o)
	putTwice(t, m, m)
	putTwice(t, c, c)
	putTwice(t, s, s[:0])
	putTwice(t, s, s[2:])  //basin:ignore on purpose
	putTwice[any](t, o, o) //basin:ignore on purpose
}

func TestValuesWithoutIdentityMayBePutTwice(t *testing.T) {
	var p objpool.Pool[any]
	values := []any{1, "a", object{}, new(struct{}), []int{}, make([]struct{}, 4), (*object)(nil)}
	for _, x := range values {
		p.Put(x)
		p.Put(x) //basin:ignore on purpose
	}
	wantStats(t, &p, objpool.Stats{Puts: 14, Idle: 14})
}

func TestValueThatLeftThePoolMayBePutAgain(t *testing.T) {
	o := new(object)
	p := objpool.Pool[*object]{MaxIdle: 1, IdleTimeout: time.Nanosecond}
	for _, leave := range []func(){
		func() { p.Get() },
		p.Clear,
		func() { memtest.CollectUntil(t, "it ages", func() bool { return p.Stats().Idle == 0 }) },
	} {
		p.Put(o) //basin:ignore on purpose
		leave()
	}
	p.Put(o) //basin:ignore on purpose

	full := objpool.Pool[*object]{MaxIdle: 1}
	full.Put(new(object))
	full.Put(o) //basin:ignore on purpose
	full.Put(o) //basin:ignore on purpose
	wantStats(t, &full, objpool.Stats{Puts: 3, Dropped: 2, Idle: 1})
}

func TestWindowsOntoOneArrayAreDifferentValues(t *testing.T) {
	var p objpool.Pool[[]int]
	rows := make([]int, 12)
	for i := 0; i < len(rows); i += 4 {
		p.Put(rows[i : i+4]) // all end their capacity together
	}
	wantStats(t, &p, objpool.Stats{Puts: 3, Idle: 3})
}

func TestPutDeferredPastAPanicIsNamedInTheCallersFile(t *testing.T) {
	memtest.NeedChecked(t)
	var p objpool.Pool[*object]
	o := new(object)
	var site string
	memtest.Panics(t, func() {
		defer p.Put(o)
		site = memtest.NextLine()
		panic("failed")
	}, "failed")
	memtest.Panics(t, func() { p.Put(o) }, site)
}
