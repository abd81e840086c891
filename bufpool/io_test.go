package bufpool_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/testutil/memtest"
)

var long = strings.Repeat("0123456789", 10_000)

// These hide WriteTo and ReadFrom.
type (
	plainReader struct{ io.Reader }
	plainWriter struct{ io.Writer }
)

func failsAfter(s string) io.Reader {
	return plainReader{io.MultiReader(strings.NewReader(s), iotest.ErrReader(errBroken))}
}

func TestCopyBehavesAsIOCopy(t *testing.T) {
	var p bufpool.Pool
	for name, ends := range map[string]func(*bytes.Buffer) (io.Writer, io.Reader){
		"plain": func(b *bytes.Buffer) (io.Writer, io.Reader) {
			return plainWriter{b}, plainReader{strings.NewReader(long)}
		},
		"WriterTo":   func(b *bytes.Buffer) (io.Writer, io.Reader) { return plainWriter{b}, strings.NewReader(long) },
		"ReaderFrom": func(b *bytes.Buffer) (io.Writer, io.Reader) { return b, failsAfter(long) },
		"bad reader": func(b *bytes.Buffer) (io.Writer, io.Reader) { return plainWriter{b}, failsAfter(long) },
		"short":      func(*bytes.Buffer) (io.Writer, io.Reader) { return &shortWriter{room: 5}, failsAfter(long) },
		"bad writer": func(*bytes.Buffer) (io.Writer, io.Reader) { return &shortWriter{5, errBroken}, failsAfter(long) },
	} {
		var got, want bytes.Buffer
		n, err := p.Copy(ends(&got))
		wantN, wantErr := io.Copy(ends(&want))
		if n != wantN || !errors.Is(err, wantErr) || got.String() != want.String() {
			t.Errorf("%s: copied %d, %v; want %d, %v", name, n, err, wantN, wantErr)
		}
	}
	for _, count := range []miscount{-1, 5} {
		if n, err := p.Copy(count, failsAfter("four")); n != 0 || err == nil || errors.Is(err, errBroken) {
			t.Errorf("a writer that counts %d gave %d, %v", count, n, err)
		}
	}
	wantStats(t, &p, bufpool.Stats{Gets: 6, Misses: 1, Puts: 6, Idle: 1, RetainedBytes: 32 << 10})
}

func TestReadAllStopsJustPastItsLimit(t *testing.T) {
	var p bufpool.Pool
	for _, size := range []int{0, 1, 512, 513, len(long)} {
		for _, limit := range []int{0, size / 2, size, size + 1, math.MaxInt} {
			r := strings.NewReader(long[:size])
			b, err := p.ReadAll(iotest.HalfReader(r), limit)
			if size > limit {
				if b != nil || !errors.Is(err, bufpool.ErrTooLarge) || size-r.Len() != limit+1 {
					t.Errorf("size %d, limit %d: returned %d bytes of %d read, %v", size, limit, len(b), size-r.Len(), err)
				}
				continue
			}
			if err != nil || string(b) != long[:size] {
				t.Errorf("size %d, limit %d: returned %d bytes, %v", size, limit, len(b), err)
			}
			p.Put(b)
		}
	}
	if b, err := p.ReadAll(failsAfter(long), math.MaxInt); b != nil || !errors.Is(err, errBroken) {
		t.Errorf("a broken reader gave %d bytes, %v", len(b), err)
	}
	if _, err := p.ReadAll(failsAfter(""), -1); err == nil || !strings.Contains(err.Error(), "negative limit") {
		t.Errorf("a negative limit gave %v", err)
	}
	wantAllReturned(t, &p)
}

func TestReadAllDoesNotGrowToLookForEOF(t *testing.T) {
	var p bufpool.Pool
	b, err := p.ReadAll(strings.NewReader(long[:500]), math.MaxInt)
	if gets := p.Stats().Gets; err != nil || cap(b) != 512 || gets != 1 {
		t.Errorf("500 bytes took %d Gets and a capacity of %d, %v", gets, cap(b), err)
	}
}

func TestReadAllLearnsTheUsualSizeButReturnsLittleSpare(t *testing.T) {
	var p bufpool.Pool
	read := func(size int) (gets uint64, capacity int) {
		before := p.Stats().Gets
		b := must(p.ReadAll(strings.NewReader(long[:size]), math.MaxInt))
		defer p.Put(b)
		if string(b) != long[:size] || showsSecret(b) {
			t.Fatalf("%d bytes were read as %q", size, b[:cap(b)])
		}
		return p.Stats().Gets - before, cap(b)
	}
	for tries := 0; ; tries++ { // learning takes about a hundred
		if gets, _ := read(10_000); gets == 1 {
			break
		} else if tries == 10_000 {
			t.Fatalf("10,000 bytes still take %d slices", gets)
		}
	}
	soil(&p, 16<<10)
	if _, capacity := read(100); capacity > 512 {
		t.Errorf("100 bytes hold %d", capacity)
	}
	wantAllReturned(t, &p)
}

