//go:build !unix && !windows

package turns

import (
	"os"
	"os/exec"
)

func isolate(cmd *exec.Cmd, commands, replies *os.File) string {
	cmd.ExtraFiles = []*os.File{commands, replies}
	return "3 4"
}
