package userbench

import (
	"bytes"
	"cmp"
	"errors"
	"os/exec"
	"strings"
	"time"
)

// Run runs a test binary in silence. If that fails, the error is the line of
// its output that best says why.
func Run(cmd *exec.Cmd) error {
	var out failureFinder
	cmd.Stdout, cmd.Stderr = &out, &out
	cmd.WaitDelay = time.Second // for a process that it left behind with the pipe
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return errors.New(cmp.Or(out.failure, out.usage, strings.TrimSuffix(err.Error()+": "+out.last, ": ")))
}

// A failureFinder reads a test binary's output, and keeps little of it.
type failureFinder struct {
	line                 []byte
	failure, usage, last string
	detailed             bool // failure is complete
}

func (f *failureFinder) Write(p []byte) (int, error) {
	const longest = 300
	for part := range bytes.Lines(p) {
		f.line = append(f.line, part[:min(len(part), longest-len(f.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			f.read(strings.ToValidUTF8(strings.TrimSpace(string(f.line)), ""))
			f.line = f.line[:0]
		}
	}
	return len(p), nil
}

func (f *failureFinder) read(line string) {
	_, name, failed := strings.Cut(line, "--- FAIL: ")
	switch {
	case f.detailed, line == "", line == "FAIL":
	case failed:
		f.failure, _, _ = strings.Cut(name, " ") // a subtest's line follows its parent's
	case f.failure != "":
		f.failure, f.detailed = f.failure+": "+line, true
	case strings.Contains(line, "panic: "), strings.Contains(line, "fatal error: "):
		f.failure, f.detailed = strings.Join(strings.Fields(line), " "), true
	case strings.HasPrefix(line, "flag provided but not defined"), strings.HasPrefix(line, "invalid value "):
		f.usage = line
	default:
		f.last = line
	}
}
