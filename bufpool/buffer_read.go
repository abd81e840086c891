package bufpool

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// An undo says what a buffer's last call left to be unread. A positive one is
// the length of a rune from ReadRune.
type undo int8

const (
	undoNothing undo = 0
	undoByte    undo = -1
)

// These are the very errors that a bytes.Buffer returns, which it does not export.
var (
	errUnreadByte = new(bytes.Buffer).UnreadByte()
	errUnreadRune = new(bytes.Buffer).UnreadRune()
)

// unread returns the unread bytes, with no capacity to show what lies beyond them.
func (b *Buffer) unread() []byte { return b.mem[b.read:len(b.mem):len(b.mem)] }

// drained reports whether nothing is left to read, and if so rewinds the buffer.
func (b *Buffer) drained() bool {
	if b.Len() > 0 {
		return false
	}
	b.Reset()
	return true
}

// Next consumes up to n bytes and returns them, without copying.
func (b *Buffer) Next(n int) []byte {
	b.undo = undoNothing
	next := b.unread()[:min(n, b.Len())]
	if len(next) > 0 {
		b.read, b.undo = b.read+len(next), undoByte
	}
	return next
}

// Peek returns the next n bytes, without consuming or copying them. If there
// are fewer, it returns those and [io.EOF].
func (b *Buffer) Peek(n int) ([]byte, error) {
	if n > b.Len() {
		return b.unread(), io.EOF
	}
	return b.unread()[:n], nil
}

// Read moves up to len(p) bytes to p. The error is [io.EOF] if the buffer is
// empty and p is not.
func (b *Buffer) Read(p []byte) (int, error) {
	if b.drained() && len(p) > 0 {
		return 0, io.EOF
	}
	return copy(p, b.Next(len(p))), nil
}

// ReadByte consumes one byte, or returns [io.EOF].
func (b *Buffer) ReadByte() (byte, error) {
	if b.drained() {
		return 0, io.EOF
	}
	b.read, b.undo = b.read+1, undoByte
	return b.mem[b.read-1], nil
}

// ReadRune consumes one rune, or returns [io.EOF]. A byte that does not begin
// valid UTF-8 is read as U+FFFD.
func (b *Buffer) ReadRune() (r rune, size int, err error) {
	if b.drained() {
		return 0, 0, io.EOF
	}
	r, size = utf8.DecodeRune(b.unread())
	b.read, b.undo = b.read+size, undo(size)
	return r, size, nil
}

// UnreadByte steps back over the last byte read. It fails unless the last call
// to change the buffer was a read that consumed something.
func (b *Buffer) UnreadByte() error {
	if b.undo == undoNothing {
		return errUnreadByte
	}
	b.stepBack(1)
	return nil
}

// UnreadRune steps back over the last rune read. It fails unless the last call
// to change the buffer was a successful ReadRune.
func (b *Buffer) UnreadRune() error {
	if b.undo <= undoNothing {
		return errUnreadRune
	}
	b.stepBack(int(b.undo))
	return nil
}

func (b *Buffer) stepBack(n int) {
	b.undo = undoNothing
	if n <= b.read { // otherwise Grow has discarded them
		b.read -= n
	}
}

// ReadBytes consumes up to and including the first delim, and returns a copy.
// If there is no delim, it returns all that is left and [io.EOF].
func (b *Buffer) ReadBytes(delim byte) ([]byte, error) {
	line, err := b.nextThrough(delim)
	return append([]byte(nil), line...), err
}

// ReadString is like [Buffer.ReadBytes], but returns a string.
func (b *Buffer) ReadString(delim byte) (string, error) {
	line, err := b.nextThrough(delim)
	return string(line), err
}

func (b *Buffer) nextThrough(delim byte) (line []byte, err error) {
	n := bytes.IndexByte(b.unread(), delim) + 1
	if n == 0 {
		n, err = b.Len(), io.EOF
	}
	line = b.Next(n)
	b.undo = undoByte // even if line is empty, as in bytes.Buffer
	return line, err
}

// WriteTo drains the buffer into w. What w did not accept stays unread.
func (b *Buffer) WriteTo(w io.Writer) (int64, error) {
	if b.drained() {
		return 0, nil
	}
	b.undo = undoNothing
	unread := b.unread()
	n, err := w.Write(unread)
	if n < 0 || n > len(unread) {
		panic("bufpool: writer returned an impossible count")
	}
	b.read += n
	if err == nil && n < len(unread) {
		err = io.ErrShortWrite
	}
	if err == nil {
		b.Reset()
	}
	return int64(n), err
}
