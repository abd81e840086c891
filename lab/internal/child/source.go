package child

import "embed"

// Source holds this package's other files, to be built into a user's tests.
//
//go:embed child.go collector.go heap.go live.go sys_*.go cpu_*.go seat_*.go
var Source embed.FS
