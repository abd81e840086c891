package bufpool_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/testutil/memtest"
)

var errBroken = errors.New("broken")

// A buffer is what bytes.Buffer and bufpool.Buffer have in common.
type buffer interface {
	io.ReadWriter
	io.ReaderFrom
	io.WriterTo
	io.ByteScanner
	io.ByteWriter
	io.RuneScanner
	io.StringWriter
	fmt.Stringer
	Available() int
	AvailableBuffer() []byte
	Bytes() []byte
	Cap() int
	Grow(int)
	Len() int
	Next(int) []byte
	ReadBytes(byte) ([]byte, error)
	ReadString(byte) (string, error)
	Reset()
	Truncate(int)
	WriteRune(rune) (int, error)
}

// peek calls Peek, provided that bytes.Buffer has it too, as it does from Go 1.26.
func peek(b buffer, n int) []any {
	type peeker interface{ Peek(int) ([]byte, error) }
	if _, ok := buffer(new(bytes.Buffer)).(peeker); !ok {
		return nil
	}
	p, err := b.(peeker).Peek(n)
	return []any{p, err}
}

func TestBufferHasEveryMethodOfBytesBuffer(t *testing.T) {
	ours := reflect.ValueOf(new(bufpool.Buffer))
	std := reflect.ValueOf(new(bytes.Buffer))
	for i := range std.NumMethod() {
		m, theirs := std.Type().Method(i), std.Method(i)
		if got := ours.MethodByName(m.Name); !got.IsValid() || got.Type() != theirs.Type() {
			t.Errorf("no method %s %v", m.Name, theirs.Type())
		}
	}
}

// A shortWriter accepts room bytes and then fails with err, which may be nil.
type shortWriter struct {
	room int
	err  error
}

func (w *shortWriter) Write(p []byte) (int, error) {
	if len(p) > w.room {
		return w.room, w.err
	}
	return len(p), nil
}

// randomCall draws a call that can be made on either kind of buffer.
func randomCall(rng *rand.Rand) func(buffer) []any {
	n := rng.IntN(1 << rng.IntN(13))
	text := strings.Repeat("aé世\n😀\xff", n/12+2)[rng.IntN(12):][:n]
	r := []rune{'a', 'é', '世', '😀', -1, 0xd800}[rng.IntN(6)]
	fault := []error{nil, errBroken}[rng.IntN(2)]
	all := func(results ...any) []any { return results }
	calls := []func(buffer) []any{
		func(b buffer) []any { return all(b.Write([]byte(text))) },
		func(b buffer) []any { return all(b.WriteString(text)) },
		func(b buffer) []any { return all(b.WriteByte(byte(n) % poison)) },
		func(b buffer) []any { return all(b.WriteRune(r)) },
		func(b buffer) []any { return all(b.Write(append(b.AvailableBuffer(), text...))) },
		func(b buffer) []any { return all(b.Write(b.Bytes()[:min(n, b.Len())])) },
		func(b buffer) []any { return all(b.Write(b.Next(n))) },
		func(b buffer) []any { return all(b.ReadFrom(iotest.DataErrReader(strings.NewReader(text)))) },
		func(b buffer) []any {
			return all(b.ReadFrom(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errBroken))))
		},
		// What can be unread after Grow depends on the capacity, so forbid it.
		func(b buffer) []any { b.Grow(n - 1); return all(b.Available() >= n-1, all(b.Write(nil))) },
		func(b buffer) []any { p := make([]byte, n); return append(all(b.Read(p)), p) },
		func(b buffer) []any { return all(b.Next(n)) },
		func(b buffer) []any { return all(b.Bytes()) },
		func(b buffer) []any { return all(b.AvailableBuffer()) },
		func(b buffer) []any { return peek(b, n) },
		func(b buffer) []any { return all(b.ReadByte()) },
		func(b buffer) []any { return all(b.ReadRune()) },
		func(b buffer) []any { return all(b.UnreadByte()) },
		func(b buffer) []any { return all(b.UnreadRune()) },
		func(b buffer) []any { return all(b.ReadBytes('\n')) },
		func(b buffer) []any { return all(b.ReadString(byte(n))) },
		func(b buffer) []any { return all(b.WriteTo(&shortWriter{n, fault})) },
		func(b buffer) []any { b.Truncate(b.Len() - n + 1); return nil },
		func(b buffer) []any { b.Reset(); return nil },
	}
	return calls[rng.IntN(len(calls))]
}

