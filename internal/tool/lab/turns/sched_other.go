//go:build !linux

package turns

import (
	"os"
	"syscall"
	"time"
)

func thawOnDeath(*syscall.SysProcAttr) {}

func runDelay(*os.Process) time.Duration { return 0 }
