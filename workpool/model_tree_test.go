package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/workpool"
)

// With sub-pools, keys, groups and nesting, the documentation often allows more
// than one task to start next. So this model does not predict. Its tasks are
// puppets that report what happens to them, and after each step it checks every
// promise against those reports, which owe nothing to Stats.

func TestTreeOfPoolsKeepsItsPromises(t *testing.T) {
	for seed := range scaled(100) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, rand.New(rand.NewPCG(seed, 1)))
			defer w.finish()
			for w.step < 120 && !t.Failed() {
				w.act()
				synctest.Wait()
				w.check()
			}
		})
	}
}

type phase int

const (
	offered phase = iota // its submitter is blocked
	refused
	queued
	running // holds a slot, though perhaps blocked on the lock
	nesting // in a nested wait
	completed
	panicked
	dropped
	phases
)

// A puppet is a task that does as it is told.
type puppet struct {
	id       int
	pool     *branch
	parent   *puppet   // the task that waits for it
	children []*puppet // the tasks that it last started
	awaited  []*puppet // those of them that its latest wait is for
	line     *line     // its key or its group, if any
	cancel   func()    // if not nil, drops it
	orders   chan func(context.Context)
	phase    phase
	since    int  // the step at which it reached its phase
	plain    bool // it came from Group.Go
	busy     bool // carrying out an order
}

func (p *puppet) String() string { return fmt.Sprintf("task %d of %s", p.id, p.pool.Name()) }

func (p *puppet) unfinished() bool { return queued <= p.phase && p.phase <= nesting }

// A line is a key or a group: tasks of which only some may be open at once.
type line struct {
	width int
	keyed bool
	group *workpool.Group
	tasks []*puppet // in order of submission
}

func (l *line) count(is ...phase) (n int) {
	for _, p := range l.tasks {
		if slices.Contains(is, p.phase) {
			n++
		}
	}
	return n
}

// A branch is a pool or sub-pool.
type branch struct {
	*workpool.Pool
	parent           *branch
	limit, queueSize int
	rejects, paused  bool
	held             int // slots, after the previous step
	keyed            *workpool.Keyed[*line]
	keys             []*line
	group            *line
}

func (b *branch) within(ancestor *branch) bool {
	return b != nil && (b == ancestor || b.parent.within(ancestor))
}

type world struct {
	t        *testing.T
	r        *rand.Rand
	step     int
	branches []*branch
	lock     chan struct{} // a mutex that synctest can see; nil if tasks take none
	keyQueue int

	mu    sync.Mutex // guards the puppets
	tasks []*puppet
}

type puppetKey struct{}

func newWorld(t *testing.T, r *rand.Rand) *world {
	w := &world{t: t, r: r, keyQueue: pick(r, 0, 2, workpool.Unlimited)}
	if r.IntN(2) == 0 {
		w.lock = make(chan struct{}, 1)
	}
	queue := func() (int, workpool.Overflow) {
		return pick(r, workpool.NoQueue, 2, 6), pick(r, workpool.Block, workpool.Block, workpool.Reject)
	}
	cfg := workpool.Config{
		Name: "root", MaxWorkers: 1 + r.IntN(4), Timings: r.IntN(2) == 0, Order: pick(r, workpool.FIFO, workpool.FIFO, workpool.LIFO),
		Share:   pick(r, workpool.Fair, workpool.RoundRobin, workpool.Priority, workpool.ShortestFirst),
		OnPanic: func(ctx context.Context, _ *workpool.PanicError) { w.report(ctx, panicked) },
		OnDrop:  func(ctx context.Context, _ error) { w.report(ctx, dropped) },
	}
	cfg.QueueSize, cfg.Overflow = queue()
	root, err := workpool.New(cfg)
	must(t, err)
	w.add(&branch{Pool: root, limit: cfg.MaxWorkers, queueSize: cfg.QueueSize, rejects: cfg.Overflow == workpool.Reject})
	for i := range r.IntN(4) {
		sub := workpool.SubConfig{Name: fmt.Sprint("sub", i), Order: pick(r, workpool.FIFO, workpool.FIFO, workpool.LIFO)}
		sub.QueueSize, sub.Overflow = queue()
		b := &branch{parent: pick(r, w.branches...), limit: workpool.Unlimited, queueSize: sub.QueueSize, rejects: sub.Overflow == workpool.Reject}
		// A limit of its own is a second lock, and two locks can deadlock anything.
		if w.lock == nil && r.IntN(2) == 0 {
			b.limit = 1 + r.IntN(2)
			sub.MaxWorkers = b.limit
		}
		b.Pool, err = b.parent.Sub(sub)
		must(t, err)
		w.add(b)
	}
	return w
}

