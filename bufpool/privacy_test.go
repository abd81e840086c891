package bufpool_test

import (
	"bytes"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/basin/basin/bufpool"
)

// secret is a byte that only another user writes. In checked mode Put replaces it with poison.
const secret, poison = 0xfe, 0xf7

// soil leaves slices of every size up to largest in p, full of another user's bytes.
func soil(p *bufpool.Pool, largest int) {
	for n := 64; n <= largest; n++ {
		b := p.GetDirty(n)
		n = cap(b)
		copy(b[:n], bytes.Repeat([]byte{secret}, n))
		p.Put(b)
	}
}

// showsSecret reports whether b has another user's bytes, up to its capacity.
func showsSecret(b []byte) bool {
	return bytes.IndexByte(b[:cap(b)], secret) >= 0 || bytes.IndexByte(b[:cap(b)], poison) >= 0
}

// A spy is a writer that keeps the last slice that it was given, to its capacity.
type spy struct{ saw []byte }

func (s *spy) Write(p []byte) (int, error) {
	s.saw = bytes.Clone(p[:cap(p)])
	return len(p), nil
}

func TestOnlyGetDirtyShowsAnotherUsersBytes(t *testing.T) {
	written := func(write func(io.Writer)) []byte {
		var s spy
		write(&s)
		return s.saw
	}
	text := func(n int) io.Reader { return plainReader{strings.NewReader(long[:n])} }
	for name, get := range map[string]func(p *bufpool.Pool, n int) []byte{
		"GetDirty": (*bufpool.Pool).GetDirty,
		"Get":      (*bufpool.Pool).Get,
		"Fixed":    func(p *bufpool.Pool, n int) []byte { return p.Fixed(n).Get() },
		"Pointers": func(p *bufpool.Pool, n int) []byte { return *p.Pointers().Get(n) },
		"ReadAll":  func(p *bufpool.Pool, n int) []byte { return must(p.ReadAll(text(n), math.MaxInt)) },
		"Copy": func(p *bufpool.Pool, n int) []byte {
			return written(func(w io.Writer) { must(p.Copy(w, text(n))) })
		},
		"EncodeJSON": func(p *bufpool.Pool, n int) []byte {
			return written(func(w io.Writer) { _ = p.EncodeJSON(w, long[:n]) })
		},
		"Grow and Bytes": func(p *bufpool.Pool, n int) []byte {
			b := p.Buffer()
			b.Grow(n)
			return b.Bytes()[:n]
		},
	} {
		for _, n := range []int{0, 1, 600, 5000} {
			var p bufpool.Pool
			soil(&p, 32<<10)
			if got := showsSecret(get(&p, n)); got != (name == "GetDirty") {
				t.Errorf("%s of %d bytes shows another user's: %v", name, n, got)
			}
		}
	}
}

func TestReadersAndWritersForgetTheirLastUser(t *testing.T) {
	secrets := bytes.Repeat([]byte{secret}, 4096)
	for range 3 {
		r, w := bufpool.GetReader(bytes.NewReader(secrets)), bufpool.GetWriter(io.Discard)
		if showsSecret(must(r.Peek(0))) || showsSecret(w.AvailableBuffer()) {
			t.Error("a buffer holds its last user's bytes")
		}
		must(w.Write(must(r.Peek(len(secrets)))))
		bufpool.PutReader(r)
		_ = bufpool.PutWriter(w)
	}
}

func TestSliceOfABufferOutlivesItsGrowth(t *testing.T) {
	p := bufpool.Pool{MaxSize: 4096}
	b := p.Buffer()
	must(b.WriteString("header"))
	header := b.Bytes()
	for range 20 {
		must(b.WriteString(long[:1000]))
		soil(&p, p.MaxSize)
	}
	if string(header) != "header" {
		t.Errorf("the header became %q", header)
	}
	b.Release()
	wantAllReturned(t, &p)
}
