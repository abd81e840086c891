package connections

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/testenv"
	"github.com/basin/basin/internal/testutil/resp"
)

func startRedis(t *testing.T, flags ...string) (server *testenv.Server, addr string) {
	addr = testenv.FreeAddr(t)
	server = &testenv.Server{
		Command: append([]string{testenv.Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", testenv.Port(addr), "--save", ""}, flags...),
		Dir:     t.TempDir(),
		Ready:   testenv.Listening(addr),
	}
	server.Start(t)
	return server, addr
}

func redisConfig(addr string) connpool.Config[*resp.Conn] {
	return connpool.Config[*resp.Conn]{
		Dial:     func(ctx context.Context) (*resp.Conn, error) { return resp.Dial(ctx, addr) },
		Check:    resp.Ping,
		Reusable: resp.IsReply,
	}
}

func TestRedis(t *testing.T) {
	testBackend(t, func(t *testing.T) backend[*resp.Conn] {
		server, addr := startRedis(t)
		return backend[*resp.Conn]{
			server: server,
			config: redisConfig(addr),
			echo: func(ctx context.Context, c *resp.Conn, text string) (string, error) {
				v, err := c.Do(ctx, "ECHO", text)
				return v.Text, err
			},
			dawdle: func(ctx context.Context, c *resp.Conn) error {
				_, err := c.Do(ctx, "BLPOP", "empty", "0.05")
				return err
			},
			refuse: func(ctx context.Context, c *resp.Conn) error {
				_, err := c.Do(ctx, "NONSENSE")
				return err
			},
		}
	})
}

func TestKeepAliveOutwitsARedisThatClosesIdleClients(t *testing.T) {
	t.Parallel()
	_, addr := startRedis(t, "--timeout", "2")
	open := func(keepAlive time.Duration) *connpool.Pool[*resp.Conn] {
		cfg := redisConfig(addr)
		cfg.KeepAlive, cfg.CheckAfter = keepAlive, time.Hour // so that lending hides nothing
		p := backend[*resp.Conn]{config: cfg}.open(t)
		if err := p.Ready(t.Context()); err != nil {
			t.Fatal(err)
		}
		return p
	}
	kept, neglected := open(100*time.Millisecond), open(0)
	clients := func() (info string) {
		if err := kept.Do(t.Context(), func(ctx context.Context, c *resp.Conn) error {
			v, err := c.Do(ctx, "INFO", "clients")
			info = v.Text
			return err
		}); err != nil {
			t.Fatalf("with KeepAlive: %v", err)
		}
		return info
	}
	// Each sleep is longer than the server lets a client be idle.
	for range 10 {
		time.Sleep(3500 * time.Millisecond)
		if strings.Contains(clients(), "connected_clients:1\r") {
			break
		}
	}
	if neglected.Do(t.Context(), resp.Ping) == nil {
		t.Error("without KeepAlive, the connection survived too")
	}
	if s := kept.Stats(); s.Dialed != 1 {
		t.Errorf("want the first connection kept: %+v", s)
	}
}

func TestRedisExample(t *testing.T) {
	server, addr := startRedis(t)
	client := filepath.Join(t.TempDir(), "redis.exe")
	if out, err := exec.Command("go", "-C", "../..", "build", "-buildvcs=false", "-o", client, "./examples/redis").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	expect := func(args string, status int, pattern string) {
		t.Helper()
		cmd := exec.Command(client, append([]string{"-addr", addr, "-timeout", patience.String()}, strings.Fields(args)...)...)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(out) {
			t.Errorf("%s: got %v and %q, want status %d and %q", args, err, out, status, pattern)
		}
	}
	expect("SET greeting hello", 0, `^"OK"\n$`)
	expect("MGET greeting missing", 0, `^\["hello" \(nil\)\]\n$`)
	expect("-n 1000 -callers 50 INCR hits", 0, `^1000\ncommands: 1000, connections: [1-8],`)
	expect("-n 1000 -callers 50 INCR greeting", 1, `^redis: ERR value is not an integer`)
	expect("-timeout 50ms BLPOP empty 0", 1, `deadline exceeded`)
	expect("", 2, `^usage:`)
	expect("-n 0 PING", 2, `must be positive`)
	server.Kill(t)
	expect("PING", 1, `^connpool "redis": dial: .*refused`)
}
