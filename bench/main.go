// Bench measures Basin beside its peers and prints the results as Markdown.
//
//	go -C bench run .                           every workload
//	go -C bench run . -run 'Empty|Crowd'        some workloads, by whole name
//	go -C bench run . -arm 'basin|ants'         some arms, by whole name
//	go -C bench run . -run Pair -budget 30s     longer, to settle a close target
//	go -C bench run . -run Empty -arm basin -cpuprofile cpu.pprof
//
// To add a workload, pass a [harness.Workload] to register in an init function.
package main

import (
	"os"

	"github.com/basin/basin/bench/harness"
)

var workloads []harness.Workload

func register(w ...harness.Workload) { workloads = append(workloads, w...) }

func main() {
	harness.Serve(workloads)
	os.Exit(harness.Main(workloads, os.Args[1:], os.Stdout, os.Stderr))
}
