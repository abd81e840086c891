package turns

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/basin/basin/lab/internal/steady"
	"github.com/basin/basin/lab/result"
)

// A runner is an arm that has been set up. Once it has failed, its methods do
// nothing and return zeros.
type runner interface {
	// once reports whether it has done its work already, and so takes no turns.
	once() bool
	// warm has it take a turn that does not count.
	warm(ctx context.Context, length time.Duration) tally
	// age has it grow its heap as if it had long been allocating so many bytes a
	// second, and returns how long a collection takes.
	age(ctx context.Context, rate float64) time.Duration
	// probe is like warm. It also returns how long the arm stood ready to run with
	// no processor free, if the system tells.
	probe(ctx context.Context, length time.Duration) (_ tally, held time.Duration)
	// work has it take its turn of a round, or of round 0 if it runs whole.
	work(ctx context.Context, length time.Duration, round int) tally
	// freeze stops it until it is next asked for anything.
	freeze()
	// finish tears it down and returns its report, or why it failed at any time.
	// Nothing of it is left afterwards.
	finish(ctx context.Context) (report []byte, _ *result.Failure)
	failed() bool
}

// A starter starts an arm and waits for its set-up, as spawn does.
type starter func(ctx context.Context, a Arm, timeout time.Duration) runner

// A tally is what an arm did in one turn or several.
type tally struct {
	ops, collections, faults    int64
	allocated, grown            int64 // as in a steady.Window
	goal                        int64 // of the heap, at the end
	timed, wall, cpu, collector time.Duration
}

func (t *tally) add(u tally) {
	*t = tally{
		t.ops + u.ops, t.collections + u.collections, t.faults + u.faults, t.allocated + u.allocated, t.grown + u.grown, u.goal,
		t.timed + u.timed, t.wall + u.wall, t.cpu + u.cpu, t.collector + u.collector,
	}
}

func (t tally) window() steady.Window {
	return steady.Window{Length: t.wall, Speed: result.Ratio(float64(t.ops), t.timed.Seconds()), Allocated: t.allocated, Grown: t.grown}
}

// An outcome is what came of one arm in one trial.
type outcome struct {
	metrics  result.Metrics
	measured bool
	failure  *result.Failure
	clashed  bool // it failed in its set-up or teardown, so perhaps for the others being alive
	relapsed bool // it seemed steady, and then its heap grew
}

// trial measures every arm that has not failed. The first trial also finds out
// whether they can take turns.
func (c *contest) trial(ctx context.Context) []outcome {
	if !c.takesTurns() {
		return c.whole(ctx)
	}
	outcomes := c.inTurns(ctx)
	if c.Whole != "" {
		return c.whole(ctx)
	}
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.clashed }); i >= 0 && !c.tried {
		if alone := c.whole(ctx); alone[i].failure == nil {
			c.Whole = fmt.Sprintf("%s failed beside the other arms (%s)", c.Arms[i].Name, outcomes[i].failure.Reason)
			return alone
		}
	}
	return outcomes
}

func (c *contest) takesTurns() bool { return c.set.Turn > 0 && c.Whole == "" && !c.apart }

// draw returns the arms that have not failed, in a new order.
func (c *contest) draw() []int {
	return slices.DeleteFunc(c.order.Perm(len(c.arms)), func(i int) bool { return c.failed[i] })
}

// whole runs one arm after another, each from its start to its exit.
func (c *contest) whole(ctx context.Context) []outcome {
	outcomes := make([]outcome, len(c.arms))
	for _, i := range c.draw() {
		r := c.start(ctx, c.arms[i], c.set.Timeout)
		var t tally
		warm := c.warm(ctx, i, r)
		if !r.once() {
			c.lookForLoad(ctx, r)
			t = r.work(ctx, c.duration, 0)
		}
		outcomes[i] = end(ctx, r, t, warm)
	}
	return outcomes
}

// lookForLoad notes how long an arm waits for a processor, in the first trials of a contest
// that is far from even. Unlike arms are unlike in what they lose to other programs.
func (c *contest) lookForLoad(ctx context.Context, r runner) {
	const each, enough = 20 * time.Millisecond, 200 * time.Millisecond
	if c.apart && c.probed < enough {
		t, held := r.probe(ctx, each)
		c.probed, c.held = c.probed+t.wall, c.held+held
	}
}

