//go:build !unix && !windows

package meter

import "time"

// CPUTime returns 0: this system does not tell.
func CPUTime() time.Duration { return 0 }

func peakResident() int64 { return 0 }
