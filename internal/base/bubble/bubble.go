// Package bubble tells code that needs the real clock whether it has a fake one.
package bubble

import "time"

// Inside reports whether the caller is in a synctest bubble, whose times have
// no monotonic reading for Round to strip.
func Inside() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal ignores the difference
}
