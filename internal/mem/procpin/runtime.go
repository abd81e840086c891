//go:build !purego

package procpin

import _ "unsafe" // for go:linkname

// DelaysCollector reports whether a garbage collection must wait for every
// pinned goroutine to unpin.
const DelaysCollector = true

// Pin returns an id that no other goroutine holds until [Unpin]: that of the
// caller's processor, on which it cannot then be preempted. The race detector
// sees no ordering between one holder and the next.
func Pin() int { return procPin() }

// Unpin gives up the id that [Pin] returned.
func Unpin(int) { procUnpin() }

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
