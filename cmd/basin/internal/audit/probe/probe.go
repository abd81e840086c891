// Package probe is the part of an audit that runs inside the user's program,
// and the reading of what it finds. The files in std are added to the standard
// library.
//
// The environment chooses, at start-up, whether a program built with [Patch]
// counts what its pools do, turns some of them off, or does neither. A pool
// that is neither counted nor off pays one comparison in each Get and Put, so
// one executable serves both the counting and the two arms of a timing.
package probe

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unsafe"

	"github.com/basin/basin/lab/overlay"
)

//go:embed table.go std
var source embed.FS

// Anchor is the variable to which the addresses in a [Key] are relative.
const Anchor = "sync.basinPlain"

// Patch returns the change to the standard library that installs the probe.
func Patch() overlay.Patch {
	read := func(name string) []byte {
		data, err := source.ReadFile(name)
		if err != nil {
			panic(err)
		}
		return data
	}
	const special = "if p.basin != unsafe.Pointer(&basinPlain) "
	return overlay.Patch{
		KeepPool: true,
		Edits: []overlay.Edit{
			{File: "sync/pool.go", Decl: "Pool", New: "basin unsafe.Pointer"},
			{File: "sync/pool.go", Decl: "Pool.Get", New: special + "{ return p.basinGet() }"},
			{File: "sync/pool.go", Decl: "Pool.Put", New: special + "{ p.basinPut(x); return }"},
			{File: "sync/pool.go", Decl: "poolCleanup", New: "basinAge()"},
		},
		Files: map[string][]byte{
			"sync/basin_table.go":   bytes.Replace(read("table.go"), []byte("package probe"), []byte("package sync"), 1),
			"sync/basin_probe.go":   read("std/sync.go.txt"),
			"sync/basin_measure.go": read("std/measure.go.txt"),
			"os/basin.go":           read("std/os.go.txt"),
			"os/basin_unix.go":      read("std/os_unix.go.txt"),
			"os/basin_windows.go":   read("std/os_windows.go.txt"),
		},
	}
}

// A Key tells pools apart in every run of one executable.
type Key basinKey

// CountEnv returns the environment entry with which each process leaves its
// counts in dir.
func CountEnv(dir string) string { return basinCountEnv + "=" + dir }

// OffEnv returns the environment entry that turns off the pools with the given
// keys. A Caller of zero matches every caller.
func OffEnv(keys []Key) string {
	var b strings.Builder
	for _, k := range keys {
		fmt.Fprintf(&b, "%d,%d,%d,%d,", uint64(k.Static), uint64(k.New), uint64(k.Type), uint64(k.Caller))
	}
	return basinOffEnv + "=" + b.String()
}

// A Line is a place in the source.
type Line struct {
	File string
	Line int
}

// A Row is what the pools with one key did in one process.
type Row struct {
	Key        Key
	New        Line   // where the pool's New function begins, if it has one
	Caller     Line   // the first Get or Put
	CallerFunc string // the function that it is in
	Type       string // of the first value

	Gets, Misses, Puts int64
	AfterGC            int64 // misses that a value lost to a collection would have served

	Largest, LargestNew int64 // bytes in a value that was put, and in one that New made
	LeastUsed           int64 // the fewest bytes in use in a value that was put
}

// Read returns the rows that processes have left in dir. It reports whether
// they are complete, as they are unless a process had thousands of keys.
func Read(dir string) (rows []Row, complete bool, err error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, false, err
	}
	complete = true
	t := new(basinTable)
	for _, file := range files {
		if err := t.read(filepath.Join(dir, file.Name())); err != nil {
			return nil, false, err
		}
		complete = complete && t.spare.gets.Load() == 0
		for i := range t.used.Load() {
			rows = append(rows, t.rows[i].export())
		}
	}
	return rows, complete, nil
}

// read reads the rows that are in use.
func (t *basinTable) read(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	memory := unsafe.Slice((*byte)(unsafe.Pointer(t)), unsafe.Sizeof(*t))
	head := memory[:unsafe.Offsetof(t.rows)]
	if _, err := io.ReadFull(f, head); errors.Is(err, io.EOF) { // the process ended as it began
		clear(head)
	} else if err != nil {
		return err
	}
	n := t.used.Load()
	if n < 0 || n > int64(len(t.rows)) {
		return errors.New("the program has overwritten its counts")
	}
	_, err = io.ReadFull(f, memory[len(head):][:uintptr(n)*unsafe.Sizeof(t.spare)])
	return err
}

func (r *basinRow) export() Row {
	text := func(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }
	return Row{
		Key:        Key(r.key),
		New:        Line{filepath.FromSlash(text(r.newFile[:])), int(r.newLine)},
		Caller:     Line{filepath.FromSlash(text(r.callerFile[:])), int(r.callerLine)},
		CallerFunc: text(r.callerFunc[:]),
		Type:       text(r.valueType[:]),
		Gets:       r.gets.Load(), Misses: r.misses.Load(), Puts: r.puts.Load(), AfterGC: r.afterGC.Load(),
		Largest: r.largest.Load(), LargestNew: r.largestNew.Load(), LeastUsed: r.leastUsed.Load(),
	}
}
