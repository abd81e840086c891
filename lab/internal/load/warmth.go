package load

import (
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/internal/steady"
)

const (
	// maxWarmups is how many times its length a warm-up may last, for work that
	// is not yet steady.
	maxWarmups = 32
	// minTimed is the fewest requests that give a window a speed.
	minTimed = 200
)

// A warmth tells when a saturated pool has become steady.
type warmth struct {
	watch  steady.Watch
	heap   child.Heap
	steady bool

	// These are from the start of the window under way.
	began           time.Duration
	ended           int
	allocated, peak int64
}

// open begins a window.
func (w *warmth) open(now time.Duration) {
	w.began = now
	w.allocated, w.peak = w.heap.Read()
}

// window returns the one under way, without its speed.
func (w *warmth) window(now time.Duration) steady.Window {
	allocated, peak := w.heap.Read()
	return steady.Window{Length: now - w.began, Allocated: allocated - w.allocated, Grown: peak - w.peak}
}

// settled takes the number of requests that have ended by now, and reports
// whether the latest window was steady. Windows end at a quarter of the warm-up,
// at half of it, and so on. Once it has reported true after the warm-up, that stays.
func (w *warmth) settled(warmup, now time.Duration, ended int) bool {
	if warmup == 0 || w.steady && w.began >= warmup {
		return true
	}
	due := max(warmup/4, 1)
	for due <= w.began {
		due *= 2
	}
	if now >= due {
		window := w.window(now)
		if n := ended - w.ended; n >= minTimed {
			window.Speed = float64(n) / window.Length.Seconds()
		}
		w.steady, w.ended = w.watch.Add(window), ended
		w.open(now)
	}
	return w.steady && w.began >= warmup
}
