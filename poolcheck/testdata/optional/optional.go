// Package optional is silent unless the optional checks are on.
package optional

import (
	"bytes"
	"io"
	"sync"

	"github.com/basin/basin/poolcheck/testdata/helper"
)

var buffers, slices, capped, fixed, sessions, whole sync.Pool

func putBuffer(buf *bytes.Buffer) {
	buf.Reset()
	buffers.Put(buf) // want `a buffer that grows is put back whatever its size, so .*: drop it`
}

func unbounded(s string) {
	buf := buffers.Get().(*bytes.Buffer)
	defer putBuffer(buf)
	buf.WriteString(s)

	bp := slices.Get().(*[]byte)
	*bp = append((*bp)[:0], s...)
	slices.Put(bp) // want `whatever its size`
}

func bounded(r io.Reader, s string) {
	bp := capped.Get().(*[]byte)
	*bp = append((*bp)[:0], s...)
	if cap(*bp) <= 1<<16 {
		capped.Put(bp)
	}

	a := fixed.Get().(*[512]byte)
	r.Read(a[:])
	fixed.Put(a)
}

type session struct {
	user  string
	admin bool
	tags  []string
	mu    sync.Mutex
}

func (s *session) reset() {
	s.user = ""
	s.tags = s.tags[:0]
}

func login(user string) *session {
	s := sessions.Get().(*session)
	s.user = user
	if user == "root" {
		s.admin = true
	}
	return s
}

func Logout(s *session) {
	s.reset()
	sessions.Put(s) // want `leaves out admin, so the next user sees this one's data: reset every field`
}

func complete() {
	s := whole.Get().(*session)
	*s = session{}
	s.reset()
	whole.Put(s)
}

func captured(w io.Writer) {
	buf := helper.Acquire()
	defer helper.Release(buf) // want `the goroutine started at optional.go:77 may still use buf after it is given back here: wait`
	go func() { w.Write(buf.Bytes()) }()
}

func passed(w io.Writer) {
	buf := helper.Acquire()
	go w.Write(buf.Bytes())
	helper.Release(buf) // want `may still use buf`
}

func awaited(w io.Writer) {
	buf := helper.Acquire()
	defer helper.Release(buf)
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.Write(buf.Bytes())
	}()
	<-done
}

func handedOver(w io.Writer) {
	buf := helper.Acquire()
	go func() {
		w.Write(buf.Bytes())
		helper.Release(buf)
	}()
}

type note struct {
	text   []byte
	urgent bool
}

func (n *note) Urgent() { n.urgent = true }

var notes sync.Pool

func blankNote() *note {
	n := notes.Get().(*note)
	n.text = n.text[:0]
	return n
}

func dictate(fill func(*note)) {
	n := blankNote()
	defer notes.Put(n) // want `leaves out urgent`
	fill(n)
}

// Each pool is reported once, and not in the callers of its helpers.
func again() {
	notes.Put(blankNote())
	buffers.Put(buffers.Get().(*bytes.Buffer))
	helper.NewBytes().Free()
}
