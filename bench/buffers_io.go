package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/bufpool"
)

var bytesBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func putBytesBuffer(b *bytes.Buffer) {
	b.Reset()
	bytesBuffers.Put(b)
}

// nowhere is io.Discard without its ReadFrom.
var nowhere io.Writer = struct{ io.Writer }{io.Discard}

// reading returns a way that gives each call a reader of text, which has no WriteTo.
func reading(name, text string, call func(io.Reader)) way {
	return way{name, func() func() {
		var src struct {
			strings.Reader
			_ [128]byte // keeps other callers off this cache line
		}
		var r io.Reader = struct{ io.Reader }{&src.Reader}
		return func() {
			src.Reset(text)
			call(r)
		}
	}}
}

func textOf(size int) string { return strings.Repeat("Grüße, 世界! ok\n", size/20) }

func copyWays(size int) []way {
	text := textOf(size)
	pool := sync.Pool{New: func() any { return new([32 << 10]byte) }}
	return []way{
		reading(harness.Basin, text, func(r io.Reader) { harness.Must(bufpool.Copy(nowhere, r)) }),
		reading("sync.Pool", text, func(r io.Reader) {
			b := pool.Get().(*[32 << 10]byte)
			defer pool.Put(b)
			harness.Must(io.CopyBuffer(nowhere, r, b[:]))
		}),
		reading("io.Copy", text, func(r io.Reader) { harness.Must(io.Copy(nowhere, r)) }),
	}
}

func readAllWays(size int) []way {
	text := textOf(size)
	return []way{
		reading(harness.Basin, text, func(r io.Reader) { bufpool.Put(harness.Must(bufpool.ReadAll(r, math.MaxInt))) }),
		reading(harness.Basin+" with ReadFrom", text, func(r io.Reader) {
			b := bufpool.NewBuffer()
			harness.Must(b.ReadFrom(r))
			b.Release()
		}),
		reading("sync.Pool", text, func(r io.Reader) {
			b := bytesBuffers.Get().(*bytes.Buffer)
			harness.Must(b.ReadFrom(r))
			putBytesBuffer(b)
		}),
		reading("io.ReadAll", text, func(r io.Reader) { harness.Must(io.ReadAll(r)) }),
	}
}

func encodeWays(rows int) []way {
	type row struct {
		ID   int
		Name string
	}
	var v any = new(make([]row, rows))
	return []way{
		stateless(harness.Basin, func() { harness.Check(bufpool.EncodeJSON(nowhere, v)) }),
		stateless("json.Encoder", func() { harness.Check(json.NewEncoder(nowhere).Encode(v)) }),
		stateless("json.Marshal", func() { harness.Must(nowhere.Write(harness.Must(json.Marshal(v)))) }),
	}
}

func bufioWays() []way {
	text := textOf(200)
	echo := func(w *bufio.Writer, r *bufio.Reader) { harness.Must(w.Write(harness.Must(r.ReadSlice('\n')))) }
	readers := sync.Pool{New: func() any { return bufio.NewReader(nil) }}
	writers := sync.Pool{New: func() any { return bufio.NewWriter(nil) }}
	return []way{
		reading(harness.Basin, text, func(src io.Reader) {
			r, w := bufpool.GetReader(src), bufpool.GetWriter(nowhere)
			echo(w, r)
			bufpool.PutReader(r)
			harness.Check(bufpool.PutWriter(w))
		}),
		reading("sync.Pool, not wiped", text, func(src io.Reader) {
			r, w := readers.Get().(*bufio.Reader), writers.Get().(*bufio.Writer)
			r.Reset(src)
			w.Reset(nowhere)
			echo(w, r)
			harness.Check(w.Flush())
			r.Reset(nil)
			w.Reset(nil)
			readers.Put(r)
			writers.Put(w)
		}),
		reading("bufio", text, func(src io.Reader) {
			r, w := bufio.NewReader(src), bufio.NewWriter(nowhere)
			echo(w, r)
			harness.Check(w.Flush())
		}),
	}
}

