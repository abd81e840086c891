package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool"
)

// workConfigs cover each Overflow, Order and Share, and each kind of queue.
var workConfigs = []workpool.Config{
	{Name: "plain", MaxWorkers: 16, MinWorkers: 2, QueueSize: 64},
	{Name: "single", MaxWorkers: 1, QueueSize: workpool.NoQueue},
	{Name: "inline", MaxWorkers: 2, QueueSize: 4, Overflow: workpool.CallerRuns},
	{Name: "reject", MaxWorkers: 4, QueueSize: 8, Overflow: workpool.Reject, Timings: true, Labels: true},
	{Name: "shed", MaxWorkers: 4, QueueSize: 16, Overflow: workpool.DropOldest, Order: workpool.LIFO, MaxQueueDelay: 2 * time.Millisecond},
	{Name: "adaptive", MaxWorkers: 64, QueueSize: 256, Adaptive: true},
	{Name: "fair", MaxWorkers: 8, QueueSize: 32, StuckAfter: 100 * time.Millisecond, OnStuck: func(workpool.Stuck) {}},
	{Name: "turns", MaxWorkers: 4, QueueSize: 32, Share: workpool.RoundRobin},
	{Name: "priority", MaxWorkers: 4, QueueSize: 32, Share: workpool.Priority},
	{Name: "shortest", MaxWorkers: 4, QueueSize: workpool.Unlimited, Share: workpool.ShortestFirst},
}

// A family is a pool and its sub-pools, and the soak's own count of their tasks.
type family struct {
	*workLoad
	ledger
	cfg     workpool.Config
	members []*member // the first is the root

	lock sync.Mutex // held by some tasks across a nested wait

	working             atomic.Int64 // tasks that certainly hold a slot
	hurried             atomic.Int64 // how many more than the limit may; see chain
	ran, panicked, shed atomic.Uint64
}

// A member is one pool of a family.
type member struct {
	*family
	pool    *workpool.Pool
	keyed   *workpool.Keyed[*lane]
	bound   *workpool.Bound[func()]
	batcher *workpool.Batcher[*ticket]
	// lossy means that the pool may drop any task. It gets only those with a
	// context, so that OnDrop can say which.
	lossy bool
}

type workLoad struct {
	books    *books
	chores   []func(dice) // uses of the other pools, for tasks to do
	families []*family
}

func newWorkLoad(b *books, chores ...func(dice)) *workLoad {
	l := &workLoad{books: b, chores: chores}
	for _, cfg := range workConfigs {
		l.families = append(l.families, l.newFamily(cfg, false))
	}
	return l
}

// newFamily makes the pools. Those of a doomed family may see a Shutdown expire.
func (l *workLoad) newFamily(cfg workpool.Config, doomed bool) *family {
	f := &family{workLoad: l}
	cfg.IdleTimeout = idleTimeout
	cfg.OnPanic = func(_ context.Context, err *workpool.PanicError) {
		f.panicked.Add(1)
		l.books.panics.Add(1)
		if !errors.Is(err, errPlanned) && !strings.Contains(err.Error(), "Goexit") {
			l.books.report(strayPanic, "%s: %v\n%s", cfg.Name, err, err.Stack)
		}
	}
	cfg.OnDrop = func(ctx context.Context, _ error) {
		f.shed.Add(1)
		l.books.drops.Add(1)
		if t := ticketOf(ctx); t != nil {
			t.drops.Add(1)
		}
	}
	f.cfg = cfg
	root := f.newMember(must(workpool.New(cfg)), doomed || cfg.MaxQueueDelay > 0)
	f.members = []*member{root}
	if cfg.Share != workpool.Fair || cfg.Name == "fair" {
		sub := workpool.SubConfig{Name: "favoured", QueueSize: 16}
		switch cfg.Share {
		case workpool.Fair, workpool.RoundRobin:
			sub.Weight = 3
		case workpool.Priority:
			sub.Priority = 1
		}
		favoured := must(root.pool.Sub(sub))
		f.members = append(f.members,
			f.newMember(favoured, doomed),
			f.newMember(must(favoured.Sub(workpool.SubConfig{Name: "inner", MaxWorkers: 2, QueueSize: 4, Overflow: workpool.Reject})), doomed),
			f.newMember(must(root.pool.Sub(workpool.SubConfig{Name: "shed", QueueSize: 4, Overflow: workpool.DropOldest})), true))
	}
	return f
}

