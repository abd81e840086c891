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

// runDelay returns the time that the process's threads have waited for a processor.
func runDelay(p *os.Process) (sum time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.Pid))
	for _, name := range threads {
		var ran, waited time.Duration
		text, _ := os.ReadFile(name)
		if _, err := fmt.Sscan(string(text), &ran, &waited); err == nil {
			sum += waited
		}
	}
	return sum
}
