//go:build go1.22

package child

import (
	"runtime/metrics"
	"time"
)

// collections is what the garbage collector has done up to some moment.
type collections struct {
	ended  uint64
	pauses uint64
	time   time.Duration // on all processors, in the collections that have ended
	goal   int64         // the size of heap by which the next one should end
}

// A collector watches the garbage collector.
//
// The runtime does not say whether it is collecting, but it counts its pauses.
// A collection has one as it begins and one as it ends, so one too many means
// that a collection is under way. Once in a while the runtime needs a second
// try to end one, which the watcher learns of by way of rests.
type collector struct {
	samples [4]metrics.Sample
	extra   int64 // pauses beyond two for each collection, when none is under way
}

func (c *collector) read() (gc collections) {
	s := c.samples[:]
	s[0].Name, s[1].Name, s[2].Name = "/gc/cycles/total:gc-cycles", "/sched/pauses/stopping/gc:seconds", "/cpu/classes/gc/total:cpu-seconds"
	s[3].Name = "/gc/heap/goal:bytes"
	metrics.Read(s)
	gc.goal = int64(min(s[3].Value.Uint64(), 1<<50)) // the collector may be off
	gc.ended, gc.time = s[0].Value.Uint64(), time.Duration(s[2].Value.Float64()*1e9)
	for _, n := range s[1].Value.Float64Histogram().Counts {
		gc.pauses += n
	}
	return gc
}

func (gc collections) extra() int64 { return int64(gc.pauses - 2*gc.ended) }

// busy reports whether a collection was under way.
func (c *collector) busy(gc collections) bool {
	c.extra = min(c.extra, gc.extra())
	return gc.extra() > c.extra
}

// rests tells the watcher to take it that none was.
func (c *collector) rests(gc collections) { c.extra = gc.extra() }
