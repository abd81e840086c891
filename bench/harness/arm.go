package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

// requestEnv carries a request to the process that runs the arm.
const requestEnv = "BASIN_BENCH_ARM"

// A request asks for one trial of one arm.
type request struct {
	Workload, Arm string
	Turn          time.Duration
	LiveHeap      int64
	Profiles      string // a directory, or "" for none
}

// B measures one trial of one arm.
type B struct {
	subject  *turns.Subject
	req      request
	ops      int
	reported map[Metric][]float64
}

// Time measures loop, which must do n iterations of the workload. It calls loop
// until the arm is warm, and then once for each of the arm's turns. The process
// is frozen between calls.
func (b *B) Time(loop func(n int)) {
	defer b.profile()()
	b.subject.Repeat(b.ops, b.req.Turn, loop)
}

// Once measures a single iteration, with no warm-up. It is for scenarios that
// depend on the state in which the pool starts. The process is never frozen.
func (b *B) Once(iteration func()) {
	defer b.profile()()
	b.subject.Once(b.ops, iteration)
}

func (b *B) profile() (stop func()) {
	if b.req.Profiles == "" {
		return func() {}
	}
	Check(pprof.StartCPUProfile(Must(os.CreateTemp(b.req.Profiles, ""))))
	return pprof.StopCPUProfile
}

// Report adds a metric of the workload's own to the trial. The value is taken
// as it is, not divided by the number of operations.
func (b *B) Report(m Metric, value float64) { b.reported[m] = append(b.reported[m], value) }

// Check fails the trial if err is not nil. It inlines to one comparison, and
// may be called from any goroutine of an arm.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must returns v, or fails the trial if err is not nil.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Serve returns at once, unless [Main] started this process to run an arm. Then
// it runs the arm and exits. Call it first in main or TestMain.
func Serve(workloads []Workload) {
	env, ok := os.LookupEnv(requestEnv)
	if !ok {
		return
	}
	var req request
	Check(json.Unmarshal([]byte(env), &req))
	w := workloads[slices.IndexFunc(workloads, func(w Workload) bool { return w.Name == req.Workload })]
	b := B{turns.Connect(req.LiveHeap), req, max(1, w.Ops), map[Metric][]float64{}}
	w.arm(req.Arm).Run(&b)
	own := map[string]float64{}
	for m, values := range b.reported {
		own[m.key()] = result.Median(values)
	}
	b.subject.Exit(own)
}

// key returns the name under which a reported metric travels.
func (m Metric) key() string { return fmt.Sprintf("%d%s", m.Kind, m.Name) }

func metricOf(key string) Metric { return Metric{key[1:], Kind(key[0] - '0')} }

// in returns the metric's value in one trial, or in an arm's summary.
func (m Metric) in(t result.Metrics) (value float64, ok bool) {
	if value, ok = t.Own[m.key()]; ok || t.Completed == 0 {
		return value, ok
	}
	switch m {
	case Time:
		return 1e9 / t.Throughput, true
	case Bytes:
		return t.BytesPerOp, true
	case Allocs:
		return t.AllocsPerOp, true
	case PeakMemory:
		return float64(t.PeakMemory), true
	}
	return 0, false
}
