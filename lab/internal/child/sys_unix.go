//go:build go1.22 && unix

package child

import (
	"os"
	"os/signal"
	"syscall"
	"time"
)

// adopt takes over the inherited pipes.
func adopt(commands, replies uintptr) {
	syscall.CloseOnExec(int(commands))
	syscall.CloseOnExec(int(replies))
	// A blocking read would keep one of the work's processors for a while.
	_ = syscall.SetNonblock(int(commands), true)
	// When the parent dies, the system hangs up on a frozen group as it thaws it.
	// This process must outlive that, to end the rest of the group.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
}

// killGroup ends this process and those that it has started.
func killGroup() {
	_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL)
	os.Exit(1)
}

// CPUTime returns the processor time that the process has used.
func CPUTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// pageFaults returns how often the process has touched a page that it lacked.
func pageFaults() int64 {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // as above
	return int64(u.Minflt)                         //nolint:unconvert // Minflt has 32 bits on some systems
}
