package turns

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/lab/result"
)

// A model is a made-up arm. It lives in the time of testing/synctest.
type model struct {
	speed   float64        // operations a microsecond
	luck    func() float64 // the logarithm of a process's own factor, if any
	overrun time.Duration  // of each turn
	idle    bool           // it uses no processor
	alone   bool           // its set-up fails if another arm is alive
	sweeps  func() int64   // collections in a turn, if any
	dies    int            // in this trial
	report  string

	// shape, if set, changes each turn.
	shape      func(r *modelRunner, t *tally)
	collection time.Duration // how long one takes

	started int
}

// A machine runs models.
type machine struct {
	models  map[string]*model
	swing   func() float64 // the factor on every arm's speed just now
	busy    float64        // the share of the time for which an arm waits for a processor
	alive   int
	running int
	turns   []string // the arm of each turn that counted
}

type modelRunner struct {
	*model
	machine *machine
	name    string
	factor  float64
	frozen  bool
	aged    bool
	worked  time.Duration
	reason  string
}

func (m *machine) start(_ context.Context, a Arm, _ time.Duration) runner {
	r := &modelRunner{model: m.models[a.Name], machine: m, name: a.Name, factor: 1}
	if r.started++; r.luck != nil {
		r.factor = math.Exp(r.luck())
	}
	if r.alone && m.alive > 0 {
		r.reason = "address already in use"
	}
	m.alive++
	m.running++
	return r
}

func (r *modelRunner) thaw() {
	if r.frozen {
		r.frozen = false
		r.machine.running++
	}
}

func (r *modelRunner) freeze() {
	r.frozen = true
	r.machine.running--
}

func (r *modelRunner) once() bool { return false }

func (r *modelRunner) warm(ctx context.Context, length time.Duration) tally {
	t, _ := r.probe(ctx, length)
	return t
}

func (r *modelRunner) age(context.Context, float64) time.Duration {
	r.aged = true
	return r.collection
}

func (r *modelRunner) probe(_ context.Context, length time.Duration) (t tally, held time.Duration) {
	if r.thaw(); r.machine.running != 1 {
		panic("two arms are running at once")
	}
	if r.failed() {
		return t, 0
	}
	speed := r.speed * r.factor
	if r.machine.swing != nil {
		speed *= r.machine.swing()
	}
	length += r.overrun
	time.Sleep(length)
	t = tally{ops: int64(speed * float64(length.Microseconds())), timed: length, wall: length, cpu: length}
	if r.sweeps != nil {
		t.collections = r.sweeps()
		t.collector = time.Duration(t.collections) * time.Millisecond
	}
	if r.idle {
		t.cpu /= 100
	}
	if r.shape != nil {
		r.shape(r, &t)
	}
	r.worked += length
	return t, time.Duration(r.machine.busy * float64(length))
}

func (r *modelRunner) work(ctx context.Context, length time.Duration, _ int) tally {
	if r.started == r.dies {
		r.reason = "crashed"
	}
	r.machine.turns = append(r.machine.turns, r.name)
	t, _ := r.probe(ctx, length)
	return t
}

func (r *modelRunner) failed() bool { return r.reason != "" }

func (r *modelRunner) finish(context.Context) ([]byte, *result.Failure) {
	r.thaw()
	r.machine.alive--
	r.machine.running--
	if r.failed() {
		return nil, &result.Failure{Reason: r.reason}
	}
	return []byte(r.report), nil
}

// run runs contests, each given as its arms' names, which are single letters.
func (m *machine) run(ctx context.Context, set result.Settings, seed uint64, contests ...string) *result.File {
	var list []Contest
	for _, name := range contests {
		c := Contest{Name: name}
		for _, arm := range name {
			c.Arms = append(c.Arms, Arm{Name: string(arm)})
		}
		list = append(list, c)
	}
	f := &result.File{Settings: set, Seed: seed}
	run(ctx, f, list, io.Discard, m.start)
	if m.alive != 0 {
		panic(fmt.Sprint(m.alive, " arms were left behind"))
	}
	return f
}

// abc returns a machine with arms a, b and c, of which c is twice as fast.
func abc() *machine {
	return &machine{models: map[string]*model{"a": {speed: 100}, "b": {speed: 100}, "c": {speed: 200}}}
}

func exactly(trials int) result.Settings {
	set := Defaults(1)
	set.Trials, set.Budget, set.Longer = trials, 0, 0
	return set
}

func normal(random *rand.Rand, noise float64) func() float64 {
	return func() float64 { return noise * random.NormFloat64() }
}

