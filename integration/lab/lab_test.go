// Package lab_test runs the lab's real commands, and reads their reports in a
// real browser.
package lab_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/basin/basin/integration/internal/browser"
	"github.com/basin/basin/lab/result"
)

const root = "../.."

// bin holds the programs under test.
var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "basin-lab-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-C", root, "-o", bin, "./cmd/basin", "./examples/ownworkload").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// run runs a program in dir, and returns its standard output.
func run(t *testing.T, dir string, status int, command string) string {
	t.Helper()
	args := strings.Fields(command)
	cmd := exec.Command(filepath.Join(bin, args[0]), args[1:]...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want status %d\n%s%s", command, err, status, out, &stderr)
	}
	return string(out)
}

func parse(t *testing.T, text string) *result.File {
	t.Helper()
	f, err := result.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// open opens dir's report.html, and checks what must hold of every report.
func open(t *testing.T, dir string, charts int) *browser.Page {
	t.Helper()
	address := (&url.URL{Scheme: "file", Path: filepath.ToSlash(filepath.Join(dir, "report.html"))}).String()
	p := browser.Open(t, address)
	// A chart's axes and labels are grey, so colour means that it drew its data.
	p.Wait(fmt.Sprintf(`[...document.querySelectorAll("figure canvas")].filter(c => {
		const d = c.getContext("2d").getImageData(0, 0, c.width, c.height).data;
		return d.some((v, i) => i %% 4 == 0 && Math.abs(v - d[i+2]) > 80);
	}).length >= %d`, charts))
	if n := browser.Eval[int](p, `document.querySelectorAll("figure:not(:has(canvas))").length`); n > 0 {
		t.Errorf("%d figures are empty", n)
	}
	others := slices.DeleteFunc(p.Requests(), func(r string) bool { return r == address || strings.HasPrefix(r, "data:") })
	if len(others) > 0 || len(p.Problems()) > 0 {
		t.Errorf("the page asked for %q, and had the problems %q", others, p.Problems())
	}
	return p
}

func shows(t *testing.T, p *browser.Page, selector, want string) {
	t.Helper()
	text := browser.Eval[string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector))
	if !strings.Contains(text, want) {
		t.Errorf("%s shows %q, want %q", selector, text, want)
	}
}

// saved returns a directory with the report of an edited fixture.
func saved(t *testing.T, fixture string, edits ...string) string {
	t.Helper()
	dir := t.TempDir()
	data, err := os.ReadFile(filepath.Join(root, "lab/result/testdata", fixture))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "result.json"), []byte(strings.NewReplacer(edits...).Replace(string(data))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	run(t, dir, 0, "basin report result.json -o report.html")
	return dir
}

func TestCompareReportSetsTheArmsSideBySide(t *testing.T) {
	p := open(t, saved(t, "compare-v1.json"), 10)
	shows(t, p, "h1", "Pooling pays in 1 of 3 scenarios")
	shows(t, p, ".verdicts td", "buffer-1k|pays|6.05×|5.17× to 8.53×")
	shows(t, p, "#scenario-0 td:first-child", "no pool|sync.Pool|Basin")
	p.Screenshot("compare")
}

func TestCompareReportCutsNothingOffOnAPhone(t *testing.T) {
	p := open(t, saved(t, "turns-v1.json", "buffer-1k", "a-scenario-with-a-name-much-longer-than-most-are"), 3)
	shows(t, p, ".changes td", "down 100%|down 96% to 100%")
	p.Screenshot("compare-changes")
	p.Do(chromedp.EmulateViewport(390, 800))
	p.Wait(`innerWidth == 390 && document.documentElement.scrollWidth <= innerWidth`)
	if cut := browser.Eval[[]string](p, `[...document.querySelectorAll("td, p, li, h1, h2")].filter(e =>
		e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)`); len(cut) > 0 {
		t.Errorf("cut off: %q", cut)
	}
	p.Screenshot("compare-narrow")
}

func TestNamesInAResultStayText(t *testing.T) {
	const markup = `</script><img src=x onerror=alert(1)>'`
	p := open(t, saved(t, "compare-v1.json", "buffer-1k", markup, "no pool", markup), 10)
	shows(t, p, "h2", markup)
	if n := browser.Eval[int](p, `document.images.length`); n > 0 {
		t.Errorf("the page has %d images", n)
	}
}

func TestEveryBuiltInScenarioRuns(t *testing.T) {
	f := parse(t, run(t, t.TempDir(), 0, "basin compare --trials 1 --duration 5ms --live-heap 0 --timeout 2m --json"))
	var names []string
	for _, s := range f.Results {
		names = append(names, s.Name)
		for _, arm := range s.Arms {
			if len(s.Arms) != 3 || arm.Summary.Completed == 0 || arm.Summary.Errors > 0 {
				t.Errorf("%s, %s: %+v", s.Name, arm.Name, arm.Summary)
			}
		}
	}
	if got, want := strings.Join(names, " "), "buffer-1k buffer-10k json-decode tiny tiny-gc http-json http-buffer http-gzip recurse same"; got != want {
		t.Errorf("ran %s, want %s", got, want)
	}
}

func TestOwnWorkloadHasTheSameCommandsAndReport(t *testing.T) {
	dir := t.TempDir()
	f := parse(t, run(t, dir, 0, "ownworkload compare --trials 2 --duration 20ms --timeout 2m --json"))
	if arms := f.Results[0].Arms; arms[1].Summary.BytesPerOp > arms[0].Summary.BytesPerOp/2 {
		t.Errorf("pooling gzip writers saved little: %+v", arms)
	}
	run(t, dir, 0, "ownworkload sweep --workers 1,2 --tasks 50 --timeout 2m --html report.html")
	shows(t, open(t, dir, 6), ".kicker", "gzip a page")
}
