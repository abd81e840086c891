// Package troubles lets observe see what became of a pool's callers, beyond what
// its Stats show. Programs compare whole Stats, so those cannot gain fields.
package troubles

// Conn describes a connection pool.
type Conn struct {
	Refused   uint64 // callers given a dial's error or ErrTooManyWaiters
	Discarded uint64 // loans that ended with their connection in doubt
	Closed    bool
}

// The pools' packages set these during initialization. They cannot be named
// here, so each takes any value, and returns zero for one that is not its pool.
var (
	// OfConns describes a *connpool.Pool or a *connpool.Keyed.
	OfConns func(pool any) Conn
	// TimedOut returns how many tasks of a *workpool.Pool and its sub-pools
	// have outlasted TaskTimeout or returned context.DeadlineExceeded.
	TimedOut func(pool any) uint64
)
