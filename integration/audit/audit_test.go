// Package audit_test runs "basin audit" and "basin compare --base" on a module
// that has an old go line and a vendor folder.
package audit_test

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/basin/basin/lab/result"
)

var basin string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "basin-audit-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	basin = filepath.Join(dir, "basin.exe")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", basin, "./cmd/basin").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// A project is a copy of a module in testdata.
type project struct {
	*testing.T
	dir, temp string
	env       []string
}

func newProject(t *testing.T) *project { return copyProject(t, "shop") }

func copyProject(t *testing.T, name string) *project {
	p := &project{T: t, dir: filepath.Join(t.TempDir(), "my "+name), temp: t.TempDir()}
	p.must(os.CopyFS(p.dir, os.DirFS("testdata/"+name)))
	p.must(os.Rename(filepath.Join(p.dir, "go.mod.txt"), filepath.Join(p.dir, "go.mod")))
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) write(name, text string) {
	p.Helper()
	name = filepath.Join(p.dir, name)
	p.must(os.MkdirAll(filepath.Dir(name), 0o777))
	p.must(os.WriteFile(name, []byte(text), 0o666))
}

// snapshot describes every file of the project, those of git included.
func (p *project) snapshot() map[string]string {
	files := make(map[string]string)
	p.must(filepath.Walk(p.dir, func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			files[name] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}))
	return files
}

func (p *project) command(line string) *exec.Cmd {
	cmd := exec.Command(basin, strings.Fields(line)...)
	cmd.Dir = p.dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{"TMPDIR=" + p.temp}, p.env)
	return cmd
}

// run runs basin, and checks its status and that it left nothing behind.
func (p *project) run(status int, line string) (stdout, stderr string) {
	p.Helper()
	before := p.snapshot()
	var out, errs strings.Builder
	cmd := p.command(line)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		p.Fatalf("basin %s: %v, want status %d\n%s%s", line, err, status, &out, &errs)
	}
	if !maps.Equal(before, p.snapshot()) {
		p.Errorf("basin %s wrote into the project", line)
	}
	if left, _ := os.ReadDir(p.temp); len(left) > 0 {
		p.Errorf("basin %s left temporary files: %v", line, left)
	}
	return out.String(), errs.String()
}

func (p *project) parse(text string) *result.File {
	p.Helper()
	f, err := result.Parse([]byte(text))
	p.must(err)
	return f
}

func (p *project) json(status int, line string) *result.File {
	p.Helper()
	out, _ := p.run(status, line+" --json")
	return p.parse(out)
}

// refuses checks that basin ends with one line that has the text.
func (p *project) refuses(status int, line, text string) {
	p.Helper()
	_, stderr := p.run(status, line)
	_, message, _ := strings.Cut(stderr, "basin: ")
	if !strings.Contains(message, text) || strings.Count(message, "\n") != 1 {
		p.Errorf("basin %s said %q, want one line with %q", line, stderr, text)
	}
}

func find(t *testing.T, f *result.File, name string) result.Pool {
	t.Helper()
	i := slices.IndexFunc(f.Pools, func(p result.Pool) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("no pool is named %s in %+v", name, f.Pools)
	}
	return f.Pools[i]
}

func TestEveryShapeOfPoolIsNamedCountedAndAdvisedOn(t *testing.T) {
	p := newProject(t)
	p.env = []string{"GOGC=off", "GOMAXPROCS=1"} // so that the misses are exact
	f := p.json(0, "audit .")
	want := []struct {
		name                        string
		line                        int
		gets, misses, afterGC, puts int64
		advice                      string
	}{
		{"steady", 17, 101, 1, 0, 101, "keep it"},
		{"pointed", 18, 100, 1, 0, 100, "keep it"},
		{"leaky", 19, 100, 100, 0, 0, "remove it"},
		{"emptied", 20, 20, 20, 19, 20, "use bufpool"},
		{"growing", 21, 100, 1, 0, 100, "cap its size"},
		{"classes", 22, 100, 3, 0, 100, "keep it"},
		{"pair.left", 23, 100, 1, 0, 100, "keep it"},
		{"pair.right", 23, 100, 1, 0, 100, "keep it"},
		{"idle", 24, 0, 0, 0, 0, "no advice"},
		{"Till.bare", 34, 100, 100, 0, 0, "remove it"},
		{"Till.receipts", 38, 100, 4, 0, 100, "keep it"},
		{"wrapper.pool[*int]", 45, 100, 1, 0, 100, "keep it"},
		{"wrapper.pool[*string]", 45, 100, 1, 0, 100, "keep it"},
	}
	for _, w := range want {
		got := find(t, f, "shop."+w.name)
		if got.Position != fmt.Sprint("shop.go:", w.line) || got.Gets != w.gets || got.Misses != w.misses ||
			got.MissesAfterGC != w.afterGC || got.Puts != w.puts || !strings.HasPrefix(got.Advice, w.advice) {
			t.Errorf("got %+v\nwant %+v", got, w)
		}
	}
	if len(f.Pools) != len(want) || f.Hidden == 0 {
		t.Errorf("%d pools are shown and %d hidden, want %d and some", len(f.Pools), f.Hidden, len(want))
	}
	if size := find(t, f, "shop.growing").Largest; size < 4<<20 || size > 5<<20 {
		t.Errorf("the largest value has %d bytes, want about 4 MiB", size)
	}
}

