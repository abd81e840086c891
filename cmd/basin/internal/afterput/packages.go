package afterput

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/afterput/fields"
	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
)

// These are the flags of go test, by whether they take a value.
var (
	selectingFlags = strings.Fields("mod modfile tags") // which decide what files are built
	valueFlags     = strings.Fields(`asmflags bench benchtime blockprofile blockprofilerate buildmode compiler
		count covermode coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags
		installsuffix ldflags list memprofile memprofilerate mutexprofile mutexprofilefraction o outputdir p parallel
		pgo pkgdir run shuffle skip timeout toolexec trace vet`)
	boolFlags = strings.Fields(`a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared
		modcacherw msan n race short trimpath v work x`)
)

// selection returns those of go test's arguments that decide what is built:
// a few flags, and then the packages.
func selection(args []string) ([]string, error) {
	var flags, packages []string
	closed := false // a further name is an argument of the test's
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if closed {
				break
			}
			packages = append(packages, args[i])
			continue
		}
		closed = closed || len(packages) > 0
		name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimLeft(args[i], "-"), "test."), "=")
		selects := slices.Contains(selectingFlags, name)
		switch on, err := strconv.ParseBool(value); {
		case name == "args":
			i = len(args)
		case name == "race" && err == nil && !on:
			return nil, cli.Usagef("%s leaves nothing to check with: basin test needs the race detector", args[i])
		case selects || slices.Contains(valueFlags, name):
			if !joined && i+1 < len(args) {
				i++
				value = args[i]
			}
			if selects {
				flags = append(flags, "-"+name+"="+value)
			}
		case !slices.Contains(boolFlags, name): // one of the test's own
			closed = true
			if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-") {
				i++
			}
		}
	}
	return append(flags, packages...), nil
}

// A listedPackage is a package as go list describes it.
type listedPackage struct {
	ImportPath, Dir   string
	GoFiles, CgoFiles []string
	Standard, DepOnly bool
	Module            struct{ Main bool }
}

// list returns the selected packages and all that their tests import. One may
// appear again with its test files.
func list(ctx context.Context, build *overlay.Build, selection []string) ([]listedPackage, error) {
	args := []string{"-e", "-race", "-test", "-deps", "-json=ImportPath,Dir,GoFiles,CgoFiles,Standard,DepOnly,Module"}
	listed, err := build.Command(ctx, "list", append(args, selection...)...).Output()
	if err != nil {
		return nil, ctx.Err() // go test is about to say what is wrong
	}
	var packages []listedPackage
	for dec := json.NewDecoder(bytes.NewReader(listed)); dec.More(); {
		var p listedPackage
		if err := dec.Decode(&p); err != nil {
			return nil, fmt.Errorf("cannot read what go list printed: %w", err)
		}
		p.ImportPath, _, _ = strings.Cut(p.ImportPath, " ") // "p [p.test]"
		packages = append(packages, p)
	}
	return packages, nil
}

// readFacts reads the source of the packages, but for the standard library's.
func readFacts(listed []listedPackage, read func(name string) ([]byte, error)) string {
	packages := make(map[string]map[string][]byte)
	wanted := make(map[string]bool)
	for _, p := range listed {
		path := p.ImportPath
		if p.Standard && p.DepOnly || strings.HasSuffix(path, ".test") {
			continue
		}
		if packages[path] == nil {
			packages[path] = make(map[string][]byte)
		}
		for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
			if packages[path][name] != nil {
				continue
			}
			src, _ := read(filepath.Join(p.Dir, name)) // go test will say, too
			packages[path][name] = src
			// Parsing every dependency would be slow, and most pool nothing.
			wanted[path] = wanted[path] || p.Module.Main || !p.DepOnly ||
				bytes.Contains(src, []byte("[:0]")) || bytes.Contains(src, []byte(".Put("))
		}
	}
	var reader fields.Reader
	for path, files := range packages {
		if wanted[path] {
			reader.Read(path, files)
		}
	}
	return reader.Facts()
}
