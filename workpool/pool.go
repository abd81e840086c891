package workpool

import (
	"cmp"
	"context"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/joinctx"
	"github.com/basin/basin/workpool/internal/share"
)

// A Pool runs tasks on reused goroutines. Make one with [New] or [Pool.Sub].
// Its methods may be called concurrently.
type Pool struct {
	// These never change.
	s            *scheduler
	parent       *Pool // nil for the root
	cfg          SubConfig
	path         string          // its ancestors' names and its own, as "root/sub"
	halt         *joinctx.Source // cancels running tasks when Shutdown gives up
	timings      *timings        // nil unless Config.Timings
	instrumented bool            // its tasks are timed or labelled
	background   context.Context // stands in for the context of a task that has none

	// The rest is guarded by s.mu.

	limit     int
	queueSize int
	paused    bool
	stop      stopState
	closing   bool // it was closed itself, not only through an ancestor
	n         counts

	// Tasks that have no slot. Each is in queued or in blocked, and also in
	// ready, in knocking or in a lane, according to what it waits for.
	queued   list.List[*entry] // accepted, oldest first
	blocked  list.List[*entry] // not yet accepted, oldest first
	ready    list.List[*entry] // accepted, and in need only of a slot
	knocking list.List[*entry] // not yet accepted, but could use a slot
	admitted int               // submitters that have been woken and have not yet run
	expiry   alarm             // enforces MaxQueueDelay

	resuming list.List[*worker] // tasks that need a slot here to end a nested wait
	groups   list.List[*Group]  // those that have not ended, for Shutdown to cancel
	emptied  chan struct{}      // if not nil, closed when nothing is left

	subs    list.List[*Pool]
	sibling list.Node[*Pool]    // in parent.subs
	shares  *share.Queue[*Pool] // nil until the first call to Sub
	own     share.Class[*Pool]  // the pool's own tasks, in shares
	class   share.Class[*Pool]  // the pool, in parent.shares
}

// New returns a pool, or an error that names the field of cfg that is wrong.
// It starts no goroutines but MinWorkers.
func New(cfg Config) (*Pool, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, defaultIdleTimeout)
	s := &scheduler{
		cfg:   cfg,
		epoch: time.Now().Add(-1),
		plain: cfg.Order == FIFO && cfg.MaxQueueDelay == 0 && cfg.StuckAfter == 0 &&
			!cfg.Timings && !cfg.Labels && !cfg.Adaptive,
	}
	s.reaper.ring = s.reap
	s.watch.alarm.ring = s.patrol
	s.root = newPool(s, nil, cfg.own())
	if cfg.Adaptive {
		s.tuner = newTuner(s)
	}
	s.mu.Lock()
	defer s.unlock()
	s.warmLocked()
	return s.root, nil
}

func newPool(s *scheduler, parent *Pool, cfg SubConfig) *Pool {
	p := &Pool{
		s:         s,
		parent:    parent,
		cfg:       cfg,
		path:      cfg.Name,
		halt:      joinctx.NewSource(context.Background()),
		limit:     cmp.Or(cfg.MaxWorkers, Unlimited),
		queueSize: max(cmp.Or(cfg.QueueSize, defaultQueueSize), 0),
	}
	if parent != nil {
		p.path = strings.Trim(parent.path+"/"+cfg.Name, "/")
	}
	p.expiry.ring = p.expire
	p.background = p.label(context.Background())
	p.instrumented = s.cfg.Timings || s.cfg.Labels || cfg.MaxQueueDelay > 0
	if s.cfg.Timings {
		p.timings = new(timings)
	}
	return p
}

// Name returns the name that the pool was configured with.
func (p *Pool) Name() string { return p.cfg.Name }

// Resize sets how many tasks may run at once; for an adaptive pool, it sets
// the ceiling. It does not block. After a decrease, running tasks carry on
// and nothing starts until fewer than maxWorkers run. It returns [ErrClosed]
// if the pool is closed.
func (p *Pool) Resize(maxWorkers int) error {
	if maxWorkers <= 0 {
		return badField("Resize: maxWorkers", maxWorkers, "a positive number or Unlimited")
	}
	p.s.mu.Lock()
	defer p.s.unlock()
	if p.stop != open {
		return ErrClosed
	}
	if t := p.s.tuner; t != nil && p.parent == nil {
		t.resizeLocked(maxWorkers)
	} else {
		p.setLimitLocked(maxWorkers)
	}
	return nil
}

func (p *Pool) setLimitLocked(limit int) {
	lowered := limit < p.limit
	if p.limit = limit; lowered {
		p.recallLocked()
	}
	p.settleLocked()
	p.s.warmLocked()
}

// Pause stops the pool and its sub-pools from starting tasks. It does not
// block: tasks that are running carry on. New tasks are accepted until
// the queue is full. Pausing a closed pool does nothing.
func (p *Pool) Pause() {
	p.s.mu.Lock()
	defer p.s.unlock()
	if p.stop == open {
		p.paused = true
		p.recallLocked()
		p.settleLocked()
	}
}

// Resume undoes [Pool.Pause]. A sub-pool that was itself paused stays so.
func (p *Pool) Resume() {
	p.s.mu.Lock()
	defer p.s.unlock()
	p.paused = false
	p.settleLocked()
}

// labelled is a context to which a pool has added its profile label.
type labelled struct {
	context.Context
	without context.Context
}

// label returns ctx with the pool's profile label, if labels are on, in place
// of any other pool's.
func (p *Pool) label(ctx context.Context) context.Context {
	if !p.s.cfg.Labels {
		return ctx
	}
	if l, ok := ctx.(*labelled); ok {
		ctx = l.without
	}
	return &labelled{pprof.WithLabels(ctx, pprof.Labels("pool", p.path)), ctx}
}
