package workpool

import (
	"cmp"
	"time"

	"github.com/basin/basin/workpool/internal/sched"
)

// A Pool runs tasks on reused goroutines. Make one with [New] or [Pool.Sub].
// Its methods may be called concurrently.
type Pool struct {
	core     *sched.Pool
	reporter *reporter // the tree's
}

// New returns a pool, or an error that names the field of cfg that is wrong.
// It starts no goroutines but MinWorkers.
func New(cfg Config) (*Pool, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	p := &Pool{reporter: &reporter{onPanic: cfg.OnPanic, onDrop: cfg.OnDrop, onStuck: cfg.OnStuck, stuckAfter: cfg.StuckAfter}}
	p.core = sched.New(cfg.engine(p.reporter), cfg.own().engine(p))
	return p, nil
}

// Sub returns a pool that has its own queue and runs its tasks in p's slots,
// which p shares out as its Share says. Sub-pools nest. The methods Stats,
// Wait, Pause and Close of p include them, and p keeps each until one of the
// two is closed. Sub returns [ErrClosed] if p is closed, or an error that
// names the field of cfg that is wrong.
func (p *Pool) Sub(cfg SubConfig) (*Pool, error) {
	parent := p.core.Config()
	if err := cfg.check(Share(parent.Share)); err != nil {
		return nil, err
	}
	cfg.TaskTimeout = cmp.Or(cfg.TaskTimeout, parent.TaskTimeout)
	sub := &Pool{reporter: p.reporter}
	sub.core = p.core.NewSub(cfg.engine(sub))
	if err := sub.core.Attach(); err != nil {
		return nil, err
	}
	return sub, nil
}

// Subs returns p's direct sub-pools, oldest first, but for those that have
// been closed and have drained.
func (p *Pool) Subs() []*Pool {
	var subs []*Pool
	for _, sub := range p.core.Subs() {
		subs = append(subs, sub.Config().Front.(*Pool))
	}
	return subs
}

// Name returns the name that the pool was configured with.
func (p *Pool) Name() string { return p.core.Config().Name }

// StuckAfter returns the [Config.StuckAfter] of the pool, or of the one at the top of its tree.
func (p *Pool) StuckAfter() time.Duration { return p.reporter.stuckAfter }

// Resize sets how many tasks may run at once; for an adaptive pool, it sets
// the ceiling. It does not block. After a decrease, running tasks carry on,
// with the nested tasks that they wait for, and nothing else starts until fewer
// than maxWorkers run. It returns [ErrClosed] if the pool is closed.
func (p *Pool) Resize(maxWorkers int) error {
	if maxWorkers <= 0 {
		return badField("Resize: maxWorkers", maxWorkers, "a positive number or Unlimited")
	}
	return p.core.Resize(maxWorkers)
}

// Pause stops the pool and its sub-pools from starting tasks. It does not
// block: tasks that are running carry on. New tasks are accepted until
// the queue is full. Pausing a closed pool does nothing. A task that waits for
// work in a paused pool keeps its slot meanwhile, as in any wait.
func (p *Pool) Pause() { p.core.SetPaused(true) }

// Resume undoes [Pool.Pause]. A sub-pool that was itself paused stays so.
func (p *Pool) Resume() { p.core.SetPaused(false) }

// Paused reports whether the pool, or one above it, is paused.
func (p *Pool) Paused() bool { return p.core.Paused() }
