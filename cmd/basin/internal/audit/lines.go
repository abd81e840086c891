package audit

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/cmd/basin/internal/audit/probe/sites"
	"github.com/basin/basin/lab/result"
)

// lines gathers the sites of every process into the lines that a user knows.
// Each process is judged alone, because limits and peaks do not add up.
type lines struct {
	position func(probe.Line) string
	all      map[lineKey]*line
}

type lineKey struct {
	kind     sites.Kind
	position string
}

// A line is one row of the report.
type line struct {
	lineKey
	via                      string
	uses, dials, peak, alive int64
	faults                   []fault
}

// A fault is a finding, and the dials or goroutines that it accounts for.
type fault struct {
	result.Fault
	cost int64
}

func newFault(finding result.Finding, cost int64, format string, args ...any) fault {
	return fault{result.Fault{Finding: finding, Advice: fmt.Sprintf(format, args...)}, cost}
}

func (ls *lines) at(p *sites.Place) string {
	return ls.position(probe.Line{File: filepath.FromSlash(p.File()), Line: int(p.Line)})
}

func (ls *lines) add(p probe.Process) {
	for i := range p.Sites {
		s := &p.Sites[i]
		if s.Kind == sites.Query { // its database reports it
			continue
		}
		key := lineKey{s.Kind, ls.at(&s.At)}
		if ls.all[key] == nil {
			ls.all[key] = &line{lineKey: key, via: s.Via()}
		}
		l := ls.all[key]
		l.uses += s.Uses.Load()
		l.dials += s.Conns.Dials.Load()
		l.alive += s.Active.Load()
		l.peak = max(l.peak, s.Peak.Load())
		switch s.Kind {
		case sites.Go:
			l.faults = append(l.faults, goroutineFaults(s, p.End)...)
		case sites.HTTP:
			l.faults = append(l.faults, requestFaults(s, p.End)...)
		default:
			l.faults = append(l.faults, databaseFaults(s, p, ls.at)...)
		}
	}
}

// worst returns the costliest fault of each finding, the worst first.
func (l *line) worst() (faults []result.Fault) {
	slices.SortStableFunc(l.faults, func(a, b fault) int { return cmp.Compare(b.cost, a.cost) })
	for _, f := range l.faults {
		if !slices.ContainsFunc(faults, func(g result.Fault) bool { return g.Finding == f.Finding }) {
			faults = append(faults, f.Fault)
		}
	}
	return faults
}

// results returns both tables, busiest line first.
func (ls *lines) results() ([]result.Connections, []result.Goroutines) {
	conns, goroutines := []result.Connections{}, []result.Goroutines{}
	for _, l := range slices.SortedFunc(maps.Values(ls.all), func(a, b *line) int {
		return cmp.Or(cmp.Compare(b.uses, a.uses), cmp.Compare(a.position, b.position), cmp.Compare(a.kind, b.kind))
	}) {
		faults := l.worst()
		if len(faults) == 0 {
			faults = []result.Fault{{Advice: l.sound()}}
		}
		if l.kind == sites.Go {
			goroutines = append(goroutines, result.Goroutines{
				Position: l.position, Via: l.via, Started: l.uses, Peak: l.peak, Alive: l.alive, Fault: faults[0], Also: faults[1:],
			})
			continue
		}
		kind := result.HTTP
		if l.kind == sites.SQL {
			kind = result.SQL
		}
		conns = append(conns, result.Connections{
			Position: l.position, Kind: kind, Uses: l.uses, Dials: l.dials, Peak: l.peak, Fault: faults[0], Also: faults[1:],
		})
	}
	return conns, goroutines
}

// sound is the advice for a line with no fault.
func (l *line) sound() string {
	switch {
	case l.kind == sites.Go && !startsForCaller(l.via):
		return "no advice: a library manages these"
	case l.kind == sites.Go && inTest(l.position):
		return "no advice: a test starts these"
	case l.kind == sites.Go:
		return "keep it: no sign of too many, or of a leak"
	case l.uses < few:
		return "no advice: this run used it too little"
	case l.dials > l.uses/2:
		return "no advice: it dials often, but no setting is seen to cause that"
	}
	return "keep it: it seldom dials"
}
