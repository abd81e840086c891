// Package health judges pools by their recent history, and describes them for
// the live page. It reads no clock and knows no pool: it is given samples.
package health

import (
	"cmp"
	"slices"
	"time"
)

// A Report is the result of a look.
type Report struct {
	// Watched is for how many seconds the looks have been close enough together
	// to miss nothing.
	Watched float64
	// Findings lists what is wrong, gravest first.
	Findings []Finding
	// Incidents lists present and past trouble, newest first.
	Incidents []Incident
	// Page is what the live page draws.
	Page Page
}

const (
	// window is how much history is kept.
	window = 2 * time.Minute
	// spacing is the least time between kept samples, however many people look.
	spacing = 900 * time.Millisecond
	// blink is the longest time between looks in which the pools count as watched.
	blink = patience / 2
	// maxGap is the longest time between looks that is not a break, after which
	// histories start afresh.
	maxGap = 90 * time.Second
)

// A Watch keeps the histories of some pools. The zero value is ready for use by
// one goroutine at a time.
type Watch struct {
	start, last time.Time
	watched     time.Time // since when no look has come later than a blink
	records     map[ID]*record
	incidents   logbook

	// The results of the latest look.
	subjects []subject
	findings []Finding
}

// A subject is a pool that is being judged.
type subject struct {
	*Reading
	*record
	parent   *subject
	below    []subject // its sub-pools at every depth
	findings []Finding // its own, wherever their causes are
}

// Look adds the readings taken at now, in which each pool comes before its
// sub-pools, and forgets the pools that are not among them. It keeps the
// readings until the next look.
func (w *Watch) Look(now time.Time, readings []Reading) {
	if w.records == nil {
		w.records, w.start, w.watched = make(map[ID]*record, len(readings)), now, now
	}
	if now.Sub(w.last) > blink {
		w.watched = now
	}
	if len(w.subjects) != len(readings) {
		w.subjects = make([]subject, len(readings))
	}
	w.findings = []Finding{}
	for i := range readings {
		reading := &readings[i]
		r := w.records[reading.ID]
		if r == nil { // it was not there at the last look, so its counts are newer
			r = &record{last: look{time: slices.MaxFunc([]time.Time{reading.Added, w.last}, time.Time.Compare)}}
			w.records[reading.ID] = r
		}
		r.add(reading, now, now.Sub(w.start))
		w.subjects[i] = subject{Reading: reading, record: r}
	}
	if len(w.records) > len(readings) {
		w.records = make(map[ID]*record, len(readings))
		for _, s := range w.subjects {
			w.records[s.ID] = s.record
		}
	}
	w.last = now

	link(w.subjects)
	for root := range tops(w.subjects) {
		findings := judgeTree(root)
		if root.sincePrevious() > maxGap {
			// What happened at some time in a long break is history, not news.
			w.incidents.note(findings, false)
			root.forgetSpells()
			for i := range root.below {
				root.below[i].forgetSpells()
			}
			findings = judgeTree(root)
		}
		w.incidents.note(findings, true)
		w.findings = append(w.findings, findings...)
	}
	w.incidents.settle(now)
	slices.SortStableFunc(w.findings, graverFirst)
}

func judgeTree(root *subject) []Finding {
	findings := oneForEachCause(root)
	slices.SortStableFunc(findings, graverFirst)
	return findings
}

func graverFirst(a, b Finding) int { return cmp.Compare(a.State.rank(), b.State.rank()) }

// Report describes the pools as they were at the latest look.
func (w *Watch) Report() Report {
	findings := slices.Clone(w.findings)
	for i, f := range findings {
		if ago := w.last.Sub(f.to); ago >= 2*time.Second && f.spell != nil && f.spell.endUnseen {
			findings[i].Text += " There has been none for at least " + roughly(ago) + "."
		} else if ago >= 2*time.Second {
			findings[i].Text += " The last was " + roughly(ago) + " ago."
		}
	}
	return Report{
		Watched:   w.last.Sub(w.watched).Seconds(),
		Findings:  findings,
		Incidents: w.incidents.list(),
		Page:      layOut(w.last, w.subjects),
	}
}
