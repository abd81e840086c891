// Package correct holds idioms that no check may report.
package correct

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/basin/basin/poolcheck/testdata/helper"
)

func copies(dst []byte, how int) any {
	buf := helper.Acquire()
	defer helper.Release(buf)
	b := buf.Bytes()
	switch how {
	case 0:
		return string(b)
	case 1:
		return append(dst, b...)
	case 2:
		return append([]byte(nil), b...)
	case 3:
		return bytes.Clone(b)
	case 4:
		return slices.Clone(b)
	case 5:
		return append(b[:0:0], b...)
	case 6:
		return slices.Concat(dst, b)
	case 7:
		return bytes.ToUpper(b)
	case 8:
		return bytes.Join([][]byte{dst, b}, nil)
	case 9:
		return [4]byte(b)
	case 10:
		return fmt.Errorf("bad input %q", b)
	case 11:
		return bytes.ReplaceAll(b, dst, nil)
	}
	out := make([]byte, len(b))
	copy(out, b)
	return out
}

func writes(w io.Writer, other *bytes.Buffer) (int, error) {
	buf := helper.Acquire()
	defer helper.Release(buf)
	buf.WriteString("x")
	other.Write(buf.Bytes())
	return w.Write(buf.Bytes())
}

var atGet, builders, scratch, noNew, drained, users, zeroed, lists sync.Pool

func resetAtGet(s string) string {
	buf := atGet.Get().(*bytes.Buffer)
	buf.Reset()
	defer atGet.Put(buf)
	buf.WriteString(s)
	return buf.String()
}

func builder(s string) string {
	sb := builders.Get().(*strings.Builder)
	defer builders.Put(sb)
	sb.Reset()
	sb.WriteString(s)
	return sb.String()
}

func neverReset(w io.Writer, r io.Reader) error {
	bp := scratch.Get().(*[]byte)
	defer scratch.Put(bp)
	w.Write(append(*bp, 1))
	_, err := io.CopyBuffer(w, r, *bp)
	return err
}

func checkedGet() int {
	buf, ok := noNew.Get().(*bytes.Buffer)
	if !ok {
		buf = new(bytes.Buffer)
	}
	defer noNew.Put(buf)
	return buf.Len()
}

func drains(s string) {
	buf := drained.Get().(*bytes.Buffer)
	defer drained.Put(buf)
	buf.WriteString(s)
	io.ReadAll(buf)
}

type user struct {
	Name  string
	Roles []string
}

func (u *user) Reset() { *u = user{} }

func putUser(u *user) {
	u.Reset()
	users.Put(u)
}

func decodes(data []byte) []string {
	u := users.Get().(*user)
	defer putUser(u)
	json.Unmarshal(data, u)
	return u.Roles
}

func zeroes(data []byte) user {
	u := zeroed.Get().(*user)
	defer zeroed.Put(u)
	*u = user{Name: "nobody"}
	json.Unmarshal(data, u)
	return *u
}

func truncates(w io.Writer, s string) {
	bp := lists.Get().(*[]byte)
	*bp = append((*bp)[:0], s...)
	w.Write(*bp)
	lists.Put(bp)
}

var (
	resetting helper.Resetting[*bytes.Buffer]
	hooked    = helper.Hooked[*bytes.Buffer]{Reset: (*bytes.Buffer).Reset}
)

func genericResets(s string) {
	a, b := resetting.Get(), hooked.Get()
	a.WriteString(s)
	b.WriteString(s)
	resetting.Put(a)
	hooked.Put(b)
}

func withOwner() ([]byte, *bytes.Buffer) {
	buf := helper.Acquire()
	return buf.Bytes(), buf
}

func withRelease() ([]byte, func()) {
	buf := helper.Acquire()
	return buf.Bytes(), func() { helper.Release(buf) }
}

func usesBeforeRelease(w io.Writer) {
	b, done := withRelease()
	defer done()
	w.Write(b)
	helper.With(func(buf *bytes.Buffer) { w.Write(buf.Bytes()) })
}

type job struct {
	input, out []byte
	parent     *job
	done       chan struct{}
	id         int
	owned      bool
	refs       atomic.Int32
	buf        *bytes.Buffer
}

var jobs = sync.Pool{New: func() any { return new(job) }}

func (j *job) rewind() { j.out = j.out[:0] }

func (j *job) detach() []byte {
	out := j.out
	j.out = nil
	return out
}

func releaseJob(j *job) {
	j.out = nil
	jobs.Put(j)
}

func takesField() []byte {
	j := jobs.Get().(*job)
	defer releaseJob(j)
	j.out = append(j.out, 1)
	return j.out
}

