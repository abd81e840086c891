package observe

import (
	"strconv"
	"strings"
	"sync"
	"weak"

	"github.com/basin/basin/workpool"
)

// A tree reads a workpool and its sub-pools.
//
// It remembers the path that it gave each sub-pool. Numbering namesakes by
// position would hand one's series to the next whenever one closed, and the
// counters would jump.
type tree struct {
	root *workpool.Pool

	mu    sync.Mutex
	paths map[weak.Pointer[workpool.Pool]]string
}

// A branch is a sub-pool found in a tree.
type branch struct {
	pool   *workpool.Pool
	parent int // an index into the branches, or -1
	depth  int
}

func (t *tree) read(name string) WorkPool {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := WorkPool{Name: name, Work: readWork(t.root), Adjustments: t.root.Adjustments()}
	branches := appendBranches(nil, branch{pool: t.root}, -1)
	for i, path := range t.nameLocked(branches) {
		w.Subs = append(w.Subs, SubPool{Path: path, Depth: branches[i].depth, Work: readWork(branches[i].pool)})
	}
	return w
}

func readWork(p *workpool.Pool) Work {
	w := Work{Stats: p.Stats(), Paused: p.Paused(), Closed: p.Closed()}
	if t, ok := p.Timings(); ok {
		w.Wait, w.Run = histogram(t.Wait), histogram(t.Run)
	}
	return w
}

// appendBranches appends what lies below parent, which is branches[index].
func appendBranches(branches []branch, parent branch, index int) []branch {
	for _, sub := range parent.pool.Subs() {
		b := branch{pool: sub, parent: index, depth: parent.depth + 1}
		branches = appendBranches(append(branches, b), b, len(branches))
	}
	return branches
}

// nameLocked returns the path of each branch, and forgets all others.
func (t *tree) nameLocked(branches []branch) []string {
	paths := make([]string, len(branches))
	names := namer{taken: make(map[string]bool), last: make(map[string]int)}
	for i, b := range branches {
		paths[i] = t.paths[weak.Make(b.pool)]
		names.taken[paths[i]] = true
	}
	t.paths = make(map[weak.Pointer[workpool.Pool]]string, len(branches))
	for i, b := range branches {
		if paths[i] == "" {
			var prefix string
			if b.parent >= 0 {
				prefix = paths[b.parent] + "/"
			}
			paths[i] = names.claim(prefix, strings.ToValidUTF8(b.pool.Name(), "\uFFFD"))
		}
		t.paths[weak.Make(b.pool)] = paths[i]
	}
	return paths
}

// A namer gives out unique paths. It uses the lowest free number, so sub-pools
// that come and go make no more series than were ever open together.
type namer struct {
	taken map[string]bool
	last  map[string]int // the highest number tried for each path
}

func (n namer) claim(prefix, name string) string {
	base := prefix + name
	for {
		n.last[base]++
		path := base
		if name == "" || n.last[base] > 1 {
			path += "#" + strconv.Itoa(n.last[base])
		}
		if !n.taken[path] {
			n.taken[path] = true
			return path
		}
	}
}
