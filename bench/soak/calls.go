package main

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/basin/basin/workpool"
)

// maxNesting is how deep tasks go in using their own pool.
const maxNesting = 2

// A chain is a task and those nested in it. A nested wait that ends early, because its
// context has ended or its Keyed.Do was dropped, may leave its guest running. So each
// such wait allows one task over the limit, until the chain is over.
type chain struct{ open, hurried atomic.Int64 }

// call gives the pool some tasks, in one of the ways that there are. At a depth
// above zero, ctx is that of a running task of the chain.
func (m *member) call(ctx context.Context, d dice, depth int, in *chain) {
	ctx, cancel := d.impatient(ctx)
	defer cancel()
	c := caller{m, d, depth, in}
	defer func() { c.noteHurry(ctx.Err() != nil) }()
	calls := []func(context.Context){c.submit, c.keys, c.do, c.async, c.group, c.mapAll, c.batch, c.goBare}
	if m.lossy {
		calls = calls[:len(calls)-1]
	}
	pick(d, calls...)(ctx)
}

// A caller makes one call to a member.
type caller struct {
	*member
	dice
	depth int
	chain *chain // nil at depth 0
}

func (c caller) noteHurry(early bool) {
	if c.chain != nil && early {
		c.hurried.Add(1)
		c.chain.hurried.Add(1)
	}
}

// burst returns a number of tasks to submit together.
func (c caller) burst() int {
	if c.depth == 0 && c.oneIn(16) {
		return 1 + c.IntN(200)
	}
	return 1 + c.IntN(6)
}

// work is the body of every task.
func (c caller) work(t *ticket) error {
	t.runs.Add(1)
	c.ran.Add(1)
	c.books.tasks.Add(1)
	defer c.working.Add(-1)
	inline := c.cfg.Overflow == workpool.CallerRuns
	if n := c.working.Add(1); n > int64(c.cfg.MaxWorkers)+c.hurried.Load() && !inline {
		c.books.report(limitPassed, "%s: %d tasks are running", c.cfg.Name, n)
	}
	c.dawdle()
	if c.oneIn(32) {
		pick(c.dice, c.chores...)(c.dice)
	}
	if t.waitedFor.Load() {
		c.books.report(taskMisplaced, "%s: a task of %s outlived its waiter", c.cfg.Name, t.call)
	}
	if inline && c.oneIn(50) {
		panic(errPlanned)
	} else if inline {
		return nil // Goexit would end the submitter
	}
	return c.misbehave(50)
}

// nest is work that sometimes goes on to use its own family of pools.
func (c caller) nest(ctx context.Context, t *ticket) error {
	err := c.work(t)
	if c.chain == nil {
		c.chain = new(chain)
	}
	c.chain.open.Add(1)
	defer func() {
		if c.chain.open.Add(-1) == 0 {
			c.hurried.Add(-c.chain.hurried.Swap(0))
		}
	}()
	if c.depth < maxNesting && c.oneIn(16) {
		pick(c.dice, c.members...).call(ctx, c.dice, c.depth+1, c.chain)
	}
	// Tasks that want the lock fill the other slots meanwhile.
	if c.depth == 0 && c.oneIn(64) {
		c.lock.Lock()
		defer c.lock.Unlock()
		c.books.lockedWaits.Add(1)
		pick(c.dice, caller.do, caller.async, caller.group, caller.mapAll)(caller{c.member, c.dice, maxNesting, c.chain}, ctx)
		c.noteHurry(ctx.Err() != nil)
	}
	return err
}

func (c caller) goBare(context.Context) {
	for range c.burst() {
		t := c.issue("Go, TryGo or Bind")
		t.told(pick(c.dice, c.pool.Go, c.pool.TryGo, c.bound.Go)(func() { _ = c.work(t) }))
	}
}

func (c caller) submit(ctx context.Context) {
	for range c.burst() {
		t := c.issue("Submit or TrySubmit")
		t.told(pick(c.dice, c.pool.Submit, c.pool.TrySubmit)(withTicket(ctx, t), func(ctx context.Context) { _ = c.nest(ctx, t) }))
	}
}

// A lane is a key, and the evidence that its tasks take turns.
type lane struct {
	busy atomic.Bool
	last atomic.Int64 // number of the latest task to start
}

