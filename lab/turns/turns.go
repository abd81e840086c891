// Package turns finds out which of several programs is the fastest, to within a
// few percent, on a machine whose own speed swings by more.
//
// A contest has arms, each a process that works when it is asked to (see
// package child). A trial starts every arm afresh and lets one run at a time,
// for a turn of a few milliseconds, in a seeded order. A slow spell of the
// machine therefore falls on all alike. The others are frozen meanwhile, so that
// none gets its background work done for nothing. A trial gives one ratio for
// each pair of arms. The interval comes from several trials, because a process
// has luck of its own, such as where its memory lies.
//
// Some arms cannot take turns. Work that waits would gain from the time that
// passes while it is frozen, two set-ups may need the same port, and not every
// system can freeze a process. Each arm of a trial then runs whole, from its
// start to its exit, and the trials are still judged in pairs. So do arms that
// are far from even, whose ratio turns would distort.
//
// This file shares the time among contests, trial.go takes one trial, warmup.go
// brings an arm to its steady state, process.go talks to one arm, and judge.go
// has the statistics.
//
// The package serves Basin's command and benchmarks, and makes no promise of
// stability.
package turns

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"time"

	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/result"
)

// A Contest sets its last arm against each of the others, of which it needs one.
type Contest struct {
	Name, About string
	Arms        []Arm

	// Judge, if set, takes the place of those comparisons. It reports whether more
	// trials would settle nothing more. Its last call has all of them.
	Judge func(Look) (settled bool)
}

// An Arm is a program that uses package child, as a [Subject] does.
type Arm struct {
	Name string
	// Command returns a new command for each trial. Its output, extra files and
	// system attributes are set for it.
	Command func() *exec.Cmd
}

// MaxTrials is the most trials that a contest may have.
const MaxTrials = 100

// Defaults returns the settings for a run of so many contests.
func Defaults(contests int) result.Settings {
	return result.Settings{
		Trials:   MaxTrials,
		Budget:   min(max(time.Duration(contests)*25*time.Second, 55*time.Second), 110*time.Second),
		Duration: 100 * time.Millisecond,
		Longer:   300 * time.Millisecond,
		Warmup:   20 * time.Millisecond,
		Turn:     5 * time.Millisecond,
		Timeout:  10 * time.Second,
	}
}

// Run measures the contests with f's settings and seed, and adds what it finds
// to f, with the machine if f has none. If ctx ends, it judges the trials that
// had finished.
//
// With no budget, each contest gets exactly the trials of the settings.
// Otherwise that is the most it gets. Each has five, and the rest of the budget
// goes to those that are not yet clear.
func Run(ctx context.Context, f *result.File, contests []Contest, progress io.Writer) {
	f.Machine = cmp.Or(f.Machine, meter.Machine())
	run(ctx, f, contests, progress, spawn)
}

func run(ctx context.Context, f *result.File, contests []Contest, progress io.Writer, start starter) {
	set := f.Settings
	arms := 0
	for _, c := range contests {
		arms += len(c.Arms)
	}
	var all []*contest
	for i, c := range contests {
		all = append(all, newContest(c, set, newWarmup(set, arms), rand.New(rand.NewPCG(f.Seed, uint64(i))), start))
	}
	if set.Budget > 0 {
		fmt.Fprintf(progress, "Measuring until each verdict is clear, or for about %.0f s.\n", set.Budget.Seconds())
	}
	open, lastDot := slices.Clone(all), time.Now()
	finish := func(c *contest) {
		open = slices.DeleteFunc(open, func(o *contest) bool { return o == c })
		news := c.Name
		if c.judge == nil {
			news += ": " + string(c.Verdict)
		}
		fmt.Fprintf(progress, "[%d/%d] %s\n", len(all)-len(open), len(all), news)
	}
	for len(open) > 0 && ctx.Err() == nil {
		c := slices.MinFunc(open, func(a, b *contest) int { return cmp.Compare(a.served(), b.served()) })
		if c.served() > 0 && spent(all)+result.Median(c.costs) > set.Budget {
			break
		}
		if c.step(ctx) {
			finish(c)
		} else if time.Since(lastDot) > 2*time.Second {
			lastDot = time.Now()
			fmt.Fprint(progress, ".")
		}
	}
	for _, c := range slices.Clone(open) {
		if c.conclude(); len(c.costs) > 0 {
			finish(c)
		}
	}

	f.Compare = &result.Compare{Results: []result.Scenario{}}
	for _, c := range all {
		if len(c.costs) > 0 {
			f.Results = append(f.Results, c.Scenario)
			f.Failures = append(f.Failures, c.failures...)
			f.Warnings = append(f.Warnings, c.warnings()...)
		}
	}
}

