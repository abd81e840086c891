package sweep

import (
	"context"

	"github.com/basin/basin/internal/tool/lab/load"
	"github.com/basin/basin/internal/tool/lab/result"
)

// searchWorkers doubles the workers until two doublings in a row gain nothing,
// and then closes in on the knee.
func (s *sweeper) searchWorkers(ctx context.Context, queue int) {
	var best float64
	limit := s.Settings.MaxWorkers
	for workers, flat := 1, 0; flat < 2; workers = min(2*workers, limit) {
		p := s.at(ctx, result.Size{Workers: workers, Queue: queue})
		if p == nil {
			return
		}
		if flat++; !near(best, p.Throughput) {
			flat = 0
		}
		best = max(best, p.Throughput)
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

// searchQueue tries ever longer queues, until one is too slow. With a target it
// then closes in on the longest that is not.
func (s *sweeper) searchQueue(ctx context.Context, workers int) {
	target := s.Settings.P99
	tooSlow := func(queue int) bool {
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