func (c caller) keys(ctx context.Context) {
	lanes := []*lane{{}, {}} // new keys each time, which the pool must forget
	for i := range int64(c.burst()) {
		t, l := c.issue("a Keyed"), pick(c.dice, lanes...)
		task := func(ctx context.Context) error {
			defer l.busy.Store(false)
			if l.busy.Swap(true) || l.last.Swap(i+1) > i {
				c.books.report(taskMisplaced, "%s: the tasks of a key overlapped or changed places", c.cfg.Name)
			}
			return c.nest(ctx, t)
		}
		if c.oneIn(8) {
			err := c.keyed.Do(withTicket(ctx, t), l, task)
			c.noteHurry(errors.Is(err, workpool.ErrDropped))
			c.answered(t, err)
		} else {
			t.told(pick(c.dice, c.keyed.Submit, c.keyed.TrySubmit)(withTicket(ctx, t), l, func(ctx context.Context) { _ = task(ctx) }))
		}
	}
}

func (c caller) batch(ctx context.Context) {
	for range c.burst() {
		t := c.issue("Batcher.Add")
		t.told(c.batcher.Add(ctx, t))
	}
	if c.oneIn(8) {
		_ = c.batcher.Flush(ctx) // the tickets tell what became of the items
	}
}

// answered records the error that the waiter for t got.
func (c caller) answered(t *ticket, err error) {
	t.waitedFor.Store(true)
	_, panicked := errors.AsType[*workpool.PanicError](err)
	switch {
	case err == nil || panicked || errors.Is(err, errPlanned):
		if t.runs.Load() == 0 {
			c.books.report(taskLost, "%s: %s returned %v for a task that had not run", c.cfg.Name, t.call, err)
		}
	case errors.Is(err, workpool.ErrDropped):
		t.told(nil)
	case errors.Is(err, workpool.ErrFull) || errors.Is(err, workpool.ErrClosed):
		t.told(err)
	case t.runs.Load() > 0: // a context's error means refused or dropped
		c.books.report(taskMisplaced, "%s: %s returned %v for a task that ran", c.cfg.Name, t.call, err)
	}
}

func (c caller) do(ctx context.Context) {
	t := c.issue("Do")
	c.answered(t, c.pool.Do(withTicket(ctx, t), func(ctx context.Context) error { return c.nest(ctx, t) }))
}

func (c caller) async(ctx context.Context) {
	futures := map[*ticket]*workpool.Future[*ticket]{}
	for range c.burst() {
		t := c.issue("Async")
		futures[t] = workpool.Async(withTicket(ctx, t), c.pool, func(ctx context.Context) (*ticket, error) { return t, c.nest(ctx, t) })
	}
	for t, f := range futures {
		got, err := f.Wait(context.WithoutCancel(ctx))
		c.answered(t, err)
		if err == nil && got != t {
			c.books.report(taskMisplaced, "%s: a future had another's result", c.cfg.Name)
		}
	}
}

func (c caller) group(ctx context.Context) {
	g, ctx := c.pool.Group(withTicket(ctx, nil))
	if c.oneIn(3) {
		g.SetLimit(1 + c.IntN(3))
	}
	tickets := make([]*ticket, c.burst())
	for i := range tickets {
		t := c.issue("a Group")
		tickets[i] = t
		if c.oneIn(2) {
			g.Go(func() error { return c.work(t) })
		} else {
			g.Submit(withTicket(ctx, t), func(ctx context.Context) error { return c.nest(ctx, t) })
		}
	}
	err := g.Wait()
	for _, t := range tickets {
		if t.waitedFor.Store(true); err == nil {
			c.answered(t, nil)
		}
	}
}

func (c caller) mapAll(ctx context.Context) {
	tickets := make([]*ticket, c.burst())
	for i := range tickets {
		tickets[i] = c.issue("Map")
	}
	next := 0
	for got, err := range workpool.Map(withTicket(ctx, nil), c.pool, slices.Values(tickets), func(ctx context.Context, t *ticket) (*ticket, error) {
		return t, c.nest(ctx, t)
	}) {
		if err == nil && got != tickets[next] {
			c.books.report(taskMisplaced, "%s: Map yielded out of order", c.cfg.Name)
		}
		if next++; c.oneIn(32) {
			break
		}
	}
	for _, t := range tickets {
		t.waitedFor.Store(true)
	}
}
