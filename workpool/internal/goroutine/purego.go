//go:build !(amd64 || arm64) || purego

package goroutine

import "runtime"

// Current returns the ID of the calling goroutine. That is the number at the top
// of its stack trace, which takes time in proportion to the depth of the stack.
func Current() (id ID) {
	var buf [32]byte
	for _, c := range buf[len("goroutine "):runtime.Stack(buf[:], false)] {
		if c == ' ' {
			break
		}
		id = 10*id + ID(c-'0')
	}
	return id
}
