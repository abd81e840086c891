//go:build go1.22 && !unix

package child

import "os"

func adopt(_, _ uintptr) {}

func killGroup() { os.Exit(1) }

func pageFaults() int64 { return 0 }
