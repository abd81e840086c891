//go:build unix

package turns

import (
	"os"
	"os/exec"
	"syscall"
)

const canFreeze = true

// isolate gives the command a process group and the two pipes, and returns the
// numbers by which it will know them.
//
// A frozen child cannot see its commands close. But when the parent dies, the
// child's group is orphaned, and POSIX has the system thaw such a group.
func isolate(cmd *exec.Cmd, commands, replies *os.File) string {
	cmd.ExtraFiles = []*os.File{commands, replies}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	thawOnDeath(cmd.SysProcAttr)
	return "3 4"
}

// These fail only if nothing is left of the group.

func freeze(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGSTOP) }
func thaw(p *os.Process)   { _ = syscall.Kill(-p.Pid, syscall.SIGCONT) }
func kill(p *os.Process)   { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
