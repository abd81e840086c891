package sched

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/basin/basin/internal/base/list"
	"github.com/basin/basin/workpool/internal/alarm"
	"github.com/basin/basin/workpool/internal/nest"
	"github.com/basin/basin/workpool/internal/park"
	"github.com/basin/basin/workpool/internal/share"
	"github.com/basin/basin/workpool/internal/task"
	"github.com/basin/basin/workpool/internal/tuner"
)

// Unlimited is a limit or a size that is never reached.
const Unlimited = math.MaxInt

// Overflow says what a full pool does with another task.
type Overflow int8

// These mean what they do in package workpool.
const (
	Block Overflow = iota
	Reject
	CallerRuns
	DropOldest
)

// PoolConfig holds the settings that each pool has for itself.
type PoolConfig struct {
	Name          string
	Limit         int
	QueueSize     int
	Overflow      Overflow
	LIFO          bool
	MaxQueueDelay time.Duration
	TaskTimeout   time.Duration
	Share         share.Policy // among its sub-pools
	Weight        int          // in its parent
	Priority      int          // in its parent
	// Front is the value that stands for the pool outside this package.
	Front any
}

// A Pool is a queue and a limit, in a tree of pools.
type Pool struct {
	// These never change.
	task.Origin[frame]
	s       *scheduler
	parent  *Pool // nil for the root
	cfg     PoolConfig
	stamped bool // it needs to know when its tasks were accepted
	plain   bool // it is a root whose tasks need no clock, timeout or label
	timed   bool // it needs to know when they start

	// These seldom do.
	paused  bool
	stop    stopState
	closing bool // it was closed itself, not only through an ancestor

	queue

	slots  nest.Limit
	size   atomic.Int64 // slots.Max, for those without the lock
	convoy park.Convoy  // of its doers
	n      counts
	meters *meters // nil unless tasks are timed or watched

	all    nest.Set         // its tasks and its sub-pools'
	whole  *Set             // stands for those, once somebody has waited for them
	groups list.List[*Set]  // the sets that must hear of its end
	sinks  list.List[*Sink] // those that must hear when it begins to close

	subs    list.List[*Pool]
	working list.List[*Pool]   // the subs that have work, or have a sub that does
	share   *share.Node[*Pool] // nil for a root that has never had a sub-pool
	*branch                    // nil for the root
}

// A branch has the places of a sub-pool in its parent.
type branch struct{ inSubs, inWorking list.Node[*Pool] }

// New returns the root of a new tree.
func New(cfg Config, own PoolConfig) *Pool {
	s := &scheduler{cfg: cfg, epoch: time.Now().Add(-1)}
	s.crew.Work, s.reaper.Ring = s.work, s.reap
	if cfg.StuckAfter > 0 {
		s.patrol = &alarm.Alarm{Ring: s.reportStuck}
	}
	s.root = newPool(s, nil, own)
	limit := own.Limit
	if cfg.Adaptive {
		s.tuner, limit = tuner.New(tuned{s}, cfg.MinWorkers, limit, &s.crew.Alive)
	}
	s.root.Locked(func() { s.root.setLimit(limit) })
	return s.root
}

func newPool(s *scheduler, parent *Pool, cfg PoolConfig) *Pool {
	p := &Pool{
		s:       s,
		parent:  parent,
		cfg:     cfg,
		stamped: s.cfg.Timings || cfg.MaxQueueDelay > 0 || cfg.LIFO && cfg.Overflow == DropOldest,
	}
	p.timed = p.stamped || s.cfg.StuckAfter > 0
	p.plain = parent == nil && !p.timed && !s.cfg.Labels && !s.cfg.Adaptive && cfg.TaskTimeout == 0
	p.storeLimit(cfg.Limit)
	var (
		above  *nest.Limit
		origin *task.Origin[frame]
	)
	if parent != nil {
		p.branch, above, origin = new(branch), &parent.slots, &parent.Origin
	}
	p.Init(origin, cfg.Name, cfg.TaskTimeout, s.cfg.Labels)
	p.slots.Init(&s.nest, above, &p.all, func() { p.guardLimit(); p.update() })
	p.all.Init(&p.slots, (*poolQueue)(p))
	if cfg.MaxQueueDelay > 0 {
		p.expiry = &alarm.Alarm{Ring: p.expire}
	}
	if s.cfg.Timings || s.cfg.StuckAfter > 0 {
		p.meters = new(meters)
		if parent != nil {
			p.meters.total.Parent = &parent.meters.total
		}
	}
	return p
}

