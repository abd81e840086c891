package trial

import (
	"os/exec"
	"syscall"
)

// isolate keeps Ctrl-C from a trial, whose death would look like a crash.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(int) {}
