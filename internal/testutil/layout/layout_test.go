// Package layout tests the rules that docs/architecture.md sets for the tree.
package layout

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/basin/basin/"
	root   = "../../.."
)

var pools = []string{"workpool", "objpool", "bufpool", "slab", "connpool", "dispatch", "pooltest"}

// requirements returns the go line of the module in dir, the modules that it
// requires, each with a final slash, and whether it replaces any.
func requirements(t *testing.T, dir string) (goLine string, paths []string, replaces bool) {
	t.Helper()
	out, err := exec.Command("go", "mod", "edit", "-json", path.Join(root, dir, "go.mod")).Output()
	if err != nil {
		t.Fatalf("go mod edit in %s: %v", dir, err)
	}
	var mod struct {
		Go               string
		Require, Replace []struct{ Path string }
	}
	if err := json.Unmarshal(out, &mod); err != nil {
		t.Fatal(err)
	}
	for _, r := range mod.Require {
		paths = append(paths, r.Path+"/")
	}
	return mod.Go, paths, len(mod.Replace) > 0
}

func TestTheLibraryRequiresNothing(t *testing.T) {
	if goLine, paths, _ := requirements(t, "."); goLine != "1.25.0" || len(paths) > 0 {
		t.Errorf("go.mod has go %s and requires %v, want go 1.25.0 and nothing", goLine, paths)
	}
}

func TestPublishedModulesRequireOnlyThoseBelowThem(t *testing.T) {
	for dir, want := range map[string][]string{
		"observe/basinprom": {module},
		"observe/basinotel": {module},
		"lab":               {module},
		"poolcheck":         nil,
		"cmd/basin":         {module, module + "lab/", module + "poolcheck/"},
	} {
		_, paths, replaces := requirements(t, dir)
		ours := slices.DeleteFunc(paths, func(p string) bool { return !strings.HasPrefix(p, module) })
		if !slices.Equal(ours, want) {
			t.Errorf("%s requires %v, want %v", dir, ours, want)
		}
		if replaces {
			t.Errorf("%s/go.mod has a replace line, which go install refuses", dir)
		}
	}
}

// eachFile calls f with the name and text of each file that has the extension.
func eachFile(t *testing.T, ext string, f func(name, text string)) {
	t.Helper()
	tree := os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && (d.Name() == "testdata" || d.Name() == ".git"):
			return fs.SkipDir
		case path.Ext(name) != ext:
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		f(name, string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestUnsafeStaysInternal(t *testing.T) {
	importsUnsafe := regexp.MustCompile(`(?m)^(import )?\s*(_ )?"unsafe"`)
	linkname := regexp.MustCompile(`(?m)^//go:linkname \w+ (\S+)`)
	eachFile(t, ".go", func(name, text string) {
		if importsUnsafe.MatchString(text) && !strings.Contains("/"+name, "/internal/") && !strings.HasSuffix(name, "_test.go") {
			t.Errorf("%s imports unsafe", name)
		}
		for _, m := range linkname.FindAllStringSubmatch(text, -1) {
			if m[1] != "runtime.procPin" && m[1] != "runtime.procUnpin" {
				t.Errorf("%s links to %s", name, m[1])
			}
			if !strings.Contains(text, "//go:build !purego") {
				t.Errorf("%s uses go:linkname in the purego build", name)
			}
		}
	})
}

// users says which parts of the tree, outside tests, may import each group of
// internal packages. A package that only one part needs lives under that part.
var users = map[string][]string{
	"internal/base":     append([]string{"observe", "lab", "internal/base", "internal/mem"}, pools...),
	"internal/mem":      {"objpool", "bufpool", "internal/mem"},
	"internal/testutil": {"internal/testutil"},
}

// part returns the part of the tree that a package belongs to.
func part(pkg string) string {
	elems := strings.Split(pkg, "/")
	if elems[0] == "internal" {
		return path.Join(elems[:2]...)
	}
	return elems[0]
}

func TestInternalPackagesLiveUnderWhatUsesThem(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "./")) {
		fields := strings.Fields(line)
		pkg := path.Clean(fields[0])
		if strings.HasPrefix(pkg, "internal/") && users[part(pkg)] == nil {
			t.Errorf("%s is in none of internal's groups", pkg)
		}
		for _, dep := range fields[1:] {
			if !strings.HasPrefix(dep, "./internal/") {
				continue
			}
			group := part(path.Clean(dep))
			// Test helpers stand in for the pools' users, and may see what those see.
			if !slices.Contains(users[group], part(pkg)) && part(pkg) != "internal/testutil" {
				t.Errorf("%s imports %s, which is only for %v", pkg, dep, users[group])
			}
		}
	}
}
