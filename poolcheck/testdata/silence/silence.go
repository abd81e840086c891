package silence

import "sync"

var pool sync.Pool

func onTheLine(b func() []byte) {
	pool.Put(b()) //basin:ignore: rare enough not to matter
	pool.Put(b()) // want `not a pointer`
	pool.Put(b()) //basin:ignore rare enough not to matter
	pool.Put(b()) // basin:ignore
	pool.Put(b()) /* basin:ignore: rare */
	pool.Put(b()) //nolint
	pool.Put(b()) //nolint:all // rare
	pool.Put(b()) //nolint:staticcheck, poolcheck // rare
	pool.Put(b()) // nolint: poolcheck
	pool.Put(b()) //nolint:errcheck //basin:ignore: rare
	pool.Put(b()) //nolint:errcheck // want `not a pointer`
	pool.Put(b()) //nolintlint // want `not a pointer`
}

func above(b func() []byte) {
	//basin:ignore: rare enough not to matter,
	// for a reason that takes two lines.
	pool.Put(b())
	pool.Put(b()) // want `not a pointer`

	//nolint:poolcheck // it covers the whole statement
	for range 2 {
		pool.Put(b())
	}

	//basin:ignored is another word
	pool.Put(b()) // want `not a pointer`
}

// whole is silenced from end to end.
//
//nolint:poolcheck // rare
func whole(b []byte) {
	pool.Put(b)
}

func next(b []byte) {
	pool.Put(b) // want `not a pointer`
}
