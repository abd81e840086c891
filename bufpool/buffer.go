package bufpool

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"unicode/utf8"
)

var errNegativeRead = errors.New("bufpool: reader returned a negative count")

// A Buffer is a [bytes.Buffer] whose memory comes from a pool, and goes back on
// [Buffer.Release]. The zero value is an empty buffer on the default pool. It
// must not be copied after use, and is for one goroutine at a time.
//
// Its methods behave as those of bytes.Buffer do, and block only in a reader or
// writer passed to them. No slice that it returns shows another user's bytes,
// even when extended to its capacity. None may be used after Release.
//
// A pool learns how large its buffers usually become, and starts the next at
// that size, up to 16 KiB.
//
// The Buffer itself is not pooled, so that a repeated Release cannot affect
// another. It is therefore allocated if it escapes, as it does when it is passed
// as an [io.Writer].
type Buffer struct {
	_ noCopy // a copy would release the same memory again

	pool *Pool
	mem  []byte    // from pool, or nil; as long as what has been written
	old  *outgrown // earlier values of mem
	read int       // mem[:read] has been consumed
	peak int       // the longest that mem was at a Reset
	undo undo
	use  use

	wiped bool // none of another user's bytes lie beyond the end of mem
}

// noCopy has go vet report copies.
type noCopy struct{}

func (*noCopy) Lock()   {}
func (*noCopy) Unlock() {}

// NewBuffer is [Pool.Buffer] on the default pool.
func NewBuffer() *Buffer { return std.Buffer() }

// Buffer returns an empty buffer that grows from p. It takes nothing from p
// until it is written to.
func (p *Pool) Buffer() *Buffer {
	// A Buffer itself is never reused, which is what makes a late Release safe.
	return &Buffer{pool: p}
}

// Grow makes room for n more bytes. It panics if n is negative, and with
// [bytes.ErrTooLarge] if it cannot.
func (b *Buffer) Grow(n int) {
	if n < 0 {
		panic("bufpool: Buffer.Grow of a negative count")
	}
	if b.mem == nil && n > 0 { // the caller knows better than the usual size
		b.pool = cmp.Or(b.pool, &std)
		b.moveTo(b.pool.getLarger(0, n, 0))
	}
	b.grow(n)
	b.wipe() // the caller may extend Bytes over the room
}

func (b *Buffer) grow(n int) {
	if b.read > 0 && b.Len() == 0 {
		b.Reset()
	}
	if n > b.Available() {
		b.makeRoom(n)
	}
}

// Write appends p. The error is always nil.
func (b *Buffer) Write(p []byte) (int, error) {
	write(b, p, (*Buffer).makeRoom)
	return len(p), nil
}

// WriteString appends s. The error is always nil.
func (b *Buffer) WriteString(s string) (int, error) {
	write(b, s, (*Buffer).makeRoom)
	return len(s), nil
}

// write appends p. The compiler counts a call of a parameter as cheap, so write
// and its callers are inlined.
func write[P []byte | string](b *Buffer, p P, makeRoom func(*Buffer, int)) {
	if len(p) > cap(b.mem)-len(b.mem) {
		makeRoom(b, len(p))
	}
	b.undo = undoNothing
	end := len(b.mem)
	b.mem = b.mem[:end+len(p)]
	copy(b.mem[end:], p)
}

// WriteByte appends c. The error is always nil.
func (b *Buffer) WriteByte(c byte) error {
	if len(b.mem) == cap(b.mem) {
		b.grow(1)
	}
	b.mem, b.undo = append(b.mem, c), undoNothing
	return nil
}

// WriteRune appends r in UTF-8 and returns its length. The error is always nil.
func (b *Buffer) WriteRune(r rune) (int, error) {
	if b.Available() < utf8.UTFMax {
		var encoded [utf8.UTFMax]byte
		return b.Write(utf8.AppendRune(encoded[:0], r))
	}
	end := len(b.mem)
	b.mem, b.undo = utf8.AppendRune(b.mem, r), undoNothing
	return len(b.mem) - end, nil
}

// ReadFrom appends what r yields until EOF, which is not an error. After any
// other error the buffer keeps what was read.
func (b *Buffer) ReadFrom(r io.Reader) (int64, error) {
	return b.readFrom(r, bytes.MinRead, math.MaxInt64)
}

// readFrom appends up to limit bytes, making minRoom available for each read.
func (b *Buffer) readFrom(r io.Reader, minRoom int, limit int64) (total int64, err error) {
	for err == nil && total < limit {
		b.grow(minRoom)
		room := b.mem[len(b.mem):]
		var n int
		if n, err = r.Read(room[:min(int64(cap(room)), limit-total)]); n < 0 {
			panic(errNegativeRead)
		}
		b.mem, b.undo = b.mem[:len(b.mem)+n], undoNothing
		total += int64(n)
	}
	if err == io.EOF {
		err = nil
	}
	return total, err
}

// String returns a copy of the unread bytes, or "<nil>" for a nil buffer.
func (b *Buffer) String() string {
	if b == nil {
		return "<nil>"
	}
	return string(b.unread())
}

// Bytes returns the unread bytes, without copying them. The slice has spare
// capacity only for room that Grow or AvailableBuffer has made.
func (b *Buffer) Bytes() []byte {
	if b.wiped {
		return b.mem[b.read:]
	}
	return b.unread()
}

// Len returns the number of unread bytes.
func (b *Buffer) Len() int { return len(b.mem) - b.read }

// Cap returns the size of the buffer's memory.
func (b *Buffer) Cap() int { return cap(b.mem) }

// Available returns how many bytes can be written without growing.
func (b *Buffer) Available() int { return cap(b.mem) - len(b.mem) }

// AvailableBuffer returns an empty slice over the available bytes, to append to
// and pass straight to Write.
func (b *Buffer) AvailableBuffer() []byte {
	b.wipe()
	return b.mem[len(b.mem):]
}

// Reset empties the buffer and keeps its memory.
func (b *Buffer) Reset() {
	b.peak = max(b.peak, len(b.mem))
	b.mem, b.read, b.undo = b.mem[:0], 0, undoNothing
}

// Truncate keeps only the first n unread bytes. It panics if n is out of range.
func (b *Buffer) Truncate(n int) {
	b.undo = undoNothing
	switch {
	case n < 0 || n > b.Len():
		panic("bufpool: Buffer.Truncate out of range")
	case n == 0:
		b.Reset()
	default:
		b.mem = b.mem[:b.read+n]
	}
}
