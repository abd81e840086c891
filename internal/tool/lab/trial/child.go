package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"time"

	"github.com/basin/basin/internal/tool/lab/loop"
	"github.com/basin/basin/internal/tool/lab/result"
)

// Requested reports whether this process was started to run a trial.
func Requested() bool { return os.Getenv(outcomeVariable) != "" }

// Serve runs the trial that this process was started for, and exits.
func Serve(e Experiment) {
	c := &child{file: os.Getenv(outcomeVariable)}
	os.Unsetenv(outcomeVariable)
	if err := json.NewDecoder(os.Stdin).Decode(&c.Spec); err != nil {
		c.exit(result.Run{}, fmt.Errorf("reading the trial from standard input: %w", err))
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the parent does
		os.Remove(c.file)
		killGroup(os.Getpid())
		os.Exit(1)
	}()
	c.exit(c.run(e))
}

type child struct {
	Spec
	file    string
	exiting sync.Mutex // never unlocked
}

// exit reports the outcome. An error's first line is the reason, and any others
// join the trial's output.
func (c *child) exit(run result.Run, err error) {
	c.exiting.Lock()
	o := outcome{Run: run}
	if err != nil {
		var rest string
		o.Error, rest, _ = strings.Cut(err.Error(), "\n")
		fmt.Fprintln(os.Stderr, rest)
	}
	data, err := json.Marshal(o)
	if err == nil {
		err = os.WriteFile(c.file, data, 0o600)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// stage runs f. If f overruns by the timeout, the process exits and shows what
// every goroutine was doing.
func (c *child) stage(name string, planned time.Duration, f func() error) error {
	watchdog := time.AfterFunc(planned+c.Timeout, func() {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder never fails
		c.exit(result.Run{}, fmt.Errorf("hung: %s overran by %v (see --timeout)\n%s", name, c.Timeout, &stacks))
	})
	defer watchdog.Stop()
	if err := f(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (c *child) run(e Experiment) (run result.Run, err error) {
	w, callers := c.find(e)
	if w.Op == nil {
		return run, errors.New("not found: the program must build the same experiment each time it starts")
	}
	runtime.MemProfileRate = 0 // until a profile starts
	live := newHeap(c.LiveHeap)
	defer runtime.KeepAlive(live)

	ctx := context.Background()
	if w.Setup != nil {
		if err := c.stage("Setup", 0, func() error { return w.Setup(ctx) }); err != nil {
			return run, err
		}
	}
	if w.Teardown != nil {
		defer func() { err = errors.Join(err, c.stage("Teardown", 0, w.Teardown)) }()
	}
	runtime.GC()
	err = c.stage("the work", c.longest(), func() (err error) {
		if c.Point != nil {
			run, err = c.Point.measure(ctx, w)
			return err
		}
		l := loop.Warm(ctx, w.Op, callers, c.Arm.Warmup)
		return profile(c.Arm.Profile, func() { run.Metrics = l.Run(ctx, c.Arm.Duration) })
	})
	return run, err
}

// find returns the work to measure and, for an arm, the number of its callers.
func (s Spec) find(e Experiment) (w Work, callers int) {
	if s.Point != nil {
		return s.Point.work(e), 0
	}
	for _, scenario := range e.Scenarios {
		for _, arm := range scenario.Arms {
			if scenario.Name == s.Arm.Scenario && arm.Name == s.Arm.Arm {
				return arm, max(scenario.Concurrency, 1)
			}
		}
	}
	return Work{}, 0
}

// profile runs f, and writes its CPU and allocation profiles if path is set.
func profile(path string, f func()) error {
	if path == "" {
		f()
		return nil
	}
	var cpu, allocs strings.Builder
	if err := pprof.StartCPUProfile(&cpu); err != nil {
		return err
	}
	runtime.MemProfileRate = 512 << 10 // the runtime's default
	f()
	pprof.StopCPUProfile()
	runtime.GC() // publishes the latest allocations
	return errors.Join(
		pprof.Lookup("allocs").WriteTo(&allocs, 0),
		os.WriteFile(path+".cpu.pprof", []byte(cpu.String()), 0o666),
		os.WriteFile(path+".allocs.pprof", []byte(allocs.String()), 0o666))
}
