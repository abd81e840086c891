// Package indirect has pools and views that are reached by way of something else.
package indirect

import (
	"bytes"
	"encoding/json"
	"go/format"
	"io"
	"net/http"
	"reflect"
	"sync"
	"unsafe"
)

var pool = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func get() *bytes.Buffer {
	b := pool.Get().(*bytes.Buffer)
	b.Reset()
	return b
}

type token struct{ text []byte }

func (t *token) rest() []byte { return t.text[1:] }
func (t *token) clear()       { t.text = nil }

func inAStruct(show func(token)) {
	b := get()
	t := token{b.Bytes()}
	pool.Put(b)
	show(t) // want `b is used after`
}

func encoded() ([]byte, error) {
	b := get()
	t := &token{b.Bytes()}
	pool.Put(b)
	return json.Marshal(t) // want `b is used after`
}

func cleared(show func(token)) {
	b := get()
	t := token{b.Bytes()}
	pool.Put(b)
	t.clear()
	show(t)
}

func accessed() []byte {
	b := get()
	defer pool.Put(b)
	t := &token{b.Bytes()}
	return t.rest() // want `memory of b is returned`
}

func reflected(v reflect.Value) {
	b := get()
	defer pool.Put(b)
	v.SetBytes(b.Bytes()) // want `memory of b is stored`
}

func formatted() ([]byte, error) {
	b := get()
	defer pool.Put(b)
	return format.Source(b.Bytes())
}

type lender interface {
	Borrow() *bytes.Buffer
	Return(*bytes.Buffer)
}

type library struct{}

func (library) Borrow() *bytes.Buffer  { return get() }
func (library) Return(b *bytes.Buffer) { pool.Put(b) }

var _ = []lender{library{}}

func behindAnInterface(l lender) []byte {
	b := l.Borrow()
	defer l.Return(b)
	return b.Bytes() // want `memory of b is returned`
}

type options struct{ text, safeText func([]byte) string }

func alias(b []byte) string { return unsafe.String(&b[0], len(b)) }
func clone(b []byte) string { return string(b) }

var fast, careful = options{alias, clone}, options{clone, clone}

func throughAField(o *options) (string, string) {
	b := get()
	defer pool.Put(b)
	if b.Len() > 0 {
		return o.safeText(b.Bytes()), ""
	}
	return o.text(b.Bytes()), "" // want `memory of b is returned`
}

type server struct{ spare, queue chan []byte }

func (s *server) take() []byte {
	select {
	case b := <-s.spare:
		return b
	default:
		return make([]byte, 512)
	}
}

func (s *server) give(b []byte) {
	select {
	case s.spare <- b:
	default:
	}
}

func (s *server) offer(b []byte) {
	select {
	case s.queue <- b:
	default:
	}
}

func (s *server) freeList() byte {
	b := s.take()
	s.offer(b)
	b[0] = 1
	s.give(b)
	return b[0] // want `b is used after`
}

func posted(c *http.Client, url string) {
	b := get()
	defer pool.Put(b)
	req, _ := http.NewRequest("PUT", url, bytes.NewReader(b.Bytes()))
	c.Do(req)          // want `memory of b is this request's body`
	c.Post(url, "", b) // want `memory of b is this request's body`
	c.Post(url, "", bytes.NewReader(bytes.Clone(b.Bytes())))
}

type page struct{ out, own []byte }

var pages sync.Pool

func newPage() *page {
	p := pages.Get().(*page)
	p.out, p.own = p.out[:0], make([]byte, 0, 64)
	return p
}

func (p *page) grow(n int) {
	if cap(p.out) < n {
		p.out = make([]byte, 0, n)
	}
}

func (p *page) rewind() { p.own = p.own[:0] }

func grown() []byte {
	p := newPage()
	defer pages.Put(p)
	p.grow(99)
	return p.out // want `memory of p is returned`
}

func renewedForEachUser(text string) []byte {
	p := newPage()
	defer pages.Put(p)
	p.own = append(p.own, text...)
	return p.own
}

var keys sync.Pool

func putKey(holder *[]byte, key []byte) {
	*holder = key
	keys.Put(holder)
}

func holderAndItsMemory(holder *[]byte) { putKey(holder, (*holder)[1:]) }

type spool struct{ lines [][]byte }

func (s *spool) Write(p []byte) (int, error) { // want `Write keeps p`
	s.lines = append(s.lines, p)
	return len(p), nil
}

type pipe struct {
	data chan []byte
	done chan int
}

func (w *pipe) Write(p []byte) (int, error) {
	w.data <- p
	return <-w.done, nil
}

var _ = []io.Writer{new(spool), new(pipe)}
