package turns

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// thawOnDeath has the child woken when its parent dies. Its group is not
// orphaned then if a process of the same session adopts it, as in a container.
// Woken, it ends its whole group, which SIGKILL here would leave frozen.
func thawOnDeath(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGCONT }

// runDelay calls f, and returns how long the busiest of the process's threads
// waited for a processor meanwhile.
func runDelay(p *os.Process, f func()) time.Duration {
	type times struct{ ran, waited time.Duration }
	read := func() map[string]times {
		all := make(map[string]times)
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Pid))
		for _, name := range threads {
			var t times
			text, _ := os.ReadFile(name)
			if _, err := fmt.Sscan(string(text), &t.ran, &t.waited); err == nil {
				all[name] = t
			}
		}
		return all
	}
	before := read()
	f()
	var busiest times
	for name, t := range read() {
		if ran := t.ran - before[name].ran; ran > busiest.ran {
			busiest = times{ran, t.waited - before[name].waited}
		}
	}
	return busiest.waited
}