func TestEncodeJSONHoldsASliceOfTheRightClass(t *testing.T) {
	var p bufpool.Pool
	for range 200 {
		_ = p.EncodeJSON(io.Discard, long[:5000])
	}
	p.Clear()
	if err := p.EncodeJSON(io.Discard, 1); err != nil || p.Stats().RetainedBytes > 256 {
		t.Errorf("two bytes took %d, %v", p.Stats().RetainedBytes, err)
	}
}

// nested encodes itself through the pool that is encoding it.
type nested struct{ p *bufpool.Pool }

func (n nested) MarshalJSON() ([]byte, error) {
	var b bytes.Buffer
	err := n.p.EncodeJSON(&b, "inner")
	return b.Bytes(), err
}

func TestEncodeJSONWritesAllOrNothing(t *testing.T) {
	var p bufpool.Pool
	for _, v := range []any{
		nil, "<é\u2028>", long, map[string]any{"b": 1.5, "a": []byte("x")}, []any{1, nested{&p}},
		[]any{long, math.NaN()}, make(chan int), json.RawMessage("{"), "after failures",
	} {
		var got, want bytes.Buffer
		err, wantErr := p.EncodeJSON(&got, v), json.NewEncoder(&want).Encode(v)
		if got.String() != want.String() || (err == nil) != (wantErr == nil) || err != nil && got.Len() > 0 {
			t.Errorf("%T: wrote %d bytes, %v; want %d, %v", v, got.Len(), err, want.Len(), wantErr)
		}
	}
	if err := p.EncodeJSON(&shortWriter{1, errBroken}, "lost"); !errors.Is(err, errBroken) {
		t.Errorf("a broken writer gave %v", err)
	}
	var next bytes.Buffer
	if err := p.EncodeJSON(&next, 1); err != nil || next.String() != "1\n" {
		t.Errorf("the next call wrote %q, %v", &next, err)
	}
	wantAllReturned(t, &p)
}

func TestPooledReaderForgetsItsLastSource(t *testing.T) {
	bufpool.PutReader(nil)
	bufpool.PutReader(bufio.NewReaderSize(nil, 16))
	for _, first := range []string{"one\n", "two\n"} {
		r := bufpool.GetReader(strings.NewReader(first + "left over"))
		if line, err := r.ReadString('\n'); line != first || err != nil || r.Size() != 4096 {
			t.Errorf("read %q, %v with a buffer of %d", line, err, r.Size())
		}
		bufpool.PutReader(r)
	}
}

func TestPutWriterFlushesAndForgetsErrors(t *testing.T) {
	write := func(dst io.Writer, discard bool) error {
		w := bufpool.GetWriter(dst)
		fmt.Fprint(w, "text")
		if discard {
			w.Reset(nil)
		}
		return bufpool.PutWriter(w)
	}
	if err := write(&shortWriter{1, errBroken}, false); !errors.Is(err, errBroken) {
		t.Errorf("a broken writer gave %v", err)
	}
	var got bytes.Buffer
	if err := errors.Join(write(&got, true), write(&got, false), bufpool.PutWriter(nil)); err != nil || got.String() != "text" {
		t.Errorf("wrote %q, %v", &got, err)
	}
}

func TestHelpersDoNotAllocate(t *testing.T) {
	src := strings.NewReader("")
	var r io.Reader = plainReader{src}
	var w io.Writer = plainWriter{io.Discard}
	var v any = &struct{ Name string }{"basin"}
	memtest.NoAllocs(t, func() {
		src.Reset(long)
		_, copyErr := bufpool.Copy(w, r)
		src.Reset(long)
		b, readErr := bufpool.ReadAll(r, len(long))
		bufpool.Put(b)
		bufpool.PutReader(bufpool.GetReader(r))
		if err := errors.Join(copyErr, readErr, bufpool.EncodeJSON(w, v), bufpool.PutWriter(bufpool.GetWriter(w))); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFixedServesAReverseProxy(t *testing.T) {
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.URL.Path, long)
	}))
	defer origin.Close()
	var p bufpool.Pool
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: origin.Listener.Addr().String()})
	proxy.Transport = origin.Client().Transport
	proxy.BufferPool = p.Fixed(32 << 10)
	front := httptest.NewServer(proxy)
	defer front.Close()

	const requests = 20
	for i := range requests {
		path := fmt.Sprint("/", i)
		resp, err := front.Client().Get(front.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if err != nil || string(body) != path+long {
			t.Fatalf("request %d: %d bytes, %v", i, len(body), err)
		}
	}
	front.Close() // waits for the handlers
	if s := p.Stats(); s.Gets != requests || s.Puts != requests || s.Misses > requests/2 {
		t.Errorf("%+v after %d requests", s, requests)
	}
}
