package objpool_test

import (
	"fmt"
	"strings"

	"github.com/basin/basin/objpool"
)

func ExampleOf() {
	type request struct{ user string }
	requests := objpool.Of[request]()

	r := requests.Get()
	r.user = "ada"
	requests.Put(r)

	fmt.Printf("%q\n", requests.Get().user)
	// Output: ""
}

// Keep turns away values that have grown too large to be worth holding.
func ExamplePool_keep() {
	sets := objpool.Pool[map[string]bool]{
		New:   func() map[string]bool { return map[string]bool{} },
		Keep:  func(m map[string]bool) bool { return len(m) <= 3 },
		Reset: func(m map[string]bool) { clear(m) },
	}
	for _, text := range []string{"a b a", "a b c d e"} {
		seen := sets.Get()
		for word := range strings.FieldsSeq(text) {
			seen[word] = true
		}
		sets.Put(seen)
		fmt.Println("idle:", sets.Stats().Idle)
	}
	// Output:
	// idle: 1
	// idle: 0
}

func ExamplePool_Prewarm() {
	p := objpool.Of[[4096]int]()
	p.MaxIdle = 8
	p.Prewarm(100)
	fmt.Println(p.Stats().Idle)
	p.Clear()
	fmt.Println(p.Stats().Idle)
	// Output:
	// 8
	// 0
}
