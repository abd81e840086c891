package main

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/workpool"
)

// A taskBatch is a number of tasks that are submitted and then waited for.
type taskBatch struct {
	tasks      int
	limit      int
	submitters int    // 0 means the goroutine that waits
	work       func() // nil means none
}

var (
	emptyBatch = taskBatch{tasks: 10_000, limit: 1000}
	crowdBatch = taskBatch{tasks: 10_000, limit: 1000, submitters: 100}
)

func init() {
	noQueue := append([]goroutinePool{basinGo(harness.Basin, workpool.Config{QueueSize: workpool.NoQueue})}, poolsNamed("ants", "conc")...)
	register(
		emptyBatch.on(goroutinePools, harness.Workload{
			Name:    "Empty",
			About:   "10,000 empty tasks from one submitter, limit 1000.",
			Targets: []harness.Target{harness.Beats(harness.Time, 8, "ants"), harness.Beats(harness.Time, 2), harness.NoAllocs()},
		}),
		crowdBatch.on(goroutinePools, harness.Workload{
			Name:    "Crowd",
			About:   "Empty, from 100 submitters.",
			Targets: []harness.Target{harness.Beats(harness.Time, 2.5), harness.NoAllocs()},
		}),
		taskBatch{tasks: 10_000, limit: runtime.GOMAXPROCS(0), work: func() { recurse(100) }}.on(goroutinePools, harness.Workload{
			Name:    "Recurse",
			About:   "10,000 tasks that recurse 100 calls deep, limit GOMAXPROCS.",
			Targets: []harness.Target{harness.Beats(harness.Time, 7.4, "go"), harness.Beats(harness.Time, 1), harness.NoAllocs()},
		}),
		taskBatch{tasks: 10_000, limit: 1000, work: func() { compute(1) }}.on(goroutinePools, harness.Workload{
			Name:  "Micro1",
			About: "10,000 tasks that compute for about 1 µs, limit 1000.",
		}),
		taskBatch{tasks: 10_000, limit: 1000, work: func() { compute(10) }}.on(goroutinePools, harness.Workload{
			Name:  "Micro10",
			About: "10,000 tasks that compute for about 10 µs, limit 1000.",
		}),
		taskBatch{tasks: 10_000, limit: 1000, work: func() { useStack(32) }}.on(goroutinePools, harness.Workload{
			Name:    "Deep",
			About:   "10,000 tasks that each use 32 KiB of stack, limit 1000.",
			Targets: []harness.Target{harness.Beats(harness.Time, 1), harness.NoAllocs()},
		}),
		taskBatch{tasks: 200_000, limit: 50_000, work: func() { time.Sleep(10 * time.Millisecond) }}.on(goroutinePools, harness.Workload{
			Name:    "Sleep",
			About:   "200,000 tasks that sleep for 10 ms, limit 50,000.",
			Peak:    true,
			Targets: []harness.Target{harness.Beats(harness.Time, 1.25), harness.NoAllocs()},
		}),
		taskBatch{tasks: 1, limit: 1000}.on(append(slices.Clip(goroutinePools), basinGo("basin MinWorkers", workpool.Config{MinWorkers: 1000})), harness.Workload{
			Name:    "PingPong",
			About:   "Submit one empty task and wait for it, limit 1000. With MinWorkers no worker can expire, as in the channel and ants arms.",
			Targets: []harness.Target{harness.Within(harness.Time, 15, "channel", "ants", "pond", "gopool", "conc"), harness.NoAllocs()},
		}),
		emptyBatch.on(noQueue, harness.Workload{
			Name:    "NoQueue",
			About:   "Empty, with no queue, as ants has none.",
			Targets: []harness.Target{harness.Beats(harness.Time, 5, "ants")},
		}),
		taskBatch{tasks: 1, limit: 1000}.on(noQueue, harness.Workload{
			Name:    "NoQueuePingPong",
			About:   "PingPong, with no queue.",
			Targets: []harness.Target{harness.Within(harness.Time, 15, "ants")},
		}),
		taskBatch{tasks: 100_000, limit: 1000}.on(goroutinePools, harness.Workload{
			Name:  "EmptyLarge",
			About: "Empty at ten times its size: 100,000 tasks.",
		}),
		emptyBatch.on(goroutinePools, harness.Workload{Name: "Empty16", About: "Empty, on more processors.", Procs: 16}),
		crowdBatch.on(goroutinePools, harness.Workload{Name: "Crowd16", About: "Crowd, on more processors.", Procs: 16}),
	)
}

// on completes w with an arm that runs the batch on each of the pools.
func (t taskBatch) on(pools []goroutinePool, w harness.Workload) harness.Workload {
	w.Unit, w.Ops = "task", t.tasks
	for _, p := range pools {
		w.Arms = append(w.Arms, harness.Arm{Name: p.name, Run: func(b *harness.B) { t.run(b, p) }})
	}
	return w
}

func (t taskBatch) run(b *harness.B, p goroutinePool) {
	var done sync.WaitGroup
	task := func() { done.Done() }
	if work := t.work; work != nil {
		task = func() { work(); done.Done() }
	}
	submit := p.open(t.limit, task)
	if t.submitters > 0 {
		submit = spreadOver(t.submitters, submit)
	}
	b.Time(func(n int) {
		for range n {
			done.Add(t.tasks)
			submit(t.tasks)
			done.Wait()
		}
	})
}

// spreadOver returns a submit func that gives equal shares of its tasks to
// standing goroutines, and does not wait for them.
func spreadOver(submitters int, submit func(n int)) func(n int) {
	shares := startChannelWorkers(submitters, submit)
	return func(n int) {
		for range submitters {
			shares <- n / submitters
		}
	}
}

//go:noinline
func recurse(depth int) {
	if depth > 0 {
		recurse(depth - 1)
	}
}

// compute does a fixed amount of arithmetic, which takes about that many
// microseconds at 2.7 GHz.
//
//go:noinline
func compute(microseconds int) {
	x := uint64(1)
	for range 450 * microseconds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	if x == 0 {
		panic("xorshift reached zero")
	}
}

// useStack writes to kib KiB of stack, one frame to the KiB.
//
//go:noinline
func useStack(kib int) byte {
	var frame [1024]byte
	if kib > 1 {
		frame[kib] = useStack(kib - 1)
	}
	return frame[kib/2]
}
