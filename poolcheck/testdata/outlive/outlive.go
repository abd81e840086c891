// Package outlive has views that get away by way of a method, a constructor or a goroutine.
package outlive

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/basin/basin/poolcheck/testdata/helper"
)

type frame struct {
	kind    byte
	payload []byte
	errs    []error
}

func (f *frame) parse(b []byte) error {
	if len(b) < 2 {
		return errors.New("short")
	}
	f.errs = nil
	f.kind, f.payload = b[0], b[1:]
	return nil
}

func (f *frame) adopt(buf *bytes.Buffer) { f.kind, f.payload = 1, buf.Bytes() }

func (f *frame) copyOf(b []byte) { f.kind, f.payload = b[0], append(f.payload[:0], b...) }

func parsed(r io.Reader) (*frame, error) {
	buf := helper.Acquire()
	defer helper.Release(buf)
	buf.ReadFrom(r)
	f := new(frame)
	if err := f.parse(buf.Bytes()); err != nil {
		return nil, err
	}
	return f, nil // want `memory of buf is returned`
}

func adopted(f, g *frame) {
	buf := helper.Acquire()
	f.adopt(buf) // want `memory of buf is stored`
	g.copyOf(buf.Bytes())
	helper.Release(buf)
}

func (f *frame) load(r io.Reader) {
	buf := helper.Acquire()
	defer helper.Release(buf)
	buf.ReadFrom(r)
	f.payload = buf.Bytes() // want `memory of buf is stored`
}

type scanner struct {
	input []byte
	count int
}

func (s *scanner) run() { s.count += len(s.input) }

func (s *scanner) scan(b []byte) {
	s.input = b
	s.run()
}

func onlyDuringTheCall(s *scanner) {
	buf := helper.Acquire()
	s.scan(buf.Bytes())
	helper.Release(buf)
}

type scratch struct {
	line  []byte
	names map[string]int
	out   bytes.Buffer
	in    *bufio.Reader
	head  [8]byte
}

var scratches = sync.Pool{New: func() any { return &scratch{in: bufio.NewReader(nil), names: map[string]int{}} }}

func take() *scratch {
	s := scratches.Get().(*scratch)
	s.line = s.line[:0]
	s.out.Reset()
	clear(s.names)
	return s
}

type record struct {
	line  []byte
	names map[string]int
	from  io.Reader
}

type namer interface{ Name() string }

func (r *record) Name() string { return string(r.line) }

func newRecord(line []byte) *record     { return &record{line: line} }
func recordValue(line []byte) record    { return record{line: line} }
func newNamer(line []byte) namer        { return newRecord(line) }
func withNames(m map[string]int) record { return record{names: m} }
func reading(r io.Reader) *record       { return &record{from: r} }
func fromScratch(s *scratch) *record    { return newRecord(s.line) }
func copied(line []byte) *record        { return &record{line: bytes.Clone(line)} }

func checked(line []byte, strict bool) (*record, error) {
	if strict && len(line) == 0 {
		return nil, io.EOF
	}
	r := new(record)
	r.line = line
	return r, nil
}

func trimmed(line []byte) *record {
	r := &record{line: line}
	if len(line) > 80 {
		r.line = line[:80]
	}
	return r
}

func filled(line []byte) *record {
	r := new(record)
	r.set(line)
	return r
}

func (r *record) set(line []byte) { r.line = line }

func defaulted(line []byte) *record {
	r := reading(nil)
	r.line = line
	return r
}

func constructed(which int) any {
	s := take()
	defer scratches.Put(s)
	switch which {
	case 0:
		return newRecord(s.line) // want `memory of s is returned`
	case 1:
		return recordValue(s.line) // want `memory of s is returned`
	case 2:
		return newNamer(s.head[:]) // want `memory of s is returned`
	case 3:
		return withNames(s.names) // want `memory of s is returned`
	case 4:
		return reading(&s.out) // want `memory of s is returned`
	case 5:
		return reading(s.in) // want `memory of s is returned`
	case 6:
		return fromScratch(s) // want `memory of s is returned`
	case 7:
		r, _ := checked(s.line, true)
		return r // want `memory of s is returned`
	case 8:
		return trimmed(s.line) // want `memory of s is returned`
	case 9:
		return filled(s.line) // want `memory of s is returned`
	case 10:
		return defaulted(s.line) // want `memory of s is returned`
	}
	return copied(s.line)
}

func usedThroughItsHolder() int {
	s := take()
	r := newRecord(s.line)
	scratches.Put(s)
	return int(r.line[0]) // want `s is used after it was put back`
}

func methodOfItsHolder() string {
	s := take()
	r := newRecord(s.line)
	scratches.Put(s)
	return r.Name() // want `s is used after it was put back`
}

func keptInAField(encode func([]byte) []byte) []byte {
	s := take()
	out := encode(s.line)
	s.line = out
	scratches.Put(s)
	return out // want `memory of s is returned`
}

func sentByItsReleaser(out chan<- []byte) {
	buf := helper.Acquire()
	view := buf.Bytes()
	go func() {
		defer helper.Release(buf)
		out <- view // want `memory of buf is sent`
	}()
}

func sentWhileItGoesBack(out chan<- []byte) {
	buf := helper.Acquire()
	defer helper.Release(buf)
	view := buf.Bytes()
	var wg sync.WaitGroup
	wg.Add(1)
	go func() {
		defer wg.Done()
		out <- view // want `memory of buf is sent`
	}()
	wg.Wait()
}

func deliver(out chan<- []byte, b []byte) { out <- b }

func sentByAFunction(out chan<- []byte) {
	buf := helper.Acquire()
	go deliver(out, buf.Bytes()) // want `memory of buf is sent`
	helper.Release(buf)
}

func sentBackToItsOwner() int {
	buf := helper.Acquire()
	defer helper.Release(buf)
	view, done := buf.Bytes(), make(chan []byte)
	go func() { done <- view }()
	return len(<-done)
}

type job struct {
	size int
	done chan struct{}
}

type queue struct{ drained, answered chan *job }

var jobs = sync.Pool{New: func() any { return new(job) }}

func (q *queue) drain() {
	for j := range q.drained {
		jobs.Put(j)
	}
}

func (q *queue) add() int {
	j := jobs.Get().(*job)
	select {
	case q.drained <- j:
		return j.size // want `used after it was sent at outlive.go:\d+, and its receiver puts it back at outlive.go:\d+`
	default:
		return j.size
	}
}

func (q *queue) ask() int {
	j := jobs.Get().(*job)
	defer jobs.Put(j)
	q.answered <- j
	size := j.size
	<-j.done
	return size
}

func (f *frame) verifiedTooLate(p *sync.Pool, verify func([]byte) bool, fill func([]byte) []byte) bool {
	raw := f.payload
	p.Put(&raw)
	f.payload = nil
	fill(f.payload)
	return verify(f.payload) // want `used after it was put back`
}

type command struct{ pins int }

func (c *command) finish(p *sync.Pool) {
	if c.pins == 0 {
		p.Put(c)
	}
}

func pinned(p *sync.Pool, pin func() *command) {
	c := pin()
	c.finish(p)
	p.Put(c)
}
