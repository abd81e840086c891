// Package procpin gives a goroutine brief, sole use of a small integer, by which
// it can index data kept for each processor.
//
// Between Pin and Unpin a goroutine must not block, panic, call Pin again or
// run code that it does not know.
package procpin
