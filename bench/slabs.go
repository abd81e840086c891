package main

import (
	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
)

const treeSize = 10_000

type treeNode struct {
	left, right *treeNode
	value       int
}

func slabTree(s *slab.Slab[treeNode], size int) *treeNode {
	n := s.New()
	n.value = size
	if size > 1 {
		n.left = slabTree(s, size/2)
	}
	if size > 2 {
		n.right = slabTree(s, (size-1)/2)
	}
	return n
}

func heapTree(size int) *treeNode {
	n := new(treeNode)
	n.value = size
	if size > 1 {
		n.left = heapTree(size / 2)
	}
	if size > 2 {
		n.right = heapTree((size - 1) / 2)
	}
	return n
}

// rowWays make count slices of up to 16 nodes, which die together.
func rowWays(count int) []way {
	slabs := objpool.Of[slab.Slab[treeNode]]()
	return []way{
		stateless(harness.Basin, func() {
			s := slabs.Get()
			for i := range count {
				keepRow(s.Make(1 + i%16))
			}
			slabs.Put(s)
		}),
		stateless("make", func() {
			for i := range count {
				keepRow(make([]treeNode, 1+i%16))
			}
		}),
	}
}

// keepRow takes a row to the heap, as linking it into a tree would.
var keepRow = func([]treeNode) {}

func init() {
	register(
		oneCaller("Rows", "Take a slab from a pool, Make three slices in it, and put it back.", rowWays(3)),
		manyCallers("Rows", rowWays(3)),
		oneCaller("RowsLarge", "Rows, with 5,000 slices.", rowWays(5000)),
	)
	register(harness.Workload{
		Name: "Tree", Unit: "tree",
		About: "Build and drop a binary tree of 10,000 nodes.",
		Arms: []harness.Arm{
			{Name: harness.Basin, Run: func(b *harness.B) {
				var s slab.Slab[treeNode]
				b.Time(func(n int) {
					for range n {
						slabTree(&s, treeSize)
						s.Reset()
					}
				})
			}},
			{Name: "new", Run: func(b *harness.B) {
				b.Time(func(n int) {
					for range n {
						heapTree(treeSize)
					}
				})
			}},
		},
		Targets: []harness.Target{harness.Beats(harness.Time, 3)},
	})
}
