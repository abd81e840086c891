package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/basin/basin/lab/result"
)

// A Target is a bound on one metric of Basin's arm.
type Target struct {
	metric   Metric
	arm      string
	relation relation
	figure   float64
	peers    []string
}

type relation int

const (
	atMost relation = iota
	beats
	within
)

// Beats asks that the best of the named peers need at least factor times as
// much of m as Basin. With no names, it means the best of all peers.
func Beats(m Metric, factor float64, peers ...string) Target {
	return Target{m, Basin, beats, factor, peers}
}

// Within asks that Basin need at most percent more of m than the best of the
// named peers. With no names, it means the best of all peers.
func Within(m Metric, percent float64, peers ...string) Target {
	return Target{m, Basin, within, percent, peers}
}

// AtMost asks that m be no more than limit, in nanoseconds, bytes or a count.
func AtMost(m Metric, limit float64) Target {
	return Target{m, Basin, atMost, limit, nil}
}

// NoAllocs asks that operations do not allocate. It allows one allocation in a
// hundred operations, for those of the runtime and of the workload itself.
func NoAllocs() Target { return AtMost(Allocs, 0.01) }

// For returns the same target for another arm than [Basin].
func (t Target) For(arm string) Target {
	t.arm = arm
	return t
}

// String states the target in words.
func (t Target) String() string {
	peer := "the best peer"
	if len(t.peers) == 1 {
		peer = t.peers[0]
	} else if len(t.peers) > 1 {
		peer = "the best of " + strings.Join(t.peers, ", ")
	}
	s := t.metric.Name
	switch {
	case t.relation == atMost:
		return fmt.Sprintf("%s at most %s", s, t.metric.format(t.figure))
	case t.relation == within:
		return fmt.Sprintf("%s within %g%% of %s", s, t.figure, peer)
	case t.figure == 1:
		return fmt.Sprintf("%s no worse than %s", s, peer)
	}
	return fmt.Sprintf("%s %g× better than %s", s, t.figure, peer)
}

type verdict string

// A target is met or missed only if its whole interval is on one side of the bound.
const (
	met       verdict = "met"
	missed    verdict = "**missed**"
	unclear   verdict = "unclear"
	notSteady verdict = "not steady"
	notRun    verdict = "not run"
)

// judge returns the measured figure and the verdict. It gives none unless
// every arm that the target is about has run.
func (t Target) judge(r *run) (string, verdict) {
	own := r.series(t.arm, t.metric)
	var peers []series
	if t.relation != atMost {
		peers = r.peers(t.metric, t.peers...)
	}
	switch all := append([]series{own}, peers...); {
	case t.relation != atMost && peers == nil, slices.ContainsFunc(all, func(s series) bool { return s.trials == nil }):
		return "", notRun
	case slices.ContainsFunc(all, func(s series) bool { return s.cold }):
		return "", notSteady
	case t.relation == atMost:
		_, i := r.Mean(own.trials)
		return t.metric.format(own.figure), below(i, t.figure)
	}

	// To beat the best is to beat each, whichever seems the best in this run.
	v := met
	for _, peer := range peers {
		if against := t.against(r, own, peer); against == missed || v == met {
			v = against
		}
	}
	peer := best(peers)
	if ratio := r.ratio(peer, own); ratio != "" {
		return ratio, v
	}
	return t.metric.format(own.figure) + " against " + t.metric.format(peer.figure), v
}

// against judges the target against one peer.
func (t Target) against(r *run, own, peer series) verdict {
	most := 1 / t.figure // of own over the peer's
	if t.relation == within {
		most = 1 + t.figure/100
	}
	xs, ys, positive := pairs(own, peer)
	if positive {
		_, i := r.Ratio(xs, ys)
		return below(i, most)
	}
	excess := make([]float64, len(xs))
	for i := range xs {
		excess[i] = xs[i] - most*ys[i]
	}
	_, i := r.Mean(excess)
	return below(i, 0)
}

func below(i *result.Interval, bound float64) verdict {
	switch {
	case i != nil && i.High <= bound:
		return met
	case i != nil && i.Low > bound:
		return missed
	}
	return unclear
}