func TestTagsOverlayAndDependenciesAreIncluded(t *testing.T) {
	p := newProject(t)
	p.env = []string{"GOFLAGS=-overlay=overlay.json -trimpath"}
	f := p.json(0, "audit --all -tags tagged .")
	for name, position := range map[string]string{"shop.overlaid": "overlaid.go:5", "dep.theirs": "example.com/dep/dep.go:5"} {
		if got := find(t, f, name); got.Position != position || got.Gets == 0 {
			t.Errorf("got %+v, want some Gets at %s", got, position)
		}
	}
}

func TestAWorkspacesModulesAreAllTheUsers(t *testing.T) {
	p := newProject(t)
	p.must(os.Rename(filepath.Join(p.dir, "vendor/example.com/dep"), filepath.Join(p.dir, "dep")))
	p.must(os.RemoveAll(filepath.Join(p.dir, "vendor")))
	p.write("dep/go.mod", "module example.com/dep\ngo 1.16\n")
	p.write("go.mod", "module example.com/shop\ngo 1.16\n")
	p.write("go.work", "go 1.18\nuse .\nuse ./dep\n")
	if got := find(t, p.json(0, "audit"), "dep.theirs"); got.Gets != 100 {
		t.Errorf("got %+v, want 100 Gets", got)
	}
}

func TestAProgramIsCountedUntilItEnds(t *testing.T) {
	p := newProject(t)
	if got := find(t, p.json(0, "audit cmd/bare/main.go"), "main.only"); got.Gets != 1 {
		t.Errorf("got %+v, want 1 Get", got)
	}
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent an interrupt")
	}
	var out strings.Builder
	cmd := p.command("audit --json ./cmd/serve -- --json 80")
	cmd.Stdout = &out
	stderr, err := cmd.StderrPipe()
	p.must(err)
	p.must(cmd.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "serving") {
		t.Log(lines.Text())
	}
	if lines.Text() != "serving [--json 80]" {
		t.Errorf("the program printed %q, want its arguments", lines.Text())
	}
	p.must(cmd.Process.Signal(os.Interrupt))
	_, _ = io.Copy(io.Discard, stderr)
	p.must(cmd.Wait())
	if got := find(t, p.parse(out.String()), "shop.steady"); got.Gets != 101 {
		t.Errorf("got %+v, want 101 Gets", got)
	}
}

func TestBenchmarksGiveVerdictsAndAReport(t *testing.T) {
	p := newProject(t)
	saved := filepath.Join(t.TempDir(), "audit")
	text, _ := p.run(0, "audit --bench . --budget 10m --live-heap 16MiB ./... --out "+saved+".json --html "+saved+".html")
	f, err := result.Read(saved + ".json")
	p.must(err)
	page, err := os.ReadFile(saved + ".html")
	p.must(err)
	for name, benchmark := range map[string]string{"speed.pages": "BenchmarkRender/one_(small)_page", "speed.Printer.sheets": "BenchmarkPrint"} {
		got := find(t, f, name)
		if got.Verdict != result.Pays || len(got.Benchmarks) != 1 || got.Benchmarks[0].Benchmark != benchmark {
			t.Errorf("got %+v, want it to pay in %s alone", got, benchmark)
		}
		if !strings.Contains(text, got.Advice) || !strings.Contains(string(page), got.Advice) {
			t.Errorf("the text or the page lacks %q", got.Advice)
		}
	}
	if got := find(t, f, "speed.stock"); !strings.HasPrefix(got.Advice, "do not rely on it") {
		t.Errorf("got %+v for a pool that its benchmark cannot do without", got)
	}
	for _, s := range f.Results {
		if strings.HasPrefix(s.Name, "speed.stock") {
			continue
		}
		if off, on := s.Arms[0].Summary.BytesPerOp, s.Arms[1].Summary.BytesPerOp; off < 256<<10 || off > 257<<10 || on > 1024 {
			t.Errorf("%s allocates %v bytes without its pool and %v with it, want a page and nothing", s.Name, off, on)
		}
	}
	if len(f.Unpooled) != 1 || !strings.HasSuffix(f.Unpooled[0].Function, "Wasteful") {
		t.Errorf("the unpooled places are %+v, want Wasteful", f.Unpooled)
	}
	p.run(0, "report "+saved+".json -o "+saved+"2.html")
	if again, _ := os.ReadFile(saved + "2.html"); string(again) != string(page) {
		t.Error("the saved result gives another page")
	}
}

func TestFailuresGetOneLine(t *testing.T) {
	p := newProject(t)
	p.refuses(2, "audit --bench Nothing ./speed", "no benchmark in ./speed matches Nothing")
	p.refuses(2, "audit --bench ( ./speed", "--bench: error parsing regexp")
	p.refuses(2, "audit ./cmd/...", "nothing to run")
	p.refuses(2, "audit ./missing", "directory not found")
	p.refuses(2, "audit --main .", "--main needs one main package")
	p.env = []string{"SHOP_FAILS=1"}
	p.refuses(1, "audit --bench . ./speed", "BenchmarkWasteful: speed_test.go:30: out of paper")
	p.refuses(1, "audit .", "TestTrade: shop_test.go:11: the till is short")
	if got := find(t, p.json(1, "audit ."), "shop.steady"); got.Gets != 101 {
		t.Errorf("after a failed test got %+v, want 101 Gets", got)
	}
	p.write("broken.go", "package shop\nvar _ = missing\n")
	p.refuses(2, "audit .", "broken.go:2:9: undefined: missing")
}
