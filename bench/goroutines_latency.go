package main

import (
	"slices"
	"sync"
	"time"

	"github.com/bytedance/gopkg/util/gopool"
	"github.com/panjf2000/ants/v2"

	"github.com/basin/basin/bench/harness"
)

var (
	startP50 = harness.Metric{Name: "p50 to start", Kind: harness.Nanoseconds}
	startP99 = harness.Metric{Name: "p99 to start", Kind: harness.Nanoseconds}
)

const (
	pacedTasks = 2000
	pace       = 20 * time.Microsecond
)

func init() {
	limit := emptyBatch.limit
	register(harness.Workload{
		Name: "Latency",
		About: "From submitting a task to its start, limit 1000. One processor submits a task of about 10 µs every 20 µs, " +
			"which keeps the other half busy.",
		Unit:  "task",
		Ops:   pacedTasks,
		Procs: 2,
		Arms: []harness.Arm{
			{Name: harness.Basin, Run: func(b *harness.B) {
				p := newWorkpool(limit)
				timeStarts(b, func(task func()) { harness.Check(p.Go(task)) })
			}},
			{Name: "go", Run: func(b *harness.B) { timeStarts(b, func(task func()) { go task() }) }},
			{Name: "channel", Run: func(b *harness.B) {
				tasks := startChannelWorkers(limit, func(task func()) { task() })
				timeStarts(b, func(task func()) { tasks <- task })
			}},
			{Name: "ants", Run: func(b *harness.B) {
				p := harness.Must(ants.NewPool(limit, ants.WithDisablePurge(true)))
				timeStarts(b, func(task func()) { harness.Check(p.Submit(task)) })
			}},
			{Name: "gopool", Run: func(b *harness.B) {
				timeStarts(b, gopool.NewPool("bench", int32(limit), gopool.NewConfig()).Go)
			}},
		},
	})
}

// timeStarts submits tasks at a steady pace, twice, and reports how long those
// of the second pass waited.
func timeStarts(b *harness.B, submit func(task func())) {
	var done sync.WaitGroup
	epoch := time.Now()
	waits, tasks := make([]time.Duration, pacedTasks), make([]func(), pacedTasks)
	for i := range tasks {
		tasks[i] = func() {
			waits[i] = time.Since(epoch) - waits[i]
			compute(10)
			done.Done()
		}
	}
	pass := func() {
		done.Add(len(tasks))
		now := time.Since(epoch)
		for i, task := range tasks {
			for due := now + pace; now < due; {
				now = time.Since(epoch) // no timer is this fine
			}
			waits[i] = now
			submit(task)
		}
		done.Wait()
	}
	pass()
	b.Once(pass)
	slices.Sort(waits)
	b.Report(startP50, float64(waits[len(waits)/2]))
	b.Report(startP99, float64(waits[len(waits)*99/100]))
}
