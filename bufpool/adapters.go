package bufpool

import (
	"fmt"

	"github.com/basin/basin/objpool"
)

// Fixed is a view of a pool that deals in slices of one length. It is an
// httputil.BufferPool. Make one with [Pool.Fixed].
type Fixed struct {
	pool *Pool
	n    int
}

// Fixed returns a view of p whose slices have length n. It panics if n is
// negative.
func (p *Pool) Fixed(n int) Fixed {
	if n < 0 {
		panic(fmt.Sprintf("bufpool: Fixed with a negative size: %d", n))
	}
	return Fixed{p, n}
}

// Get is [Pool.Get] of the fixed length.
func (f Fixed) Get() []byte { return f.pool.Get(f.n) }

// Put is [Pool.Put].
func (f Fixed) Put(b []byte) { f.pool.Put(b) }

// Pointers is a view of a pool that deals in pointers to slices. It is a
// mem.BufferPool for gRPC. Make one with [Pool.Pointers].
type Pointers struct{ pool *Pool }

// Pointers returns a view of p that deals in pointers to slices.
func (p *Pool) Pointers() Pointers { return Pointers{p} }

var headers = objpool.Pool[*[]byte]{New: func() *[]byte { return new([]byte) }}

// Get is [Pool.Get]. The pointer is pooled too, so nothing is allocated.
func (v Pointers) Get(n int) *[]byte {
	b := v.pool.Get(n)
	header := headers.Get()
	*header = b
	return header
}

// Put is [Pool.Put] of *header. The caller must not use header again either.
// A nil header is ignored.
func (v Pointers) Put(header *[]byte) {
	if header == nil {
		return
	}
	b := *header
	*header = nil
	headers.Put(header)
	v.pool.Put(b)
}
