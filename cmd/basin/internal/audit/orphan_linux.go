package audit

import (
	"os/exec"
	"syscall"
)

// dieWithParent has the system kill the command if the audit is killed.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
