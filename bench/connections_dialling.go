package main

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/connpool"
)

const slowDial = 50 * time.Millisecond

var (
	errRefused = errors.New("connection refused")

	// outageLength is short by default, because every trial of every arm has to
	// sit through it. That is still twice as long as Basin's back-off takes to
	// reach its limit, and the peers have none.
	outageLength = harness.Must(time.ParseDuration(cmp.Or(os.Getenv("BASIN_BENCH_OUTAGE"), "700ms")))

	dialTimes     = harness.Metric{Name: "dial times", Kind: harness.Count}
	refusedDials  = harness.Metric{Name: "refused dials", Kind: harness.Count}
	medianPool    = harness.Metric{Name: "median pool", Kind: harness.Nanoseconds}
	laterFailures = harness.Metric{Name: "each later call", Kind: harness.Nanoseconds}
)

func init() {
	register(
		harness.Workload{
			Name:    "Cold",
			About:   "500 callers that keep their connections hit an empty pool with a dial of 50 ms.",
			Unit:    "crowd",
			Arms:    connectionArms(basinConnections, connectionCold),
			Targets: []harness.Target{harness.AtMost(dialTimes, 3)},
		},
		harness.Workload{
			Name:    "Flaky",
			About:   "450 callers try until each has a connection. A dial takes 50 ms, but a third are refused after 1 ms.",
			Unit:    "crowd",
			Arms:    connectionArms(basinConnections, connectionFlaky),
			Targets: []harness.Target{harness.AtMost(harness.Time, float64(500*time.Millisecond))},
		},
		harness.Workload{
			Name: "Recovery",
			About: "The time until the last of 15 pools, each tried every 10 ms, uses a server that refused dials for " +
				outageLength.String() + " (BASIN_BENCH_OUTAGE sets that).",
			Unit:    "recovery",
			Arms:    connectionArms(basinConnections, connectionRecovery),
			Targets: []harness.Target{harness.AtMost(harness.Time, float64(300*time.Millisecond))},
		},
		harness.Workload{
			Name:    "FailFast",
			About:   "The time until 20 callers have all failed, when dials are refused after 10 ms. Basin has FailFast.",
			Unit:    "crowd",
			Arms:    connectionArms(basinConnectionsWith(connpool.Config[nullConn]{FailFast: true}), connectionFailure),
			Targets: []harness.Target{harness.Within(harness.Time, 10)},
		},
	)
}

// fill has n callers try until each holds a connection, all at once.
func fill(borrow borrowFunc, n int) {
	var served sync.WaitGroup
	served.Add(n)
	inParallel(n, func() {
		for borrow(context.Background(), 1, func() { served.Done(); served.Wait() }) != nil {
		}
	})
}

func connectionCold(b *harness.B, p connectionPool) {
	const callers = 500
	borrow := p.open(callers, func() error { time.Sleep(slowDial); return nil })
	var took time.Duration
	b.Once(func() {
		start := time.Now()
		fill(borrow, callers)
		took = time.Since(start)
	})
	b.Report(dialTimes, float64(took)/float64(slowDial))
}

func connectionFlaky(b *harness.B, p connectionPool) {
	const callers = 450
	borrow := p.open(callers, func() error {
		if rand.N(3) == 0 {
			time.Sleep(time.Millisecond)
			return errRefused
		}
		time.Sleep(slowDial)
		return nil
	})
	b.Once(func() { fill(borrow, callers) })
}

// connectionRecovery runs several pools side by side, since the time depends on
// where in its back-off each is when the server returns.
func connectionRecovery(b *harness.B, p connectionPool) {
	const pools = 15
	var (
		up        atomic.Bool
		refused   atomic.Int64
		recovered [pools]time.Time
		wg        sync.WaitGroup
	)
	for i := range pools {
		borrow := p.open(8, func() error {
			if time.Sleep(time.Millisecond); up.Load() {
				return nil
			}
			refused.Add(1)
			return errRefused
		})
		try := func() error {
			ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
			defer cancel()
			return borrow(ctx, 1, nil)
		}
		wg.Go(func() {
			for try() != nil {
				time.Sleep(10 * time.Millisecond)
			}
			recovered[i] = time.Now()
		})
	}
	time.Sleep(outageLength)
	var back time.Time
	b.Once(func() {
		back = time.Now()
		up.Store(true)
		wg.Wait()
	})
	slices.SortFunc(recovered[:], time.Time.Compare)
	b.Report(medianPool, float64(recovered[pools/2].Sub(back)))
	b.Report(refusedDials, float64(refused.Load())/pools)
}

func connectionFailure(b *harness.B, p connectionPool) {
	const callers, later = 20, 4
	borrow := p.open(callers, func() error { time.Sleep(10 * time.Millisecond); return errRefused })
	fail := func() {
		if err := borrow(context.Background(), 1, nil); !errors.Is(err, errRefused) {
			harness.Check(errors.Join(errors.New("want the dial's error"), err))
		}
	}
	b.Once(func() { inParallel(callers, fail) })
	start := time.Now()
	for range later {
		fail()
	}
	b.Report(laterFailures, float64(time.Since(start))/later)
}