func (w *world) add(b *branch) {
	b.keyed = workpool.NewKeyed[*line](b.Pool)
	b.keyed.SetKeyQueue(w.keyQueue)
	b.keys = []*line{{width: 1, keyed: true}, {width: 1, keyed: true}}
	b.group = w.newGroup(background, b)
	w.branches = append(w.branches, b)
}

func (w *world) newGroup(ctx context.Context, b *branch) *line {
	l := &line{width: pick(w.r, 1, 2, 3, workpool.Unlimited)}
	if l.group, _ = b.Group(ctx); l.width != workpool.Unlimited {
		l.group.SetLimit(l.width)
	}
	return l
}

// String describes the pools and the unfinished tasks.
func (w *world) String() string {
	var s strings.Builder
	for _, b := range w.branches {
		fmt.Fprintf(&s, "%s: parent %d, limit %d, queue %d, paused %v\n", b.Name(), slices.Index(w.branches, b.parent), b.limit, b.queueSize, b.paused)
	}
	for _, p := range w.tasks {
		if p.unfinished() {
			fmt.Fprintf(&s, "%v: phase %d since %d, line %p, busy %v, waits for %v\n", p, p.phase, p.since, p.line, p.busy, p.awaited)
		}
	}
	return s.String()
}

func (w *world) fail(format string, args ...any) {
	w.t.Errorf("step %d: %s\n%s", w.step, fmt.Sprintf(format, args...), w)
}

func (w *world) newPuppet(b *branch, parent *puppet, l *line) *puppet {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := &puppet{id: len(w.tasks), pool: b, parent: parent, line: l, orders: make(chan func(context.Context))}
	if w.tasks = append(w.tasks, p); l != nil {
		l.tasks = append(l.tasks, p)
	}
	return p
}

// move takes p to a phase, which it must reach from one of those given.
func (w *world) move(p *puppet, to phase, from ...phase) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case to == queued && p.phase > queued:
		return // it started before its submitter heard
	case !slices.Contains(from, p.phase):
		w.fail("%v went from phase %d to %d", p, p.phase, to)
	}
	p.phase, p.since = to, w.step
}

func (w *world) report(ctx context.Context, outcome phase) {
	p := ctx.Value(puppetKey{}).(*puppet)
	if outcome == panicked {
		w.move(p, panicked, running)
	} else {
		w.move(p, dropped, queued)
	}
}

func (p *puppet) tag(ctx context.Context) context.Context {
	return context.WithValue(ctx, puppetKey{}, p)
}

// play is the body of every task.
func (w *world) play(ctx context.Context) error {
	p := ctx.Value(puppetKey{}).(*puppet)
	w.move(p, running, offered, queued)
	for order := range p.orders {
		order(ctx)
	}
	w.move(p, completed, running)
	return nil
}

func (w *world) playDetached(ctx context.Context) { _ = w.play(ctx) }

func (w *world) playAsync(ctx context.Context) (int, error) { return 0, w.play(ctx) }

// choose returns a random task for which ok holds, or nil.
func (w *world) choose(ok func(*puppet) bool) *puppet {
	w.mu.Lock()
	defer w.mu.Unlock()
	if some := slices.DeleteFunc(slices.Clone(w.tasks), func(p *puppet) bool { return !ok(p) }); len(some) > 0 {
		return pick(w.r, some...)
	}
	return nil
}

func awaitsOrders(p *puppet) bool { return p.phase == running && !p.busy }

// act takes one random step.
func (w *world) act() {
	b, p := pick(w.r, w.branches...), w.choose(awaitsOrders)
	switch op := w.r.IntN(100); {
	case op < 35:
		w.submit(b)
	case op < 55 && p != nil && (p.parent == nil || p.parent.parent == nil):
		w.nest(p, b)
	case op < 58 && p != nil && (p.line == nil || p.line.keyed): // a panic would fail a group
		p.orders <- func(context.Context) { panic(errBoom) }
	case op < 86 && p != nil:
		close(p.orders)
	case op < 90:
		if p := w.choose(func(p *puppet) bool { return p.phase == queued && p.cancel != nil }); p != nil {
			p.cancel()
			synctest.Wait()
			w.move(p, dropped, dropped)
		}
	case op < 93 && b.limit != workpool.Unlimited:
		b.limit = 1 + w.r.IntN(4)
		must(w.t, b.Resize(b.limit))
	case op < 95:
		b.paused = true
		b.Pause()
	default:
		b.paused = false
		b.Resume()
	}
}