func (f *family) newMember(p *workpool.Pool, lossy bool) *member {
	keyed := workpool.NewKeyed[*lane](p)
	keyed.SetKeyQueue(8)
	return &member{f, p, keyed, workpool.Bind(p, func(fn func()) { fn() }), f.newBatcher(p), lossy}
}

// newBatcher returns a batcher that marks an item's ticket as run if it is
// flushed, and as dropped if it is reported without having been.
func (f *family) newBatcher(p *workpool.Pool) *workpool.Batcher[*ticket] {
	var flushes atomic.Int64
	return must(workpool.NewBatcher(p, workpool.BatchConfig[*ticket]{
		MaxItems: 8, MaxPending: 32, MaxDelay: time.Millisecond, Ordered: f.cfg.MaxWorkers%8 == 0,
		Flush: func(_ context.Context, batch []*ticket) error {
			f.ran.Add(1)
			f.books.items.Add(uint64(len(batch)))
			for _, t := range batch {
				t.runs.Add(1)
			}
			if flushes.Add(1)%50 == 0 {
				panic(errPlanned)
			}
			return nil
		},
		OnError: func(batch []*ticket, err error) {
			for _, t := range batch {
				if !errors.Is(err, errPlanned) {
					t.drops.Add(1)
				}
			}
		},
	}))
}

func (l *workLoad) actors() []func(dice) {
	actors := []func(dice){l.visit, l.liveBriefly, l.liveBriefly}
	for _, f := range l.families {
		actors = append(actors, f.submit, f.submit, f.submit, f.disturb)
	}
	return actors
}

// submit makes its call on a goroutine of its own, which a task of Do may end with Goexit.
func (f *family) submit(d dice) {
	var call sync.WaitGroup
	call.Go(func() { pick(d, f.members...).call(context.Background(), d, 0, nil) })
	call.Wait()
}

// disturb resizes or pauses a pool.
func (f *family) disturb(d dice) {
	p := pick(d, f.members...).pool
	if d.oneIn(8) {
		p.Pause()
		time.Sleep(d.upTo(2 * time.Millisecond))
		p.Resume()
	} else {
		_ = p.Resize(1 + d.IntN(f.cfg.MaxWorkers)) // fails if the pool is closed
	}
	time.Sleep(d.upTo(20 * time.Millisecond))
}

// visit adds a sub-pool to a busy pool, uses it and closes it.
func (l *workLoad) visit(d dice) {
	if f := pick(d, l.families...); len(f.members) > 1 {
		guest := f.newMember(must(f.members[0].pool.Sub(workpool.SubConfig{Name: fmt.Sprint("guest", d.Uint32())})), false)
		for range 4 {
			guest.call(context.Background(), d, 0, nil)
		}
		check(guest.pool.Close())
		_ = guest.batcher.Close() // which must report what the pool will no longer flush
	}
}

// liveBriefly makes a pool, and stops it twice at once while it is under load.
func (l *workLoad) liveBriefly(d dice) {
	f := l.newFamily(pick(d, workConfigs...), true)
	stopUnderLoad(d, f.submit, pick(d, f.members...).pool.Shutdown, f.members[0].pool.Close)
	f.settle()
}

// settle waits for the family to come to rest, and checks its books.
func (f *family) settle() {
	b, name, root := f.books, f.cfg.Name, f.members[0].pool
	check(root.Wait(context.Background()))
	for _, m := range f.members {
		_ = m.batcher.Flush(context.Background())
	}
	check(root.Wait(context.Background()))
	f.ledger.audit(b, name)
	s := root.Stats()
	b.agree(name, "Accepted", s.Accepted, f.ran.Load()+f.shed.Load())
	b.agree(name, "Completed", s.Completed, f.ran.Load()-f.panicked.Load())
	b.agree(name, "Panicked", s.Panicked, f.panicked.Load())
	b.agree(name, "Dropped", s.Dropped, f.shed.Load())
	b.agree(name, "Running + Queued + Waiting", uint64(s.Running+s.Queued+s.Waiting), 0)
}

func (l *workLoad) audit() {
	for _, f := range l.families {
		f.settle()
	}
}

func (l *workLoad) close() {
	for _, f := range l.families {
		check(f.members[0].pool.Close())
	}
	l.audit()
}
