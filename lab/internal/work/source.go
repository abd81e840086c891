// Package work makes the tasks that sweep's flags describe.
package work

import (
	"context"
	"errors"

	"github.com/basin/basin/lab/internal/load"
)

// A Source describes a task. The same value is sweep's flags, through its
// tags; what a trial is given, as JSON; and what a result records, through
// String. To add a kind of task, add a field and list it in task.
//
// A Source in which no flag was given stands for the program's own task.
type Source struct {
	Mix  Mix  `embed:""`
	HTTP HTTP `embed:""`
}

// A task is one kind of work.
type task interface {
	// given reports whether any of its flags was.
	given() bool
	// prepare checks the flags, and does once what all trials share.
	prepare() (notes []string, err error)
	op(load.Config) load.Op
	String() string
}

// task returns the kind of work whose flags were given, or nil.
func (s *Source) task() (chosen task, _ error) {
	for _, t := range []task{&s.Mix, &s.HTTP} {
		if t.given() && chosen != nil {
			return nil, errors.New("a request, which needs --url, cannot be mixed with --sleep, --cpu or --downstream")
		} else if t.given() {
			chosen = t
		}
	}
	return chosen, nil
}

// Prepare checks the flags and reads the files that they name. It returns what
// the user should know about them, and must be called before any other method.
func (s *Source) Prepare() (notes []string, _ error) {
	t, err := s.task()
	if t == nil {
		return nil, err
	}
	return t.prepare()
}

// Op returns the task for one run, or nil if that is the program's own.
func (s *Source) Op(c load.Config) load.Op {
	if t, _ := s.task(); t != nil {
		return t.op(c)
	}
	return nil
}

// String describes the task without anything that may be secret. It returns ""
// for the program's own.
func (s *Source) String() string {
	if t, _ := s.task(); t != nil {
		return t.String()
	}
	return ""
}

// Reach returns an error if the task needs a service that takes no connection.
// It sends no request.
func (s *Source) Reach(ctx context.Context) error {
	t, _ := s.task()
	if remote, ok := t.(interface{ reach(context.Context) error }); ok {
		return remote.reach(ctx)
	}
	return nil
}
