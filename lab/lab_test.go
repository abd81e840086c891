package lab_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/basin/basin/lab"
	"github.com/basin/basin/lab/result"
)

// With this variable set, the test binary is a user's program.
const programVariable = "LAB_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(programVariable) != "" {
		lab.Main(experiment())
	}
	os.Exit(m.Run())
}

var sink []byte

func allocate(context.Context) error {
	sink = make([]byte, 4096)
	return nil
}

func hang(context.Context) error {
	time.Sleep(time.Hour)
	return nil
}

// note adds a line to a file that the test reads, and returns how many it has.
func note(line string) (int, error) {
	old, _ := os.ReadFile("notes")
	return bytes.Count(old, []byte("\n")) + 1, os.WriteFile("notes", fmt.Appendln(old, line), 0o600)
}

func experiment() lab.Experiment {
	against := func(name string, w lab.Work) lab.Scenario {
		w.Name = "suspect"
		return lab.Scenario{Name: name, Arms: []lab.Work{{Name: "no pool", Op: allocate}, w}}
	}
	return lab.Experiment{
		Task: lab.Work{Name: "nap", Op: func(context.Context) error { time.Sleep(time.Millisecond); return nil }},
		Scenarios: []lab.Scenario{
			against("fine", lab.Work{
				Setup:    func(context.Context) error { _, err := note(fmt.Sprint(os.Getpid())); return err },
				Op:       func(context.Context) error { return nil },
				Teardown: func() error { fmt.Println("chatter"); _, err := note("teardown"); return err },
			}),
			against("panic", lab.Work{Op: func(context.Context) error {
				fmt.Println("first words", strings.Repeat("x", 1<<20))
				panic("last words")
			}}),
			against("exit", lab.Work{Op: func(context.Context) error { os.Exit(0); return nil }}),
			against("goexit", lab.Work{Op: func(context.Context) error { runtime.Goexit(); return nil }}),
			against("errors", lab.Work{Op: func(context.Context) error { return errors.New("always") }}),
			against("setup", lab.Work{Op: allocate, Setup: func(context.Context) error { return errors.New("no database") }}),
			{Name: "hang", Arms: []lab.Work{{Name: "a", Op: hang}, {Name: "b", Op: allocate, Setup: hang}}},
			{Name: "lock", Arms: []lab.Work{locking("a"), locking("b")}},
			against("stuck", lab.Work{Op: allocate, Setup: stickOnFifthTrial}),
		},
	}
}

// locking returns an arm that cannot be set up while another like it is.
func locking(name string) lab.Work {
	return lab.Work{
		Name: name, Op: allocate,
		Setup:    func(context.Context) error { return os.Mkdir("lock", 0o700) },
		Teardown: func() error { return os.Remove("lock") },
	}
}

// stickOnFifthTrial then starts a process of its own. Both hold the pipe that
// the test has put in the directory, which tells when they have gone.
func stickOnFifthTrial(ctx context.Context) error {
	if n, err := note("trial"); err != nil || n < 5 {
		return err
	}
	pipe, err := os.OpenFile("pipe", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", "echo stuck; exec sleep 600")
	cmd.Stdout = pipe
	return errors.Join(cmd.Run(), hang(ctx), pipe.Close())
}

// program returns a command that runs the experiment briefly, in a new directory.
func program(t *testing.T, args string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, strings.Fields("compare --duration 5ms --live-heap 1MiB --timeout 5m "+args)...)
	if strings.HasPrefix(args, "sweep") {
		cmd.Args = append(cmd.Args[:1], strings.Fields(args)...)
	}
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), programVariable+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func run(t *testing.T, cmd *exec.Cmd, status int) *result.File {
	t.Helper()
	var stderr strings.Builder
	cmd.Args, cmd.Stderr = append(cmd.Args, "--json"), &stderr
	stdout, _ := cmd.Output()
	f, err := result.Parse(stdout)
	if err != nil || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v, want status %d; %v\n%s\n%s", cmd.ProcessState, status, err, &stderr, stdout)
	}
	return f
}

