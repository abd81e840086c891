package turns

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/result"
)

// roleVariable says what a copy of the test binary is to be.
const roleVariable = "TURNS_TEST_ROLE"

var (
	sink  []byte
	live  []*byte
	roles = map[string]func(){
		"sleep": func() { serve(func() { time.Sleep(20 * time.Millisecond) }) },
		"litter": func() {
			debug.SetGCPercent(25)
			live = make([]*byte, 256<<10)
			serve(func() { sink = make([]byte, 16<<10) })
		},
		"refuse": func() { child.Connect().Exit("", errors.New("no database\nat that address")) },
		"deaf":   func() { time.Sleep(time.Hour) },
	}
)

func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role()
		return
	}
	os.Exit(m.Run())
}

// serve is an arm that does op.
func serve(op func()) {
	c := child.Connect()
	for _, ok := c.Next(); ok; _, ok = c.Next() {
		began, ops := time.Now(), int64(0)
		for over := false; !over; over = c.Over() {
			op()
			ops++
		}
		c.Done(ops, time.Since(began))
	}
	c.Exit(`{"bytes_per_op": 7}`, nil)
}

func arm(role string) Arm {
	return Arm{Name: role, Command: func() *exec.Cmd {
		self, _ := os.Executable()
		cmd := exec.Command(self)
		cmd.Env = append(os.Environ(), roleVariable+"="+role)
		return cmd
	}}
}

func brief() result.Settings {
	return result.Settings{Trials: 1, Duration: 20 * time.Millisecond, Turn: 5 * time.Millisecond, Timeout: 5 * time.Minute}
}

func contestOf(t *testing.T, set result.Settings, arms ...Arm) *result.File {
	t.Helper()
	f := &result.File{Settings: set}
	Run(t.Context(), f, []Contest{{Name: "test", Arms: arms}}, io.Discard)
	return f
}

func TestRealProcessesAreMeasuredAndOneThatSleepsIsNotFrozen(t *testing.T) {
	f := contestOf(t, brief(), arm("litter"), arm("sleep"))
	s := f.Results[0]
	if len(f.Failures) > 0 || s.Whole == "" {
		t.Fatalf("failures %v; ran whole because %q", f.Failures, s.Whole)
	}
	if m := s.Arms[1].Summary; m.Throughput <= 0 || m.Throughput > 50 || m.BytesPerOp != 7 || m.GCCycles != 0 {
		t.Errorf("the arm that sleeps for 20 ms gave %+v", m)
	}
}

func TestTurnsSumTheCollectorsWork(t *testing.T) {
	r := spawn(t.Context(), arm("litter"), time.Minute)
	var sum tally
	for round := 1; sum.collections < 3 && !r.failed(); round++ {
		sum.add(r.work(t.Context(), time.Millisecond, round))
		r.freeze()
	}
	if _, failure := r.finish(t.Context()); failure != nil || sum.collector <= 0 || sum.collector > sum.wall*time.Duration(runtime.NumCPU()) {
		t.Errorf("the turns came to %+v, with failure %v", sum, failure)
	}
}

func TestArmThatCannotWorkIsReportedWithItsCause(t *testing.T) {
	missing := Arm{Name: "missing", Command: func() *exec.Cmd { return exec.Command("./no-such-program") }}
	set := brief()
	set.Turn, set.Timeout = 0, time.Minute
	got := fmt.Sprint(contestOf(t, set, arm("refuse"), missing).Failures)
	if !strings.Contains(got, "{test, refuse no database at that address}") || !strings.Contains(got, "no-such-program") {
		t.Errorf("failures = %s", got)
	}
}

func TestProgramThatNeverConnectsIsKilled(t *testing.T) {
	_, failure := Alone(t.Context(), "deaf", arm("deaf").Command(), result.Settings{Timeout: 10 * time.Millisecond})
	if failure == nil || !strings.Contains(failure.Reason, "hung: starting") {
		t.Errorf("failure = %v", failure)
	}
}

func TestChildSourceIsWholeAndNeedsOnlyTheStandardLibrary(t *testing.T) {
	files, _ := fs.Glob(os.DirFS("../internal/child"), "*.go")
	for _, name := range files {
		text, err := child.Source.ReadFile(name)
		if !strings.HasSuffix(name, "_test.go") && name != "source.go" && (err != nil || !strings.HasPrefix(string(text), "//go:build go1.22") || strings.Contains(string(text), "github.com")) {
			t.Errorf("%s is not embedded, lacks its build line or imports too much (%v)", name, err)
		}
	}
}
