package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/basin/basin/lab/cli"
	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/trial"
	"github.com/basin/basin/lab/present"
)

// The limits keep a result within result.MaxSize, and a slip of the finger from
// taking the machine or the day.
const (
	maxSweepTrials   = 25
	maxPoints        = 256
	maxWorkers       = 100_000
	maxQueue         = 1_000_000
	maxTasks         = 1_000_000_000
	minRate, maxRate = 0.01, 1e9
	minDuration      = time.Millisecond
	maxDuration      = load.MaxDuration
)

// within returns a usage error unless low <= value <= high.
func within[T cmp.Ordered](flag string, value, low, high T) error {
	if value >= low && value <= high {
		return nil
	}
	return cli.Usagef("%s must be from %v to %v, not %v", flag, low, high, value)
}

// or returns a flag's value, or its default if it was not given.
func or[T any](flag *T, fallback T) T {
	if flag == nil {
		return fallback
	}
	return *flag
}

// check returns the first mistake in an experiment, and names its field.
func check(e trial.Experiment) error {
	if t := e.Task; t.Op == nil && (t.Name != "" || t.Setup != nil || t.Teardown != nil) {
		return errors.New("field Task.Op is nil")
	}
	if len(e.Scenarios) == 0 && e.Task.Op == nil {
		return errors.New("it has neither Scenarios nor a Task")
	}
	scenarios := names{}
	for i, s := range e.Scenarios {
		field := fmt.Sprintf("field Scenarios[%d]", i)
		if err := scenarios.add(field, s.Name); err != nil {
			return err
		}
		if s.Concurrency < 0 || s.Concurrency > maxWorkers {
			return fmt.Errorf("%s.Concurrency must be from 0 to %d, not %d", field, maxWorkers, s.Concurrency)
		}
		if len(s.Arms) < 2 {
			return fmt.Errorf("%s.Arms needs at least two arms to compare", field)
		}
		arms := names{}
		for j, arm := range s.Arms {
			field := fmt.Sprintf("%s.Arms[%d]", field, j)
			if err := arms.add(field, arm.Name); err != nil {
				return err
			}
			if arm.Op == nil {
				return fmt.Errorf("%s.Op is nil", field)
			}
		}
	}
	return nil
}

// names holds names by their slugs, which become the names of files.
type names map[string]string

func (n names) add(field, name string) error {
	slug := present.Slug(name)
	if name == "" || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("%s.Name must be a line of text, not %q", field, name)
	}
	if other, ok := n[slug]; ok {
		return fmt.Errorf("%s.Name, %q, must differ from %q by more than case and punctuation", field, name, other)
	}
	n[slug] = name
	return nil
}
