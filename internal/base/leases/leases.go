// Package leases lets pooltest and observe see more of a connection pool's
// leases than its public API shows.
package leases

// Stacks returns the stack of the call that acquired each outstanding lease of
// pool, oldest first. It returns nil unless pool is a *connpool.Pool or a
// *connpool.Keyed that records them, as all do in checked mode or with a
// LeakAfter.
//
// Package connpool sets it during initialization.
var Stacks = func(any) []string { return nil }

// Troubles is what a connection pool knows of its callers' fate, beyond its Stats.
type Troubles struct {
	Refused   uint64 // callers given a dial's error or ErrTooManyWaiters
	Discarded uint64 // loans that ended with their connection in doubt
	Closed    bool
}

// TroublesOf returns the troubles of a *connpool.Pool or a *connpool.Keyed, and
// of anything else, none. Package connpool sets it during initialization.
var TroublesOf = func(any) Troubles { return Troubles{} }