// A contest is a Contest under way.
type contest struct {
	result.Scenario
	arms     []Arm
	judge    func(Look) bool
	warmups  []warmup // one for each arm
	set      result.Settings
	order    *rand.Rand
	start    starter
	round    int
	duration time.Duration   // of each arm's work in a trial
	tried    bool            // it has had a trial, though perhaps one that did not count
	apart    bool            // the last trial was far from even, so the next runs whole
	probed   time.Duration   // how long arms that were apart have been watched for other programs' load
	held     time.Duration   // how much of that they waited for a processor
	costs    []time.Duration // what each trial took, from start to exit
	setAside time.Duration   // what the trials took that did not count
	failed   []bool          // such an arm gets no more trials: ten hangs say no more than one
	failures []result.Failure
}

func newContest(c Contest, set result.Settings, w warmup, order *rand.Rand, start starter) *contest {
	s := result.Scenario{Name: c.Name, About: c.About, Verdict: result.Inconclusive}
	for _, arm := range c.Arms {
		s.Arms = append(s.Arms, result.Arm{Name: arm.Name, Trials: []result.Metrics{}})
	}
	if set.Turn > 0 && !canFreeze {
		s.Whole = "this system cannot freeze a process"
	}
	return &contest{
		Scenario: s, arms: c.Arms, judge: c.Judge, warmups: slices.Repeat([]warmup{w}, len(c.Arms)),
		set: set, order: order, start: start, duration: set.Duration, failed: make([]bool, len(c.Arms)),
	}
}

// served returns how much of the budget the contest has had, or 0 if it is owed
// a trial whatever the budget.
func (c *contest) served() time.Duration {
	if c.set.Budget == 0 || len(c.costs) < minTrials {
		return 0
	}
	if c.Verdict != result.Inconclusive {
		// Only the comparisons with the middle arms are open, and they matter less.
		return 1 + 3*c.spent()
	}
	return 1 + c.spent()
}

// spent returns what the trials took. One that took very long was probably
// suspended, and is not allowed to use up the budget.
func (c *contest) spent() (sum time.Duration) {
	most := 10 * result.Median(c.costs)
	for _, cost := range c.costs {
		sum += min(cost, most)
	}
	return sum + min(c.setAside, most)
}

func spent(all []*contest) (sum time.Duration) {
	for _, c := range all {
		sum += c.spent()
	}
	return sum
}

// step takes one more trial, and reports whether the contest is over.
func (c *contest) step(ctx context.Context) bool {
	began := time.Now()
	outcomes := c.trial(ctx)
	if ctx.Err() != nil {
		return false
	}
	if c.adjust(outcomes) {
		c.setAside += time.Since(began)
		return false
	}
	c.costs = append(c.costs, time.Since(began))
	for i, o := range outcomes {
		if o.measured {
			c.Arms[i].Trials = append(c.Arms[i].Trials, o.metrics)
		}
		if o.failure != nil {
			o.failure.Trial = c.Name + ", " + c.Arms[i].Name
			c.failed[i], c.failures = true, append(c.failures, *o.failure)
		}
	}
	n := len(c.costs)
	if n >= c.set.Trials || !slices.Contains(c.failed, false) {
		c.conclude()
		return true
	}
	return c.set.Budget > 0 && slices.Contains(earlyLooks, n) && c.look(earlyRisk)
}

