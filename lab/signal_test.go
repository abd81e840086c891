//go:build linux || darwin

package lab_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/basin/basin/lab/result"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSignalLeavesNoProcessAndInterruptKeepsFinishedTrials(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		t.Run(signal.String(), func(t *testing.T) {
			cmd := program(t, "stuck --trials 10 --out result.json")
			name := filepath.Join(cmd.Dir, "pipe")
			check(t, syscall.Mkfifo(name, 0o600))
			check(t, cmd.Start())
			pipe, err := os.Open(name)
			check(t, err)
			defer pipe.Close()
			_, err = pipe.Read(make([]byte, 1))
			check(t, err)

			check(t, cmd.Process.Signal(signal))
			_ = cmd.Wait()
			_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // not on every system
			if _, err := io.ReadAll(pipe); err != nil {
				t.Fatalf("the trial or its child is still running: %v", err)
			}
			if signal == os.Kill {
				return
			}
			f, err := result.Read(filepath.Join(cmd.Dir, "result.json"))
			check(t, err)
			// A busy machine may have a trial taken again.
			kept := len(f.Results[0].Arms[1].Trials)
			if cmd.ProcessState.ExitCode() != 1 || !f.Interrupted || kept < 1 || kept > 4 || len(f.Failures) > 0 {
				t.Errorf("%v, interrupted: %v, %d trials kept, failures %v", cmd.ProcessState, f.Interrupted, kept, f.Failures)
			}
		})
	}
}
