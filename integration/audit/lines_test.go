package audit_test

import (
	"bufio"
	"context"
	"fmt"
	"go/version"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/basin/basin/lab/result"
)

var wantComment = regexp.MustCompile(`// want ([a-z-]+)(?: before (go[0-9.]+))?(?:: (.*))?$`)

// checkWants checks each line of the files that has a "want" comment, and
// returns the findings of other lines.
func (p *project) checkWants(f *result.File, files ...string) (others map[string]result.Fault) {
	p.Helper()
	got := make(map[string]result.Fault)
	for _, g := range f.Goroutines {
		got[g.Position] = g.Fault
	}
	for _, c := range f.Connections {
		if got[c.Position] = c.Fault; len(c.Also) > 0 {
			p.Errorf("%s also has %v", c.Position, c.Also)
		}
	}
	for _, name := range files {
		src, err := os.ReadFile(filepath.Join(p.dir, name))
		p.must(err)
		for i, line := range strings.Split(string(src), "\n") {
			want := wantComment.FindStringSubmatch(line)
			if want == nil {
				continue
			}
			finding, before, advice := result.Finding(want[1]), want[2], want[3]
			if finding == "nothing" {
				finding = ""
			} else if before != "" && version.Compare(f.Machine.Go, before) >= 0 {
				finding, advice = "", ""
			}
			at := fmt.Sprint(filepath.FromSlash(name), ":", i+1)
			if fault, ok := got[at]; !ok || fault.Finding != finding || !strings.Contains(fault.Advice, advice) {
				p.Errorf("%s has %+v, want %q with %q", at, fault, finding, advice)
			}
			delete(got, at)
		}
	}
	others = make(map[string]result.Fault)
	for at, fault := range got {
		if fault.Finding != "" {
			others[at] = fault
		}
	}
	return others
}

func TestEachFaultIsFoundAtItsLineAndSoundCodeHasNone(t *testing.T) {
	p := copyProject(t, "market")
	saved := filepath.Join(t.TempDir(), "audit.json")
	text, _ := p.run(0, "audit --out "+saved)
	data, err := os.ReadFile(saved)
	p.must(err)
	f := p.parse(string(data))
	if others := p.checkWants(f, "requests.go", "databases.go", "goroutines.go"); len(others)+len(f.Warnings) > 0 {
		t.Errorf("it also found %v, and warns %q", others, f.Warnings)
	}
	if !slices.ContainsFunc(f.Connections, func(c result.Connections) bool {
		return c.Kind == result.SQL && c.Uses == 200 && c.Dials == 20+9*18 && c.Peak == 20
	}) {
		t.Errorf("no line has the counts of ten bursts of 20 with 2 idle: %+v", f.Connections)
	}
	if changes, _, _ := strings.Cut(text, "need no change"); !strings.Contains(changes, "MaxIdleConnsPerHost: 20") || strings.Count(text, "keep it") > 6 {
		t.Errorf("the text should lead with the changes, and be short about the rest:\n%s", text)
	}
	if strings.Contains(string(data), "secret") {
		t.Error("the result holds a URL or a connection string")
	}
}

func TestAPatchThatDoesNotFitLosesOnlyItsOwnLines(t *testing.T) {
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil || strings.Contains(string(goroot), "golang.org/toolchain@") {
		t.Skip("a downloaded toolchain cannot be overlaid", err)
	}
	name := filepath.Join(strings.TrimSpace(string(goroot)), "src", "database", "sql", "sql.go")
	// The first spoils an edit, and the second a file that is added.
	for _, renamed := range []string{"beginDC", "maxIdleConnsLocked"} {
		p := copyProject(t, "market")
		src, err := os.ReadFile(name)
		p.must(err)
		p.write("sql.txt", strings.ReplaceAll(string(src), renamed, "renamed"))
		p.write("overlay.json", fmt.Sprintf(`{"Replace": {%q: "sql.txt"}}`, name))
		out, _ := p.run(0, "audit --overlay overlay.json --json . -- -test.run ForEachTest")
		f := p.parse(out)
		if len(f.Warnings) != 1 || !strings.HasPrefix(f.Warnings[0], "Databases are not counted") || len(f.Connections) != 1 || f.Connections[0].Dials != 30 {
			t.Errorf("without %s it warns %q, and has %+v", renamed, f.Warnings, f.Connections)
		}
	}
}

// A gateway is an audit of testdata/market/cmd/gateway.
type gateway struct {
	*exec.Cmd
	address string
	program int // its process
	out     strings.Builder
}

func (p *project) startGateway() *gateway {
	if runtime.GOOS == "windows" {
		p.Skip("a process cannot be sent a signal")
	}
	g := &gateway{Cmd: p.command("audit --json --main ./cmd/gateway")}
	r, w, err := os.Pipe()
	p.must(err)
	g.Stdout, g.Stderr = &g.out, w
	p.must(g.Start())
	p.must(w.Close())
	p.Cleanup(func() { _, _ = g.Process.Kill(), r.Close() })
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if n, _ := fmt.Sscanf(lines.Text(), "serving %s %d", &g.address, &g.program); n == 2 {
			return g
		}
		p.Log(lines.Text())
	}
	p.Fatal("the gateway did not start")
	return nil
}

func TestAServerIsJudgedInTheMiddleOfItsLoad(t *testing.T) {
	p := copyProject(t, "market")
	g := p.startGateway()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 200}}
	ctx, stop := context.WithCancel(t.Context())
	get := func(path string) bool {
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+g.address+path, nil)
		resp, err := client.Do(req)
		if err == nil {
			_, err = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
		return err == nil
	}
	for range 10 {
		var burst sync.WaitGroup
		for range 20 {
			burst.Go(func() { get("/proxy") })
		}
		burst.Wait()
	}
	var load sync.WaitGroup
	for range 150 {
		load.Go(func() {
			for i := 0; i < 500 && get("/sound"); i++ {
			}
		})
	}
	p.must(g.Process.Signal(os.Interrupt)) // which it passes on a second later
	err := g.Wait()
	stop()
	load.Wait()
	p.must(err)

	others := p.checkWants(p.parse(g.out.String()), "cmd/gateway/main.go")
	for at, fault := range others {
		if !strings.HasPrefix(at, "net/http/httputil/reverseproxy.go:") || fault.Finding != result.IdleLimit {
			t.Errorf("%s has %+v", at, fault)
		}
	}
	if len(others) != 1 {
		t.Errorf("found %v, want the proxy's idle limit", others)
	}
}

func TestALeakIsFoundAfterABriefLoad(t *testing.T) {
	p := copyProject(t, "market")
	g := p.startGateway()
	for range 120 {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+g.address+"/leak", nil)
		resp, err := http.DefaultClient.Do(req)
		p.must(err)
		resp.Body.Close()
	}
	p.must(g.Process.Signal(os.Interrupt))
	p.must(g.Wait())
	if got := p.parse(g.out.String()).Goroutines; len(got) != 1 || got[0].Finding != result.LeftRunning || got[0].Alive != 120 {
		t.Errorf("got %+v, want 120 left running", got)
	}
}

func TestAKilledAuditTakesItsProgramWithIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends an orphan")
	}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGKILL} {
		p := copyProject(t, "market")
		g := p.startGateway()
		p.must(g.Process.Signal(signal))
		_ = g.Wait()
		for deadline := time.Now().Add(10 * time.Second); running(g.program); time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("after %v, the program still runs", signal)
			}
		}
		if left, _ := os.ReadDir(p.temp); len(left) > 0 && signal != syscall.SIGKILL {
			t.Errorf("after %v, temporary files are left: %v", signal, left)
		}
	}
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z")
}
