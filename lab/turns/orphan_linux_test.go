package turns

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/basin/basin/lab/internal/child"
)

func init() {
	// A family is an arm with a process of its own, which ignores a hang-up.
	roles["family"] = func() {
		helper := exec.Command("sh", "-c", "trap '' HUP; exec sleep 600")
		c := child.Connect()
		if err := helper.Start(); err != nil {
			c.Exit("", err)
		}
		for _, ok := c.Next(); ok; _, ok = c.Next() {
			c.Done(int64(helper.Process.Pid), 1)
		}
		c.Exit("", nil)
	}
	// A parent freezes a family and prints its numbers. Once its input closes, it
	// has the family take another turn, and prints how that went.
	roles["parent"] = func() {
		ctx := context.Background()
		p := spawn(ctx, arm("family"), time.Minute).(*process)
		helper := p.work(ctx, 0, 1).ops
		p.freeze()
		fmt.Println(p.cmd.Process.Pid, helper)
		_, _ = io.Copy(io.Discard, os.Stdin)
		p.work(ctx, 0, 2)
		_, failure := p.finish(ctx)
		fmt.Println(failure)
	}
}

// await waits until each process is in one of the states: T if it is stopped, Z
// if it has died, and - if it has gone.
func await(t *testing.T, states string, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		for began := time.Now(); ; time.Sleep(time.Millisecond) {
			text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			_, rest, _ := strings.Cut(string(text), ") ")
			state := (rest + "-")[:1]
			if strings.Contains(states, state) {
				break
			}
			if time.Since(began) > time.Minute {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				t.Errorf("process %d is in state %s, want one of %s", pid, state, states)
				break
			}
		}
	}
}

func TestNothingStaysFrozenWhateverBecomesOfTheParent(t *testing.T) {
	for name, tt := range map[string]struct {
		signals []syscall.Signal
		adopt   bool // as the first process of a container does, which keeps the group from being orphaned
	}{
		"killed":                {signals: []syscall.Signal{syscall.SIGKILL}},
		"killed in a container": {signals: []syscall.Signal{syscall.SIGKILL}, adopt: true},
		"terminated":            {signals: []syscall.Signal{syscall.SIGTERM}},
		"suspended and killed":  {signals: []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL}},
		"suspended and resumed": {signals: []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT}},
	} {
		t.Run(name, func(t *testing.T) {
			if tt.adopt {
				const setChildSubreaper = 36
				_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
				defer syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 0, 0) //nolint:errcheck // it cannot fail
			}
			parent := arm("parent").Command()
			in, _ := parent.StdinPipe()
			pipe, _ := parent.StdoutPipe()
			if err := parent.Start(); err != nil {
				t.Fatal(err)
			}
			defer parent.Wait() //nolint:errcheck // it is usually killed
			defer in.Close()
			out := bufio.NewReader(pipe)
			var family, helper int
			if _, err := fmt.Fscanln(out, &family, &helper); err != nil || helper == 0 {
				t.Fatal("the family did not start:", err)
			}
			await(t, "T", family, helper)

			for _, signal := range tt.signals {
				if err := parent.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				switch signal {
				case syscall.SIGSTOP:
					await(t, "T", parent.Process.Pid)
				case syscall.SIGCONT:
					in.Close()
					if failure, _ := out.ReadString('\n'); failure != "<nil>\n" {
						t.Errorf("once resumed, it gave %q", failure)
					}
				}
			}
			await(t, "Z-", family, helper)
		})
	}
}
