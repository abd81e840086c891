package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
)

const (
	// fewGets is the count below which a hit rate says little: every pool
	// misses until it has as many values as it has users.
	fewGets = 20
	// Collections "empty" a pool once they cause this many misses, and this
	// share of its Gets.
	manyLosses, lossShare = 5, 0.1
	// poorHitRate is that below which a pool does little but add to the cost.
	poorHitRate = 0.2
	// A value has "outgrown" its pool if it is this large, and this many times
	// what some user needed. Many programs cap theirs at 64 KiB.
	outgrownBytes, outgrownTimes = 256 << 10, 16
)

// A tally is the sum of rows.
type tally struct {
	pools                       int64
	gets, misses, afterGC, puts int64
	largest                     int64
	outgrown                    bool
}

func (t tally) plus(r probe.Row) tally {
	t.pools += r.Pools
	t.gets += r.Gets
	t.misses += r.Misses
	t.afterGC += r.AfterGC
	t.puts += r.Puts
	t.largest = max(t.largest, r.Largest)
	// Judging each row alone spares a set of pools that has one for each size.
	t.outgrown = t.outgrown || r.Largest >= max(outgrownBytes, outgrownTimes*r.LeastUsed, 2*r.LargestNew)
	return t
}

func (t tally) share(n int64) float64 { return result.Ratio(float64(n), float64(t.gets)) }

func (p *pool) result(timed bool) result.Pool {
	r := result.Pool{
		Name: p.name, Package: p.pkg, Position: p.position, Type: p.valueType,
		Made: p.pools, Gets: p.gets, Misses: p.misses, MissesAfterGC: p.afterGC, Puts: p.puts,
		NotPutBack: max(p.gets-p.puts, 0), Largest: p.largest,
		Benchmarks: p.timings, Untimed: len(p.uses),
	}
	if timed {
		r.Verdict = p.verdict()
	}
	r.Advice = p.advice(timed)
	return r
}

// verdict sums up the timings. One gain justifies a pool, and one doubt keeps
// it from being condemned.
func (p *pool) verdict() result.Verdict {
	for _, v := range []result.Verdict{result.Pays, result.Inconclusive, result.Costs, result.NoDifference} {
		if slices.ContainsFunc(p.timings, func(t result.Timing) bool { return t.Verdict == v }) {
			return v
		}
	}
	return result.Inconclusive
}

// advice says what to do about the pool, and why.
func (p *pool) advice(timed bool) string {
	hits, verdict := p.share(p.gets-p.misses), p.verdict()
	emptied := p.afterGC >= manyLosses && p.share(p.afterGC) >= lossShare
	useless := verdict == result.Costs || verdict == result.NoDifference
	switch {
	case p.gets+p.puts == 0:
		return "no advice: this run never used it"
	case p.needed != "":
		return "do not rely on it: " + p.needed + " fails if it loses its values, as it may in any collection"
	case p.pools >= fewGets && p.share(p.pools) >= 0.5 && p.share(p.puts) >= 0.5:
		return fmt.Sprintf("make it once: it was made %s times, and each began empty", number(p.pools))
	case emptied:
		return fmt.Sprintf("use %s: collections empty it, so %s of Gets miss", p.replacement(), percent(p.share(p.afterGC)))
	case p.gets >= fewGets && hits < poorHitRate && p.share(p.puts) < 0.5 && verdict != result.Pays:
		return fmt.Sprintf("remove it, or add the missing Put: %s of values never come back", percent(1-p.share(p.puts)))
	case verdict == result.NoDifference && p.spares != "" && !p.outgrown:
		return "keep it if CPU is scarce: it is no faster, but it spares the collector in " + p.spares
	case useless && len(p.uses) == 0 && (verdict == result.Costs || p.spares == ""):
		return "remove it: " + p.grounds()
	case p.outgrown:
		return fmt.Sprintf("cap its size: it kept %s, far more than others needed", present.Bytes(float64(p.largest)))
	case verdict == result.Pays:
		return "keep it: " + p.grounds()
	case useless && len(p.uses) > 0:
		return fmt.Sprintf("remove it, unless it pays in the %s that there was no time for: %s", present.Count(len(p.uses), "benchmark"), p.grounds())
	case p.gets == 0 && p.puts >= fewGets:
		return "remove it: nothing takes values from it"
	case p.gets < fewGets:
		return "no advice: this run used it too little"
	case hits < poorHitRate:
		return fmt.Sprintf("remove it: only %s of Gets find a value", percent(hits))
	case slices.ContainsFunc(p.timings, func(t result.Timing) bool { return t.Reason == result.TinyHeap }):
		return "keep it for now: the benchmark's heap is too small to time it, so give --live-heap"
	case len(p.timings) > 0:
		return "keep it for now: the timing is inconclusive, so raise --budget"
	case timed && len(p.uses) > 0:
		return "keep it for now: it is reused, but there was no time to measure it, so raise --budget"
	case timed:
		return "no advice: the benchmarks use it too little to time it"
	}
	return "keep it: its values are reused"
}

// grounds cites the timing that best supports the verdict.
func (p *pool) grounds() string {
	verdict := p.verdict()
	if verdict == result.NoDifference {
		if len(p.timings) == 1 {
			return "it makes no difference to " + p.timings[0].Benchmark
		}
		return "it makes no difference to " + present.Count(len(p.timings), "benchmark")
	}
	agreeing := slices.DeleteFunc(slices.Clone(p.timings), func(t result.Timing) bool { return t.Verdict != verdict })
	strongest := slices.MaxFunc(agreeing, func(a, b result.Timing) int {
		return cmp.Compare(max(a.Ratio, 1/a.Ratio), max(b.Ratio, 1/b.Ratio))
	})
	if verdict == result.Pays {
		return fmt.Sprintf("%s is %s as fast with it", strongest.Benchmark, present.Times(strongest.Ratio))
	}
	return fmt.Sprintf("%s is %s as fast without it", strongest.Benchmark, present.Times(1/strongest.Ratio))
}

// replacement names the pool of Basin's that suits the values.
func (p *pool) replacement() string {
	if slices.Contains([]string{"[]uint8", "bytes.Buffer"}, strings.TrimPrefix(p.valueType, "*")) {
		return "bufpool"
	}
	return "objpool"
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
