package poolcheck_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/basin/basin/poolcheck"
	"github.com/basin/basin/poolcheck/vetdriver"
)

var want = regexp.MustCompile("// want `(.*)`$")

// matchWants checks findings against the "// want" comments of the files. Package
// analysistest would do that too, but would also want a comment for every fact.
func matchWants(t *testing.T, findings []vetdriver.Finding, files []string) {
	t.Helper()
	for _, file := range files {
		src, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(src), "\n") {
			m := want.FindStringSubmatch(strings.TrimSpace(line))
			if m == nil {
				continue
			}
			at := slices.IndexFunc(findings, func(f vetdriver.Finding) bool {
				return f.File == file && f.Line == i+1 && regexp.MustCompile(m[1]).MatchString(f.Message)
			})
			if at < 0 {
				t.Errorf("%s:%d: no finding matches %#q", file, i+1, m[1])
				continue
			}
			findings = slices.Delete(findings, at, at+1)
		}
	}
	for _, f := range findings {
		t.Errorf("unexpected: %v", f)
	}
}

func run(t *testing.T, cfg packages.Config, patterns ...string) []vetdriver.Finding {
	t.Helper()
	cfg.Tests = true
	program, err := vetdriver.Load(cfg, patterns...)
	if err != nil {
		t.Fatal(err)
	}
	findings, _, err := program.Vet()
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func enableOptionalChecks(t *testing.T) {
	setAll := func(value string) {
		for _, name := range []string{"size-cap", "partial-reset", "goroutine"} {
			if err := poolcheck.Analyzer.Flags.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	setAll("true")
	t.Cleanup(func() { setAll("false") })
}

func TestDefaultChecksFindMisuseAndNothingElse(t *testing.T) {
	files, _ := filepath.Glob("testdata/*/*.go")
	var dirs []string
	for _, file := range files {
		dirs = append(dirs, "./"+filepath.ToSlash(filepath.Dir(file)))
	}
	files = slices.DeleteFunc(files, func(f string) bool { return filepath.Base(f) == "optional.go" })
	matchWants(t, run(t, packages.Config{}, dirs...), files)
}

func TestOptionalChecksRunOnRequest(t *testing.T) {
	enableOptionalChecks(t)
	matchWants(t, run(t, packages.Config{}, "./testdata/optional", "./testdata/sound"), []string{filepath.FromSlash("testdata/optional/optional.go")})
}
