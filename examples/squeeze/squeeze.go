package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/workpool"
)

const bufferSize = 32 << 10

// A squeezer compresses files and keeps the totals.
type squeezer struct {
	workers int
	console *console

	files, unreadable, bytesIn, bytesOut atomic.Uint64

	read atomic.Uint64 // for progress: bytesIn, plus the files under way
}

// pooled compresses the files under dir, and returns the stats of its pools.
func (s *squeezer) pooled(ctx context.Context, dir string) (stats string, err error) {
	workers, err := workpool.New(workpool.Config{Name: "squeeze", MaxWorkers: s.workers})
	if err != nil {
		return "", err
	}
	writers := objpool.Pool[*gzip.Writer]{New: func() *gzip.Writer { return gzip.NewWriter(nil) }}
	var buffers bufpool.Pool

	for path := range s.walk(ctx, dir) {
		err = workers.Go(func() { // blocks while the queue is full
			zw, buf := writers.Get(), buffers.GetDirty(bufferSize)
			defer writers.Put(zw)
			defer buffers.Put(buf)
			s.squeeze(ctx, path, zw, buf)
		})
		if err != nil {
			break
		}
	}
	err = errors.Join(err, workers.Close())

	w, z, b := workers.Stats(), writers.Stats(), buffers.Stats()
	return fmt.Sprintf("workpool     %d accepted, %d completed, limit %d\n", w.Accepted, w.Completed, w.Limit) +
		fmt.Sprintf("writers      %d gets, %d misses, %d idle\n", z.Gets, z.Misses, z.Idle) +
		fmt.Sprintf("buffers      %d gets, %d misses, %d bytes retained\n", b.Gets, b.Misses, b.RetainedBytes), err
}

// unpooled is like pooled, but reuses nothing.
func (s *squeezer) unpooled(ctx context.Context, dir string) {
	var running sync.WaitGroup
	slots := make(chan struct{}, s.workers)
	for path := range s.walk(ctx, dir) {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			s.squeeze(ctx, path, gzip.NewWriter(nil), make([]byte, bufferSize))
		})
	}
	running.Wait()
}

// walk yields the regular files under dir until ctx ends.
func (s *squeezer) walk(ctx context.Context, dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error { // returns only what this does
			if err != nil {
				s.fail(err)
			} else if ctx.Err() != nil || d.Type().IsRegular() && !yield(path) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// squeeze compresses one file and, if that succeeds, adds it to the totals.
func (s *squeezer) squeeze(ctx context.Context, path string, zw *gzip.Writer, buf []byte) {
	if ctx.Err() != nil {
		return
	}
	in, out, err := s.compress(ctx, path, zw, buf)
	if err == nil {
		s.files.Add(1)
		s.bytesIn.Add(in)
		s.bytesOut.Add(out)
	} else if ctx.Err() == nil {
		s.fail(err)
	}
}

func (s *squeezer) fail(err error) {
	s.unreadable.Add(1)
	s.console.warn(err)
}

func (s *squeezer) compress(ctx context.Context, path string, zw *gzip.Writer, buf []byte) (in, out uint64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	var written counter
	zw.Reset(&written)
	read, err := io.CopyBuffer(zw, watchedReader{ctx, f, &s.read}, buf)
	if err == nil {
		err = zw.Close()
	}
	return uint64(read), uint64(written), err
}

// A counter counts the bytes written to it, and discards them.
type counter uint64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

// A watchedReader adds what it reads to total, and fails once its context ends.
type watchedReader struct {
	ctx   context.Context
	r     io.Reader
	total *atomic.Uint64
}

func (w watchedReader) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.r.Read(p)
	w.total.Add(uint64(n))
	return n, err
}