func outcome(b buffer, call func(buffer) []any) (results []any) {
	defer func() {
		if recover() != nil {
			results = []any{"panic"}
		}
	}()
	results = call(b)
	for i, r := range results {
		if p, ok := r.([]byte); ok {
			results[i] = string(p)
			if showsSecret(p) {
				return []any{"another user's bytes"}
			}
		}
	}
	return results
}

func TestBufferBehavesAsBytesBuffer(t *testing.T) {
	p := bufpool.Pool{MaxSize: 5000}
	for seed := range uint64(100) {
		rng := rand.New(rand.NewPCG(seed, 0))
		soil(&p, p.MaxSize)
		ours, theirs := p.Buffer(), new(bytes.Buffer)
		for step := range 300 {
			call := randomCall(rng)
			got, want := outcome(ours, call), outcome(theirs, call)
			if !reflect.DeepEqual(got, want) || ours.String() != theirs.String() || ours.Len() != theirs.Len() {
				t.Fatalf("seed %d, step %d: got %v leaving %q, want %v leaving %q", seed, step, got, ours, want, theirs)
			}
			if ours.Cap() < ours.Len()+ours.Available() {
				t.Fatalf("seed %d, step %d: Cap is only %d", seed, step, ours.Cap())
			}
		}
		ours.Release()
	}
	wantAllReturned(t, &p)
}

func TestLateReleaseSparesTheNextBuffer(t *testing.T) {
	var p bufpool.Pool
	first := p.Buffer()
	_, _ = first.WriteString("first")
	first.Release()
	second := p.Buffer()
	_, _ = second.WriteString("second")
	first.Release()
	_, _ = first.WriteString("reused")
	if first.String() != "reused" || second.String() != "second" {
		t.Errorf("the buffers hold %q and %q", first, second)
	}
	wantStats(t, &p, bufpool.Stats{Gets: 3, Misses: 2, Puts: 1})
}

func TestZeroBufferUsesTheDefaultPool(t *testing.T) {
	before := bufpool.Default().Stats()
	var b bufpool.Buffer
	b.Release()
	_, _ = b.WriteString("x")
	b.Release()
	if after := bufpool.Default().Stats(); after.Gets != before.Gets+1 || after.Puts != before.Puts+1 {
		t.Errorf("Stats went from %+v to %+v", before, after)
	}
	if got := (*bufpool.Buffer)(nil).String(); got != "<nil>" {
		t.Errorf("a nil buffer prints as %q", got)
	}
}

func TestBufferUsedAsAQueueStaysSmall(t *testing.T) {
	b := new(bufpool.Pool).Buffer()
	defer b.Release()
	_, _ = b.Write(make([]byte, 1000))
	for range 10_000 {
		_, _ = b.Write(make([]byte, 100))
		b.Next(100)
	}
	if b.Cap() > 4096 {
		t.Errorf("1,100 bytes took %d", b.Cap())
	}
}

func TestQueueThatNearlyFillsMaxSizeIsNotCopiedOnEveryWrite(t *testing.T) {
	p := bufpool.Pool{MaxSize: 4096}
	b := p.Buffer()
	_, _ = b.Write(make([]byte, 3990))
	for range 1000 {
		_, _ = b.Write(make([]byte, 100))
		b.Next(100)
	}
	if gets := p.Stats().Gets; gets > 3 {
		t.Errorf("the buffer moved %d times", gets)
	}
}

func TestBufferTooLargeKeepsItsContents(t *testing.T) {
	b := bufpool.NewBuffer()
	defer b.Release()
	_, _ = b.WriteString("kept")
	memtest.Panics(t, func() { b.Grow(math.MaxInt) }, bytes.ErrTooLarge.Error())
	if math.MaxInt > math.MaxInt32 {
		memtest.Panics(t, func() { b.Grow(math.MaxInt / 2) }, bytes.ErrTooLarge.Error())
	}
	if b.String() != "kept" {
		t.Errorf("the buffer holds %q", b)
	}
}

// A miscount is a reader and writer that always reports itself as the count.
type miscount int

func (n miscount) Read([]byte) (int, error)  { return int(n), io.EOF }
func (n miscount) Write([]byte) (int, error) { return int(n), nil }

