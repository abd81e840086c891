package trial

import (
	"context"
	"time"

	"github.com/basin/basin/internal/tool/lab/load"
	"github.com/basin/basin/internal/tool/lab/result"
	"github.com/basin/basin/internal/tool/lab/work"
)

// A Point is a trial of sweep. Its task is the one of Mix and Get that is set,
// or else the experiment's own.
type Point struct {
	Load load.Config
	Mix  *work.Mix
	Get  *work.Get
}

// work returns what the point measures.
func (p *Point) work(e Experiment) Work {
	switch {
	case p.Mix != nil:
		return Work{Op: p.Mix.Op(p.Load.Seed)}
	case p.Get != nil:
		return Work{Op: p.Get.Op(p.Load.Workers)}
	}
	return e.Task
}

// measure runs the work, whose Setup has been called.
func (p *Point) measure(ctx context.Context, w Work) (result.Run, error) {
	return load.Run(ctx, p.Load, w.Op)
}

// longest returns the most time that measure should take.
func (p *Point) longest() time.Duration { return p.Load.Longest() }