// adjust changes how trials are taken if this one shows a need, and reports
// whether it did. Such a trial does not count.
func (c *contest) adjust(outcomes []outcome) (changed bool) {
	first := !c.tried
	c.tried = true
	if slices.ContainsFunc(outcomes, func(o outcome) bool { return o.failure != nil }) {
		return false
	}
	for i, o := range outcomes {
		if o.relapsed && c.warmups[i].extend(c.duration) {
			changed = true
		}
	}
	even, tookTurns := nearlyEven(outcomes), c.takesTurns()
	c.apart = !even && c.judge == nil
	if first && even && c.set.Longer > c.duration {
		c.duration, changed = c.set.Longer, true
	}
	return changed || first && tookTurns && c.apart
}

// nearlyEven reports whether a trial leaves the verdict in doubt. Longer trials
// then serve better: less of their time goes to starting processes, and one
// collection more or fewer matters less.
//
// Other arms need no turns, and are unlike in what they lose by them. After a
// freeze, caches are cold, threads crowd on one processor, and the runtime's
// scavenger has had its sleep for nothing. An arm that collects often was seen to
// take up to 40% longer for that, and twice as long on a busy machine, while one
// with a pool lost next to nothing.
func nearlyEven(outcomes []outcome) bool {
	ratio := outcomes[len(outcomes)-1].metrics.Throughput / outcomes[0].metrics.Throughput
	return ratio > 1/1.4 && ratio < 1.4
}

// conclude judges a contest that did not stop at an early look.
func (c *contest) conclude() {
	if c.set.Budget == 0 {
		c.look(alpha)
	} else {
		c.look(lastRisk)
	}
}

// look judges the trials so far, taking that risk of an interval missing the
// truth. It reports whether more trials would settle nothing more.
func (c *contest) look(risk float64) (settled bool) {
	for i := range c.Arms {
		c.Arms[i].Summary = summarize(c.Arms[i].Trials)
	}
	if c.judge != nil {
		return c.judge(Look{c.Arms, risk})
	}
	last := len(c.Arms) - 1
	c.Comparisons, settled = nil, true
	for i, against := range c.Arms[:last] {
		found := judge(c.Arms[last], against, risk)
		if c.failed[i] || c.failed[last] {
			found.Verdict, found.Reason = result.Inconclusive, "a trial failed"
		}
		settled = settled && found.Reason != result.TooWide && (len(c.costs) >= 12 || !rough(found))
		c.Comparisons = append(c.Comparisons, found)
	}
	c.Verdict = c.Comparisons[0].Verdict
	return settled
}

// warnings says why a ratio is missing or not to be trusted, and what to do.
func (c *contest) warnings() (list []string) {
	remedy := "--budget"
	if c.set.Budget == 0 {
		remedy = "--warmup"
	}
	if c.held > c.probed/5 {
		list = append(list, fmt.Sprintf("Do not quote the ratio of %s: other programs kept the processors busy. That slows an arm "+
			"which collects more than one which does not, so the ratio may be several times too far from 1. Run it again on an idle machine.", c.Name))
	}
	for _, arm := range c.Arms {
		switch unsteady(arm) {
		case result.NotSteady:
			list = append(list, fmt.Sprintf("%s has no ratio, because the arm %q did not warm up in the time allowed: its heap kept growing, "+
				"or its speed changing. If that ever ends, raise %s.", c.Name, arm.Name, remedy))
		case result.TinyHeap:
			list = append(list, fmt.Sprintf("%s has no ratio to quote, because the arm %q kept faulting pages in: Go gave its tiny heap back to the "+
				"system between collections. Another run of the same code may escape that, and be several times as fast. "+
				"Set --live-heap to what your program holds, such as 64MiB.", c.Name, arm.Name))
		}
	}
	return list
}
