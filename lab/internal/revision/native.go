package revision

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/userbench"
)

// The C compiler, the assembler and the linker open some files for themselves,
// and so see the working tree's through any overlay.
var (
	headers   = []string{".h", ".hh", ".hpp", ".hxx"}
	libraries = []string{".a", ".o", ".so", ".dylib", ".lib", ".dll"}

	// include matches a line of "git grep -z", and gives the file and what it includes.
	include = regexp.MustCompile(`(?m)^([^\x00\n]*)\x00.*include\s*["<]([^">]*)`)
)

// checkNative returns an error if the packages would be built with the working
// tree's copy of a file that differs at the commit.
func (r repository) checkNative(ctx context.Context, commit string, d difference, packages []*userbench.Package) error {
	cgo := make(map[string]bool) // by directory; false for one that has only assembly
	for _, p := range packages {
		if rel, err := filepath.Rel(r.root, p.Dir); err == nil && filepath.IsLocal(rel) && len(p.CgoFiles)+len(p.SFiles) > 0 {
			cgo[p.Dir] = len(p.CgoFiles) > 0
		}
	}
	if len(cgo) == 0 {
		return nil
	}
	// This fails if there are no such lines.
	lines, _ := r.git(ctx, "", "grep", "-z", "-I", "--no-color", "--no-line-number", "--no-column", "-E", `#[[:space:]]*include`, commit, "--")

	// These are the directories of the files that include each base name.
	includers := make(map[string][]string)
	for _, m := range include.FindAllStringSubmatch(lines, -1) {
		name, from := filepath.Base(m[2]), filepath.Join(r.root, strings.TrimPrefix(m[1], commit+":"))
		includers[name] = append(includers[name], filepath.Dir(from))
	}

	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		dir, ext, from := filepath.Dir(path), filepath.Ext(path), includers[filepath.Base(path)]
		// The go command copies a cgo package's own headers, for that package alone.
		header := slices.Contains(headers, ext)
		copied := cgo[dir] && header && !slices.ContainsFunc(from, func(other string) bool { return other != dir })
		if d.files[path] != nil && !copied && (header || from != nil || slices.Contains(libraries, ext)) {
			name, _ := filepath.Rel(r.root, path)
			return cli.Usagef("--base cannot build with the old %s, which the C compiler, assembler or linker would read from the working tree: "+
				"benchmark a checkout of each side instead", name)
		}
	}
	return nil
}
