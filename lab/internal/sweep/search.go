package sweep

import (
	"context"
	"time"

	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/result"
)

// searchWorkers doubles the workers until two doublings in a row gain nothing,
// and then closes in on the knee.
func (s *sweeper) searchWorkers(ctx context.Context, queue int) {
	var best float64
	var last result.Point
	limit := s.Settings.MaxWorkers
	for workers, flat := 1, 0; flat < 2; workers = min(2*workers, limit) {
		p := s.at(ctx, result.Size{Workers: workers, Queue: queue})
		if p == nil {
			return
		}
		if flat++; !near(best, p.Throughput) || s.approaches(last, *p) {
			flat = 0
		}
		best, last = max(best, p.Throughput), *p
		if workers == limit {
			break
		}
	}

	narrow := func(enough func(result.Point) bool) {
		low := 0
		for _, p := range s.Points {
			if enough(p) {
				bisect(low, p.Workers, 4, func(workers int) bool {
					p := s.at(ctx, result.Size{Workers: workers, Queue: queue})
					return p == nil || enough(*p)
				})
				return
			}
			low = p.Workers
		}
	}
	if knee(s.Points, s.Settings) != nil {
		narrow(func(p result.Point) bool { return near(p.Throughput, best) })
	}
	// A pool that only just keeps up with its arrivals has a long tail.
	if s.Settings.P99 > 0 && s.Settings.Load != load.Saturate {
		narrow(func(p result.Point) bool { return near(p.Throughput, best) && meets(p, s.Settings) })
	}
}

// approaches reports whether more workers brought an open loop nearer to its
// target. Bursts may need many more than the mean throughput does.
func (s *sweeper) approaches(before, p result.Point) bool {
	return s.Settings.P99 > 0 && s.Settings.Load != load.Saturate && !meets(p, s.Settings) &&
		(p.Latency.P99 < before.Latency.P99*9/10 || p.Rejected < before.Rejected)
}

// searchQueue tries ever longer queues, until one is too slow. With a target it
// then closes in on the longest that is not.
func (s *sweeper) searchQueue(ctx context.Context, workers int) {
	target := s.Settings.P99
	base := s.Find(result.Size{Workers: workers, Queue: baseQueue}).Throughput
	tooSlow := func(queue int) bool {
		// A saturated queue takes this long to turn over, and so to measure.
		if s.Settings.Load == load.Saturate && queue > baseQueue && float64(queue) > base*max(target, 2*time.Second).Seconds() {
			return true
		}
		p := s.at(ctx, result.Size{Workers: workers, Queue: queue})
		return p == nil || p.Unsteady || target > 0 && p.Latency.P99 > target
	}
	low := 0
	s.measure(ctx, result.Size{Workers: workers, Queue: low})
	for _, queue := range []int{baseQueue, 64, 256, 1024} {
		if tooSlow(queue) {
			if target > 0 {
				bisect(low, queue, 3, tooSlow)
			}
			return
		}
		low = queue
	}
}

// bisect probes at most steps values between low, where test is false, and
// high, where it is true.
func bisect(low, high, steps int, test func(int) bool) {
	for ; steps > 0 && high-low > 1; steps-- {
		if middle := (low + high) / 2; test(middle) {
			high = middle
		} else {
			low = middle
		}
	}
}
