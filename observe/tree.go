package observe

import (
	"slices"
	"strconv"
	"strings"
	"weak"

	"github.com/basin/basin/workpool"
)

// A tree reads a workpool and its sub-pools.
//
// It remembers the path that it gave each sub-pool. Numbering namesakes by
// position would hand one's series to the next whenever one closed, and the
// counters would jump.
type tree struct {
	root  *workpool.Pool
	pools []weak.Pointer[workpool.Pool] // the sub-pools at the last reading
	paths []string                      // of each
}

// A branch is a sub-pool found in a tree.
type branch struct {
	pool   *workpool.Pool
	parent int // an index into the branches, or -1
	depth  int
}

func (t *tree) read(name string) WorkPool {
	branches := appendBranches(slices.Grow([]branch(nil), len(t.pools)), branch{pool: t.root}, -1)
	if !slices.EqualFunc(branches, t.pools, func(b branch, p weak.Pointer[workpool.Pool]) bool { return b.pool == p.Value() }) {
		t.name(branches)
	}
	histograms := histogramMaker{batch: 2 * (1 + len(branches))}
	w := WorkPool{Name: name, Work: readWork(t.root, &histograms), Adjustments: t.root.Adjustments()}
	w.Subs = slices.Grow(w.Subs, len(branches))
	for i, b := range branches {
		w.Subs = append(w.Subs, SubPool{Path: t.paths[i], Depth: b.depth, Work: readWork(b.pool, &histograms)})
	}
	return w
}

func readWork(p *workpool.Pool, histograms *histogramMaker) Work {
	w := Work{Stats: p.Stats(), Paused: p.Paused(), Closed: p.Closed(), StuckAfter: p.StuckAfter()}
	if t, ok := p.Timings(); ok {
		w.Wait, w.Run = histograms.from(&t.Wait), histograms.from(&t.Run)
	}
	return w
}

// appendBranches appends what lies below parent, which is branches[index].
func appendBranches(branches []branch, parent branch, index int) []branch {
	subs := parent.pool.Subs()
	branches = slices.Grow(branches, len(subs))
	for _, sub := range subs {
		b := branch{pool: sub, parent: index, depth: parent.depth + 1}
		branches = appendBranches(append(branches, b), b, len(branches))
	}
	return branches
}

// name gives each branch its path, and forgets all others.
func (t *tree) name(branches []branch) {
	known := make(map[*workpool.Pool]string, len(t.pools))
	for i, p := range t.pools {
		known[p.Value()] = t.paths[i]
	}
	t.pools, t.paths = make([]weak.Pointer[workpool.Pool], len(branches)), make([]string, len(branches))
	names := namer{taken: make(map[string]bool, len(branches)), last: make(map[string]int)}
	for i, b := range branches {
		t.pools[i], t.paths[i] = weak.Make(b.pool), known[b.pool]
		names.taken[t.paths[i]] = true
	}
	for i, b := range branches {
		if t.paths[i] == "" {
			var prefix string
			if b.parent >= 0 {
				prefix = t.paths[b.parent] + "/"
			}
			t.paths[i] = names.claim(prefix, strings.ToValidUTF8(b.pool.Name(), "\uFFFD"))
		}
	}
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
