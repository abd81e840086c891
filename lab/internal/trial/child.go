package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/internal/loop"
	"github.com/basin/basin/lab/result"
)

// Requested reports whether this process was started to run a trial.
func Requested() bool { return child.Requested() }

// Serve runs the trial that this process was started for, and exits.
func Serve(e Experiment) {
	var s Spec
	if err := json.NewDecoder(os.Stdin).Decode(&s); err != nil {
		child.Connect().Exit("", fmt.Errorf("reading the trial from standard input: %w", err))
	}
	runtime.MemProfileRate = 0 // until a profile starts
	child.Hold(s.LiveHeap)

	c := child.Connect()
	run, err := s.run(c, e)
	report, jsonErr := json.Marshal(run)
	c.Exit(string(report), errors.Join(err, jsonErr))
}

func (s Spec) run(c *child.Conn, e Experiment) (run result.Run, err error) {
	w, callers := s.find(e)
	if w.Op == nil {
		return run, errors.New("not found: the program must build the same experiment each time it starts")
	}
	ctx := context.Background()
	if w.Setup != nil {
		if err := w.Setup(ctx); err != nil {
			return run, fmt.Errorf("Setup: %w", err) //nolint:staticcheck // the name of a field
		}
		runtime.GC()
	}
	if s.Point != nil {
		for t, ok := c.Next(); ok; t, ok = c.Next() {
			if !t.Warm { // a point has a warm-up of its own
				run, err = s.Point.measure(ctx, w)
			}
			c.Done(run.Completed, run.Elapsed)
		}
	} else {
		run.Metrics, err = s.Arm.takeTurns(c, loop.New(ctx, w.Op, callers))
	}
	if err != nil {
		err = fmt.Errorf("the work: %w", err)
	}
	if w.Teardown != nil {
		if failure := w.Teardown(); failure != nil {
			err = errors.Join(err, fmt.Errorf("Teardown: %w", failure)) //nolint:staticcheck // the name of a field
		}
	}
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

// takeTurns returns the figures of the turns that count.
func (a *Arm) takeTurns(c *child.Conn, l *loop.Loop) (m result.Metrics, err error) {
	defer l.Close()
	t, ok := c.Next()
	for ; ok && t.Warm; t, ok = c.Next() {
		c.Done(l.Warm(c))
	}
	err = profile(a.Profile, func() {
		l.Reset()
		for ; ok; _, ok = c.Next() {
			c.Done(l.Turn(c))
		}
		m = l.Metrics()
	})
	return m, err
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
