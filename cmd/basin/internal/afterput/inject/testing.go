//go:build ignore

// This file is added to package testing, whose AllocsPerRun is renamed.

package testing

import "sync"

func AllocsPerRun(runs int, f func()) (avg float64) {
	basinCountAllocs(1)
	defer basinCountAllocs(-1)
	return basinAllocsPerRun(runs, f)
}

//go:norace
func basinCountAllocs(delta int) { sync.BasinHooks.CountingAllocs += delta }
