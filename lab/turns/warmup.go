package turns

import (
	"context"
	"time"

	"github.com/basin/basin/lab/internal/steady"
	"github.com/basin/basin/lab/result"
)

// A warmup brings one arm to its steady state in each trial.
//
// Work can run evenly for a while and then change, as when a cache is full. So
// an arm's first warm-up is long, and the later ones last at least until the
// last change that it saw.
type warmup struct {
	window time.Duration // the length of the first
	scout  time.Duration // how long the first warm-up lasts at least; then 0
	least  time.Duration // the same for every warm-up
	limit  time.Duration // when to give up

	// collection is how long one takes, if the arm allocates briskly and yet
	// seldom collects.
	collection time.Duration
}

// newWarmup returns the warm-up of an arm in a run that has so many.
func newWarmup(set result.Settings, arms int) warmup {
	share := 20 * time.Second
	if set.Budget > 0 {
		share = set.Budget / time.Duration(minTrials*arms)
	}
	return warmup{
		window: max(set.Duration/10, time.Millisecond),
		scout:  min(10*set.Duration, time.Second, share/4),
		least:  set.Warmup,
		limit:  set.Warmup + max(share, 2*time.Second),
	}
}

// maxGrowth ends the warm-up of an arm that would fill the machine's memory.
const maxGrowth = 2 << 30

// run warms up an arm, and reports whether it became steady.
func (w *warmup) run(ctx context.Context, r runner) bool {
	var watch steady.Watch
	var all tally
	aged, planned := false, time.Duration(0)
	for n := 0; !r.failed(); n++ {
		length := max(w.window, min(planned, w.limit-watch.Total))
		planned += length
		t := r.warm(ctx, length)
		all.add(t)
		win := t.window()
		ok := watch.Add(win)
		switch {
		// The first window shows only how pools fill.
		case n > 0 && !aged && t.collections < 2 && win.Allocates():
			if took := r.age(ctx, win.Rate()); win.Rate() > steady.Brisk && w.collection == 0 {
				w.collection = took
			}
			aged, planned, watch = true, 0, steady.Watch{}
		case ok && watch.Total >= max(w.least, w.scout):
			if w.scout > 0 {
				w.scout, w.least = 0, max(w.least, watch.Settled)
			}
			return true
		case n >= 3 && watch.Total >= w.limit, all.grown > maxGrowth:
			return false
		}
	}
	return false
}

// extend makes later warm-ups longer, after one that proved too short when the
// arm had worked for so much more. It reports false if the limit forbids that.
func (w *warmup) extend(worked time.Duration) bool {
	least := 2 * (w.least + worked)
	if least > w.limit {
		return false
	}
	w.least = least
	return true
}
