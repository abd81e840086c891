// Package leases lets pooltest see where a connection pool's outstanding
// leases were acquired, without that becoming public API.
package leases

// Stacks returns the stack of the call that acquired each outstanding lease of
// pool, oldest first. It returns nil unless pool is a *connpool.Pool that
// records them, as all do in checked mode or with a LeakAfter.
//
// Package connpool sets it during initialization.
var Stacks = func(any) []string { return nil }
