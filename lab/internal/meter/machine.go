package meter

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/basin/basin/lab/result"
)

// Machine describes this machine and this build.
func Machine() result.Machine {
	info, ok := debug.ReadBuildInfo()
	return result.Machine{
		OS:         runtime.GOOS,
		Arch:       runtime.GOARCH,
		CPU:        procField("/proc/cpuinfo", "model name"),
		Cores:      runtime.NumCPU(),
		GOMAXPROCS: runtime.GOMAXPROCS(0),
		Go:         runtime.Version(),
		GOGC:       os.Getenv("GOGC"),
		GOMEMLIMIT: os.Getenv("GOMEMLIMIT"),
		Race:       ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}),
	}
}

// procField returns the value of the first "name: value" line of a file, or ""
// on a system that has no such file.
func procField(file, name string) string {
	data, _ := os.ReadFile(file)
	for line := range strings.Lines(string(data)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