func TestImpossibleCountsPanicAndSpareTheContents(t *testing.T) {
	b := bufpool.NewBuffer()
	defer b.Release()
	_, _ = b.WriteString("kept")
	memtest.Panics(t, func() { _, _ = b.ReadFrom(miscount(-1)) }, "reader returned")
	memtest.Panics(t, func() { _, _ = b.WriteTo(miscount(-1)) }, "writer returned")
	memtest.Panics(t, func() { _, _ = b.WriteTo(miscount(5)) }, "writer returned")
	if b.String() != "kept" {
		t.Errorf("the buffer holds %q", b)
	}
}

func TestWarmBufferDoesNotAllocate(t *testing.T) {
	chunk := make([]byte, 1000)
	memtest.NoAllocs(t, func() {
		b := bufpool.NewBuffer()
		defer b.Release()
		for range 100 {
			_, _ = b.Write(chunk)
			_, _ = b.WriteRune('é')
		}
	})
}

func TestBufferRotatesThroughItself(t *testing.T) {
	text := make([]byte, 256)
	for i := range text {
		text[i] = byte(i)
	}
	var p bufpool.Pool
	for size := 1; size <= len(text); size += 5 {
		for n := range size + 1 {
			b := p.Buffer()
			_, _ = b.Write(text[:size])
			_, _ = b.Write(b.Next(n))
			if want := slices.Concat(text[n:size], text[:n]); !bytes.Equal(b.Bytes(), want) {
				t.Fatalf("%d bytes rotated by %d are %v", size, n, b.Bytes())
			}
			b.Release()
		}
	}
}

func TestNegativeReadPanicsWithAnError(t *testing.T) {
	defer func() {
		if _, ok := recover().(error); !ok {
			t.Error("the panic is not an error, as a bytes.Buffer's is")
		}
	}()
	_, _ = new(bufpool.Pool).Buffer().ReadFrom(miscount(-1))
}

// send writes a message in pieces, drains it, and returns how many slices it took.
func send(p *bufpool.Pool, size int) (gets uint64) {
	before := p.Stats().Gets
	b := p.Buffer()
	defer b.Release()
	for b.Len() < size {
		_, _ = b.WriteString(long[:100])
	}
	_, _ = b.WriteTo(io.Discard)
	return p.Stats().Gets - before
}

func TestBuffersStartAtTheUsualSize(t *testing.T) {
	var p bufpool.Pool
	for _, c := range []struct{ size, gets, start int }{{10_000, 1, 16 << 10}, {40_000, 2, 16 << 10}, {100, 1, 256}} {
		startsAt := func() int {
			b := p.Buffer()
			_ = b.WriteByte(0)
			return b.Cap()
		}
		// Learning takes about a hundred messages up, and six hundred down.
		for tries := 0; send(&p, c.size) != uint64(c.gets) || startsAt() != c.start; tries++ {
			if tries == 10_000 {
				t.Fatalf("%+v: a message still takes %d slices, from %d bytes", c, send(&p, c.size), startsAt())
			}
		}

		grown := p.Buffer()
		grown.Grow(300)
		read, _ := p.ReadAll(bytes.NewReader(nil), 1)
		if grown.Cap() != 320 || cap(read) != 512 {
			t.Errorf("%+v: Grow(300) took %d bytes, and ReadAll %d", c, grown.Cap(), cap(read))
		}
	}
}

func TestRareLargeBuffersDoNotSetTheUsualSize(t *testing.T) {
	var p bufpool.Pool
	for range rounds(100) {
		send(&p, 20_000)
		for range 50 {
			send(&p, 100)
		}
	}
	b := p.Buffer()
	if _ = b.WriteByte(0); b.Cap() > 8<<10 {
		t.Errorf("a buffer starts at %d bytes", b.Cap())
	}
}

func TestSmallBuffersThatAreKeptDoNotStayAtTheUsualSize(t *testing.T) {
	var p bufpool.Pool
	for range 1000 {
		send(&p, 16_000)
	}
	var b *bufpool.Buffer
	for range 3000 { // six halvings, each one time in 64
		b = p.Buffer()
		_ = b.WriteByte(0)
	}
	if b.Cap() != 256 {
		t.Errorf("one byte still holds %d", b.Cap())
	}
}