// bufferWays takes the same use twice, so that each kind of buffer has its
// methods inlined.
func bufferWays(basin func(), std func(*bytes.Buffer)) []way {
	return []way{
		stateless(harness.Basin, basin),
		stateless("sync.Pool", func() {
			b := bytesBuffers.Get().(*bytes.Buffer)
			std(b)
			putBytesBuffer(b)
		}),
	}
}

func printWays() []way {
	return bufferWays(func() {
		b := bufpool.NewBuffer()
		fmt.Fprintf(b, "%s has %d", "ada", 42)
		escape(b.Bytes())
		b.Release()
	}, func(b *bytes.Buffer) {
		fmt.Fprintf(b, "%s has %d", "ada", 42)
		escape(b.Bytes())
	})
}

func appendWays(fields int) []way {
	return bufferWays(func() {
		b := bufpool.NewBuffer()
		for i := range fields {
			_, _ = b.WriteString("field")
			_, _ = b.WriteRune('→')
			_, _ = b.Write(strconv.AppendInt(b.AvailableBuffer(), int64(i), 10))
			_ = b.WriteByte(' ')
		}
		_, _ = b.WriteTo(nowhere)
		b.Release()
	}, func(b *bytes.Buffer) {
		for i := range fields {
			b.WriteString("field")
			b.WriteRune('→')
			b.Write(strconv.AppendInt(b.AvailableBuffer(), int64(i), 10))
			b.WriteByte(' ')
		}
		_, _ = b.WriteTo(nowhere)
	})
}

func parseWays() []way {
	text := textOf(4000)
	return bufferWays(func() {
		b := bufpool.NewBuffer()
		_, _ = b.WriteString(text)
		for word := [2]byte{}; b.Len() > 0; b.Next(2) {
			_, _ = b.ReadByte()
			_, _, _ = b.ReadRune()
			_ = b.UnreadRune()
			_, _ = b.Peek(2)
			_, _ = b.Read(word[:])
			_, _ = b.ReadString(' ')
		}
		b.Release()
	}, func(b *bytes.Buffer) {
		b.WriteString(text)
		for word := [2]byte{}; b.Len() > 0; b.Next(2) {
			_, _ = b.ReadByte()
			_, _, _ = b.ReadRune()
			_ = b.UnreadRune()
			_, _ = b.Peek(2)
			_, _ = b.Read(word[:])
			_, _ = b.ReadString(' ')
		}
	})
}

func init() {
	register(
		oneCaller("BufferPrint", "Fprintf a short line to a buffer.", printWays()),
		oneCaller("BufferAppend", "Build a line of ten fields from strings, runes, numbers and bytes, and write it out.", appendWays(10)),
		manyCallers("BufferAppend", appendWays(10)),
		oneCaller("BufferAppendLarge", "BufferAppend, with 10,000 fields.", appendWays(10_000)),
		oneCaller("BufferParse", "Consume 4,000 bytes through each of a buffer's ways to read.", parseWays()),
		oneCaller("Copy", "Copy 1,000 bytes from a plain reader to a plain writer.", copyWays(1000)),
		manyCallers("Copy", copyWays(1000)),
		oneCaller("CopyLarge", "Copy, with 300,000 bytes.", copyWays(300_000)),
		oneCaller("ReadAll", "Read all 3,000 bytes of a plain reader.", readAllWays(3000)),
		manyCallers("ReadAll", readAllWays(3000)),
		oneCaller("ReadAllLarge", "ReadAll, with 300,000 bytes.", readAllWays(300_000)),
		oneCaller("EncodeJSON", "Encode two small structs to a writer.", encodeWays(2)),
		oneCaller("EncodeJSONLarge", "EncodeJSON, with 5,000 structs.", encodeWays(5000)),
		oneCaller("Bufio", "Echo a line through a buffered reader and writer.", bufioWays()),
	)
}
