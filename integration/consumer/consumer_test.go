package consumer

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/basin/basin/integration/internal/testenv"
	"github.com/basin/basin/internal/testutil/resp"
)

const (
	messages = 20_000
	keys     = 50
	patience = 2 * time.Minute
)

// ask sends one command on a new connection, as Redis may have been restarted.
func ask(t *testing.T, addr, command string, args ...string) (resp.Value, error) {
	c, err := resp.Dial(t.Context(), addr)
	if err != nil {
		return resp.Value{}, err
	}
	defer c.Close()
	return c.Do(t.Context(), command, args...)
}

func TestNothingIsLostOrReorderedThoughConsumerAndRedisAreKilled(t *testing.T) {
	addr := testenv.FreeAddr(t)
	redis := &testenv.Server{
		Command: []string{testenv.Program(t, "redis-server"), "--bind", "127.0.0.1", "--port", testenv.Port(addr),
			"--save", "", "--appendonly", "yes", "--appendfsync", "always"},
		Dir:   t.TempDir(),
		Ready: func() error { _, err := ask(t, addr, "PING"); return err },
	}
	redis.Start(t)
	must := func(command string, args ...string) resp.Value {
		t.Helper()
		v, err := ask(t, addr, command, args...)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	must("EVAL", `for i = 0, ARGV[1]-1 do redis.call("XADD", "events", "*", "key", "k"..i%ARGV[2], "body", i) end`,
		"0", strconv.Itoa(messages), strconv.Itoa(keys))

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
		for deadline := time.Now().Add(patience); must("LLEN", "written").Int < n; time.Sleep(5 * time.Millisecond) {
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
		redis.Kill(t)
		redis.Start(t)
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
	for _, line := range must("LRANGE", "written", "0", "-1").Items {
		var key, n int
		if _, err := fmt.Sscanf(line.Text, "k%d %d", &key, &n); err != nil || n%keys != key || n/keys > seen[key] {
			t.Fatalf("%v was written when %d of its key had been: %v", line, seen[key], err)
		}
		seen[key] = max(seen[key], n/keys+1)
	}
	for key, n := range seen {
		if n != messages/keys {
			t.Errorf("%d messages of key %d were written, want %d", n, key, messages/keys)
		}
	}
	if pending := must("XPENDING", "events", "basin").Items[0].Int; pending != 0 {
		t.Errorf("%d messages were never acknowledged", pending)
	}
}
