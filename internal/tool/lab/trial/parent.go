package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/basin/basin/internal/tool/lab/result"
)

// Run runs a trial in a new process, and blocks until that has gone. If ctx
// ends first, the trial is killed and fails.
func Run(ctx context.Context, s Spec) (result.Run, *result.Failure) {
	var output excerpt
	run, err := spawn(ctx, s, &output)
	if err != nil {
		return result.Run{}, &result.Failure{Trial: s.Name, Reason: err.Error(), Output: output.String()}
	}
	return run, nil
}

func spawn(ctx context.Context, s Spec, output io.Writer) (result.Run, error) {
	self, err := os.Executable()
	if err != nil {
		return result.Run{}, err
	}
	file, err := os.CreateTemp("", "basin-trial-*.json")
	if err != nil {
		return result.Run{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	// A trial times each of its three stages itself. This is for one that is too
	// stuck to do so, or that never reaches lab.Main.
	limit := s.longest() + 4*s.Timeout
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	cmd := exec.CommandContext(ctx, self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), outcomeVariable+"="+file.Name())
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = 200 * time.Millisecond // for a process of the trial's that holds its output open
	isolate(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return result.Run{}, err
	}
	if err := cmd.Start(); err != nil {
		return result.Run{}, err
	}
	_ = json.NewEncoder(stdin).Encode(s) // if the trial has died, Wait says how
	err = cmd.Wait()
	killGroup(cmd.Process.Pid)

	var o outcome
	reported := json.NewDecoder(file).Decode(&o) == nil
	switch {
	case o.Error != "":
		return result.Run{}, errors.New(o.Error)
	case reported:
		return o.Run, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return result.Run{}, fmt.Errorf("hung, and was killed after %v", limit)
	case err != nil:
		return result.Run{}, fmt.Errorf("crashed: %w", err)
	}
	return result.Run{}, errors.New("exited before it had a result")
}

// excerptSize is how much of each end of a trial's output is kept.
const excerptSize = 8 << 10

// An excerpt keeps the start and the end of what is written to it.
type excerpt struct {
	head, tail []byte
	dropped    int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	n := min(len(p), excerptSize-len(e.head))
	e.head = append(e.head, p[:n]...)
	e.tail = append(e.tail, p[n:]...)
	if extra := len(e.tail) - excerptSize; extra > 0 {
		e.tail = e.tail[extra:]
		e.dropped += int64(extra)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	var gap string
	if e.dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", e.dropped)
	}
	return strings.TrimSpace(string(e.head) + gap + string(e.tail))
}