// inTurns runs a test that needs arms to be frozen, in made-up time.
func inTurns(t *testing.T, test func(*testing.T)) {
	t.Helper()
	if !canFreeze {
		t.Skip("this system cannot freeze a process")
	}
	synctest.Test(t, test)
}

func TestTurnsAreSeededAndEachRoundHasEveryArm(t *testing.T) {
	inTurns(t, func(t *testing.T) {
		order := func(seed uint64) []string {
			m := abc()
			m.models["c"].speed = 110
			m.run(t.Context(), exactly(2), seed, "abc")
			return m.turns
		}
		turns, set := order(1), exactly(2)
		if len(turns) != 2*3*int(set.Duration/set.Turn) || !slices.Equal(turns, order(1)) || slices.Equal(turns, order(2)) {
			t.Errorf("seed 1 gave %v, and seed 2 gave %v", turns, order(2))
		}
		for round := range slices.Chunk(turns, 3) {
			if slices.Sort(round); strings.Join(round, "") != "abc" {
				t.Errorf("a round ran %v", round)
			}
		}
	})
}

func TestTurnsSeeFivePercentThroughSwingsThatHideItFromWholeTrials(t *testing.T) {
	inTurns(t, func(t *testing.T) {
		verdict := func(set result.Settings) result.Verdict {
			m := abc()
			m.models["c"].speed = 105
			epoch := time.Now()
			m.swing = func() float64 { return 1 + 0.3*math.Sin(9*time.Since(epoch).Seconds()) }
			return m.run(t.Context(), set, 1, "ac").Results[0].Verdict
		}
		whole := exactly(10)
		whole.Turn = 0
		if a, b := verdict(exactly(10)), verdict(whole); a != result.Pays || b != result.Inconclusive {
			t.Errorf("in turns: %s; whole: %s", a, b)
		}
	})
}

func TestOtherArmsCatchUpWithOneThatOverruns(t *testing.T) {
	inTurns(t, func(t *testing.T) {
		m := abc()
		m.models["a"].overrun = 20 * time.Millisecond
		set := exactly(1)
		for _, arm := range m.run(t.Context(), set, 1, "ab").Results[0].Arms {
			if e := arm.Summary.Elapsed; e < set.Duration || e > set.Duration+20*time.Millisecond {
				t.Errorf("%s worked for %v", arm.Name, e)
			}
		}
		if len(m.turns) > 12 {
			t.Errorf("the arm that keeps time did not lengthen its turns: %v", m.turns)
		}
	})
}

func TestBudgetGoesToWhatIsNotYetClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		m.models["b"].luck = normal(rand.New(rand.NewPCG(1, 1)), 0.5)
		set, began := Defaults(3), time.Now()
		set.Budget, set.Longer = 30*time.Second, 0
		var trials []int
		for _, s := range m.run(t.Context(), set, 1, "ac", "ab", "aab", "abc").Results {
			trials = append(trials, len(s.Arms[0].Trials))
		}
		if trials[0] != minTrials || trials[1] < 30 || trials[2] < 20 || trials[3] > trials[2]/2 {
			t.Errorf("the contests had %v trials", trials)
		}
		if took := time.Since(began); took > set.Budget || took < set.Budget-time.Second {
			t.Errorf("took %v of %v", took, set.Budget)
		}
	})
}

func TestClearVerdictWaitsALittleForFiguresWorthQuoting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		a := m.models["a"]
		a.report, a.sweeps = `{"bytes_per_op": 1000}`, func() int64 { return 2 + 2*int64(a.started%2) }
		s := m.run(t.Context(), Defaults(1), 1, "ac").Results[0]
		if c := s.Comparisons[0].Changes[3]; len(s.Arms[0].Trials) != 8 || c.Of != result.CollectorTime || c.Direction != result.Lower {
			t.Errorf("after %d trials: %+v", len(s.Arms[0].Trials), c)
		}

		m = abc()
		m.models["c"] = &model{speed: 1000, luck: normal(rand.New(rand.NewPCG(1, 1)), 0.5)}
		if s := m.run(t.Context(), Defaults(1), 1, "ac").Results[0]; len(s.Arms[0].Trials) != 12 {
			t.Errorf("after %d trials: %+v", len(s.Arms[0].Trials), s.Comparisons[0].Interval)
		}
	})
}

