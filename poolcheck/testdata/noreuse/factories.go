package noreuse

import (
	"bytes"
	"io"
	"sync"
)

func makeBuffer() any { return new(bytes.Buffer) }

func poolValue() sync.Pool    { return sync.Pool{New: makeBuffer} }
func poolPointer() *sync.Pool { return &sync.Pool{New: makeBuffer} }

func poolOrError(level int) (*sync.Pool, error) {
	if level > 9 {
		return nil, io.EOF
	}
	return poolPointer(), nil
}

func perRequest() func() {
	return func() {
		pool := poolValue()
		b := pool.Get() // want `made anew in each call`
		defer func() { pool.Put(b) }()
	}
}

func perServer() func() {
	pool := poolValue()
	return func() { pool.Put(pool.Get()) }
}

func afterACheck(level int) {
	pool, err := poolOrError(level)
	if err != nil {
		return
	}
	pool.Put(pool.Get()) // want `made anew in each call`
}

func eachTime() {
	b := poolPointer().Get() // want `made anew in each call`
	poolPointer().Put(b)     // want `made anew in each call`
}

type store struct{ pool *sync.Pool }

func newStore() *store { return &store{pool: poolPointer()} }

func (s *store) get() any  { return s.pool.Get() }
func (s *store) put(v any) { s.pool.Put(v) }

func wrappedPerCall() {
	s := newStore()
	defer s.put(s.get()) // want `made anew in each call`
}

var lasting = poolPointer()

func wrapsALastingPool() {
	s := &store{pool: lasting}
	defer s.put(s.get())
}

type settings struct {
	name string
	pool sync.Pool
}

func (s settings) release(v any) {
	s.pool.Put(v) // want `a copy made in each call`
}

func (s *settings) current() sync.Pool { return s.pool }

func (s *settings) throughAGetter() {
	pool := s.current()
	pool.Put(pool.Get()) // want `a copy made in each call`
}

// This copy does serve the loop.
func (s settings) inALoop(n int) {
	for range n {
		s.pool.Put(s.pool.Get())
	}
}

func (s *settings) cycle() { s.pool.Put(s.pool.Get()) }

func (s settings) byAMethodOfTheCopy() {
	s.cycle() // want `a copy made in each call`
}
