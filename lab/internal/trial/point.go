package trial

import (
	"context"
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/internal/load"
	"github.com/basin/basin/lab/internal/steady"
	"github.com/basin/basin/lab/internal/work"
	"github.com/basin/basin/lab/result"
)

// A Point is a trial of sweep.
type Point struct {
	Load   load.Config
	Source work.Source
	// Allocates is the most bytes a second that any earlier trial did.
	Allocates float64
}

// work returns the experiment's own task, or one with nothing to set up if the
// source has a task of its own.
func (p *Point) work(e Experiment) Work {
	if op := p.Source.Op(p.Load); op != nil {
		return Work{Op: func(ctx context.Context) error { return op(ctx, 0) }}
	}
	return e.Task
}

// measure runs the work, whose Setup has been called.
func (p *Point) measure(ctx context.Context, w Work) (result.Run, error) {
	op := p.Source.Op(p.Load)
	if op == nil {
		op = func(ctx context.Context, _ int64) error { return w.Op(ctx) }
	}
	c := p.Load
	if collection := new(child.Heap).Age(p.Allocates); p.Allocates > steady.Brisk {
		c.Duration = max(c.Duration, min(steady.Span(collection), c.Stretch))
	}
	return load.Run(ctx, c, op)
}

// longest returns the most time that measure should take.
func (p *Point) longest() time.Duration { return p.Load.Longest() }
