package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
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

	f := p.json(0, "compare --base HEAD --bench Wasteful ./...")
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
