package basinprom

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/internal/series"
)

// holdFor is how long a closed sub-pool keeps its place. Prometheus keeps a
// series in memory for about as long after its last sample.
const holdFor = time.Hour

// places decides which sub-pools have series of their own.
type places struct {
	maxSeries int // for the sub-pools of each workpool

	mu   sync.Mutex
	seen map[string]map[string]time.Time // when each that has a place was last open, by pool and path
}

// admit returns the sub-pools of p that have a place, or can be given one.
func (pl *places) admit(p observe.WorkPool, now time.Time) []observe.SubPool {
	if len(p.Subs) == 0 {
		return nil
	}
	room := pl.maxSeries / seriesFor(p.Subs[0]) // all have Timings, or none

	pl.mu.Lock()
	defer pl.mu.Unlock()
	if pl.seen == nil {
		pl.seen = make(map[string]map[string]time.Time)
	}
	if pl.seen[p.Name] == nil {
		pl.seen[p.Name] = make(map[string]time.Time)
	}
	seen := pl.seen[p.Name]
	if len(seen) < room {
		slices.SortStableFunc(p.Subs, func(a, b observe.SubPool) int { return cmp.Compare(a.Depth, b.Depth) })
	}
	var admitted []observe.SubPool
	for _, sub := range p.Subs {
		if _, placed := seen[sub.Path]; len(admitted) < room && (placed || len(seen) < room) {
			seen[sub.Path], admitted = now, append(admitted, sub)
		}
	}
	return admitted
}

// expire frees the places that have been unused for holdFor.
func (pl *places) expire(now time.Time) {
	pl.mu.Lock()
	defer pl.mu.Unlock()
	for pool, seen := range pl.seen {
		if maps.DeleteFunc(seen, func(_ string, t time.Time) bool { return now.Sub(t) >= holdFor }); len(seen) == 0 {
			delete(pl.seen, pool)
		}
	}
}

// seriesFor returns how many series describe sub.
func seriesFor(sub observe.SubPool) (n int) {
	s := observe.Snapshot{WorkPools: []observe.WorkPool{{Subs: []observe.SubPool{sub}}}}
	for _, m := range series.All() {
		if !m.Sub {
			continue
		}
		m.Read(&s, func(p series.Point) {
			if n++; p.Histogram != nil {
				n += len(p.Histogram.Buckets) + 2 // with +Inf and the sum
			}
		})
	}
	return n
}
