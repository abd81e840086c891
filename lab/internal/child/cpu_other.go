//go:build go1.22 && !unix && !windows

package child

import "time"

// CPUTime returns 0: this system does not tell.
func CPUTime() time.Duration { return 0 }
