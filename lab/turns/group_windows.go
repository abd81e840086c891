package turns

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// isolate keeps Ctrl-C from the command and gives it the two pipes. It returns
// the numbers by which the command will know them.
func isolate(cmd *exec.Cmd, commands, replies *os.File) string {
	handles := []syscall.Handle{syscall.Handle(commands.Fd()), syscall.Handle(replies.Fd())}
	for _, h := range handles {
		_ = syscall.SetHandleInformation(h, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT) // or else Start fails
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP, AdditionalInheritedHandles: handles}
	return fmt.Sprint(handles[0], handles[1])
}
