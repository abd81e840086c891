// Package steady tells when work has warmed up: its heap is being reused, and
// its speed has settled. It is plain data, with no clock.
package steady

import "time"

// Brisk is the bytes a second from which memory's cost shows in a speed. Fresh
// pages, or the collector, then take about a hundredth of the time.
const Brisk = 32 << 20

// Span returns how long to measure work that allocates briskly, if a collection
// with every processor takes so long. A shorter trial would give either the speed
// between two collections or that during one, and never their blend.
func Span(collection time.Duration) time.Duration { return 5 * collection }

// A Window is a stretch of work.
type Window struct {
	Length    time.Duration
	Speed     float64 // in any unit, or 0 if too little was done to tell
	Allocated int64   // bytes
	Grown     int64   // bytes by which the process's memory passed its old peak
}

// Rate returns the bytes that were allocated in a second.
func (w Window) Rate() float64 { return float64(w.Allocated) / max(w.Length.Seconds(), 1e-9) }

// Allocates reports whether the work allocated enough to make the heap's age
// matter. The runtime counts a span at a time, so a few prove nothing.
func (w Window) Allocates() bool { return w.Allocated > 32<<10 && w.Rate() > 1<<20 }

// Grows reports whether the work took enough fresh memory to be slowed by it.
// Touching a page for the first time costs many times as much as reusing it.
// A steady heap also sets a new peak now and then, when a collection is held up.
func (w Window) Grows() bool {
	return w.Grown > w.Allocated/10 && float64(w.Grown) > 4<<20+Brisk*w.Length.Seconds()
}

// A Watch follows one warm-up, window by window. Each should be as long as all
// before it, so that a slow drift comes to show. The zero value is ready.
type Watch struct {
	Total   time.Duration // of the windows so far
	Settled time.Duration // Total at the end of the last window that was not steady

	slowest, fastest float64
}

// tolerance is how far a speed may lie outside all earlier ones.
const tolerance = 1.25

// Add takes the next window, and reports whether it is steady. The first is not,
// nor the first that has a speed.
//
// A speed is set against the whole range of those before it. Noise soon widens
// that range, whereas work that is still warming up keeps leaving it.
func (s *Watch) Add(w Window) bool {
	steady := s.Total > 0 && !w.Grows()
	if w.Speed > 0 {
		if s.fastest == 0 {
			s.slowest, s.fastest, steady = w.Speed, w.Speed, false
		}
		steady = steady && w.Speed >= s.slowest/tolerance && w.Speed <= s.fastest*tolerance
		s.slowest, s.fastest = min(s.slowest, w.Speed), max(s.fastest, w.Speed)
	}
	if s.Total += w.Length; !steady {
		s.Settled = s.Total
	}
	return steady
}
