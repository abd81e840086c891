package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/basin/basin/lab/present"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/lab/turns"
)

const (
	// hangAfter is how long an arm may overrun before it is taken to be stuck.
	hangAfter = time.Minute
	// The default budget is so much for each workload, up to a most for all.
	budgetOfOne, budgetOfAll = 6 * time.Second, 11 * time.Minute
)

type options struct {
	run, arm         pattern
	trials           int
	duration, budget time.Duration
	warmup           time.Duration
	liveHeap         present.ByteSize
	seed             uint64
	cpuProfile       string
	list             bool
}

// A pattern matches whole names in either case. The zero value matches all.
type pattern struct{ re *regexp.Regexp }

func (p *pattern) set(expr string) (err error) {
	p.re, err = regexp.Compile("(?i)^(?:" + expr + ")$")
	return err
}

func (p *pattern) match(name string) bool { return p.re == nil || p.re.MatchString(name) }

// Main runs the workloads that args select, and returns the exit status: 1 if
// an arm failed or the run was interrupted, and 2 for wrong usage. A missed
// target is not a failure.
func Main(workloads []Workload, args []string, stdout, stderr io.Writer) int {
	var o options
	fs := flag.NewFlagSet("bench", flag.ContinueOnError)
	fs.SetOutput(stderr)
	fs.Func("run", "run only the workloads whose whole name matches `regexp`", o.run.set)
	fs.Func("arm", "run only the arms whose whole name matches `regexp`", o.arm.set)
	fs.DurationVar(&o.budget, "budget", 0, "`time` for the whole run, though every workload gets 5 trials (default 6s a workload, up to 11m)")
	fs.IntVar(&o.trials, "trials", 0, "take exactly this `number` of trials instead; an interval needs 5")
	fs.DurationVar(&o.duration, "time", 60*time.Millisecond, "measured `duration` of one arm in one trial, which is three turns")
	fs.DurationVar(&o.warmup, "warmup", 0, "least `duration` of an arm's warm-up, which goes on until it is steady")
	fs.Func("live-heap", "`size` of live data for the collector to trace in each arm, such as 64MiB", func(s string) error {
		return o.liveHeap.UnmarshalText([]byte(s))
	})
	fs.Uint64Var(&o.seed, "seed", 1, "`seed` for the order of the arms")
	fs.StringVar(&o.cpuProfile, "cpuprofile", "", "write one CPU profile of all trials to `file`; raise -time for more samples")
	fs.BoolVar(&o.list, "list", false, "list the workloads and their arms")
	if err := fs.Parse(args); errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	fail := func(status int, problem any) int {
		fmt.Fprintln(stderr, "bench:", problem)
		return status
	}
	if err := Validate(workloads); err != nil {
		return fail(1, err)
	}
	workloads = slices.DeleteFunc(slices.Clone(workloads), func(w Workload) bool {
		return !o.run.match(w.Name) || len(o.arms(&w)) == 0
	})
	switch {
	case fs.NArg() > 0:
		return fail(2, fmt.Sprintf("unexpected argument %q; choose workloads with -run", fs.Arg(0)))
	case o.trials < 0 || o.budget < 0 || o.warmup < 0 || o.duration < time.Millisecond:
		return fail(2, "-trials, -budget and -warmup must be positive, and -time at least 1ms")
	case o.trials > 0 && o.budget > 0:
		return fail(2, "give -trials or -budget, not both")
	case len(workloads) == 0:
		return fail(2, "nothing matches -run and -arm; see -list")
	case o.list:
		for _, w := range workloads {
			fmt.Fprintf(stdout, "%-20s %q\n", w.Name, o.arms(&w))
		}
		return 0
	}
	if err := o.measure(workloads, stdout, stderr); err != nil {
		return fail(1, err)
	}
	return 0
}

// arms returns the names of the selected arms of w.
func (o *options) arms(w *Workload) []string {
	var names []string
	for _, a := range w.Arms {
		if o.arm.match(a.Name) {
			names = append(names, a.Name)
		}
	}
	return names
}

func (o *options) settings(workloads int) result.Settings {
	set := result.Settings{Trials: o.trials, Duration: o.duration, Turn: o.duration / 3, Warmup: o.warmup, LiveHeap: int64(o.liveHeap), Timeout: hangAfter}
	if o.trials == 0 {
		set.Trials, set.Budget = turns.MaxTrials, cmp.Or(o.budget, min(time.Duration(workloads)*budgetOfOne, budgetOfAll))
	}
	return set
}

// measure runs the workloads and prints the report, also if it is interrupted.
func (o *options) measure(workloads []Workload, stdout, stderr io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	var profiles string
	if o.cpuProfile != "" {
		if profiles, err = os.MkdirTemp("", "basin-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(profiles)
	}
	f := &result.File{Seed: o.seed, Settings: o.settings(len(workloads))}
	var runs []*run
	var contests []turns.Contest
	for _, w := range workloads {
		r := &run{Workload: w}
		c := turns.Contest{Name: w.Name, Judge: r.look}
		for _, arm := range o.arms(&w) {
			env := append(os.Environ(), requestEnv+"="+string(Must(json.Marshal(request{w.Name, arm, f.Settings.Turn, f.Settings.LiveHeap, profiles}))))
			if w.Procs > 0 {
				env = append(env, fmt.Sprint("GOMAXPROCS=", w.Procs))
			}
			c.Arms = append(c.Arms, turns.Arm{Name: arm, Command: func() *exec.Cmd { return &exec.Cmd{Path: self, Env: env} }})
		}
		runs, contests = append(runs, r), append(contests, c)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	began := time.Now()
	turns.Run(ctx, f, contests, stderr)
	f.Elapsed = time.Since(began)
	fmt.Fprintln(stderr)
	report(stdout, f, runs)
	fmt.Fprint(stderr, present.Troubles(f))
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted")
	case len(f.Failures) > 0:
		return fmt.Errorf("%s failed", present.Count(len(f.Failures), "arm"))
	case profiles != "":
		return mergeProfiles(profiles, o.cpuProfile)
	}
	return nil
}

// mergeProfiles saves all the profiles in a directory as one.
func mergeProfiles(dir, name string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	var all []*profile.Profile
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return err
		}
		p, err := profile.ParseData(data)
		if err != nil {
			return err
		}
		all = append(all, p)
	}
	merged, err := profile.Merge(all)
	if err != nil {
		return err
	}
	var buf bytes.Buffer
	if err := merged.Write(&buf); err != nil {
		return err
	}
	return os.WriteFile(name, buf.Bytes(), 0o666)
}
