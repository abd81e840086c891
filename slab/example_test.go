package slab_test

import (
	"fmt"
	"strings"

	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
)

func Example() {
	type word struct {
		text string
		next *word
	}
	var words slab.Slab[word]
	for _, line := range []string{"a b c", "d e"} {
		var head *word
		for text := range strings.FieldsSeq(line) {
			w := words.New()
			w.text, w.next = text, head
			head = w
		}
		for w := head; w != nil; w = w.next {
			fmt.Print(w.text)
		}
		fmt.Println()
		words.Reset() // the next line reuses the memory
	}
	// Output:
	// cba
	// ed
}

// A pool of slabs gives each request its own, and resets it afterwards.
func Example_perRequest() {
	slabs := objpool.Of[slab.Slab[int]]()
	handle := func(n int) {
		s := slabs.Get()
		defer slabs.Put(s)
		scratch := s.Make(n)
		scratch[n-1] = n
		fmt.Println(scratch)
	}
	handle(2)
	handle(3)
	// Output:
	// [0 2]
	// [0 0 3]
}

func ExampleSlab_Make() {
	type Node struct{ children []Node }

	var nodes slab.Slab[Node]
	n := nodes.New()            // a zeroed *Node
	n.children = nodes.Make(16) // a zeroed []Node
	nodes.Reset()               // frees them all; n must not be used again

	fmt.Println(len(nodes.New().children))
	// Output: 0
}
