package probe

// This file is also compiled into package sync, so that the program and Basin
// agree on the table's layout. That is why its names have a prefix.

import "sync/atomic"

// The environment variables that choose what the probe does.
const (
	basinCountEnv = "BASIN_AUDIT_COUNT" // the directory for the table's file
	basinOffEnv   = "BASIN_AUDIT_OFF"   // the keys to turn off: decimal fields, each followed by a comma
)

// A basinKey tells pools apart in every run of one executable. Addresses are
// relative to sync.basinPlain, because the executable may be loaded anywhere.
type basinKey struct {
	Static int64 // the pool's address, unless it is on the heap; if set, the rest is zero
	New    int64 // the address of New's code
	Type   int64 // the hash of the type of the first value, if there is a New
	Caller int64 // the address of the first Get or Put
}

// A basinRow holds the counts of all pools that have one key.
type basinRow struct {
	key                         basinKey
	pools                       atomic.Int64
	gets, misses, afterGC, puts atomic.Int64
	largest, largestNew         atomic.Int64 // bytes in a value that was put, or made
	leastUsed                   atomic.Int64
	newLine, callerLine         int64
	newFile, callerFile         [512]byte // these are padded with zeros
	callerFunc, valueType       [256]byte
}

// A basinTable is a file that the program maps, so its counts outlast a crash
// or a kill.
type basinTable struct {
	basinHead
	rows [4096]basinRow
}

type basinHead struct {
	used  atomic.Int64
	spare basinRow // for the pools that find the table full
}
