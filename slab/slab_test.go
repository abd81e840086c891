package slab_test

import (
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/slab"
)

func TestValuesAreZeroAndDistinct(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var s slab.Slab[int]
	for round := range 100 {
		var all []*int
		for range rng.IntN(100) {
			all = append(all, s.New())
			n := rng.IntN(1 << rng.IntN(8))
			if rng.IntN(200) == 0 {
				n = rng.IntN(20_000)
			}
			made := s.Make(n)
			if made == nil || len(made) != n || cap(made) != n {
				t.Fatalf("Make(%d) has len %d and cap %d", n, len(made), cap(made))
			}
			for i := range made {
				all = append(all, &made[i])
			}
		}
		for _, p := range all {
			if *p != 0 {
				t.Fatalf("round %d: a value is stale or was handed out twice", round)
			}
			*p = 1
		}
		s.Reset()
	}
}

// nuke#14
func TestStringsHeldOnlyByTheSlabSurviveCollections(t *testing.T) {
	text := func(i int) string { return strings.Repeat(strconv.Itoa(i), 20) }
	var s slab.Slab[string]
	var values []*string
	for i := range 5000 {
		p := s.New()
		*p = text(i)
		values = append(values, p)
		if i%1000 == 0 {
			runtime.GC() // later strings would take the place of any that it freed
		}
	}
	for i, p := range values {
		if *p != text(i) {
			t.Fatalf("value %d is %q", i, *p)
		}
	}
}

func TestResetDropsReferencesAndReusesMemory(t *testing.T) {
	var s slab.Slab[*[64]byte]
	first := s.New()
	*first = new([64]byte)
	referent := weak.Make(*first)
	s.Make(1000)
	s.Reset()
	memtest.CollectUntil(t, "the referent is collected", func() bool { return referent.Value() == nil })
	if s.New() != first {
		t.Error("the memory was not reused")
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	var s slab.Slab[[3]int]
	rounds := func() {
		for round := range 100 {
			for range 100 + round%10*300 {
				s.New()
			}
			s.Make(5000 + round%7)
			s.Reset()
		}
	}
	rounds()
	if n := testing.AllocsPerRun(10, rounds); n != 0 {
		t.Errorf("%v allocations in 100 rounds", n)
	}
}

func TestOneLargeRoundIsNotHeldForEver(t *testing.T) {
	for name, large := range map[string]func(*slab.Slab[int]) *int{
		"one Make": func(s *slab.Slab[int]) *int { return &s.Make(1 << 20)[0] },
		"many News": func(s *slab.Slab[int]) *int {
			for range 100_000 {
				s.New()
			}
			return s.New()
		},
	} {
		var s slab.Slab[int]
		memory := weak.Make(large(&s))
		for range 33 {
			s.Reset()
			s.New()
		}
		memtest.CollectUntil(t, name+" is collected", func() bool { return memory.Value() == nil })
		runtime.KeepAlive(&s)
	}
}

func TestOddTypesAndSizes(t *testing.T) {
	var empty slab.Slab[struct{}]
	if empty.New() == nil || len(empty.Make(1<<20)) != 1<<20 {
		t.Error("a slab of empty values failed")
	}
	var huge slab.Slab[[1 << 17]byte]
	if a, b := huge.New(), huge.New(); a == b {
		t.Error("values larger than a chunk overlap")
	}
	memtest.Panics(t, func() { huge.Make(-1) }, "negative size: -1")
}
