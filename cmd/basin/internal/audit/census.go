package audit

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/userbench"
)

// A census gathers the rows of every process into the pools that a user knows.
type census struct {
	readFile func(string) ([]byte, error)
	packages map[string]*userbench.Package // by import path
	byFile   map[string]*userbench.Package
	sources  map[*userbench.Package]*source
	statics  map[*userbench.Binary]*statics
	pools    map[identity]*pool
}

// An identity is what makes rows one pool.
type identity struct {
	pkg string
	holder
	// A wrapper makes everybody's pools in one place, so those on the heap are
	// also told apart by the type of value that New makes.
	typeHash int64
}

// A pool is one line of the report.
type pool struct {
	identity
	tally
	name, position, valueType string
	own                       bool // it is in the user's module or workspace

	keys    map[*userbench.Binary][]probe.Key
	uses    []use // the benchmarks that use it and are yet to be timed
	timings []result.Timing

	needed string // a benchmark that fails with the pool off
	spares string // one in which it saves the collector much work
}

// newCensus takes the output of "go list -deps -test".
func newCensus(packages []*userbench.Package, readFile func(string) ([]byte, error)) *census {
	c := &census{
		readFile: readFile,
		packages: make(map[string]*userbench.Package),
		byFile:   make(map[string]*userbench.Package),
		sources:  make(map[*userbench.Package]*source),
		statics:  make(map[*userbench.Binary]*statics),
		pools:    make(map[identity]*pool),
	}
	for _, p := range packages {
		variant := *p
		variant.ImportPath, _, _ = strings.Cut(p.ImportPath, " ")
		// The variant that includes the package's tests says the most.
		if old := c.packages[variant.ImportPath]; old == nil || len(p.GoFiles) > len(old.GoFiles) {
			c.packages[variant.ImportPath] = &variant
		}
	}
	for _, p := range c.packages {
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
			c.byFile[filepath.Join(p.Dir, name)] = p
		}
	}
	return c
}

func (c *census) source(p *userbench.Package) *source {
	if c.sources[p] == nil {
		c.sources[p] = readSource(p, c.readFile)
	}
	return c.sources[p]
}

// add adds the rows from a run of bin, and returns them summed by pool.
func (c *census) add(bin *userbench.Binary, rows []probe.Row) map[*pool]tally {
	sums := make(map[*pool]tally)
	for _, row := range rows {
		pkg, h, static := c.identify(bin, row)
		id := identity{pkg: pkg.ImportPath, holder: h}
		if !static {
			id.typeHash = row.Key.Type
		}
		p := c.pool(pkg, id)
		p.valueType = cmp.Or(p.valueType, row.Type)
		if !slices.Contains(p.keys[bin], row.Key) {
			p.keys[bin] = append(p.keys[bin], row.Key)
		}
		p.tally = p.plus(row)
		sums[p] = sums[p].plus(row)
	}
	return sums
}

func (c *census) pool(pkg *userbench.Package, id identity) *pool {
	if c.pools[id] == nil {
		p := &pool{identity: id, name: pkg.Name + "." + id.name, keys: make(map[*userbench.Binary][]probe.Key)}
		p.own = isOwn(pkg)
		p.position = positionIn(pkg, id.at)
		c.pools[id] = p
	}
	return c.pools[id]
}

// isOwn reports whether p is in the user's module or workspace, or was asked for.
func isOwn(p *userbench.Package) bool { return p.Module != nil && p.Module.Main || len(p.Match) > 0 }

// ownDirs returns the directories of the user's packages.
func (c *census) ownDirs() (dirs []string) {
	for _, p := range c.packages {
		if isOwn(p) {
			dirs = append(dirs, p.Dir)
		}
	}
	return dirs
}

// position spells a place in any package.
func (c *census) position(at probe.Line) string { return positionIn(c.byFile[at.File], at) }

