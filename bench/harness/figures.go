package harness

import (
	"slices"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

// A run is a workload, and its trials so far.
type run struct {
	Workload
	turns.Look
}

// A series is one metric of one arm.
type series struct {
	arm    string
	trials []float64 // nil if the arm did not run, failed or lacks the metric
	figure float64   // stands for them all
	cold   bool      // it is a time, and the arm did not warm up
}

func (r *run) series(arm string, m Metric) series {
	s := series{arm: arm}
	i := slices.IndexFunc(r.Look.Arms, func(a result.Arm) bool { return a.Name == arm })
	if i < 0 {
		return s
	}
	a := r.Look.Arms[i]
	for _, t := range a.Trials {
		v, ok := m.in(t)
		if !ok {
			return series{arm: arm}
		}
		s.trials = append(s.trials, v)
	}
	s.figure, _ = m.in(a.Summary)
	s.cold = m == Time && a.Summary.Cold
	return s
}

// peers returns the series of the named arms, or with no names of every peer.
func (r *run) peers(m Metric, names ...string) (list []series) {
	for _, a := range r.Workload.Arms {
		if slices.Contains(names, a.Name) || len(names) == 0 && isPeer(a.Name) {
			list = append(list, r.series(a.Name, m))
		}
	}
	return list
}

// best returns the series that needs the least, of those that ran.
func best(list []series) (b series) {
	for _, s := range list {
		if s.trials != nil && (b.trials == nil || s.figure < b.figure) {
			b = s
		}
	}
	return b
}

// pairs returns the trials that both series have, and whether all are positive.
func pairs(a, b series) (xs, ys []float64, positive bool) {
	n := min(len(a.trials), len(b.trials))
	xs, ys = a.trials[:n], b.trials[:n]
	return xs, ys, n > 0 && slices.Min(xs) > 0 && slices.Min(ys) > 0
}

// ratio says how many times as much a peer needs as an arm of Basin's, or returns
// "" if there is no such figure.
func (r *run) ratio(peer, own series) string {
	xs, ys, positive := pairs(peer, own)
	if peer.cold || own.cold {
		return string(notSteady)
	} else if !positive {
		return ""
	}
	ratio, i := r.Ratio(xs, ys)
	if i == nil {
		return present.Times(ratio)
	}
	return present.Times(ratio) + " (" + present.Interval(i) + ")"
}

// look takes the trials so far, and reports whether they are enough: every target
// has its verdict, and the main ratio is worth quoting.
func (r *run) look(l turns.Look) bool {
	r.Look = l
	if slices.ContainsFunc(r.Targets, func(t Target) bool { _, v := t.judge(r); return v == unclear }) {
		return false
	}
	xs, ys, positive := pairs(best(r.peers(Time)), r.series(Basin, Time))
	if !positive || len(xs) >= 12 {
		return true
	}
	_, i := r.Ratio(xs, ys)
	return i != nil && i.High < 1.25*i.Low
}
