// Package load drives one size of workpool with one shape of load, and
// measures it.
package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/workpool"
)

// MaxDuration bounds every run, also one that is given a number of tasks.
const MaxDuration = time.Hour

// An Op is a task. Its n counts the requests of a run from zero, in the order in
// which they fell due.
type Op func(ctx context.Context, n int64) error

// Config describes a run.
type Config struct {
	result.Size
	Shape    string
	Rate     float64       // open-loop: the peak, a second
	Reject   bool          // open-loop: a full pool refuses a request instead of holding up the generator
	Tasks    int64         // saturating: run this many instead of for Duration
	Duration time.Duration // unset if Tasks is set
	Warmup   time.Duration
	Grace    time.Duration   // how long to wait for stragglers after Duration
	Stall    time.Duration   // with Tasks or Stretch: give up when none has finished for this long
	Stretch  time.Duration   // saturating: how long the warm-up and Duration may each become for slow tasks
	Target   time.Duration   // if set, an answer that takes longer is late
	Arrivals []time.Duration // for Replay: in order, and before Duration
	Seed     uint64
}

// Longest returns the most time that [Run] can take.
func (c Config) Longest() time.Duration {
	if c.Tasks > 0 {
		return c.Warmup + c.Grace + MaxDuration
	}
	return c.Warmup + 2*c.Duration + 4*c.Grace + 2*c.Stretch + 2*min(c.Stall, c.Stretch)
}

// Run measures op as the task of a pool. It returns on time even if op never
// does, and cancels op's context as it returns. It fails only if op panics.
func Run(ctx context.Context, c Config, op Op) (result.Run, error) {
	// A steady run warms up as it goes, since it must begin with a full pool.
	if c.Warmup == 0 || c.steady() {
		return drive(ctx, c, op)
	}
	w := c
	w.Tasks, w.Duration, w.Warmup, w.Stretch = 0, c.Warmup, 0, 0
	if c.Shape != Saturate {
		w.Shape = Constant
	}
	if legs := shapes[c.Shape]; legs != nil {
		w.Rate *= legs[0].from
	}
	var used atomic.Int64
	if _, err := drive(ctx, w, func(ctx context.Context, n int64) error { used.Add(1); return op(ctx, n) }); err != nil {
		return result.Run{}, err
	}
	if c.Shape == Replay { // where each request belongs to its time
		return drive(ctx, c, op)
	}
	return drive(ctx, c, func(ctx context.Context, n int64) error { return op(ctx, used.Load()+n) })
}

// steady reports whether the run is a window on a pool that is always full.
// Any other run starts with an empty pool and lets it drain.
func (c Config) steady() bool { return c.Shape == Saturate && c.Tasks == 0 }

// A request's times count from the start of its run.
type request struct {
	id        int64
	due, sent time.Duration
}

// A driver is one run.
type driver struct {
	Config
	*books
	pool  *workpool.Pool
	tasks *workpool.Bound[request]
}

func drive(ctx context.Context, c Config, op Op) (result.Run, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	config := workpool.Config{
		MaxWorkers: c.Workers,
		QueueSize:  c.Queue,
		OnPanic: func(_ context.Context, p *workpool.PanicError) {
			cancel(fmt.Errorf("panic: %v\n%s", p.Value, p.Stack))
		},
	}
	if c.Queue == 0 {
		config.QueueSize = workpool.NoQueue
	}
	if c.Reject {
		config.Overflow = workpool.Reject
	}
	pool, err := workpool.New(config)
	if err != nil {
		return result.Run{}, err
	}
	d := &driver{Config: c, books: newBooks(c), pool: pool}
	d.tasks = workpool.Bind(pool, func(r request) {
		if ctx.Err() == nil && d.begin(r) {
			d.finish(r, op(ctx, r.id))
		}
	})

	var generator sync.WaitGroup
	if c.Shape == Saturate {
		generator.Go(d.saturate)
	} else {
		generator.Go(d.follow)
	}
	d.watch(ctx)
	d.close()
	d.awaitStragglers(ctx)
	err = context.Cause(ctx)
	cancel(nil)
	_ = pool.Shutdown(ctx) // abandons what is left, and frees a blocked generator
	generator.Wait()
	return d.summary(), err
}

// submit reports whether the run goes on.
func (d *driver) submit(r request) bool {
	if !d.admit(r) {
		return false
	}
	if errors.Is(d.tasks.Go(r), workpool.ErrFull) {
		d.reject(r)
	}
	return true
}

// saturate submits each request as soon as the one before has found room.
func (d *driver) saturate() {
	for id := int64(0); d.Tasks == 0 || id < d.Tasks; id++ {
		if now := d.now(); !d.submit(request{id, now, now}) {
			d.unsent(max(d.Tasks-id, 0), nil)
			return
		}
	}
	d.allSent()
}

// follow submits each request when it is due, or as soon after as it can. The
// backlog is only a position in the schedule, so it takes no memory.
func (d *driver) follow() {
	gap := func() float64 { return 1 }
	n := 0.5
	if d.Shape == Poisson {
		gap = rand.New(rand.NewPCG(d.Seed, 0)).ExpFloat64
		n = gap()
	}
	total := d.schedule.dueBy(d.Duration)
	for id := int64(0); n < total; id, n = id+1, n+gap() {
		due := d.schedule.when(n)
		d.sleepUntil(due)
		if !d.submit(request{id, due, d.now()}) {
			d.unsent(int64(math.Ceil(total-n)), func(i int64) time.Duration { return d.schedule.when(n + float64(i)) })
			return
		}
	}
	d.sleepUntil(d.Duration)
	d.allSent()
}

func (d *driver) sleepUntil(t time.Duration) {
	if wait := t - d.now(); wait > 0 {
		select {
		case <-time.After(wait):
		case <-d.done:
		}
	}
}

// watch samples the pool until the books close or their time is up.
func (d *driver) watch(ctx context.Context) {
	every := 5 * time.Millisecond
	if d.Tasks == 0 {
		every = min(max(d.Duration/100, time.Millisecond), 20*time.Millisecond)
	}
	// Random gaps cannot fall in step with tasks that finish in waves.
	random := rand.New(rand.NewPCG(d.Seed, 1))
	for {
		gap := every/2 + time.Duration(random.Int64N(int64(every)))
		due := d.now() + gap
		select {
		case <-ctx.Done():
			return
		case <-d.done:
			return
		case <-time.After(gap):
			d.sample(d.pool.Stats(), due)
		}
	}
}
