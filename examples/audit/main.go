// Audit is a small program with four sync.Pools and no Basin in it, on which to
// try "basin audit". It writes and compresses a day's invoices.
//
//	basin audit --main ./examples/audit
//	basin audit --bench . ./examples/audit
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"strconv"
	"sync"
)

var (
	buffers   = sync.Pool{New: func() any { return new(bytes.Buffer) }}
	gzippers  = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
	checksums = sync.Pool{New: func() any { return new([sha256.Size]byte) }}
)

// A ledger sums invoices.
type ledger struct {
	totals sync.Pool
}

func newLedger() *ledger {
	return &ledger{totals: sync.Pool{New: func() any { return new(int64) }}}
}

// invoice writes an invoice of so many lines to w, compressed and with a checksum.
func (l *ledger) invoice(w io.Writer, lines int) error {
	text := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(text)
	text.Reset()

	total := l.totals.Get().(*int64) //basin:ignore: the missing Put is there to be found
	for i := range int64(lines) {
		*total += i
		text.WriteString("one widget, at ")
		text.Write(strconv.AppendInt(text.AvailableBuffer(), i, 10))
		text.WriteByte('\n')
	}

	sum := checksums.Get().(*[sha256.Size]byte)
	defer checksums.Put(sum)
	*sum = sha256.Sum256(text.Bytes())
	fmt.Fprintf(text, "total %d, checksum %x\n", *total, sum[:])

	z := gzippers.Get().(*gzip.Writer)
	defer gzippers.Put(z)
	z.Reset(w)
	if _, err := z.Write(text.Bytes()); err != nil {
		return err
	}
	return z.Close()
}

func main() {
	l := newLedger()
	for i := range 1000 {
		lines := 20
		if i == 500 {
			lines = 100_000
		}
		if err := l.invoice(io.Discard, lines); err != nil {
			log.Fatal(err)
		}
	}
}
