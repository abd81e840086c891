package task

import (
	"context"
	"errors"
	"time"

	"github.com/basin/basin/workpool/internal/joinctx"
)

// A Runner calls the tasks that follow one another in a slot, and keeps the outcome of the last.
type Runner[F any] struct {
	Count int   // how many it has been given
	Err   error // what the task returned
	Late  bool  // it timed out

	lastTimed int       // the last task to have a timeout, counting from 1
	deadline  time.Time // for the one after that
}

// Run calls a task, whose context is c, in the frame f. depth is how deeply it is nested.
func (r *Runner[F]) Run(run func(context.Context) error, c *Call[F], f *F, depth int) {
	var err error
	if c == nil {
		err = run(nil)
	} else {
		if c.frame.Store(f); c.origin.timeout == 0 {
			err = run(c)
		} else {
			err = r.runTimed(run, c, depth)
		}
		c.End()
	}
	if err != nil {
		r.Fail(err)
	}
}

// runTimed calls run with a timeout. One reading of the clock serves as the end of a task
// and the start of the next, though not for so long that the wall clock could drift.
func (r *Runner[F]) runTimed(run func(context.Context) error, c *Call[F], depth int) error {
	timeout := c.origin.timeout
	if r.lastTimed != r.Count-1 || r.Count%64 == 1 {
		r.deadline = time.Now().Add(timeout)
	}
	ctx := new(joinctx.Timeout)
	ctx.Init(c, r.deadline)
	defer func() {
		left := ctx.Cancel()
		r.Late, r.deadline, r.lastTimed = left <= 0, r.deadline.Add(timeout-left), r.Count
	}()
	if depth%32 == 31 {
		ctx.Done() // or Err would look at every context of a deep nest
	}
	return run(ctx)
}

// Fail records that the task returned err.
func (r *Runner[F]) Fail(err error) {
	r.Err, r.Late = err, r.Late || errors.Is(err, context.DeadlineExceeded)
}

// Failed reports whether the task returned an error or timed out.
func (r *Runner[F]) Failed() bool { return r.Err != nil || r.Late }
