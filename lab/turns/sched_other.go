//go:build !linux

package turns

import (
	"os"
	"syscall"
	"time"
)

func thawOnDeath(*syscall.SysProcAttr) {}

func runDelay(_ *os.Process, f func()) time.Duration {
	f()
	return 0
}
