package lab_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/integration/internal/testenv"
	"github.com/basin/basin/lab/result"
)

// nginx closes a connection after three requests, which must cause no error.
const nginxConfig = `
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
	client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
	keepalive_requests 3;
	server {
		listen %s;
		access_log access.log combined;
		location /       { return 200 "ok"; }
		location /old    { return 301 /; }
		location /absent { return 404; }
		location /busy   { return 503; }
		location /drop   { return 444; }
	}
}
`

// startNginx returns the address and the directory of a server that is up.
func startNginx(t *testing.T) (addr, dir string) {
	t.Helper()
	program := testenv.Program(t, "nginx")
	addr, dir = testenv.FreeAddr(t), t.TempDir()
	write(t, dir, "nginx.conf", fmt.Sprintf(nginxConfig, addr))
	server := testenv.Server{Command: []string{program, "-p", dir, "-c", "nginx.conf", "-e", "stderr"}, Ready: testenv.Listening(addr)}
	server.Start(t)
	return addr, dir
}

// logged waits until the access log has n lines, and returns their requests.
func logged(t *testing.T, dir string, n int) (requests []string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		data, err := os.ReadFile(filepath.Join(dir, "access.log"))
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("want %d lines, with error %v:\n%s", n, err, data)
		}
		if strings.Count(string(data), "\n") >= n {
			for line := range strings.Lines(string(data)) {
				requests = append(requests, strings.TrimSuffix(strings.Split(line, `"`)[1], " HTTP/1.1"))
			}
			return requests
		}
	}
}

func TestNginxGetsBackTheRequestsOfItsOwnLog(t *testing.T) {
	addr, dir := startNginx(t)
	traffic := []string{"GET /a%2Fb?q=1&r=%20", `GET /?q="é"`, "HEAD /old", "GET /absent", "GET /busy", "GET /drop", "DELETE /a", "\x16\x03\x01"}
	for _, line := range traffic {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: shop.test\r\nUser-Agent: a \"quoted\" [agent]\r\nConnection: close\r\n\r\n", line)
		_, _ = io.Copy(io.Discard, conn) // /drop has no answer
		conn.Close()
	}
	logged(t, dir, len(traffic))

	// The log grows as it is replayed, and the second point must not see that.
	f := parse(t, run(t, dir, 0, "basin sweep --replay access.log --load replay --speed 10 --workers 1 --queue 8,16 --grace 1m --p99 1m --timeout 2m --json --url http://"+addr))
	want := []string{"GET /a%2Fb?q=1&r=%20", `GET /?q=\x22\xC3\xA9\x22`, "HEAD /old", "GET /absent", "GET /busy", "GET /drop"}
	if got := logged(t, dir, len(traffic)+2*len(want))[len(traffic):]; !slices.Equal(got, slices.Repeat(want, 2)) {
		t.Errorf("nginx got %q, want twice %q", got, want)
	}
	causes := []result.Cause{{Text: "status 503 Service Unavailable", Count: 1}, {Text: "connection closed without an answer", Count: 1}}
	if p := f.Points[1]; p.Completed != 4 || !slices.Equal(p.Causes, causes) || *f.MeetsP99 {
		t.Errorf("%d completed, the errors were %v, and meeting the target is %v", p.Completed, p.Causes, *f.MeetsP99)
	}
	for _, note := range []string{"1, the first at line 8", "1 of 7 requests. --replay-writes"} {
		if !strings.Contains(strings.Join(f.Warnings, "\n"), note) {
			t.Errorf("want %q in %q", note, f.Warnings)
		}
	}
}

func TestNginxClosingItsConnectionsCausesNoErrors(t *testing.T) {
	addr, dir := startNginx(t)
	f := parse(t, run(t, dir, 0, "basin sweep --workers 8 --tasks 500 --timeout 2m --json --url http://"+addr))
	if p, n := f.Points[0], len(logged(t, dir, 500)); p.Completed != 500 || n != 500 {
		t.Errorf("nginx got %d requests, of which %d completed: %v", n, p.Completed, p.Causes)
	}
}
