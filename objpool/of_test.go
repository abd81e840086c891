package objpool_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
)

// A tally counts its Resets, and so shows whether it was reset or zeroed.
type tally struct{ resets int }

func (t *tally) Reset() { t.resets++ }

type (
	inherits struct {
		tally
		user string
	}
	inheritsTwice struct {
		inherits
		tenant *string
	}
	inheritsFromPointer struct {
		*tally
		user string
	}
	inheritsGeneric[T any] struct {
		user T
		tally
	}
	declares struct {
		tally
		kept string
	}
	declaresGeneric[T any] struct {
		tally
		kept T
	}
	declaresOnValue struct {
		tally
		kept map[int]int
	}
	inheritsDeclared struct {
		declares
		user string
	}
)

func (d *declares) Reset()           { d.tally.Reset() }
func (d *declaresGeneric[T]) Reset() { d.tally.Reset() }
func (d declaresOnValue) Reset()     { delete(d.kept, 1) }

func wantReset[S any](t *testing.T, used, want S) {
	t.Helper()
	p := objpool.Of[S]()
	p.Put(&used)
	if got := p.Get(); !reflect.DeepEqual(*got, want) {
		t.Errorf("%T is %+v after Put, want %+v", want, *got, want)
	}
}

func TestOfZeroesWhatAnInheritedResetCannotSee(t *testing.T) {
	fifth, sixth := tally{5}, tally{6}
	wantReset(t, inherits{fifth, "ada"}, inherits{tally: sixth})
	wantReset(t, inheritsTwice{inherits{fifth, "ada"}, new(string)}, inheritsTwice{inherits: inherits{tally: sixth}})
	wantReset(t, inheritsFromPointer{nil, "ada"}, inheritsFromPointer{})
	wantReset(t, inheritsFromPointer{new(tally), "ada"}, inheritsFromPointer{})
	wantReset(t, inheritsGeneric[int]{1, fifth}, inheritsGeneric[int]{tally: sixth})
	wantReset(t, inheritsDeclared{declares{fifth, "kept"}, "ada"}, inheritsDeclared{declares: declares{sixth, "kept"}})
}

func TestOfZeroesEveryKindOfField(t *testing.T) {
	type everything struct {
		flag bool
		declaresGeneric[int]
		small   int8
		number  complex128
		text    string
		slice   []*int
		pointer *int
		table   map[int]int
		channel chan int
		call    func()
		value   any
		array   [2]*int
		nested  tally
	}
	n := new(int)
	wantReset(t, everything{true, declaresGeneric[int]{tally{5}, 7}, -1, 1 + 1i, "ada", []*int{n}, n, map[int]int{},
		make(chan int), func() {}, n, [2]*int{n, n}, tally{5}}, everything{declaresGeneric: declaresGeneric[int]{tally{6}, 7}})

	type onValue struct {
		user string
		declaresOnValue
	}
	wantReset(t, onValue{"ada", declaresOnValue{kept: map[int]int{1: 1}}}, onValue{"", declaresOnValue{kept: map[int]int{}}})
}

func TestOfLeavesEverythingToADeclaredReset(t *testing.T) {
	fifth, sixth := tally{5}, tally{6}
	wantReset(t, declares{fifth, "kept"}, declares{sixth, "kept"})
	wantReset(t, declaresGeneric[*int]{fifth, new(int)}, declaresGeneric[*int]{sixth, new(int)})
	wantReset(t, declaresOnValue{fifth, map[int]int{1: 1, 2: 2}}, declaresOnValue{fifth, map[int]int{2: 2}})
}

func TestOfKeepsALoneEmbeddedReference(t *testing.T) {
	type (
		resetter     interface{ Reset() }
		hasPointer   struct{ *tally }
		hasInterface struct{ resetter }
		hasInheritor struct{ *inherits }
	)
	wantReset(t, hasPointer{&tally{5}}, hasPointer{&tally{6}})
	wantReset(t, hasInterface{&tally{5}}, hasInterface{&tally{6}})
	wantReset(t, hasPointer{}, hasPointer{})
	wantReset(t, hasInterface{}, hasInterface{})
	wantReset(t, hasInheritor{&inherits{user: "ada"}}, hasInheritor{})
}

func TestEmbeddedBufferKeepsItsMemory(t *testing.T) {
	type response struct {
		bytes.Buffer
		user string
	}
	p := objpool.Of[response]()
	memtest.NoAllocs(t, func() {
		r := p.Get()
		r.user = "ada"
		r.WriteString(r.user)
		p.Put(r)
	})
}
