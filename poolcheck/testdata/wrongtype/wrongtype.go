package wrongtype

import "sync"

var lines, mixed, either sync.Pool

func putsThePointer() {
	b := lines.Get().([]byte)
	lines.Put(&b) // want `this puts a \*\[\]byte into a pool whose Get at wrongtype.go:8 asserts \[\]byte, which then panics`
}

type (
	request struct{ id int }
	reply   struct{ id int }
)

type server struct{ requests, replies sync.Pool }

func (s *server) serve() (*request, *reply) {
	return s.requests.Get().(*request),
		s.requests.Get().(*reply) // want `this Get asserts \*reply, but the one at wrongtype.go:20 asserts \*request`
}

func (s *server) done(r *request) { s.requests.Put(r) } // want `this puts a \*request`

func testsTheType() {
	if r, ok := mixed.Get().(*request); ok {
		mixed.Put(r)
	}
	mixed.Put(new(reply))
}

func generic[T any]() { either.Put(either.Get().(*T)) }

func twoPools(a, b *sync.Pool) {
	a.Put(a.Get().(*request))
	b.Put(b.Get().(*reply))
}
