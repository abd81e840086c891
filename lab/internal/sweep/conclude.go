package sweep

import (
	"cmp"
	"slices"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/result"
)

// conclude fills in what follows from f's points.
func conclude(f *result.File) {
	for _, p := range f.Points {
		for i := range p.Trials {
			p.Trials[i].Timeline = nil
		}
	}
	f.Knee = knee(f.Points, f.Settings)
	var met bool
	if f.Recommended, met = recommend(f.Points, f.Settings); f.Settings.P99 > 0 {
		f.MeetsP99 = &met
	}
	f.Textbook = textbook(f.Points, f.Machine.GOMAXPROCS)
	f.Warnings = append(f.Warnings, warnings(f)...)
}

// near reports whether a throughput is within 5% of the best.
func near(throughput, best float64) bool { return throughput >= 0.95*best }

// curve returns the fastest point for each number of workers, fewest first. It
// leaves out queues that were tried on only one of them, which would give that
// one extra chances.
func curve(points []result.Point) []result.Point {
	tried := make(map[int]int)
	most := 0
	for _, p := range points {
		tried[p.Queue]++
		most = max(most, tried[p.Queue])
	}
	var c []result.Point
	for _, p := range points {
		switch last := len(c) - 1; {
		case p.Completed == 0 || tried[p.Queue] == 1 && most > 1:
		case last < 0 || c[last].Workers != p.Workers:
			c = append(c, p)
		case p.Throughput > c[last].Throughput:
			c[last] = p
		}
	}
	return c
}

// plateau returns the curve's first point within 5% of its best, and that best.
func plateau(c []result.Point) (first, best result.Point) {
	best = slices.MaxFunc(c, func(a, b result.Point) int { return cmp.Compare(a.Throughput, b.Throughput) })
	return c[slices.IndexFunc(c, func(p result.Point) bool { return near(p.Throughput, best.Throughput) })], best
}

// knee returns the fewest workers within 5% of the best throughput, or nil if
// throughput is still rising at the most that were tried.
func knee(points []result.Point, set result.Settings) *int {
	c := curve(points)
	if len(c) == 0 || !slices.ContainsFunc(points, result.Point.Sound) {
		return nil
	}
	first, _ := plateau(c)
	last := c[len(c)-1]
	// An open loop has no more to give once the pool keeps up with it.
	if set.Rate > 0 && len(c) > 1 && near(last.Throughput, float64(last.Offered)/set.Duration.Seconds()) {
		return &first.Workers
	}
	// 100 workers are within 5% of 104 even on a straight line, so the gain
	// beyond the knee must also be under half of what the workers would explain.
	if last.Throughput/first.Throughput-1 >= (float64(last.Workers)/float64(first.Workers)-1)/2 {
		return nil
	}
	return &first.Workers
}

// meets reports whether a point answered 99% of its requests within the target,
// over all of its trials. A saturating load sends nothing in the place of a hung
// request, so there even one could hide any amount of delay.
func meets(p result.Point, set result.Settings) bool {
	served, missed := p.InTime(set)
	return served >= 99*missed && !hung(p) && !p.Unsteady && p.Latency.P99 <= set.P99
}

func hung(p result.Point) bool { return p.Sum(func(r result.Run) int64 { return r.Hung }) > 0 }

// meetsWhenFull reports whether a point that meets the target still would with
// its queue full.
func meetsWhenFull(p result.Point, set result.Settings) bool {
	return set.Load == load.Saturate || p.P99WhenFull() <= set.P99
}

// recommend picks among the sound points within 5% of the best throughput, and
// returns nil if there is none. With a target it takes the fewest workers that
// meet it, and their longest queue that does even when full, which absorbs the
// most. Otherwise, or if none meets it, it takes the fewest workers with their
// shortest queue.
func recommend(points []result.Point, set result.Settings) (size *result.Size, met bool) {
	c := curve(points)
	if len(c) == 0 {
		return nil, false
	}
	first, best := plateau(c)
	var fast []result.Point
	for _, p := range points {
		// The knee lies on the edge of the 5%, so noise would push some of its
		// queues over. But a longer queue is no slower than a shorter one.
		longer := len(fast) > 0 && fast[len(fast)-1].Workers == p.Workers && p.Completed > 0
		if longer || p.Workers >= first.Workers && near(p.Throughput, best.Throughput) {
			fast = append(fast, p)
		}
	}
	if fast = slices.DeleteFunc(fast, func(p result.Point) bool { return !p.Sound() }); len(fast) == 0 {
		return nil, false
	}
	for _, p := range fast {
		if set.P99 > 0 && meets(p, set) && (size == nil || size.Workers == p.Workers && meetsWhenFull(p, set)) {
			size = &p.Size
		}
	}
	if size != nil {
		return size, true
	}
	// A pool with no queue suits a generator that is always waiting, and few
	// real callers.
	i := slices.IndexFunc(fast, func(p result.Point) bool { return p.Workers == fast[0].Workers && p.Queue > 0 })
	return &fast[max(i, 0)].Size, false
}

// textbook estimates the workers from the share of its time for which a task
// is blocked. Contention stretches service time and idling wastes CPU time, so
// it takes the least that was seen of each.
func textbook(points []result.Point, cores int) *result.Textbook {
	var cpu, service []float64
	for _, p := range points {
		if p.CPUPerOp > 0 && p.Service.Mean > 0 {
			cpu, service = append(cpu, p.CPUPerOp), append(service, float64(p.Service.Mean))
		}
	}
	if len(cpu) == 0 {
		return nil
	}
	busy := min(slices.Min(cpu)/slices.Min(service), 1)
	return &result.Textbook{Workers: float64(cores) / busy, Cores: cores, BlockedShare: 1 - busy}
}
