package bufpool_test

import (
	"bytes"
	"crypto/sha256"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/testutil/memtest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fileOf returns an open file that holds text.
func fileOf(t *testing.T, text string) *os.File {
	f := must(os.Create(filepath.Join(t.TempDir(), "file")))
	t.Cleanup(func() { f.Close() })
	must(f.WriteAt([]byte(text), 0))
	return f
}

// connTo returns a TCP connection whose other end is handed to serve.
func connTo(t *testing.T, serve func(net.Conn)) net.Conn {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	conn := must(net.Dial("tcp", listener.Addr().String()))
	peer := must(listener.Accept())
	var wg sync.WaitGroup
	wg.Go(func() { serve(peer); peer.Close() })
	t.Cleanup(func() { conn.Close(); wg.Wait() })
	return conn
}

func drain(c net.Conn) { _, _ = io.Copy(io.Discard, c) }

// A selfWriter is a file with a WriteTo of its own.
type selfWriter struct{ *os.File }

func (selfWriter) WriteTo(w io.Writer) (int64, error) { return strings.NewReader(long).WriteTo(w) }

func TestCopyUsesThePoolUnlessAnEndOrTheKernelCanDoBetter(t *testing.T) {
	file := func() io.Reader { return fileOf(t, long) }
	conn := func() io.Reader { return connTo(t, func(c net.Conn) { _, _ = io.WriteString(c, long) }) }
	reader := func() io.Reader { return plainReader{strings.NewReader(long)} }
	for _, c := range []struct {
		name string
		dst  io.Writer
		src  io.Reader
		gets uint64
	}{
		{"file to hash", sha256.New(), file(), 1},
		{"TCP to hash", sha256.New(), conn(), 1},
		{"reader to file", fileOf(t, ""), reader(), 1},
		{"reader to TCP", connTo(t, drain), reader(), 1},
		{"file to file", fileOf(t, ""), file(), 0},
		{"file to TCP", connTo(t, drain), file(), 0},
		{"part of a file to TCP", connTo(t, drain), io.LimitReader(file(), int64(len(long))), 0},
		{"TCP to file", fileOf(t, ""), conn(), 0},
		{"TCP to TCP", connTo(t, drain), conn(), 0},
		{"file to a ReaderFrom", new(bytes.Buffer), file(), 0},
		{"a WriterTo to file", fileOf(t, ""), strings.NewReader(long), 0},
		{"a WriterTo that embeds a file", sha256.New(), selfWriter{fileOf(t, "")}, 0},
	} {
		var p bufpool.Pool
		if n, err := p.Copy(c.dst, c.src); n != int64(len(long)) || err != nil || p.Stats().Gets != c.gets {
			t.Errorf("%s: copied %d, %v, with %d Gets; want %d", c.name, n, err, p.Stats().Gets, c.gets)
		}
		if f, ok := c.dst.(*os.File); ok && string(must(os.ReadFile(f.Name()))) != long {
			t.Errorf("%s: the copy differs", c.name)
		}
		wantAllReturned(t, &p)
	}
}

func TestCopyWithAFileOrSocketDoesNotAllocate(t *testing.T) {
	f, conn, hash, text := fileOf(t, ""), connTo(t, drain), sha256.New(), strings.NewReader("")
	var src io.Reader = plainReader{text}
	memtest.NoAllocs(t, func() {
		for _, dst := range [...]io.Writer{f, conn} {
			text.Reset("some text")
			must(bufpool.Copy(dst, src))
		}
		must(f.Seek(0, io.SeekStart))
		must(bufpool.Copy(hash, f))
	})
}
