package main

import (
	"strings"
	"testing"

	"github.com/basin/basin/bench/harness"
)

func TestMain(m *testing.M) {
	harness.Serve(workloads)
	m.Run()
}

func TestEveryArmRuns(t *testing.T) {
	if err := harness.Validate(workloads); err != nil {
		t.Fatal(err)
	}
	if testing.Short() {
		t.Skip("starts a process for each arm")
	}
	for _, w := range workloads {
		t.Run(w.Name, func(t *testing.T) {
			var out strings.Builder
			if harness.Main([]harness.Workload{w}, []string{"-trials=1", "-time=1ms"}, &out, &out) != 0 {
				t.Error(&out)
			}
		})
	}
}
