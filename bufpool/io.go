package bufpool

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/basin/basin/objpool"
)

const bufioSize = 4096

// ErrTooLarge is what ReadAll's error matches when the input passes the limit.
var ErrTooLarge = errors.New("bufpool: input too large")

// ReadAll is [Pool.ReadAll] on the default pool.
func ReadAll(r io.Reader, limit int) ([]byte, error) { return std.ReadAll(r, limit) }

// ReadAll blocks until it has read r to EOF, and returns the bytes in a slice
// from the pool, which the caller owns and may put back. Its spare capacity is
// zeroed. If r holds more than limit bytes, ReadAll stops one byte past the limit
// with an error that matches [ErrTooLarge]. After any error the slice is nil,
// with nothing to put back.
func (p *Pool) ReadAll(r io.Reader, limit int) ([]byte, error) {
	if limit < 0 {
		return nil, fmt.Errorf("bufpool: ReadAll with a negative limit: %d", limit)
	}
	b := Buffer{pool: p, use: forReadAll}
	defer b.Release()
	b.grow(bytes.MinRead)
	// Any room will do for a read, which may only be finding EOF.
	if _, err := b.readFrom(r, 1, min(int64(limit), math.MaxInt64-1)+1); err != nil {
		return nil, err
	}
	if b.Len() > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	if b.Cap()/4 > max(b.Len(), bytes.MinRead/4) { // an unusually small input must not hold the usual size
		all := p.Get(b.Len())
		copy(all, b.mem)
		return all, nil
	}
	p.learn(forReadAll, b.Len()+1) // with room to find EOF
	b.wipe()
	return b.detach(), nil
}

// A jsonEncoder is an encoder tied to its buffer.
type jsonEncoder struct {
	*json.Encoder
	out Buffer
}

var jsonEncoders = objpool.Pool[*jsonEncoder]{
	New: func() *jsonEncoder {
		e := &jsonEncoder{out: Buffer{use: forJSON}}
		e.Encoder = json.NewEncoder(&e.out)
		return e
	},
	Reset: func(e *jsonEncoder) {
		e.out.Release()
		e.out.pool = nil
	},
}

// EncodeJSON is [Pool.EncodeJSON] on the default pool.
func EncodeJSON(w io.Writer, v any) error { return std.EncodeJSON(w, v) }

// EncodeJSON writes what [json.Encoder.Encode] would, newline included, in one
// call of w.Write. If v cannot be encoded it writes nothing.
//
// While it blocks in w it holds only a slice of the right class. An Encoder
// would hold encoding/json's scratch space, which is as large as anything that
// it has encoded before.
func (p *Pool) EncodeJSON(w io.Writer, v any) error {
	e := jsonEncoders.Get()
	defer jsonEncoders.Put(e)
	e.out.pool = p
	if err := e.Encode(v); err != nil {
		return err
	}
	_, err := e.out.WriteTo(w)
	return err
}

// These wipe their buffers, which Peek and AvailableBuffer would show to the next user.
var (
	readers = objpool.Pool[*bufio.Reader]{
		New:  func() *bufio.Reader { return bufio.NewReaderSize(nil, bufioSize) },
		Keep: func(r *bufio.Reader) bool { return r.Size() == bufioSize },
		Reset: func(r *bufio.Reader) {
			r.Reset(nil)
			b, _ := r.Peek(0)
			clear(b[:cap(b)])
		},
	}
	writers = objpool.Pool[*bufio.Writer]{
		New:  func() *bufio.Writer { return bufio.NewWriterSize(nil, bufioSize) },
		Keep: func(w *bufio.Writer) bool { return w.Size() == bufioSize },
		Reset: func(w *bufio.Writer) {
			w.Reset(nil)
			clear(w.AvailableBuffer()[:bufioSize])
		},
	}
)

// GetReader returns a reader of r with a buffer of 4096 bytes, for [PutReader]
// to take back. Readers and writers own their buffers, so they are pooled
// apart from any [Pool].
func GetReader(r io.Reader) *bufio.Reader {
	br := readers.Get()
	br.Reset(r)
	return br
}

// PutReader discards what r has buffered and pools it. The caller must not use
// r again.
func PutReader(r *bufio.Reader) { readers.Put(r) }

// GetWriter returns a writer to w with a buffer of 4096 bytes, for [PutWriter]
// to take back.
func GetWriter(w io.Writer) *bufio.Writer {
	bw := writers.Get()
	bw.Reset(w)
	return bw
}

// PutWriter flushes w, which may block, and pools it. The caller must not use w
// again, even after an error. To discard what is buffered, call w.Reset(nil)
// first.
func PutWriter(w *bufio.Writer) error {
	if w == nil {
		return nil
	}
	defer writers.Put(w)
	return w.Flush()
}
