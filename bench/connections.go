package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/bench/harness"
)

// connectionsDialled counts the dials begun, including the pool's first ones.
var connectionsDialled = harness.Metric{Name: "connections", Kind: harness.Count}

func init() {
	register(
		harness.Workload{
			Name:    "Free",
			About:   "Acquire and release, with 16 connections and 2 goroutines.",
			Unit:    "loan",
			Arms:    connectionArms(basinConnections, connectionLoop{conns: 16, callers: 2}.run),
			Targets: []harness.Target{harness.Beats(harness.Time, 2, "puddle"), harness.NoAllocs()},
		},
		harness.Workload{
			Name:    "Contended",
			About:   "8 connections for 64 goroutines that yield while holding one.",
			Unit:    "loan",
			Arms:    connectionArms(basinConnections, connectionLoop{conns: 8, callers: 64, hold: runtime.Gosched}.run),
			Targets: []harness.Target{harness.Beats(harness.Time, 1.5), harness.NoAllocs()},
		},
		harness.Workload{
			Name:  "Spike",
			About: "50 callers that each hold a connection for 2 ms hit a pool with 5 idle, a limit of 50 and a dial of 150 ms.",
			Unit:  "spike",
			Arms:  connectionArms(basinConnections, connectionSpike),
			Targets: []harness.Target{
				harness.AtMost(harness.Time, float64(50*time.Millisecond)),
				harness.AtMost(connectionsDialled, 10),
			},
		},
	)
}

func connectionArms(basin connectionPool, run func(*harness.B, connectionPool)) []harness.Arm {
	var arms []harness.Arm
	for _, p := range append([]connectionPool{basin}, peerConnections...) {
		arms = append(arms, harness.Arm{Name: p.name, Run: func(b *harness.B) { run(b, p) }})
	}
	return arms
}

// A connectionLoop has callers borrow from a full pool as fast as they can.
type connectionLoop struct {
	conns, callers int
	hold           func() // nil means none
}

func (l connectionLoop) run(b *harness.B, p connectionPool) {
	borrow := p.open(l.conns, instantDial)
	openConnections(borrow, l.conns)
	// Callers claim their loans in batches, so that all stay busy to the end.
	const batch = 128
	b.Time(func(n int) {
		var left atomic.Int64
		left.Store(int64(n))
		inParallel(l.callers, func() {
			for {
				claim := min(left.Add(-batch)+batch, batch)
				if claim <= 0 {
					return
				}
				harness.Check(borrow(context.Background(), int(claim), l.hold))
			}
		})
	})
}

func connectionSpike(b *harness.B, p connectionPool) {
	const idle, callers, dialTime = 5, 50, 150 * time.Millisecond
	var dials atomic.Int64
	borrow := p.open(callers, func() error {
		if dials.Add(1) > idle {
			time.Sleep(dialTime)
		}
		return nil
	})
	openConnections(borrow, idle)
	b.Once(func() {
		inParallel(callers, func() {
			harness.Check(borrow(context.Background(), 1, func() { time.Sleep(2 * time.Millisecond) }))
		})
	})
	time.Sleep(2 * dialTime) // in case the dials still running lead to more
	b.Report(connectionsDialled, float64(dials.Load()))
}

// openConnections leaves n connections idle, by holding that many at once.
func openConnections(borrow borrowFunc, n int) {
	if n > 0 {
		harness.Check(borrow(context.Background(), 1, func() { openConnections(borrow, n-1) }))
	}
}

// inParallel calls f on each of n goroutines, and waits for them.
func inParallel(n int, f func()) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(f)
	}
	wg.Wait()
}
