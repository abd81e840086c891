package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/slab"
	"github.com/basin/basin/workpool"
)

const (
	// sizeRounds is how many times each size is measured.
	sizeRounds = 9
	// mostGrowth leaves room for a working set that outgrows a processor's
	// cache. A cost in proportion to size would grow ten times.
	mostGrowth = 2.5
)

// A sizedWorkload is one of the benchmarks, with every size in it times k.
type sizedWorkload struct {
	name, size string
	open       func(k int) batch
}

// A batch is some operations on a pool, which can be repeated.
type batch struct {
	ops   int
	run   func()
	close func() error // nil if there is nothing to close
}

var scaled = []sizedWorkload{
	{"workpool Empty", "10,000 tasks, limit 1000", func(k int) batch { return taskBatch(10_000*k, 1000*k, 1) }},
	{"workpool Crowd", "the same, 100 submitters", func(k int) batch { return taskBatch(10_000*k, 1000*k, 100*k) }},
	{"objpool Hold", "256 objects of 1 KiB", func(k int) batch {
		p := &objpool.Pool[*[1024]byte]{New: func() *[1024]byte { return new([1024]byte) }}
		return holdBatch(256*k, p.Get, p.Put)
	}},
	{"bufpool Hold", "256 slices of 4000 bytes", func(k int) batch {
		p := new(bufpool.Pool).Fixed(4000)
		return holdBatch(256*k, p.Get, p.Put)
	}},
	{"slab Tree", "10,000 nodes", func(k int) batch { return slabBatch(10_000 * k) }},
	{"connpool Free", "16 connections, 2 callers", func(k int) batch { return loanBatch(16*k, 2*k, func() {}) }},
	{"connpool Contended", "8 connections, 64 callers", func(k int) batch { return loanBatch(8*k, 64*k, runtime.Gosched) }},
}

func taskBatch(tasks, limit, submitters int) batch {
	p := must(workpool.New(workpool.Config{MaxWorkers: limit}))
	var done sync.WaitGroup
	task := done.Done
	return batch{tasks, func() {
		done.Add(tasks)
		together(submitters, tasks/submitters, func() { check(p.Go(task)) })
		done.Wait()
	}, p.Close}
}

func holdBatch[T any](n int, get func() T, put func(T)) batch {
	held := make([]T, n)
	return batch{ops: n, run: func() {
		for i := range held {
			held[i] = get()
		}
		for _, v := range held {
			put(v)
		}
	}}
}

func slabBatch(nodes int) batch {
	type tree struct {
		left, right *tree
		value       int
	}
	var s slab.Slab[tree]
	var build func(size int) *tree
	build = func(size int) *tree {
		if size == 0 {
			return nil
		}
		t := s.New()
		*t = tree{build(size / 2), build((size - 1) / 2), size}
		return t
	}
	return batch{ops: nodes, run: func() { build(nodes); s.Reset() }}
}

func loanBatch(conns, callers int, hold func()) batch {
	p := must(connpool.New(connpool.Config[int]{
		Dial:    func(context.Context) (int, error) { return 0, nil },
		MaxOpen: conns,
		MinIdle: conns,
	}))
	const loans = 64_000
	return batch{loans, func() {
		together(callers, loans/callers, func() {
			lease := must(p.Acquire(context.Background()))
			hold()
			lease.Release()
		})
	}, p.Close}
}

// together has some goroutines each call f a number of times, and waits.
func together(goroutines, times int, f func()) {
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for range times {
				f()
			}
		})
	}
	wg.Wait()
}

// cost repeats the batch for at least length, and returns nanoseconds an operation.
func (b batch) cost(length time.Duration) float64 {
	b.run() // the other size has had the caches
	start := time.Now()
	for ops := b.ops; ; ops += b.ops {
		b.run()
		if elapsed := time.Since(start); elapsed >= length {
			return float64(elapsed) / float64(ops)
		}
	}
}

// compareSizes prints the median cost of an operation of each workload at two
// sizes, which take turns. It reports whether all the costs are flat.
func compareSizes(w io.Writer, workloads []sizedWorkload, length time.Duration) bool {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Cost of an operation\tSize\tAt that size\tAt ten times\tRatio")
	ok := true
	for _, load := range workloads {
		small, large := load.open(1), load.open(10)
		var smalls, larges []float64
		for range sizeRounds {
			smalls, larges = append(smalls, small.cost(length)), append(larges, large.cost(length))
		}
		if small.close != nil {
			check(small.close())
			check(large.close())
		}
		s, l := result.Median(smalls), result.Median(larges)
		flat := l <= mostGrowth*s
		fmt.Fprintf(table, "%s\t%s\t%.1f ns\t%.1f ns\t%.2f %s\n", load.name, load.size, s, l, l/s, verdict(flat))
		ok = ok && flat
	}
	check(table.Flush())
	fmt.Fprintf(w, "Flat means a ratio of at most %v.\n\n", mostGrowth)
	return ok
}
