package connections

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/testenv"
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

func redisConfig(addr string) connpool.Config[redis.Conn] {
	return connpool.Config[redis.Conn]{
		Dial:     func(ctx context.Context) (redis.Conn, error) { return redis.DialContext(ctx, "tcp", addr) },
		Check:    pingRedis,
		Reusable: func(err error) bool { return errors.As(err, new(redis.Error)) },
	}
}

func pingRedis(ctx context.Context, c redis.Conn) error {
	_, err := redis.DoContext(c, ctx, "PING")
	return err
}

func TestRedis(t *testing.T) {
	testBackend(t, func(t *testing.T) backend[redis.Conn] {
		server, addr := startRedis(t)
		return backend[redis.Conn]{
			server: server,
			config: redisConfig(addr),
			echo: func(ctx context.Context, c redis.Conn, text string) (string, error) {
				return redis.String(redis.DoContext(c, ctx, "ECHO", text))
			},
			dawdle: func(ctx context.Context, c redis.Conn) error {
				_, err := redis.DoContext(c, ctx, "BLPOP", "empty", "0.05")
				return err
			},
			refuse: func(ctx context.Context, c redis.Conn) error {
				_, err := redis.DoContext(c, ctx, "NONSENSE")
				return err
			},
		}
	})
}

func TestKeepAliveOutwitsARedisThatClosesIdleClients(t *testing.T) {
	t.Parallel()
	_, addr := startRedis(t, "--timeout", "2")
	open := func(keepAlive time.Duration) *connpool.Pool[redis.Conn] {
		cfg := redisConfig(addr)
		cfg.KeepAlive, cfg.CheckAfter = keepAlive, time.Hour // so that lending hides nothing
		p := backend[redis.Conn]{config: cfg}.open(t)
		if err := p.Ready(t.Context()); err != nil {
			t.Fatal(err)
		}
		return p
	}
	kept, neglected := open(100*time.Millisecond), open(0)
	clients := func() (info string) {
		if err := kept.Do(t.Context(), func(ctx context.Context, c redis.Conn) (err error) {
			info, err = redis.String(redis.DoContext(c, ctx, "INFO", "clients"))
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
	if neglected.Do(t.Context(), pingRedis) == nil {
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
	expect("-n 1000 -callers 50 INCR greeting", 1, `^ERR value is not an integer`)
	expect("-timeout 50ms BLPOP empty 0", 1, `deadline exceeded|i/o timeout`)
	expect("", 2, `^usage:`)
	expect("-n 0 PING", 2, `must be positive`)
	server.Kill(t)
	expect("PING", 1, `^connpool "redis": dial: .*refused`)
}
