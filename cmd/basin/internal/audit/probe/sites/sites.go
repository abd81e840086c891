// Package sites counts connections and goroutines by the line that asked for
// them. An audit compiles it into the standard library, where the runtime,
// net/http and database/sql call it. Basin imports it to read the counts.
//
// Package os starts the counting, so nothing here may depend on os.
package sites

import (
	"bytes"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A Table is a file that the program maps, so its counts outlast a crash or a
// kill. It holds no pointer, and nothing that the program sends or connects to.
type Table struct {
	Head
	Sites [4096]Site
}

// A Head is the part of a [Table] before its sites.
type Head struct {
	Used    atomic.Int64 // the number of sites
	Refused atomic.Int64 // sites for which there was no room
	Now     atomic.Int64 // about when the program last did anything
}

// A Kind is what a line does.
type Kind int64

// The kinds of site.
const (
	HTTP  Kind = iota // it sends requests
	SQL               // it opens a database
	Query             // it takes Rows or a Tx from the database of another site
	Go                // it starts goroutines
)

// A Site is the counts of one line. Times are in nanoseconds.
type Site struct {
	Kind       Kind
	ID, Parent int64 // its place in the table, from 1, and that of a Query's database
	At         Place
	Caller     Place     // for a Query, the user's next line up the stack, as At is often a wrapper
	via        [256]byte // padded with zeros

	Uses, Active, Peak atomic.Int64 // requests, queries or goroutines: in all, now, and at most
	Idle               Idle

	Conns      ConnCounts
	Goroutines GoroutineCounts
}

// A Place is a line of source, or zero.
type Place struct {
	Line int64
	file [512]byte // padded with zeros
}

func placeOf(f runtime.Frame) Place {
	p := Place{Line: int64(f.Line)}
	copy(p.file[:], f.File)
	return p
}

// File returns the name of the file, with slashes.
func (p *Place) File() string { return string(bytes.TrimRight(p.file[:], "\x00")) }

// Via returns the function that the line calls, or "" for a go statement.
func (s *Site) Via() string { return string(bytes.TrimRight(s.via[:], "\x00")) }

func (s *Site) begin() {
	s.Uses.Add(1)
	raise(&s.Peak, s.Active.Add(1))
}

// Idle counts the things that may have been forgotten: bodies and Rows that
// are open, or goroutines that are blocked. The program can end at any moment,
// so only their age tells them from work in progress.
type Idle struct {
	Count   atomic.Int64
	Since   atomic.Int64 // the sum of the times at which they became idle
	Longest atomic.Int64 // the most time that one took and still ended
}

// A kill between the two steps of add or remove makes the rest look younger,
// never older.

func (i *Idle) add(since int64)    { i.Since.Add(since); i.Count.Add(1) }
func (i *Idle) remove(since int64) { i.Count.Add(-1); i.Since.Add(-since) }

var (
	table  *Table // nil unless the program is counted
	clock  func() int64
	began  int64
	stdlib string
	own    map[string]bool

	mu      sync.RWMutex
	byStack map[uint64]*Site // nil for a stack that is not counted
)

// Start begins to count in t. The first of dirs is the standard library's, and
// the rest are those of the user's packages, all with slashes. The clock must be
// real even in a synctest bubble.
func Start(t *Table, dirs []string, nanotime func() int64) {
	clock, began = nanotime, nanotime()-1 // zero is never a time
	stdlib, own, byStack = dirs[0]+"/", make(map[string]bool), make(map[uint64]*Site)
	for _, dir := range dirs[1:] {
		own[dir] = true
	}
	table = t
}

// On reports whether the program is counted.
func On() bool { return table != nil }

func now() int64 {
	const grain = 100_000 // spares the cache line, which every core writes
	t := clock() - began
	if t > table.Now.Load()+grain {
		table.Now.Store(t)
	}
	return t
}

// Find returns the site of the line that led to its caller, or nil if there is
// none. Only a Query has a parent. It allocates only for a new stack.
func Find(kind Kind, parent *Site) *Site {
	if !On() {
		return nil
	}
	var buf [64]uintptr
	pcs := buf[:]
	if kind == Go { // which is called the most, and is near its line
		pcs = buf[:16]
	}
	pcs = pcs[:runtime.Callers(2, pcs)]
	var parentID int64
	if parent != nil {
		parentID = parent.ID
	}
	hash := uint64(parentID)<<8 | uint64(kind)
	for _, pc := range pcs {
		hash = (hash ^ hash>>29 ^ uint64(pc)) * 0x9e3779b97f4a7c15
	}
	mu.RLock()
	s, ok := byStack[hash]
	mu.RUnlock()
	if ok {
		return s
	}
	return resolve(kind, parentID, frames(slices.Clone(pcs)), hash)
}

// resolve returns the site of a new stack, and remembers it under the hash.
func resolve(kind Kind, parent int64, stack []runtime.Frame, hash uint64) (s *Site) {
	choose := connLine
	if kind == Go {
		choose = goLine
	}
	i, via := choose(stack)
	mu.Lock()
	defer mu.Unlock()
	if i >= 0 {
		var caller Place
		if j := slices.IndexFunc(stack[i+1:], isOwn); kind == Query && j >= 0 {
			caller = placeOf(stack[i+1+j])
		}
		s = add(kind, parent, placeOf(stack[i]), caller, via)
	}
	if len(byStack) > 1<<16 {
		clear(byStack)
	}
	byStack[hash] = s
	return s
}

func frames(pcs []uintptr) (stack []runtime.Frame) {
	for all, more := runtime.CallersFrames(pcs), true; more; {
		var f runtime.Frame
		f, more = all.Next()
		stack = append(stack, f)
	}
	return stack
}

func isOwn(f runtime.Frame) bool { return own[path.Dir(f.File)] }

func inPackage(f runtime.Frame, paths ...string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return strings.HasPrefix(f.Function, p+".") })
}

// add returns the line's site, which it adds if need be. The caller holds mu.
func add(kind Kind, parent int64, at, caller Place, via string) *Site {
	n := table.Used.Load()
	for i := range n {
		if s := &table.Sites[i]; s.Kind == kind && s.Parent == parent && s.At == at && s.Caller == caller {
			return s
		}
	}
	if n == int64(len(table.Sites)) {
		table.Refused.Add(1)
		return nil
	}
	s := &table.Sites[n]
	s.Kind, s.ID, s.Parent, s.At, s.Caller = kind, n+1, parent, at, caller
	copy(s.via[:], via)
	table.Used.Add(1)
	return s
}

func raise(n *atomic.Int64, to int64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}
