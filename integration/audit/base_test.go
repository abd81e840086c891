package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/basin/basin/integration/internal/testenv"
	"github.com/basin/basin/lab/result"
)

func (p *project) git(args ...string) {
	p.Helper()
	cmd := exec.Command(testenv.Program(p, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir = p.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func TestTheWorkingTreeIsJudgedAgainstARevision(t *testing.T) {
	p := newProject(t)
	p.refuses(2, "compare --base HEAD --bench . ./speed", "needs a git repository")
	p.git("init")
	p.git("add", ".")
	p.git("commit", "-m", "Begin")

	// The change moves the code to an untracked file, and stops the waste.
	old := filepath.Join(p.dir, "speed/speed.go")
	src, err := os.ReadFile(old)
	p.must(err)
	p.must(os.Remove(old))
	p.write("speed/moved.go", strings.Replace(string(src), "last = new(page)", "Render()", 1))
	p.write("fresh/new_test.go", "package fresh\nimport \"testing\"\nfunc BenchmarkWastefulToo(*testing.B) {}\n")

	f := p.json(0, "compare --base HEAD --bench Wasteful --live-heap 16MiB ./...")
	if len(f.Results) != 1 || f.Results[0].Verdict != result.Pays || f.Results[0].Arms[0].Summary.BytesPerOp < 256<<10 {
		t.Errorf("the results are %+v, want one that pays", f.Results)
	}
	if warnings := strings.Join(f.Warnings, " "); !strings.Contains(warnings, "HEAD lacks them: fresh.BenchmarkWastefulToo") {
		t.Errorf("the warnings are %q, want one for the new benchmark", warnings)
	}
	p.refuses(2, "compare --base HEAD --bench . ./fresh", "no benchmark that matches . exists at HEAD")
	p.refuses(2, "compare --base HEAD --bench Nothing ./speed", "no benchmark in ./speed matches Nothing")
	p.refuses(2, "compare --base nowhere --bench . ./speed", `no revision "nowhere"`)
	p.refuses(2, "compare --bench . ./speed", "--base")
}

func TestARevisionMayHaveVendoredOtherModules(t *testing.T) {
	p := newProject(t)
	p.must(os.CopyFS(filepath.Join(p.dir, "../dep"), os.DirFS(filepath.Join(p.dir, "vendor/example.com/dep"))))
	p.write("../dep/go.mod", "module example.com/dep\n")
	p.write("go.mod", "module example.com/shop\ngo 1.16\nrequire example.com/dep v1.0.0\nreplace example.com/dep => ../dep\n")
	p.write("vendor/modules.txt", "# example.com/dep v1.0.0 => ../dep\n## explicit\nexample.com/dep\n# example.com/dep => ../dep\n")
	p.write("speed/uses.go", "package speed\nimport _ \"example.com/dep\"\n")
	p.git("init")
	p.git("add", ".")
	p.git("commit", "-m", "Begin")

	p.git("rm", "-r", "vendor/example.com", "speed/uses.go")
	p.write("go.mod", "module example.com/shop\ngo 1.16\n")
	p.write("vendor/modules.txt", "")
	if f := p.json(0, "compare --base HEAD --bench Print --trials 1 ./speed"); len(f.Results) != 1 || len(f.Results[0].Arms[0].Trials) != 1 {
		t.Errorf("the results are %+v, want one trial", f.Results)
	}
}

// change commits the files, and then replaces from with to in all of them.
func (p *project) change(from, to string, files map[string]string) {
	p.Helper()
	p.write("go.mod", "module example.com/shop\ngo 1.24\n")
	p.must(os.RemoveAll(filepath.Join(p.dir, "vendor")))
	for name, text := range files {
		p.write(name, text)
	}
	p.git("init")
	p.git("add", ".")
	p.git("commit", "-m", "Begin")
	for name, text := range files {
		p.write(name, strings.ReplaceAll(text, from, to))
	}
}

func TestABenchmarksOwnMetricsAreCompared(t *testing.T) {
	p := newProject(t)
	p.change("each = 3", "each = 1", map[string]string{"m/m_test.go": `package m
import ("math"; "testing")
const each = 3
func report(b *testing.B, dials int) {
	b.ReportMetric(float64(dials)/float64(b.N), "dials/op")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N), "ns/item")
	b.ReportMetric(math.NaN(), "nothing")
	b.ReportMetric(1, "\"odd\x01")
}
func BenchmarkLoop(b *testing.B) { n := 0; for b.Loop() { n += each }; report(b, n) }
func BenchmarkN(b *testing.B) { n := 0; for range b.N { n += each }; report(b, n) }
`})
	f := p.json(0, "compare --base HEAD --bench . --trials 5 --duration 10ms --turn 1ms ./m")
	for _, s := range f.Results {
		if !slices.ContainsFunc(s.Comparisons[0].Changes, func(c result.Change) bool {
			return c.Unit == "dials/op" && c.From == 3 && c.To == 1 && c.Direction == result.Lower
		}) {
			t.Errorf("%s has the changes %+v", s.Name, s.Comparisons[0].Changes)
		}
		// b.Elapsed must span what b.N counts, and not only the last of many turns.
		if m := s.Arms[0].Summary; m.Own["ns/item"] < 1e9/m.Throughput/5 || len(m.Own) != 3 {
			t.Errorf("%s took %v ns, and reported %v", s.Name, 1e9/m.Throughput, m.Own)
		}
	}
	if len(f.Results) != 2 {
		t.Errorf("%d benchmarks ran", len(f.Results))
	}
}

func TestABenchmarkIsGivenALiveHeapOnlyIfAsked(t *testing.T) {
	p := newProject(t)
	p.change("", "", map[string]string{"m/m_test.go": `package m
import ("runtime"; "testing")
func BenchmarkHeap(b *testing.B) { for b.Loop() {}; var m runtime.MemStats; runtime.ReadMemStats(&m); b.ReportMetric(float64(m.HeapAlloc>>24), "16MiB") }
`})
	for flag, want := range map[string]float64{"": 0, "--live-heap 32MiB": 2} {
		for _, arm := range p.json(0, "compare --base HEAD --bench . --trials 1 --duration 1ms ./m "+flag).Results[0].Arms {
			if got, ok := arm.Summary.Own["16MiB"]; !ok || got != want || float64(arm.Summary.HeapGoal>>25) != want {
				t.Errorf("with %q, %s holds %v times 16 MiB, with a goal of %d", flag, arm.Name, got, arm.Summary.HeapGoal)
			}
		}
	}
}

func TestALargeHeapIsGrownBeforeItIsTimed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("counts page faults as Linux does")
	}
	p := newProject(t)
	p.change("", "", map[string]string{"m/m_test.go": `package m
import ("syscall"; "testing")
var fixture, sink = make([]byte, 128<<20), []byte{}
func faults() int64 { var u syscall.Rusage; syscall.Getrusage(0, &u); return int64(u.Minflt) }
func BenchmarkPage(b *testing.B) {
	before := faults()
	for range b.N { sink = make([]byte, 4096); for i := range sink { sink[i] = fixture[i] } }
	b.ReportMetric(float64(faults()-before)/float64(b.N), "faults/op")
}
`})
	for _, arm := range p.json(0, "compare --base HEAD --bench . --trials 2 --duration 10ms ./m").Results[0].Arms {
		if faults, ok := arm.Summary.Own["faults/op"]; !ok || faults > 0.1 {
			t.Errorf("%s had %v page faults for each page, where a young heap has 1", arm.Name, faults)
		}
	}
}

func TestAChangedHeaderIsTheRevisionsOwnOrRefused(t *testing.T) {
	testenv.Program(t, "gcc")
	for _, header := range []string{"size.h", "include/size.h", "../size.tbl"} {
		p := newProject(t)
		p.change("SIZE 3", "SIZE 1", map[string]string{
			"m/" + header: "#define SIZE 3\n",
			"m/m.go":      "package m\n// #include \"" + header + "\"\nimport \"C\"\nconst size = C.SIZE\n",
			"m/m_test.go": "package m\nimport \"testing\"\nfunc BenchmarkC(b *testing.B) { for b.Loop() {}; b.ReportMetric(size, \"size\") }\n",
		})
		const line = "compare --base HEAD --bench . --trials 1 --duration 1ms ./m"
		if header != "size.h" {
			p.refuses(2, line, "cannot build with the old "+filepath.Join("m", header))
		} else if arms := p.json(0, line).Results[0].Arms; arms[0].Summary.Own["size"] != 3 || arms[1].Summary.Own["size"] != 1 {
			t.Errorf("the arms are %+v", arms)
		}
	}
}
