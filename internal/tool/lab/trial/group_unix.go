//go:build unix

package trial

import (
	"os/exec"
	"syscall"
)

// isolate gives a trial its own process group. Ctrl-C then reaches only the
// parent, and whatever the trial starts can be ended with it.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
}

// killGroup ends what is left of the group that a trial led.
func killGroup(pid int) {
	_ = syscall.Kill(-pid, syscall.SIGKILL) // usually nothing is left
}
