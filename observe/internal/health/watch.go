// Package health judges pools by their recent history, and describes them for
// the live page. It reads no clock and knows no pool: it is given samples.
package health

import (
	"cmp"
	"slices"
	"time"
)

// A Kind is the package that a pool comes from.
type Kind string

// The kinds of pool.
const (
	WorkPool Kind = "workpool"
	ConnPool Kind = "connpool"
	ObjPool  Kind = "objpool"
	BufPool  Kind = "bufpool"
)

// An ID identifies a pool from one look to the next.
type ID struct {
	Kind Kind
	Pool string
	Sub  string `json:",omitempty"`
}

// A Sample is a pool's state at one moment. What a kind lacks is zero.
type Sample struct {
	Limit   int64 // slots or connections; math.MaxInt if there is none
	Busy    int64 // tasks running, connections borrowed, or Gets less Puts
	Backlog int64 // tasks queued, and callers blocked
	Kept    int64 // idle things; for a bufpool, their bytes

	Taken   int64 // tasks accepted, leases, or Gets
	Done    int64 // tasks ended, leases returned, or Puts
	Made    int64 // dials, or misses
	Refused int64 // tasks rejected, or callers that timed out or were turned away
	Dropped int64 // tasks or Puts
	Failed  int64 // panics, or failed dials
	Broken  int64 // tasks that timed out, or loans that ended with their connection discarded

	Timed   int64   // tasks whose run was timed
	Seconds float64 // the sum of those times
}

// minus returns how much each count has grown since a.
func (s Sample) minus(a Sample) Sample {
	return Sample{
		Busy:    s.Busy - a.Busy,
		Backlog: s.Backlog - a.Backlog,
		Taken:   s.Taken - a.Taken,
		Done:    s.Done - a.Done,
		Made:    s.Made - a.Made,
		Refused: s.Refused - a.Refused,
		Dropped: s.Dropped - a.Dropped,
		Failed:  s.Failed - a.Failed,
		Broken:  s.Broken - a.Broken,
		Timed:   s.Timed - a.Timed,
		Seconds: s.Seconds - a.Seconds,
	}
}

// lost counts the tasks or callers that a pool did not serve.
func (s Sample) lost() int64 { return s.Refused + s.Dropped }

func (s Sample) harm() int64 { return s.lost() + s.Failed + s.Broken }

// A Timing summarises one of a pool's histograms.
type Timing struct {
	Name string
	Mean time.Duration
	Tail time.Duration // 99% took at most this; 0 if the histogram does not reach that far
}

// A Change is one that an adaptive pool made to its limit.
type Change struct {
	Time     time.Time
	From, To int
	Reason   string
}

// A Reading is what one look shows of one pool.
type Reading struct {
	ID
	Sample
	Depth          int       // how many pools are above it
	Added          time.Time // when it could first have been read
	Paused, Closed bool
	Timings        []Timing
	Changes        []Change // oldest first
}

// A Report is the result of a look.
type Report struct {
	// Watched is how many seconds the looks have gone on without a break.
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
	// maxGap is the longest time between looks that is not a break.
	maxGap = 90 * time.Second
)

// A Watch keeps the histories of some pools. The zero value is ready for use by
// one goroutine at a time.
type Watch struct {
	start, last time.Time
	records     map[ID]*record
	incidents   logbook

	// The results of the latest look.
	subjects []subject
	findings []Finding
}

// A subject is a pool that is being judged.
type subject struct {
	Reading
	*record
	findings []Finding // its own, wherever their causes are
}

// Look adds the readings taken at now, in which each pool comes before its
// sub-pools, and forgets the pools that are not among them.
func (w *Watch) Look(now time.Time, readings []Reading) {
	if w.records == nil || now.Sub(w.last) > maxGap {
		w.start = now
		for _, r := range w.records {
			r.history = nil
		}
	}
	records := make(map[ID]*record, len(readings))
	previous := make([]look, len(readings))
	w.subjects, w.findings = make([]subject, len(readings)), []Finding{}
	for i, reading := range readings {
		r := w.records[reading.ID]
		if r == nil { // it was not there at the last look, so its counts are newer
			r = &record{last: look{time: slices.MaxFunc([]time.Time{reading.Added, w.last}, time.Time.Compare)}}
		}
		records[reading.ID], previous[i] = r, r.last
		r.add(look{now, reading.Sample}, now.Sub(w.start), reading.Paused || reading.Closed)
		w.subjects[i] = subject{Reading: reading, record: r}
	}
	w.records, w.last = records, now

	troubled := map[string]bool{}
	for i := 0; i < len(w.subjects); {
		tree := w.subjects[i : i+treeSize(w.subjects[i:])]
		root := tree[0]
		findings := judgeTree(tree)
		w.incidents.note(root.ID, findings, root.record, previous[i])
		if now.Sub(previous[i].time) > maxGap {
			// What happened at some time in a long break is history, not news.
			for _, s := range tree {
				s.shed, s.failed, s.broken = spell{}, spell{}, spell{}
			}
			findings = judgeTree(tree)
		}
		troubled[root.Pool] = len(findings) > 0
		w.findings = append(w.findings, findings...)
		i += len(tree)
	}
	w.incidents.close(func(pool string) bool { return !troubled[pool] })
	slices.SortStableFunc(w.findings, graverFirst)
}

func judgeTree(tree []subject) []Finding {
	for i := range tree {
		tree[i].findings = judge(tree[i])
	}
	findings := oneForEachCause(tree)
	slices.SortStableFunc(findings, graverFirst)
	return findings
}

func graverFirst(a, b Finding) int { return cmp.Compare(a.State.rank(), b.State.rank()) }

// Report describes the pools as they were at the latest look.
func (w *Watch) Report() Report {
	findings := slices.Clone(w.findings)
	for i, f := range findings {
		if ago := w.last.Sub(f.to); ago >= 2*time.Second {
			findings[i].Text += " The last was " + roughly(ago) + " ago."
		}
	}
	return Report{
		Watched:   w.last.Sub(w.start).Seconds(),
		Findings:  findings,
		Incidents: w.incidents.list(),
		Page:      layOut(w.last, w.subjects),
	}
}