// submit offers b a task from outside the pool.
func (w *world) submit(b *branch) {
	var l *line
	kind := w.r.IntN(8)
	if kind == 5 && b.rejects { // a refusal would fail the group
		kind = 0
	}
	switch kind {
	case 3, 4:
		l = pick(w.r, b.keys...)
	case 5, 6, 7:
		l = b.group
	}
	p := w.newPuppet(b, nil, l)
	p.plain = kind > 5
	ctx := p.tag(background)
	if kind == 2 && !b.rejects {
		ctx, p.cancel = context.WithCancel(ctx)
	}
	w.mu.Lock()
	mayBeFull := w.mayBeFull(p)
	w.mu.Unlock()
	go func() {
		var err error
		switch {
		case p.cancel != nil:
			workpool.Async(ctx, b.Pool, w.playAsync)
		case kind == 1:
			err = b.TrySubmit(ctx, w.playDetached)
		case kind == 3:
			err = b.keyed.Submit(ctx, l, w.playDetached)
		case kind == 4:
			err = b.keyed.TrySubmit(ctx, l, w.playDetached)
		case kind == 5:
			l.group.Submit(ctx, w.play)
		case p.plain:
			l.group.Go(func() error { return w.play(ctx) })
		default:
			err = b.Submit(ctx, w.playDetached)
		}
		if err == nil {
			w.move(p, queued, offered)
			return
		}
		w.move(p, refused, offered)
		if !errors.Is(err, workpool.ErrFull) || !mayBeFull {
			w.fail("%v was refused, though there was room: %v", p, err)
		}
	}()
}

// nest has p start tasks on b and wait for them, perhaps holding the lock.
func (w *world) nest(p *puppet, b *branch) {
	kind, locks := w.r.IntN(4), w.lock != nil && p.parent == nil && w.r.IntN(2) == 0
	var l *line
	children := make([]*puppet, 1)
	switch {
	case kind == 1:
		children = make([]*puppet, 1+w.r.IntN(3))
		l = &line{width: pick(w.r, len(children), workpool.Unlimited)}
	case kind == 2:
		children = make([]*puppet, 2)
	// Waiting for a key while holding a key or the lock could close a cycle.
	case kind == 3 && !locks && p.parent == nil && p.line == nil && w.keyQueue == workpool.Unlimited:
		l = pick(w.r, b.keys...)
	default:
		kind = 0
	}
	p.busy = true
	p.orders <- func(ctx context.Context) {
		if locks {
			w.lock <- struct{}{}
			defer func() { <-w.lock }()
		}
		for i := range children {
			children[i] = w.newPuppet(b, p, l)
			w.move(children[i], queued, offered) // a nested submission is never refused
		}
		w.mu.Lock()
		p.children = children
		w.mu.Unlock()
		wait := func(f func() error, awaited ...*puppet) {
			w.mu.Lock()
			p.awaited = awaited
			w.mu.Unlock()
			w.move(p, nesting, running)
			if err := f(); err != nil && !errors.Is(err, errBoom) {
				w.fail("the wait of %v: %v", p, err)
			}
			w.move(p, running, nesting)
		}
		switch first := children[0].tag(ctx); kind {
		case 0:
			wait(func() error { return b.Do(first, w.play) }, children...)
		case 1:
			g, ctx := b.Group(ctx)
			if l.width != workpool.Unlimited {
				g.SetLimit(l.width)
			}
			for _, c := range children {
				g.Submit(c.tag(ctx), w.play)
			}
			wait(g.Wait, children...)
		case 2:
			for i, f := range []*workpool.Future[int]{workpool.Async(first, b.Pool, w.playAsync), workpool.Async(children[1].tag(ctx), b.Pool, w.playAsync)} {
				wait(func() error { _, err := f.Wait(ctx); return err }, children[i])
			}
		case 3:
			wait(func() error { return b.keyed.Do(first, l, w.play) }, children...)
		}
		w.mu.Lock()
		p.busy = false
		w.mu.Unlock()
	}
}

// finish ends each task as it starts. All must do so, whatever they hold.
func (w *world) finish() {
	for _, b := range w.branches {
		b.paused = false
		b.Resume()
	}
	for synctest.Wait(); ; synctest.Wait() {
		p := w.choose(awaitsOrders)
		if p == nil {
			break
		}
		close(p.orders)
	}
	if p := w.choose(func(p *puppet) bool { return p.unfinished() || p.phase == offered }); p != nil {
		w.t.Fatalf("deadlock: %+v\n%s", w.branches[0].Stats(), w)
	}
	w.check()
	for _, b := range w.branches {
		must(w.t, b.group.group.Wait())
	}
	must(w.t, w.branches[0].Close())
}