func TestNearlyEvenArmsGetLongerTrials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := Defaults(2)
		for i, s := range abc().run(t.Context(), set, 1, "ac", "ab").Results {
			if got, want := s.Arms[0].Trials[0].Elapsed, []time.Duration{set.Duration, set.Longer}[i]; got != want {
				t.Errorf("the first trial of %s lasted %v, want %v", s.Name, got, want)
			}
		}
	})
}

func TestArmsThatAreFarFromEvenLoseNothingToTurns(t *testing.T) {
	inTurns(t, func(t *testing.T) {
		m := abc()
		m.models["a"].shape = func(_ *modelRunner, t *tally) { t.ops -= 150_000 } // 1.5 ms of each turn
		if s := m.run(t.Context(), Defaults(1), 1, "ac").Results[0]; math.Abs(s.Comparisons[0].Ratio-2) > 0.05 || s.Whole != "" {
			t.Errorf("got %+v, want a ratio of 2", s.Comparisons[0])
		}
	})
}

func TestEvenArmsTakeTurnsAgainAfterAnOddTrial(t *testing.T) {
	inTurns(t, func(t *testing.T) {
		m, set := abc(), exactly(5)
		m.models["a"].shape = func(r *modelRunner, t *tally) {
			if r.started == 1 {
				t.ops /= 2
			}
		}
		m.run(t.Context(), set, 1, "ab")
		if want := 2 * (1 + 5*int(set.Duration/set.Turn)); len(m.turns) != want {
			t.Errorf("%d turns, want %d: only the second trial runs whole", len(m.turns), want)
		}
	})
}

func TestEveryContestGetsAVerdictHoweverSmallTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set := Defaults(2)
		set.Budget = time.Millisecond
		if r := abc().run(t.Context(), set, 1, "ac", "ab").Results; r[0].Verdict != result.Pays || r[1].Verdict != result.NoDifference {
			t.Errorf("verdicts: %s and %s", r[0].Verdict, r[1].Verdict)
		}
	})
}

func TestArmsThatCannotTakeTurnsRunWhole(t *testing.T) {
	for why, spoil := range map[string]func(*machine){
		"a spends much of its time waiting":      func(m *machine) { m.models["a"].idle = true },
		"beside the other arms (address already": func(m *machine) { m.models["a"].alone, m.models["c"].alone = true, true },
	} {
		inTurns(t, func(t *testing.T) {
			m := abc()
			spoil(m)
			f := m.run(t.Context(), exactly(5), 1, "ac")
			if s := f.Results[0]; !strings.Contains(s.Whole, why) || s.Verdict != result.Pays || len(f.Failures) > 0 {
				t.Errorf("%q, %s, failures %v; want %q", s.Whole, s.Verdict, f.Failures, why)
			}
			if last := m.turns[len(m.turns)-10:]; strings.Count(strings.Join(last, ""), "a") != 5 || m.models["a"].started != 6 {
				t.Errorf("%d processes took turns %v", m.models["a"].started, m.turns)
			}
		})
	}
}

func TestFailedArmStopsAndTheOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		m.models["b"].dies = 3
		f := m.run(t.Context(), exactly(10), 1, "abc")
		s := f.Results[0]
		if m.models["b"].started != 3 || len(s.Arms[2].Trials) != 10 || s.Verdict != result.Pays || s.Comparisons[1].Reason != "a trial failed" {
			t.Errorf("b started %d times, and the comparisons are %+v", m.models["b"].started, s.Comparisons)
		}
		if want := []result.Failure{{Trial: "abc, b", Reason: "crashed"}}; !slices.Equal(f.Failures, want) {
			t.Errorf("failures = %v", f.Failures)
		}
	})
}

func TestArmThatFailsFastDoesNotWin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := abc()
		m.models["c"].report = `{"errors": 1000000}`
		if s := m.run(t.Context(), Defaults(1), 1, "ac").Results[0]; s.Verdict != result.Inconclusive || len(s.Arms[1].Trials) != minTrials {
			t.Errorf("got %+v after %d trials", s.Comparisons[0], len(s.Arms[1].Trials))
		}
	})
}

func TestInterruptKeepsAndJudgesFinishedTrials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		m := abc()
		m.swing = func() float64 {
			if m.models["c"].started == 8 { // the first trial is set aside
				cancel()
			}
			return 1
		}
		f := m.run(ctx, exactly(10), 1, "ac", "ab")
		if s := f.Results[0]; len(f.Results) != 1 || len(f.Failures) > 0 || len(s.Arms[0].Trials) != 6 || s.Verdict != result.Pays {
			t.Errorf("got %+v", f)
		}
	})
}
