package consumer

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/integration/internal/testenv"
)

const (
	messages = 20_000
	keys     = 50
	patience = 2 * time.Minute
)

// ask sends one command on a new connection, as Redis may have been restarted.
func ask(t *testing.T, addr, command string, args ...any) (any, error) {
	c, err := redis.DialContext(t.Context(), "tcp", addr)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return redis.DoContext(c, t.Context(), command, args...)
}

// startRedis starts a server that loses nothing when it is killed. must sends it
// a command that has to succeed.
func startRedis(t *testing.T) (server *testenv.Server, addr string, must func(string, ...any) any) {
	addr = testenv.FreeAddr(t)
	server = &testenv.Server{
		Command: []string{testenv.Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", testenv.Port(addr),
			"--save", "", "--appendonly", "yes", "--appendfsync", "always"},
		Dir:   t.TempDir(),
		Ready: func() error { _, err := ask(t, addr, "PING"); return err },
	}
	server.Start(t)
	return server, addr, func(command string, args ...any) any {
		t.Helper()
		reply, err := ask(t, addr, command, args...)
		if err != nil {
			t.Fatal(err)
		}
		return reply
	}
}

func TestNothingIsLostOrReorderedThoughConsumerAndRedisAreKilled(t *testing.T) {
	server, addr, must := startRedis(t)
	must("EVAL", `for i = 0, ARGV[1]-1 do redis.call("XADD", "events", "*", "key", "k"..i%ARGV[2], "body", i) end`, 0, messages, keys)

	program := filepath.Join(t.TempDir(), "consumer.exe")
	if out, err := exec.Command("go", "-C", "../..", "build", "-buildvcs=false", "-o", program, "./examples/consumer").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	start := func(args ...string) (*exec.Cmd, *strings.Builder) {
		cmd, out := exec.CommandContext(t.Context(), program, append(args, "--redis", addr, "--rate", "4000")...), new(strings.Builder)
		cmd.Stdout, cmd.Stderr = out, out
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return cmd, out
	}
	awaitWrites := func(n int64) {
		t.Helper()
		for deadline := time.Now().Add(patience); must("LLEN", "written").(int64) < n; time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("fewer than %d messages were written in %v", n, patience)
			}
		}
	}

	killed, _ := start()
	awaitWrites(2000)
	if err := killed.Process.Kill(); err != nil || killed.Wait() == nil {
		t.Fatalf("the consumer was not killed: %v", err)
	}

	stopped, out := start()
	for _, n := range []int64{5000, 8000} {
		awaitWrites(n)
		server.Kill(t)
		server.Start(t)
	}
	awaitWrites(11_000)
	if err := stopped.Process.Signal(syscall.SIGTERM); err != nil || stopped.Wait() != nil {
		t.Fatalf("the consumer did not stop cleanly: %v\n%s", err, out)
	}

	last, out := start("--drain")
	if err := last.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	var seen [keys]int // how many of each key's messages have been written
	for _, line := range must("LRANGE", "written", "0", "-1").([]any) {
		var key, n int
		if _, err := fmt.Sscanf(string(line.([]byte)), "k%d %d", &key, &n); err != nil || n%keys != key || n/keys > seen[key] {
			t.Fatalf("%s was written when %d of its key had been: %v", line, seen[key], err)
		}
		seen[key] = max(seen[key], n/keys+1)
	}
	for key, n := range seen {
		if n != messages/keys {
			t.Errorf("%d messages of key %d were written, want %d", n, key, messages/keys)
		}
	}
	if pending := must("XPENDING", "events", "basin").([]any)[0].(int64); pending != 0 {
		t.Errorf("%d messages were never acknowledged", pending)
	}
}
