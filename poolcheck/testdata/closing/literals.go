package closing

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
)

type hooked struct {
	io.Reader
	onClose func()
}

func (h *hooked) Close() error { h.onClose(); return nil }

func hook(r io.Reader, onClose func()) io.ReadCloser { return &hooked{r, onClose} }

func inALiteral(buf *bytes.Buffer) io.ReadCloser {
	return &hooked{buf, func() { pool.Put(buf) }} // want `each Close calls this function, which puts buf back`
}

func byAConstructor(buf *bytes.Buffer) io.ReadCloser {
	return hook(buf, func() { pool.Put(buf) }) // want `each Close calls this function`
}

// All that follows is sound.

func clearsItsVariable(buf *bytes.Buffer) io.ReadCloser {
	return hook(buf, func() {
		if buf != nil {
			pool.Put(buf)
			buf = nil
		}
	})
}

func setsAFlag(buf *bytes.Buffer) io.ReadCloser {
	closed := false
	return hook(buf, func() {
		if !closed {
			closed = true
			pool.Put(buf)
		}
	})
}

func swapsAFlag(buf *bytes.Buffer) io.ReadCloser {
	var closed atomic.Bool
	return hook(buf, func() {
		if closed.CompareAndSwap(false, true) {
			pool.Put(buf)
		}
	})
}

type latch struct{ tripped bool }

func (l *latch) trip() (first bool) {
	first, l.tripped = !l.tripped, true
	return first
}

func asksAHelper(buf *bytes.Buffer, l *latch) io.ReadCloser {
	return hook(buf, func() {
		if l.trip() {
			pool.Put(buf)
		}
	})
}

func runsOnce(buf *bytes.Buffer) io.ReadCloser {
	return hook(buf, sync.OnceFunc(func() { pool.Put(buf) }))
}

type careful struct {
	once        sync.Once
	first, then func()
}

func (c *careful) Close() {
	c.once.Do(c.first)
	if c.then != nil {
		c.then()
		c.then = nil
	}
}

func guardedByClose(a, b *bytes.Buffer) *careful {
	return &careful{first: func() { pool.Put(a) }, then: func() { pool.Put(b) }}
}
