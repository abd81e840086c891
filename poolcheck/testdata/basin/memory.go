package basin

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
)

type user struct{ Name string }

type compressor struct{ zw gzip.Writer }

type resettable struct{ zw gzip.Writer }

func (r *resettable) Reset() { r.zw.Reset(nil) }

var (
	Writers     = objpool.Of[gzip.Writer]()  // want `objpool.Of zeroes each gzip.Writer when it is put back, which breaks a gzip.Writer: declare`
	Readers     = objpool.Of[bufio.Reader]() // want `breaks a bufio.Reader`
	Compressors = objpool.Of[compressor]()   // want `zeroes each compressor .* breaks a gzip.Writer`
	Resettables = objpool.Of[resettable]()

	buffers   = objpool.Of[bytes.Buffer]()
	zeroed    = objpool.Of[user]()
	unreset   = objpool.Pool[*user]{New: func() *user { return new(user) }}
	unreset2  = &objpool.Pool[*user]{New: func() *user { return new(user) }}
	withReset = objpool.Pool[*user]{Reset: func(u *user) { *u = user{} }}
	neverPut  = objpool.Of[user]()
	values    objpool.Pool[[]byte]
	numbers   objpool.Pool[int]
)

func objects() []byte {
	buf := buffers.Get()
	defer buffers.Put(buf)
	buf.WriteString("x")
	return buf.Bytes() // want `is returned`
}

func resets(data []byte) {
	a, b, c, d := zeroed.Get(), withReset.Get(), unreset.Get(), unreset2.Get()
	json.Unmarshal(data, a)
	json.Unmarshal(data, b)
	json.Unmarshal(data, c) // want `never reset`
	json.Unmarshal(data, d) // want `never reset`
	zeroed.Put(a)
	withReset.Put(b)
	unreset.Put(c)
	unreset2.Put(d)
}

func noReuse() {
	neverPut.Get() // want `nothing is ever put back`
	local := objpool.Of[user]()
	local.Put(local.Get()) // want `made anew`
}

func nonPointers() int {
	values.Put(values.Get())
	n := numbers.Get()
	numbers.Put(n)
	numbers.Put(n)
	return n
}

func byteSlices(p *bufpool.Pool, r io.Reader) []byte {
	a := p.Get(8)
	p.Put(a)
	r.Read(a) // want `a is used after`

	b := bufpool.Get(64)
	defer bufpool.Put(b)
	n, _ := r.Read(b)
	return b[:n] // want `is returned`
}

func buffer(copied bool) []byte {
	buf := bufpool.NewBuffer()
	defer buf.Release()
	buf.WriteString("x")
	if copied {
		out := bytes.Clone(buf.Bytes())
		buf.Release()
		return out
	}
	return buf.Bytes() // want `memory of buf is returned`
}

type body struct{ buf *bufpool.Buffer }

func (b *body) Close() { b.buf.Release() }

type node struct {
	next *node
	n    int
}

type tree struct{ nodes slab.Slab[node] }

func (t *tree) add() *node { return t.nodes.New() }
func (t *tree) clear()     { t.nodes.Reset() }

func afterReset() int {
	var s slab.Slab[node]
	n := s.New()
	s.Reset()
	return n.n // want `a value from s is used after the Reset at memory.go:112, which clears it for reuse: copy it`
}

func afterResetByHelper(t *tree) {
	n := t.add()
	t.clear()
	n.n++ // want `a value from t.nodes is used after`
}

func returnedFromSlab(s *slab.Slab[int]) []int {
	defer s.Reset()
	return s.Make(4) // want `a value from s is returned`
}

func eachRequest(s, other *slab.Slab[node]) (sum int) {
	kept := other.New()
	for range 3 {
		a, b := s.New(), s.New()
		a.next = b
		sum += a.n
		s.Reset()
	}
	s.Reset()
	return sum + s.New().n + kept.n
}

func dirty(p *bufpool.Pool) []byte {
	b := p.GetDirty(8)
	defer p.Put(b)
	return b // want `b is returned but is put back`
}

func dirtyAndSent(out chan<- []byte) {
	b := bufpool.GetDirty(8)
	out <- b[:4] // want `is sent but`
	bufpool.Put(b)
}
