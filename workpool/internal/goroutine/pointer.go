//go:build (amd64 || arm64) && !purego

package goroutine

// Current returns the ID of the calling goroutine. That is the address of the
// runtime's record of it, which is never read.
func Current() ID
