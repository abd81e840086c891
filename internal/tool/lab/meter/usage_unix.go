//go:build unix

package meter

import (
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func usage() (u syscall.Rusage) {
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only on bad arguments
	return u
}

// CPUTime returns the processor time that the process has used.
func CPUTime() time.Duration {
	u := usage()
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func peakResident() int64 {
	// Linux carries the parent's Maxrss over an exec, but not its VmHWM.
	peak := strings.TrimSuffix(procField("/proc/self/status", "VmHWM"), " kB")
	if kB, err := strconv.ParseInt(peak, 10, 64); err == nil {
		return kB << 10
	}
	unit := int64(1024)
	if runtime.GOOS == "darwin" {
		unit = 1
	}
	return int64(usage().Maxrss) * unit //nolint:unconvert // Maxrss has 32 bits on some systems
}