func TestEachTrialIsAFreshProcess(t *testing.T) {
	cmd := program(t, "fine --trials 3")
	s := run(t, cmd, 0).Results[0]
	notes, _ := os.ReadFile(filepath.Join(cmd.Dir, "notes"))
	lines := make(map[string]int)
	for line := range strings.Lines(string(notes)) {
		lines[line]++
	}
	// On a busy machine a trial may be taken again.
	if n := lines["teardown\n"]; len(lines) != n+1 || n < 3 || len(s.Arms[1].Trials) != 3 {
		t.Errorf("want a process for each trial, each torn down:\n%s", notes)
	}
	if a, b := s.Arms[0].Summary.BytesPerOp, s.Arms[1].Summary.BytesPerOp; a < 4096 || b > a-2048 {
		t.Errorf("the arms allocate %v and %v bytes, want 4096 and none", a, b)
	}
}

func TestArmsWhoseSetupsClashAreStillCompared(t *testing.T) {
	if s := run(t, program(t, "lock --trials 2"), 0).Results[0]; s.Whole == "" || len(s.Arms[0].Trials) != 2 || len(s.Arms[1].Trials) != 2 {
		t.Errorf("got %+v", s)
	}
}

func TestLiveHeapIsHeldButKeptOutOfTheProfiles(t *testing.T) {
	cmd := program(t, "fine --trials 1 --live-heap 64MiB --profile out")
	if peak := run(t, cmd, 0).Results[0].Arms[1].Summary.PeakMemory; peak < 64<<20 {
		t.Errorf("peak memory = %d, under the live heap", peak)
	}
	for _, name := range []string{"fine.no-pool.cpu", "fine.suspect.cpu", "fine.no-pool.allocs", "fine.suspect.allocs"} {
		data, err := os.ReadFile(filepath.Join(cmd.Dir, "out", name+".pprof"))
		if err != nil {
			t.Fatal(err)
		}
		p, err := profile.ParseData(data)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(name, "allocs") {
			continue
		}
		var inUse int64
		for _, s := range p.Sample {
			inUse += s.Value[3]
		}
		if found := strings.Contains(p.String(), "lab_test.allocate"); inUse > 32<<20 || found != strings.Contains(name, "no-pool") {
			t.Errorf("%s: %d bytes in use; shows the first arm's work: %v", name, inUse, found)
		}
	}
}

func TestFaultyTrialIsReportedWithItsOutput(t *testing.T) {
	for args, want := range map[string][]string{
		"panic":                {"crashed: exit status 2", "first words", "bytes left out", "panic: last words"},
		"exit":                 {"exited before it had a result"},
		"goexit":               {"called runtime.Goexit"},
		"errors":               {"every operation failed: always"},
		"setup":                {"Setup: no database"},
		"hang --timeout 500ms": {"hung"},
	} {
		t.Run(args, func(t *testing.T) {
			f := run(t, program(t, args+" --trials 2"), 1)
			failures := fmt.Sprint(f.Failures)
			for _, w := range want {
				if !strings.Contains(failures, w) || len(failures) > 40<<10 {
					t.Errorf("want %q in a short report, got %d bytes: %.500s", w, len(failures), failures)
				}
			}
			// A very busy machine may kill a hung trial before it can show its stacks.
			if strings.Contains(failures, "the work overran") && !strings.Contains(failures, "lab_test.hang") {
				t.Errorf("no stack shows where it hung: %s", failures)
			}
			if f.Results[0].Verdict != result.Inconclusive {
				t.Errorf("verdict = %s", f.Results[0].Verdict)
			}
		})
	}
}

func TestSweepRunsTheProgramsOwnTask(t *testing.T) {
	f := run(t, program(t, "sweep --workers 1,4 --queue 0,8 --tasks 20 --live-heap 0 --timeout 5m"), 0)
	if len(f.Points) != 4 || f.Settings.Work != "nap" {
		t.Fatalf("%d points of %q", len(f.Points), f.Settings.Work)
	}
	for _, p := range f.Points {
		if p.Completed != 20 || p.Service.Mean < time.Millisecond {
			t.Errorf("%+v completed %d in %v each", p.Size, p.Completed, p.Service.Mean)
		}
	}
}
