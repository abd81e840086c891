package bufpool

import (
	"cmp"
	"errors"
	"io"
	"os"
	"reflect"
	"syscall"
)

const copySize = 32 << 10

// Copy is [Pool.Copy] on the default pool.
func Copy(dst io.Writer, src io.Reader) (int64, error) { return std.Copy(dst, src) }

// Copy is [io.Copy] with a buffer from the pool. Like io.Copy it blocks until
// EOF or an error, and leaves the work to src's WriteTo or dst's ReadFrom if
// there is one.
//
// Those methods of an [os.File] or a TCP connection allocate a buffer unless
// the kernel can do the copying. So Copy uses them only when the other end is
// a file or a socket too.
func (p *Pool) Copy(dst io.Writer, src io.Reader) (int64, error) {
	_, writesItself := src.(io.WriterTo)
	_, readsItself := dst.(io.ReaderFrom)
	if writesItself && !isFileOrTCP(src) || readsItself && !isFileOrTCP(dst) ||
		(writesItself || readsItself) && kernelMayCopy(dst, src) {
		return io.Copy(dst, src)
	}
	b := p.GetDirty(copySize)
	defer p.Put(b)
	return copyThrough(b, dst, src)
}

var errInvalidWrite = errors.New("bufpool: writer returned an impossible count")

// copyThrough is io.CopyBuffer without ReadFrom and WriteTo. It shows dst no more
// of b than src has just filled.
func copyThrough(b []byte, dst io.Writer, src io.Reader) (total int64, err error) {
	for err == nil {
		var filled int
		if filled, err = src.Read(b); filled <= 0 {
			continue
		}
		n, writeErr := dst.Write(b[:filled:filled])
		if n < 0 || n > filled {
			return total, cmp.Or(writeErr, errInvalidWrite)
		}
		total += int64(n)
		if writeErr != nil || n < filled {
			return total, cmp.Or(writeErr, io.ErrShortWrite)
		}
	}
	if err == io.EOF {
		err = nil
	}
	return total, err
}

// isFileOrTCP reports whether end is exactly one of those. A type that embeds
// one may have a ReadFrom or WriteTo of its own.
func isFileOrTCP(end any) bool {
	if _, ok := end.(*os.File); ok {
		return true
	}
	// Importing net would link it, and with it cgo, into every user's program.
	t := reflect.TypeOf(end)
	return t.Kind() == reflect.Pointer && t.Elem().Name() == "TCPConn" && t.Elem().PkgPath() == "net"
}

// kernelMayCopy reports whether both ends have descriptors.
func kernelMayCopy(dst io.Writer, src io.Reader) bool {
	if limited, ok := src.(*io.LimitedReader); ok {
		src = limited.R
	}
	_, from := src.(syscall.Conn)
	_, to := dst.(syscall.Conn)
	return from && to
}
