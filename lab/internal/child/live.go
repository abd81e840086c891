package trial

import (
	"runtime"
	"runtime/debug"
)

const nodeSize = 256

// A node is a piece of a stand-in for a real program's live data. The collector
// has to trace it, which it would not a block of bytes.
type node struct {
	children [4]*node
	_        [nodeSize - 4*8]byte
}

// newHeap returns a tree of about size bytes, which the collector has seen.
func newHeap(size int64) *node {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // there is nothing to collect yet
	root := newTree(size / nodeSize)
	runtime.GC()
	return root
}

func newTree(nodes int64) *node {
	if nodes == 0 {
		return nil
	}
	n := new(node)
	nodes--
	for i := range n.children {
		share := nodes / int64(len(n.children)-i)
		n.children[i] = newTree(share)
		nodes -= share
	}
	return n
}