// Config returns what the pool was made with.
func (p *Pool) Config() *PoolConfig { return &p.cfg }

// NewSub returns a pool to go under p. It is unusable until Attach succeeds.
func (p *Pool) NewSub(cfg PoolConfig) *Pool { return newPool(p.s, p, cfg) }

// Attach adds a new sub-pool to its parent, or returns ErrClosed.
func (p *Pool) Attach() error {
	s, parent := p.s, p.parent
	s.Lock()
	defer s.Unlock()
	if parent.stop != open {
		return ErrClosed
	}
	if parent.share == nil {
		parent.share = share.NewRoot(parent, s.clock)
	}
	if parent.subs.Len() == 0 {
		s.exactShares = s.exactShares || parent.cfg.Share != share.Fair
		s.shutGates()
		parent.share.Divide(parent.cfg.Share, parent.n.running)
	}
	p.share = parent.share.Add(p, p.cfg.Weight, p.cfg.Priority)
	parent.subs.PushBack(&p.inSubs, p)
	p.settle()
	return nil
}

// Subs returns p's direct sub-pools, oldest first.
func (p *Pool) Subs() []*Pool {
	p.s.Lock()
	defer p.s.Unlock()
	return slices.Collect(p.subs.All())
}

// tree returns p and all its descendants.
func (p *Pool) tree() []*Pool {
	tree := []*Pool{p}
	for i := 0; i < len(tree); i++ {
		tree = slices.AppendSeq(tree, tree[i].subs.All())
	}
	return tree
}

// within reports whether p is ancestor or one of its descendants. A nil p is
// within nothing. It needs no lock.
func (p *Pool) within(ancestor *Pool) bool {
	for p != nil && p != ancestor {
		p = p.parent
	}
	return p != nil
}

// Reach returns how many tasks p can run at once: the lowest limit among it
// and its ancestors. It needs no lock.
func (p *Pool) Reach() int {
	limit := Unlimited
	for q := p; q != nil; q = q.parent {
		limit = min(limit, q.limit())
	}
	return limit
}

func (p *Pool) limit() int { return int(p.size.Load()) }

func (p *Pool) storeLimit(limit int) {
	p.slots.Max = limit
	p.size.Store(int64(limit))
}

// Resize sets the limit, or the ceiling of an adaptive pool.
func (p *Pool) Resize(limit int) error {
	p.s.Lock()
	defer p.s.Unlock()
	if p.stop != open {
		return ErrClosed
	}
	if t := p.s.tuner; t != nil && p.parent == nil {
		t.Resize(limit)
	} else {
		p.setLimit(limit)
	}
	return nil
}

func (p *Pool) setLimit(limit int) {
	p.storeLimit(limit)
	p.s.shutGates()
	p.settle()
	p.s.crew.Bound(p.s.cfg.MinWorkers, p.s.root.limit())
	p.s.armReaper()
}

// SetPaused pauses or resumes p, unless it is closed.
func (p *Pool) SetPaused(paused bool) {
	p.s.Lock()
	defer p.s.Unlock()
	if p.stop == open {
		p.s.takeBack()
		p.s.shutGates()
		p.setState(open, paused)
		p.settle()
	}
}

// setState pauses, resumes or stops p. The caller must then settle it.
func (p *Pool) setState(stop stopState, paused bool) {
	if p.paused && !paused {
		for _, q := range p.tree() { // their tasks may have hosts that they could not use
			for set := range q.line.All() {
				set.nest.Touch()
			}
			q.slots.Touch()
		}
	}
	p.stop, p.paused, p.slots.Halted = stop, paused, paused || stop == abandoned
}

// Paused reports whether p or an ancestor is paused.
func (p *Pool) Paused() bool {
	p.s.Lock()
	defer p.s.Unlock()
	for q := p; q != nil; q = q.parent {
		if q.paused {
			return true
		}
	}
	return false
}
