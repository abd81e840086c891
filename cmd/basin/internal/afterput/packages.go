package afterput

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/overlay"
	"github.com/basin/basin/poolcheck/vetdriver"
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
// a few flags, and the packages.
func selection(args []string) (flags, patterns []string, err error) {
	closed := false // a further name is an argument of the test's
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !strings.HasPrefix(args[i], "-") {
			if closed {
				break
			}
			patterns = append(patterns, args[i])
			continue
		}
		closed = closed || len(patterns) > 0
		name, value, joined := strings.Cut(strings.TrimPrefix(strings.TrimLeft(args[i], "-"), "test."), "=")
		selects := slices.Contains(selectingFlags, name)
		switch on, err := strconv.ParseBool(value); {
		case name == "args":
			i = len(args)
		case name == "race" && err == nil && !on:
			return nil, nil, cli.Usagef("%s leaves nothing to check with: basin test needs the race detector", args[i])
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
	return flags, patterns, nil
}

// survey returns the selected packages and all that their tests import, by
// import path, and what their source says of fields.
func survey(ctx context.Context, tool *overlay.Toolchain, userOverlay string, flags, patterns []string) (map[string]*packages.Package, vetdriver.Fields, error) {
	replaced, err := tool.UserOverlay(userOverlay)
	if err != nil {
		return nil, vetdriver.Fields{}, err
	}
	cfg := packages.Config{Context: ctx, Dir: tool.Dir, Tests: true, BuildFlags: append(flags, "-race"), Overlay: map[string][]byte{}}
	for name, actual := range replaced {
		if cfg.Overlay[name], err = os.ReadFile(actual); err != nil { // the file is hidden
			cfg.Overlay[name] = []byte("//go:build ignore\n\npackage hidden")
		}
	}
	program, err := vetdriver.Load(cfg, patterns...)
	if err != nil {
		return nil, vetdriver.Fields{}, ctx.Err() // go test is about to say what is wrong
	}
	byPath := make(map[string]*packages.Package)
	for p := range packages.Postorder(program.Packages) {
		byPath[p.PkgPath] = p
	}
	fields, err := program.Fields()
	if _, ok := errors.AsType[vetdriver.VersionError](err); ok {
		err = cli.Usagef("%w", err)
	}
	return byPath, fields, err
}
