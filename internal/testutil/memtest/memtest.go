// Package memtest holds what the tests of the memory pools share.
package memtest

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
)

// WaitUntil returns once done reports true, and lets no collection run meanwhile.
func WaitUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	until(t, what, done, func() {})
}

// CollectUntil runs collections until done reports true. Ageing follows the
// real clock, so it cannot be tested in a synctest bubble.
func CollectUntil(t *testing.T, what string, done func() bool) {
	t.Helper()
	until(t, what, done, runtime.GC)
}

func until(t *testing.T, what string, done func() bool, meanwhile func()) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		meanwhile()
	}
}

// Panics fails the test unless f panics with a message that holds all of want.
func Panics(t *testing.T, f func(), want ...string) {
	t.Helper()
	defer func() {
		t.Helper()
		r := recover()
		for _, w := range want {
			if r == nil || !strings.Contains(fmt.Sprint(r), w) {
				t.Errorf("recovered %v, want a panic with %q", r, w)
			}
		}
	}()
	f()
}

// NextLine returns the file and line after those of its call.
func NextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

// NoAllocs fails the test if f allocates once warm. It skips the test in
// checked mode, whose records do allocate.
func NoAllocs(t *testing.T, f func()) {
	t.Helper()
	if checkmode.Enabled {
		t.Skip("checked mode allocates")
	}
	if n := testing.AllocsPerRun(200, f); n != 0 {
		t.Errorf("%v allocations a run, want none", n)
	}
}

// NeedChecked skips the test outside checked mode.
func NeedChecked(t *testing.T) {
	t.Helper()
	if !checkmode.Enabled {
		t.Skip("needs -race or -tags basincheck")
	}
}

// Stress runs test with GOMAXPROCS at 1, 2 and 16, and once more while it keeps
// changing among them.
func Stress(t *testing.T, test func(*testing.T)) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	procs := []int{1, 16, 2}
	for _, n := range procs {
		runtime.GOMAXPROCS(n)
		t.Run(fmt.Sprint("GOMAXPROCS=", n), test)
	}
	runtime.GOMAXPROCS(1)
	var changer sync.WaitGroup
	stop := make(chan struct{})
	changer.Go(func() {
		for i := 0; ; i++ {
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
				runtime.GOMAXPROCS(procs[i%len(procs)])
			}
		}
	})
	t.Run("GOMAXPROCS changing", test)
	close(stop)
	changer.Wait()
}