func detaches() []byte {
	j := jobs.Get().(*job)
	defer jobs.Put(j)
	return j.detach()
}

func (j *job) start(input []byte) { j.input = input }

func borrowedFields(input []byte) ([]byte, *job, int) {
	j := jobs.Get().(*job)
	j.start(input)
	rest, parent, id := j.input[1:], j.parent, j.id
	jobs.Put(j)
	return rest, parent, id
}

func skipsPutOnError(w io.Writer) error {
	buf := helper.Acquire()
	if _, err := buf.WriteTo(w); err != nil {
		return err
	}
	helper.Release(buf)
	return nil
}

func ownershipFlag(r io.Reader) (*bytes.Buffer, error) {
	buf, ok := helper.Acquire(), false
	defer func() {
		if !ok {
			helper.Release(buf)
		}
	}()
	if _, err := buf.ReadFrom(r); err != nil {
		return nil, err
	}
	ok = true
	return buf, nil
}

func releasedOnError(r io.Reader) (_ []byte, err error) {
	buf := helper.Acquire()
	defer func() {
		if err != nil {
			helper.Release(buf)
		}
	}()
	if _, err = buf.ReadFrom(r); err != nil {
		return nil, fmt.Errorf("reading: %w", err)
	}
	return buf.Bytes(), nil
}

func nilMeansHandedOn(out chan<- *bytes.Buffer, send bool) {
	buf := helper.Acquire()
	defer func() {
		if buf != nil {
			helper.Release(buf)
		}
	}()
	if send {
		out <- buf
		buf = nil
	}
}

func correlated(j *job, n int) int {
	if j.owned {
		helper.Release(j.buf)
	}
	log.Print(n)
	if !j.owned {
		return j.buf.Len()
	}
	return 0
}

func pooledOnlyIfSmall(n int) []byte {
	var b []byte
	var bp *[]byte
	if n < 64 {
		bp = scratch.Get().(*[]byte)
		b = *bp
	} else {
		b = make([]byte, n)
	}
	if bp != nil {
		defer scratch.Put(bp)
		return bytes.Clone(b)
	}
	return b
}

func goroutineTakesIt(w io.Writer) {
	buf := helper.Acquire()
	go func() {
		defer helper.Release(buf)
		w.Write(buf.Bytes())
	}()
}

func sentOrPut(out chan<- *job) {
	j := jobs.Get().(*job)
	select {
	case out <- j:
	default:
		jobs.Put(j)
	}
}

func roundTrip(out chan<- *job, pending map[int]*job) {
	j := jobs.Get().(*job)
	defer jobs.Put(j)
	pending[j.id] = j
	out <- j
	<-j.done
}

func registeredForAWhile(active map[*job]bool, s *job) {
	j := jobs.Get().(*job)
	active[j] = true
	s.parent = j
	delete(active, j)
	s.parent = nil
	jobs.Put(j)
}

func eachRound(lines []string, w io.Writer) {
	buf := helper.Acquire()
	for _, line := range lines {
		buf.WriteString(line)
		if buf.Len() > 100 {
			w.Write(buf.Bytes())
			helper.Release(buf)
			buf = helper.Acquire()
		}
	}
	helper.Release(buf)
}

func list(head *job, all []*job) {
	for j := head; j != nil; {
		next := j.parent
		jobs.Put(j)
		j = next
	}
	for i, j := range all {
		jobs.Put(j)
		all[i] = nil
	}
}

func tryRelease(j *job) bool {
	if j.id > 0 {
		return false
	}
	jobs.Put(j)
	return true
}

func validate(j *job) error {
	if j.id < 0 {
		jobs.Put(j)
		return errors.Join(io.EOF)
	}
	return nil
}

func finish(j *job, recycle bool) {
	if recycle {
		jobs.Put(j)
	}
}

func helperSaysWhich(j *job) int {
	finish(j, false)
	if validate(j) != nil || tryRelease(j) {
		return 0
	}
	return j.id
}

func (j *job) unref() {
	if j.refs.Add(-1) == 0 {
		jobs.Put(j)
	}
}

func counted(j *job) int {
	j.refs.Add(2)
	j.unref()
	defer j.unref()
	return j.id
}

func (j *job) refill() { j.buf = helper.Acquire() }

func replacedField(j *job) {
	helper.Release(j.buf)
	j.refill()
	j.buf.WriteByte(0)
}

func fatal(j *job) int {
	if j.id < 0 {
		jobs.Put(j)
		log.Fatal("bad job")
	}
	return j.id
}

func onlyLooksAtTheHeader(bp *[]byte, other *[]byte) (int, bool) {
	b := *bp
	scratch.Put(bp)
	return len(b), bp == other
}