// positionIn spells a place in p, which is nil if it is not known.
func positionIn(p *userbench.Package, at probe.Line) string {
	if p == nil || isOwn(p) {
		return position(at.File, at.Line)
	}
	return fmt.Sprintf("%s/%s:%d", p.ImportPath, filepath.Base(at.File), at.Line)
}

// position spells a place in the user's own files, from the current directory.
func position(file string, line int) string {
	if dir, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(dir, file); err == nil {
			file = rel
		}
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// identify names a row's pool by the best that is known of it: the variable at
// its address, the place that gave it its New, or its first Get or Put.
func (c *census) identify(bin *userbench.Binary, row probe.Row) (_ *userbench.Package, _ holder, static bool) {
	if c.statics[bin] == nil {
		c.statics[bin] = readStatics(bin.Path)
	}
	if importPath, name, fields, ok := c.statics[bin].lookup(row.Key); ok {
		if importPath == "main" {
			importPath = bin.Package.ImportPath
		}
		if p := c.packages[importPath]; p != nil {
			if h, ok := c.source(p).globals[name]; ok {
				h.name += fields
				return p, h, true
			}
		}
	}

	var made, used holder
	maker, user := c.byFile[row.New.File], c.byFile[row.Caller.File]
	if maker != nil {
		made = c.source(maker).made[row.New]
	}
	if user != nil {
		used = c.source(user).used[row.Caller]
	}
	switch {
	case made.name != "" && (!made.local || used.name == "" || used.local):
		return maker, made, false
	case made.name != "" && maker == user && used.field: // made under another name, and then stored
		used.at = made.at
		return user, used, false
	case used.name != "":
		return user, used, false
	}
	importPath, function := splitSymbol(row.CallerFunc)
	if user == nil {
		user = cmp.Or(c.packages[importPath], &userbench.Package{ImportPath: importPath, Name: path.Base(importPath)})
	}
	return user, holder{name: function, at: row.Caller, local: true}, false
}

// addUnused adds the packages' own pool variables that no process used.
func (c *census) addUnused(named []*userbench.Package) {
	seen := make(map[probe.Line]bool)
	for id := range c.pools {
		seen[id.at] = true
	}
	for _, p := range named {
		if !slices.Contains(p.Imports, "sync") {
			continue
		}
		p = c.packages[p.ImportPath]
		for _, h := range c.source(p).pools {
			if !seen[h.at] {
				c.pool(p, identity{pkg: p.ImportPath, holder: h})
			}
		}
	}
}

// sorted returns the user's pools and then the others, busiest first. It adds
// the type of their values to the names of those that share a declaration.
func (c *census) sorted() []*pool {
	pools := slices.Collect(maps.Values(c.pools))
	sharers := make(map[holder]int)
	for _, p := range pools {
		sharers[p.holder]++
	}
	for _, p := range pools {
		if suffix := "[" + p.valueType + "]"; sharers[p.holder] > 1 && !strings.HasSuffix(p.name, suffix) {
			p.name += suffix
		}
	}
	slices.SortFunc(pools, func(a, b *pool) int {
		switch {
		case a.own && !b.own:
			return -1
		case b.own && !a.own:
			return 1
		}
		return cmp.Or(cmp.Compare(b.gets, a.gets), cmp.Compare(a.name, b.name), cmp.Compare(a.position, b.position))
	})
	return pools
}

// offKeys returns the keys that turn p off in bin. Which Get or Put comes first
// may differ between runs, so it counts only where New does not tell p apart.
func (c *census) offKeys(p *pool, bin *userbench.Binary) []probe.Key {
	keys := slices.Clone(p.keys[bin])
	for i, key := range keys {
		shared := key.New == 0
		for _, other := range c.pools {
			shared = shared || other != p && slices.ContainsFunc(other.keys[bin], func(k probe.Key) bool {
				return k.New == key.New && k.Type == key.Type
			})
		}
		if !shared {
			keys[i].Caller = 0
		}
	}
	return keys
}
