//go:build go1.22

package child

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

var live *node //nolint:unused // only the collector reads it

// Hold keeps about size bytes alive until the process ends. The collector has
// seen them when it returns.
func Hold(size int64) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // there is nothing to collect yet
	live = newTree(size / nodeSize)
	runtime.GC()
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
