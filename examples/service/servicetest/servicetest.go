// Package servicetest runs examples/service as a process, for its own tests and
// for those with a real Redis.
package servicetest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds a process's life. It is long enough for a loaded machine.
const patience = 3 * time.Minute

// Build compiles the service in the module at root, and returns its path.
func Build(t *testing.T, root string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "service.exe")
	if out, err := exec.Command("go", "-C", root, "build", "-buildvcs=false", "-o", program, "./examples/service").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return program
}

// A Process is a running service. It must log little while nobody awaits it,
// because only Await and Wait empty the pipe.
type Process struct {
	URL, AdminURL string

	t      *testing.T
	cmd    *exec.Cmd
	stderr *bufio.Scanner
	log    strings.Builder // what has been read
}

// Start runs program on free loopback ports, and waits until it listens. It is
// killed when the test ends.
func Start(t *testing.T, program string, args ...string) *Process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &Process{t: t, cmd: exec.CommandContext(ctx, program, append([]string{"--addr=127.0.0.1:0", "--admin=127.0.0.1:0"}, args...)...)}
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // killed, or waited for already
	})
	stderr, err := p.cmd.StderrPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	p.stderr = bufio.NewScanner(stderr)
	urls := p.Await(`listening addr=(\S+) admin=(\S+)`)
	p.URL, p.AdminURL = urls[1], urls[2]
	return p
}

func (p *Process) readLine() bool {
	ok := p.stderr.Scan()
	p.log.WriteString(p.stderr.Text() + "\n")
	return ok
}

// Await reads the log until a line matches pattern, and returns the submatches.
func (p *Process) Await(pattern string) []string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	for p.readLine() {
		if m := re.FindStringSubmatch(p.stderr.Text()); m != nil {
			return m
		}
	}
	p.t.Fatalf("the service ended without logging %q:\n%s", pattern, &p.log)
	return nil
}

// Want makes a request, checks its status, and returns the body. It repeats a
// GET that ran out of time, as one may on a loaded machine.
func (p *Process) Want(status int, method, url, body string) string {
	p.t.Helper()
	req, err := http.NewRequestWithContext(p.t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		p.t.Fatal(err)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Fatal(err)
	}
	defer res.Body.Close()
	reply, err := io.ReadAll(res.Body)
	late := res.StatusCode == http.StatusServiceUnavailable || res.StatusCode == http.StatusBadGateway
	if late && method == http.MethodGet && res.StatusCode != status {
		time.Sleep(time.Second)
		return p.Want(status, method, url, body)
	}
	if err != nil || res.StatusCode != status {
		p.t.Fatalf("%s %s: got %s, %q and error %v, want status %d", method, url, res.Status, reply, err, status)
	}
	return string(reply)
}

// Terminate sends SIGTERM, and waits until the service begins to drain.
func (p *Process) Terminate() {
	p.t.Helper()
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		p.t.Fatal(err)
	}
	p.Await("draining")
}

// Wait waits for the service to exit, checks its status, and returns its log.
func (p *Process) Wait(status int) string {
	p.t.Helper()
	for p.readLine() {
	}
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Fatalf("got %v, want exit status %d:\n%s", err, status, &p.log)
	}
	return p.log.String()
}
