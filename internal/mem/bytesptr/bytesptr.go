// Package bytesptr holds a byte slice of known capacity in one word, not three.
package bytesptr

import "unsafe"

// A Ptr is the start of a slice's memory.
type Ptr *byte

// Of returns the start of b, which must have some capacity.
func Of(b []byte) Ptr { return unsafe.SliceData(b) }

// Slice returns the first n bytes at p. The slice that p came from must have
// had at least that capacity.
func Slice(p Ptr, n int) []byte { return unsafe.Slice((*byte)(p), n) }
