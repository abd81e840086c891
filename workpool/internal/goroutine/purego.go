//go:build !(amd64 || arm64) || purego

package goroutine

import (
	"runtime"
	"sync"
)

var buffers = sync.Pool{New: func() any { return new([32]byte) }}

// Current returns the ID of the calling goroutine. That is the number at the top
// of its stack trace, which takes time in proportion to the depth of the stack.
func Current() (id ID) {
	buf := buffers.Get().(*[32]byte) // runtime.Stack would move a local one to the heap
	defer buffers.Put(buf)
	for _, c := range buf[len("goroutine "):runtime.Stack(buf[:], false)] {
		if c == ' ' {
			break
		}
		id = 10*id + ID(c-'0')
	}
	return id
}