// warm warms up arm i, and reports whether it became steady. It lengthens the
// trials if the arm's collections are slow.
func (c *contest) warm(ctx context.Context, i int, r runner) bool {
	w := &c.warmups[i]
	warm := r.once() || w.run(ctx, r)
	c.duration = max(c.duration, steady.Span(w.collection))
	return warm
}

// inTurns keeps every arm alive and lets them take turns. If it finds that they
// cannot, it sets c.Whole instead.
func (c *contest) inTurns(ctx context.Context) []outcome {
	runners := make([]runner, len(c.arms))
	tallies := make([]tally, len(c.arms))
	outcomes := make([]outcome, len(c.arms))
	warm := make([]bool, len(c.arms))
	arms := c.draw()
	for _, i := range arms {
		r := c.start(ctx, c.arms[i], c.set.Timeout)
		runners[i], outcomes[i].clashed = r, r.failed()
		warm[i] = c.Whole == "" && c.warm(ctx, i, r)
		if !c.tried && c.Whole == "" && !r.once() && waits(ctx, r) {
			c.Whole = c.Arms[i].Name + " spends much of its time waiting"
		}
		r.freeze()
	}

	// A turn may run over, to finish an operation or a collection. The other arms
	// catch up in the next round, so that all cover the same stretch of time.
	for goal := time.Duration(0); goal < c.duration && c.Whole == "" && ctx.Err() == nil; {
		for _, t := range tallies {
			goal = max(goal, t.wall)
		}
		goal = min(goal+c.set.Turn, c.duration)
		c.round++
		for _, i := range c.draw() {
			if owed := goal - tallies[i].wall; owed > 0 && !runners[i].once() {
				tallies[i].add(runners[i].work(ctx, owed, c.round))
				runners[i].freeze()
			}
		}
	}

	for _, i := range arms {
		clashed, sound := outcomes[i].clashed, !runners[i].failed()
		outcomes[i] = end(ctx, runners[i], tallies[i], warm[i])
		outcomes[i].clashed = clashed || sound && runners[i].failed()
	}
	return outcomes
}

// waits reports whether an arm, left to run, leaves a processor idle for over a
// quarter of the time. A disturbance can make it seem so, but seldom three times.
func waits(ctx context.Context, r runner) bool {
	for range 3 {
		t, held := r.probe(ctx, 30*time.Millisecond)
		if r.failed() || t.cpu >= max((t.wall-held)*3/4, t.wall/8) {
			return false
		}
	}
	return true
}

// end finishes an arm, and joins its report to the sum of its turns.
func end(ctx context.Context, r runner, t tally, warm bool) outcome {
	report, failure := r.finish(ctx)
	if failure != nil {
		return outcome{failure: failure}
	}
	var m result.Metrics
	if len(report) > 0 {
		if err := json.Unmarshal(report, &m); err != nil {
			return outcome{failure: &result.Failure{Reason: "its report is unreadable: " + err.Error()}}
		}
	}
	if r.once() {
		return outcome{metrics: m, measured: true}
	}
	grew := t.window().Grows()
	m.Completed, m.Elapsed, m.Cold = t.ops, t.timed, !warm || grew
	m.Throughput = result.Ratio(float64(t.ops), t.timed.Seconds())
	m.CPUTime, m.CPUPerOp = t.cpu, result.Ratio(float64(t.cpu), float64(m.Completed+m.Errors))
	m.GCCycles, m.GCTime = t.collections, t.collector
	m.PageFaults, m.HeapGoal = result.Ratio(float64(t.faults), t.wall.Seconds()), t.goal
	if m.Throughput == 0 {
		failure = &result.Failure{Reason: strings.TrimSuffix("every operation failed: "+m.FirstError, ": ")}
	}
	return outcome{metrics: m, measured: true, failure: failure, relapsed: warm && grew}
}

// Alone runs one process by itself for one turn, and returns its report. It first
// warms the process up, if set has a warm-up. If ctx ends first, the process is
// killed and fails.
func Alone(ctx context.Context, name string, cmd *exec.Cmd, set result.Settings) (report []byte, failure *result.Failure) {
	r := spawn(ctx, Arm{Command: func() *exec.Cmd { return cmd }}, set.Timeout)
	if w := newWarmup(set, 1); set.Warmup > 0 {
		w.scout = 0 // no later trial would gain by it
		w.run(ctx, r)
	}
	r.work(ctx, set.Duration, 0)
	if report, failure = r.finish(ctx); failure != nil {
		failure.Trial = name
	}
	return report, failure
}
