// Package afterput tests basin test on the packages in testdata. The first run
// compiles the standard library with the race detector.
package afterput

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/basin/basin/integration/internal/testenv"
)

var basin string

func TestMain(m *testing.M) {
	bin, err := os.MkdirTemp("", "basin")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", bin, "./cmd/basin").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	basin = filepath.Join(bin, "basin")
	m.Run()
}

// run runs basin test, and returns all that it prints.
func run(t *testing.T, status int, args ...string) string {
	t.Helper()
	testenv.Program(t, "gcc", "clang")
	// Vet would take as long again to go through the standard library.
	cmd := exec.Command(basin, append([]string{"test", "-vet=off"}, args...)...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("basin test %v: %v, want status %d\n%s", args, err, status, out)
	}
	return string(out)
}

func wantText(t *testing.T, out string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(out, text) {
			t.Errorf("the output lacks %q:\n%s", text, out)
		}
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEachMistakeFailsItsTestWithOneReport(t *testing.T) {
	printed, failed := make(map[string]string), make(map[string]bool)
	for line := range strings.Lines(run(t, 1, "-json", "./testdata/misuse")) {
		var e struct{ Action, Test, Output string }
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%v in %q", err, line)
		}
		printed[e.Test] += e.Output
		failed[e.Test] = e.Action == "fail"
	}

	src, err := os.ReadFile("testdata/misuse/misuse_test.go")
	if err != nil {
		t.Fatal(err)
	}
	var test string
	testLine, wantLine := regexp.MustCompile(`^func (Test\w+)`), regexp.MustCompile(`// want (.*); (.*)`)
	for i, line := range strings.Split(string(src), "\n") {
		here := fmt.Sprintf("%s:%d in ", filepath.FromSlash("testdata/misuse/misuse_test.go"), i+1)
		if m := testLine.FindStringSubmatch(line); m != nil {
			test = m[1]
			if out := printed[test]; !failed[test] || strings.Count(out, "basin: ") != 1 || strings.Contains(strings.ToLower(out), "race") {
				t.Errorf("%s should fail with one report, in Basin's words:\n%s", test, out)
			}
		} else if m := wantLine.FindStringSubmatch(line); m != nil {
			wantText(t, printed[test], "basin: "+m[1]+"\n", "pool:  "+m[2], here)
		} else if strings.HasSuffix(line, "// put") {
			wantText(t, printed[test], "Put:   "+here)
		}
	}
}

func TestSoundCodePasses(t *testing.T) {
	wantText(t, run(t, 0, "./testdata/sound", "-v", "-count", "2"), "--- PASS: TestSpareHolders")
}

func TestOrdinaryRacesAndFailuresPassThrough(t *testing.T) {
	out := run(t, 1, "./testdata/racy")
	wantText(t, out, "WARNING: DATA RACE", "race detected during execution of test", "as it should")
	if strings.Contains(out, "basin: ") {
		t.Errorf("a pool is blamed:\n%s", out)
	}
}

func TestCodeThatDoesNotBuildGivesStatusTwo(t *testing.T) {
	wantText(t, run(t, 2, "./testdata/broken"), "broken_test.go:3", "basin: the code does not build")
	wantText(t, run(t, 2, "-json", "./testdata/broken"), "broken_test.go:3")
	wantText(t, run(t, 2, "./testdata/absent"), "absent")
}

func TestMissingCompilerGetsOneLine(t *testing.T) {
	t.Setenv("CC", "no-such-compiler")
	if out := run(t, 2, "./testdata/sound"); strings.Count(out, "\n") != 1 || !strings.Contains(out, "C compiler") {
		t.Errorf("basin test printed:\n%s", out)
	}
}

func TestOldVendoredModuleWithTagsAndAnOverlay(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"go.mod":             "module old\n\ngo 1.16\n\nrequire example.com/enc v1.0.0\n",
		"vendor/modules.txt": "# example.com/enc v1.0.0\n## explicit\nexample.com/enc\n",
		"vendor/example.com/enc/enc.go": `package enc
			import "sync"
			type encoder struct{ buf []byte }
			var pool = sync.Pool{New: func() interface{} { return new(encoder) }}
			func Encode() []byte {
				e := pool.Get().(*encoder)
				defer pool.Put(e)
				e.buf = append(e.buf[:0], 1)
				return e.buf
			}`,
		"old_test.go":  "package old\n",
		"overlay.json": `{"Replace": {"old_test.go": "other.txt"}}`,
		"other.txt": `//go:build extra

			package old
			import ("testing"; "example.com/enc")
			func TestEncode(t *testing.T) { t.Log(enc.Encode()[0]) }`,
	})
	out := run(t, 1, "-C", dir, "-tags", "extra", "-overlay=overlay.json")
	wantText(t, out, "view outlives Put", "enc.go:4", "enc.go:7 in enc.Encode", "old_test.go:5 in old.TestEncode")
}

func TestACachedPassEndsWithTheDirectiveThatAllowedIt(t *testing.T) {
	const src = `package m
		import ("sync"; "testing")
		type T struct {
			n int //basin:ignore
			log []byte
		}
		func Test(t *testing.T) {
			pool := sync.Pool{New: func() any { return new(T) }}
			x := pool.Get().(*T)
			x.log = append(x.log, 1)
			pool.Put(x)
			t.Log(x.n)
		}`
	dir := t.TempDir()
	write(t, dir, map[string]string{"go.mod": "module m\n\ngo 1.26\n", "m_test.go": src})
	t.Setenv("GORACE", "log_path="+filepath.Join(dir, "race")) // which must not take the report away
	wantText(t, run(t, 0, "-C", dir, "--unchecked", "."), "m_test.go:5: not checked: the memory in field log")

	write(t, dir, map[string]string{"m_test.go": strings.Replace(src, "basin:ignore", "", 1)})
	wantText(t, run(t, 1, "-C", dir, "."), "basin: use after Put")
}
