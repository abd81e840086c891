package correct

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"unsafe"

	"github.com/basin/basin/poolcheck/testdata/helper"
)

// Each of these has the shape of released code that was once wrongly reported.

var subtle, buffers, writers, tables, streams, interners, works sync.Pool

func storesBackBeforePut(w io.Writer, records [][]byte) {
	bp := subtle.Get().(*[]byte)
	b := *bp
	defer func() {
		*bp = b
		subtle.Put(bp)
	}()
	for _, r := range records {
		b = append(b[:0], r...)[1:]
		w.Write(b)
	}
}

func writerFor(w io.Writer) *bufio.Writer {
	if bw, ok := writers.Get().(*bufio.Writer); ok {
		bw.Reset(w)
		return bw
	}
	return bufio.NewWriter(w) // which may return w itself
}

func underlyingWriterLivesOn(w io.Writer) {
	writers.Put(writerFor(w))
	writers.Put(bufio.NewWriter(w))
	w.Write(nil)
}

func filtered(m map[string]string) (map[string]string, func()) {
	if len(m) < 2 {
		return m, func() {}
	}
	out := tables.Get().(map[string]string)
	return out, func() { tables.Put(out) }
}

func callersMapLivesOn(m map[string]string) int {
	_, done := filtered(m)
	done()
	return len(m["a"])
}

type stream struct{ io.Reader }

func closeBody(r io.Reader) {
	if s, ok := r.(*stream); ok {
		streams.Put(s)
	}
}

func anotherKindOfReader(r *bytes.Reader) int {
	closeBody(r)
	return r.Len()
}

// An interner hands out each byte once.
type interner struct{ free []byte }

func (in *interner) intern(b []byte) string {
	if cap(in.free)-len(in.free) < len(b) {
		in.free = make([]byte, 0, 4096+len(b))
	}
	in.free = append(in.free, b...)
	tail := in.free[len(in.free)-len(b):]
	return unsafe.String(unsafe.SliceData(tail), len(tail))
}

func interned(b []byte) string {
	in := interners.Get().(*interner)
	defer interners.Put(in)
	return in.intern(b)
}

type history struct {
	window int
	table  *bytes.Buffer
}

func sendsASnapshot(h *history, out chan<- *history) {
	snapshot := *h
	out <- &snapshot
	helper.Release(h.table)
}

type work struct {
	header int
	body   *body
}

type body struct{ header *int }

func movesTheBody(from *work) {
	w := works.Get().(*work)
	w.body, from.body = from.body, nil
	w.body.header = &w.header
	works.Put(w)
}

type options struct{ keep bool }

func serve(o *options, handle func(*stream)) {
	s := streams.Get().(*stream)
	handle(s)
	if !o.keep {
		streams.Put(s)
	}
}

func keptBySetting(o *options) (kept *stream) {
	serve(o, func(s *stream) { kept = s })
	return kept
}

func (j *job) square(z []byte) []byte {
	tmp := j.out
	for range 2 {
		z, tmp = tmp, z
	}
	return z
}

func bytesOf(b *bytes.Buffer, clone bool) []byte {
	if clone {
		return bytes.Clone(b.Bytes())
	}
	return b.Bytes()
}

func callerKnowsWhich(z []byte) ([]byte, []byte) {
	j, buf := jobs.Get().(*job), helper.Acquire()
	defer jobs.Put(j)
	defer helper.Release(buf)
	return j.square(z), bytesOf(buf, true)
}

func stealsTheMemory() ([]byte, []byte) {
	buf, bp := helper.Acquire(), subtle.Get().(*[]byte)
	a, b := buf.Bytes(), *bp
	*buf, *bp = bytes.Buffer{}, nil
	buffers.Put(buf)
	subtle.Put(bp)
	return a, b
}

func copiesOut[T any](p *sync.Pool) T {
	v := p.Get().(*T)
	defer p.Put(v)
	return *v
}

func putsOnceInALoopOverAFunc(seq func(func(int) bool)) {
	buf := helper.Acquire()
	for i := range seq {
		if i > 1 {
			helper.Release(buf)
			return
		}
		buf.WriteByte(0)
	}
	helper.Release(buf)
}

func putAfterPanicOrAtTheEnd(f func()) {
	buf := helper.Acquire()
	defer func() {
		if recover() != nil {
			helper.Release(buf)
		}
	}()
	f()
	helper.Release(buf)
}

func (j *job) isShared() bool { return j.id < 0 }

func sameQuestionTwice(j *job, buf *bytes.Buffer, err error) int {
	if errors.Is(err, io.EOF) || !j.isShared() {
		helper.Release(buf)
	}
	if err != nil || !j.isShared() {
		return 0
	}
	return buf.Len()
}

func gotItBack(j *job) int {
	jobs.Put(j)
	if jobs.Get() == j {
		return j.id
	}
	return 0
}

func (j *job) wipe() { *j = job{} }

func (j *job) Close() {
	buffers.Put(j.buf)
	j.wipe()
}

func wipeAndPut(j *job) {
	j.wipe()
	jobs.Put(j)
}

func takesFieldThatIsWiped() []byte {
	j := jobs.Get().(*job)
	defer wipeAndPut(j)
	return j.out
}

var withDefaults sync.Pool

func defaultsForEveryField(data []byte, roles []string) {
	u := withDefaults.Get().(*user)
	defer withDefaults.Put(u)
	u.Name, u.Roles = "nobody", roles
	json.Unmarshal(data, u)
}

type borrower struct{ pool *sync.Pool }

func (b borrower) get() any { return b.pool.Get() }

func localThatPointsToAPool(b borrower) {
	local := borrower{&subtle}
	local.pool.Put(local.pool.Get())
	b.pool.Put(b.get())
}

// The rest is only odd.

type cycle [1]*cycle

func odd(p *sync.Pool) *cycle {
	var f any = func() { p.Put(new(int)) }
	if g, ok := f.(func(int) (int, int)); ok {
		g(1)
	}
	var again func(int)
	again = func(n int) {
		if n > 0 {
			defer again(n - 1)
		}
	}
	again(2)
	return new(cycle)
}

func _() {
	select {}
}
