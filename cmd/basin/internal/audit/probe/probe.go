// Package probe is the part of an audit that runs inside the user's program,
// and the reading of what it finds. The files in std, and package sites, are
// added to the standard library.
//
// The environment chooses, at start-up, whether a program built with [Patch]
// is counted, turns some of its pools off, or does neither. A pool
// that is neither counted nor off pays one comparison in each Get and Put, so
// one executable serves both the counting and the two arms of a timing.
package probe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/basin/basin/cmd/basin/internal/audit/probe/sites"
)

// Anchor is the variable to which the addresses in a [Key] are relative.
const Anchor = "sync.basinPlain"

// A Key tells pools apart in every run of one executable.
type Key basinKey

// CountEnv returns the environment entry with which each process leaves its
// counts in dir. It must know the directories of the standard library and of
// the user's packages.
func CountEnv(dir, stdlib string, own []string) (string, error) {
	dirs := filepath.ToSlash(strings.Join(append([]string{stdlib}, own...), "\x00"))
	return basinCountEnv + "=" + dir, os.WriteFile(filepath.Join(dir, "dirs"), []byte(dirs), 0o666)
}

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

	Pools              int64 // how many had the key
	Gets, Misses, Puts int64
	AfterGC            int64 // misses that a value lost to a collection would have served

	Largest, LargestNew int64 // bytes in a value that was put, and in one that New made
	LeastUsed           int64 // the fewest bytes in use in a value that was put
}

// Counts are what the processes of one run left behind.
type Counts struct {
	Rows      []Row
	Processes []Process
	Partial   bool // a process had thousands of keys or sites, and some are left out
}

// A Process is the connections and goroutines of one process.
type Process struct {
	Sites []sites.Site
	End   int64 // on the clock of the sites' times
}

// Read returns the counts in dir.
func Read(dir string) (*Counts, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	c := new(Counts)
	for _, file := range files {
		switch name := filepath.Join(dir, file.Name()); {
		case strings.HasPrefix(file.Name(), "pools"):
			t := new(basinTable)
			rows, err := readTable[basinRow](name, &t.basinHead, &t.used, len(t.rows))
			if err != nil {
				return nil, err
			}
			c.Partial = c.Partial || t.spare.gets.Load() > 0
			for i := range rows {
				c.Rows = append(c.Rows, rows[i].export())
			}
		case strings.HasPrefix(file.Name(), "sites"):
			t := new(sites.Table)
			rows, err := readTable[sites.Site](name, &t.Head, &t.Used, len(t.Sites))
			if err != nil {
				return nil, err
			}
			c.Partial = c.Partial || t.Refused.Load() > 0
			c.Processes = append(c.Processes, Process{rows, t.Now.Load()})
		}
	}
	return c, nil
}

// readTable reads a file into head, of which used is a part, and returns that
// many of the rows that follow.
func readTable[R, H any](name string, head *H, used *atomic.Int64, room int) ([]R, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if _, err := io.ReadFull(f, memory(unsafe.Slice(head, 1))); errors.Is(err, io.EOF) { // the process ended as it began
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	n := used.Load()
	if n < 0 || n > int64(room) {
		return nil, errors.New("the program has overwritten its counts")
	}
	rows := make([]R, n)
	_, err = io.ReadFull(f, memory(rows))
	return rows, err
}

func memory[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(s[0]))
}

func (r *basinRow) export() Row {
	text := func(b []byte) string { return string(bytes.TrimRight(b, "\x00")) }
	return Row{
		Key:        Key(r.key),
		New:        Line{filepath.FromSlash(text(r.newFile[:])), int(r.newLine)},
		Caller:     Line{filepath.FromSlash(text(r.callerFile[:])), int(r.callerLine)},
		CallerFunc: text(r.callerFunc[:]),
		Type:       text(r.valueType[:]),
		Pools:      r.pools.Load(),
		Gets:       r.gets.Load(), Misses: r.misses.Load(), Puts: r.puts.Load(), AfterGC: r.afterGC.Load(),
		Largest: r.largest.Load(), LargestNew: r.largestNew.Load(), LeastUsed: r.leastUsed.Load(),
	}
}
