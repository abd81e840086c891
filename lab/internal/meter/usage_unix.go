//go:build unix

package meter

import (
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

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
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // fails only on bad arguments
	return int64(u.Maxrss) * unit                  //nolint:unconvert // Maxrss has 32 bits on some systems
}
