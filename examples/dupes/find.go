package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/workpool"
)

const (
	maxReads  = 8 // enough to keep a disk busy
	chunkSize = 256 << 10
)

type file struct {
	path string
	info fs.FileInfo
	sum  [sha256.Size]byte
}

// A set holds files with the same contents, sorted by path.
type set []file

func (s set) wasted() int64 { return int64(len(s)-1) * s[0].info.Size() }

// A finder reads and hashes in separate sub-pools, because the disk limits
// the one and the processors limit the other.
type finder struct {
	readers, hashers *workpool.Pool

	mu     sync.Mutex // guards bySize and calls of warn
	bySize map[int64][]file
	warn   func(error)
}

// find returns the sets of equal files under dir, the most wasteful first.
// It calls warn, one call at a time, for each thing that it cannot read.
func find(ctx context.Context, dir string, warn func(error)) (sets []set, err error) {
	procs := runtime.GOMAXPROCS(0)
	pool, err := workpool.New(workpool.Config{Name: "dupes", MaxWorkers: maxReads + procs})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, pool.Close()) }() // closes the sub-pools too

	f := finder{bySize: map[int64][]file{}, warn: warn}
	if f.readers, err = pool.Sub(workpool.SubConfig{Name: "read", MaxWorkers: maxReads}); err != nil {
		return nil, err
	}
	if f.hashers, err = pool.Sub(workpool.SubConfig{Name: "hash", MaxWorkers: procs}); err != nil {
		return nil, err
	}

	group, groupCtx := f.readers.Group(ctx)
	f.list(groupCtx, group, dir)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return f.compare(ctx)
}

// list adds a task to group that notes the files in dir and lists its
// subdirectories. Group.Go never blocks, so recursing through it is safe.
func (f *finder) list(ctx context.Context, group *workpool.Group, dir string) {
	group.Go(func() error {
		entries, err := os.ReadDir(dir)
		if err != nil {
			f.fail(err)
		}
		for _, e := range entries {
			if ctx.Err() != nil {
				break
			}
			if path := filepath.Join(dir, e.Name()); e.IsDir() {
				f.list(ctx, group, path)
			} else if e.Type().IsRegular() {
				f.note(path, e)
			}
		}
		return ctx.Err()
	})
}

func (f *finder) note(path string, e fs.DirEntry) {
	info, err := e.Info()
	if err != nil {
		f.fail(err)
	} else if size := info.Size(); size > 0 {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.bySize[size] = append(f.bySize[size], file{path: path, info: info})
	}
}

func (f *finder) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.warn(err)
}

// compare hashes the files that share a size, and sorts them into sets.
func (f *finder) compare(ctx context.Context) ([]set, error) {
	var candidates []file
	for _, files := range f.bySize {
		if len(files) > 1 {
			candidates = append(candidates, files...)
		}
	}
	slices.SortFunc(candidates, func(a, b file) int { return cmp.Compare(a.path, b.path) })

	// Map's bounded look-ahead also bounds open files and buffers.
	bySum := map[[sha256.Size]byte]set{}
	for hashed, err := range workpool.Map(ctx, f.readers, slices.Values(candidates), f.hash) {
		linked := func(other file) bool { return os.SameFile(hashed.info, other.info) }
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			f.fail(err)
		case !slices.ContainsFunc(bySum[hashed.sum], linked):
			bySum[hashed.sum] = append(bySum[hashed.sum], hashed)
		}
	}

	var sets []set
	for _, s := range bySum {
		if len(s) > 1 {
			sets = append(sets, s)
		}
	}
	slices.SortFunc(sets, func(a, b set) int {
		return cmp.Or(cmp.Compare(b.wasted(), a.wasted()), cmp.Compare(a[0].path, b[0].path))
	})
	return sets, ctx.Err()
}

// hash returns in with its sum. It runs on a reader, and waits for a hasher's
// slot for each chunk.
func (f *finder) hash(ctx context.Context, in file) (file, error) {
	r, err := os.Open(in.path)
	if err != nil {
		return file{}, err
	}
	defer r.Close()
	buf := bufpool.GetDirty(chunkSize)
	defer bufpool.Put(buf)

	h := sha256.New()
	for {
		n, err := r.Read(buf)
		if errors.Is(err, io.EOF) {
			h.Sum(in.sum[:0])
			return in, nil
		}
		if err == nil {
			// Do returns only when the task has finished with buf, or will never start.
			err = f.hashers.Do(ctx, func(context.Context) error {
				_, err := h.Write(buf[:n])
				return err
			})
		}
		if err != nil {
			return file{}, err
		}
	}
}
