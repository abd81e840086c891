package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A State sums up a pool in a word.
type State string

// The states, gravest first. Those before Watching are the states of findings.
const (
	Stuck     State = "stuck"     // every slot is held or work waits, and nothing moves
	Leaking   State = "leaking"   // things are taken and not given back
	Failing   State = "failing"   // dials or loans fail, or tasks panic, time out or return errors
	Saturated State = "saturated" // work moves, but more arrives than fits
	Paused    State = "paused"
	Closed    State = "closed"
	Useless   State = "useless"  // pooling saves little or nothing
	Watching  State = "watching" // too early to say
	Healthy   State = "healthy"
	Idle      State = "idle"
)

// rank is lower for a graver state.
func (s State) rank() int {
	return slices.Index([]State{Stuck, Leaking, Failing, Saturated, Paused, Closed, Useless, Watching, Healthy, Idle}, s)
}

// A Finding is something wrong with a pool.
type Finding struct {
	ID
	State  State
	Text   string // what was seen
	Advice string // what to do next

	of       *subject
	from, to time.Time // of the evidence
	spell    *spell    // the evidence, if the finding is a count of harm
	group    int       // of the rule that found it
	size     int64     // of the trouble, to compare with a sub-pool's
	rulesAll bool      // it accounts for whatever ails the pool's sub-pools
}

const (
	// patience is how long a condition must last to be a finding, and the time
	// over which rates are taken.
	patience = 10 * time.Second
	// leakAfter is the shortest climb that counts as a leak.
	leakAfter = 30 * time.Second
	// enough is the fewest events of which a share means anything.
	enough = 50
	// handOff is roughly what it costs to give a task to another goroutine.
	handOff = 500 * time.Nanosecond
)

// A rule returns a finding without its ID, or nil.
type rule func(*subject) *Finding

// The groups of rules. Most kinds have only the first.
const (
	flowGroup = iota
	panicGroup
	errorGroup
	numGroups
)

// rules lists each kind's rules. A group yields at most its first finding, for
// a stuck pool also sheds load and a leaking one also misses.
var rules = map[Kind][][]rule{
	WorkPool: {
		flowGroup:  {closed, paused, tasksStuck, tasksTimeOut, tasksSaturate, tasksShed, tasksLeak, tasksTooShort},
		panicGroup: {tasksPanic},
		errorGroup: {tasksErr},
	},
	Queue:    {flowGroup: {jobsStuck, jobsDropped, jobsFail, jobsRefused, jobsSaturate}, panicGroup: {jobsPanic}},
	Batcher:  {{batchesFail, batchesStuck, batchesTooSmall}},
	ConnPool: connRules,
	SQL:      connRules,
	HTTP:     connRules,
	Foreign:  connRules,
	ObjPool:  {{valuesLeak, valuesMiss}},
	BufPool:  {{valuesLeak, valuesMiss}},
}

func judge(s *subject) []Finding {
	var findings []Finding
	for i, group := range rules[s.Kind] {
		for _, rule := range group {
			if f := rule(s); f != nil {
				f.ID, f.of, f.group = s.ID, s, i
				findings = append(findings, *f)
				break
			}
		}
	}
	return findings
}

func (s *subject) state() State {
	if len(s.findings) > 0 {
		return slices.MinFunc(s.findings, graverFirst).State
	}
	switch change := s.history.recent(patience).change(); {
	case s.last.time.Sub(s.watched) < patience:
		return Watching
	case s.Taken == 0 && s.Busy+s.Kept > 0 && (s.Kind == SQL || s.Kind == Foreign):
		return Healthy // it counts no loans, so it may well be at work
	case change == Sample{} && s.Backlog == 0 && (s.Busy == 0 || s.Limit == 0) && s.Reasons == Reasons{}:
		return Idle
	}
	return Healthy
}

// stuckAfter returns how long a stall must last to be a finding. Unless the pool
// says, tasks that take 30 s look stuck until the first is seen to finish.
func (s *subject) stuckAfter() time.Duration { return cmp.Or(s.StuckAfter, max(patience, 2*s.usual)) }

// found returns a finding that has held for the given time.
func (s *subject) found(state State, lasted time.Duration, advice, format string, args ...any) *Finding {
	f := &Finding{State: state, Text: fmt.Sprintf(format, args...), Advice: advice, from: s.last.time.Add(-lasted), to: s.last.time, size: s.Backlog}
	if s.fresh(s.shed) {
		f.size += s.lately(s.shed).lost()
	}
	if state == Leaking {
		f.size = s.Busy
	}
	return f
}

// harmed returns a finding of the harm that was done in a spell.
func (s *subject) harmed(state State, in *spell, advice, format string, args ...any) *Finding {
	f := s.found(state, 0, advice, format+" within %s.", append(args, roughly(in.to.Sub(in.from)))...)
	f.from, f.to, f.spell = in.from, in.to, in
	return f
}

func closed(s *subject) *Finding {
	if !s.Closed {
		return nil
	}
	text := "Closed: it refuses all new work."
	if left := s.Busy + s.Backlog; left > 0 {
		text = "Closed: it refuses all new work, and has " + whole(left) + " still to finish."
	}
	f := s.found(Closed, 0, "If that is meant, remove it from the registry.", "%s", text)
	f.from, f.rulesAll = s.halted, true
	return f
}
