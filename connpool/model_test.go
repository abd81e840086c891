package connpool_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/connpool"
)

// TestModel runs random callers against a random Config whose callbacks fail,
// hang, panic and exit. The seed fixes the Config and each stream of choices;
// the scheduler supplies the interleavings. A lost wake-up strands a caller,
// since some wait without a deadline.
func TestModel(t *testing.T) {
	seeds := uint64(60)
	if brief() {
		seeds = 15
	}
	for seed := range seeds {
		bubble(t, fmt.Sprint("seed", seed), func(t *testing.T) { runModel(t, seed) })
		bubble(t, fmt.Sprint("keyed seed", seed), func(t *testing.T) { runKeyedModel(t, seed) })
	}
}

// A model knows who is using each connection, and how many exist.
type model struct {
	t        *testing.T
	maxOpen  int
	calm     atomic.Bool   // callbacks now behave
	exist    atomic.Int32  // from the start of Dial to the end of Close
	loans    atomic.Uint64 // leases seen
	refusals atomic.Uint64 // errors seen that Stats.Refused counts
	users    sync.Map      // *conn to the name of its one user

	mu   sync.Mutex
	fate *rand.Rand
}

// use marks c as used by who, until the result is called.
func (m *model) use(t *testing.T, c *conn, who string) (done func()) {
	if other, taken := m.users.LoadOrStore(c, who); taken {
		t.Errorf("connection %d is used by %s and %s", c.id, other, who)
	}
	if c.closed() {
		t.Errorf("%s got the closed connection %d", who, c.id)
	}
	return func() { m.users.Delete(c) }
}

// act is the body of every callback.
func (m *model) act(ctx context.Context) error {
	if m.calm.Load() {
		return nil
	}
	m.mu.Lock()
	delay, fate := upTo(m.fate, 3), m.fate.IntN(40)
	m.mu.Unlock()
	time.Sleep(delay)
	switch fate {
	case 0, 1:
		return errBroken
	case 2:
		panic(errBroken)
	case 3:
		runtime.Goexit()
	case 4:
		return sleep(ctx, 2*time.Second)
	case 5:
		if ctx.Done() != nil && delay == 0 {
			return sleep(ctx, 6*time.Second) // outlasts the patience for a sole dial
		}
	}
	return nil
}

// upTo returns whole milliseconds, so that events coincide and race.
func upTo(r *rand.Rand, n int) time.Duration { return time.Duration(r.IntN(n+1)) * ms }

// maybe returns v or, half the time, its zero.
func maybe[T any](r *rand.Rand, v T) T { return [2]T{1: v}[r.IntN(2)] }

func (m *model) config(t *testing.T, r *rand.Rand) config {
	callback := func(name string) func(context.Context, *conn) error {
		return func(ctx context.Context, c *conn) error {
			defer m.use(t, c, name)()
			return m.act(ctx)
		}
	}
	cfg := config{
		MaxOpen:        m.maxOpen,
		MinIdle:        maybe(r, r.IntN(m.maxOpen+1)),
		MaxWaiters:     maybe(r, 1+r.IntN(8)),
		AcquireTimeout: maybe(r, upTo(r, 30)),
		DialTimeout:    maybe(r, 20*ms),
		IdleTimeout:    maybe(r, upTo(r, 20)),
		MaxLifetime:    maybe(r, 20*ms+upTo(r, 200)),
		LeakAfter:      maybe(r, 2*ms),
		MaxBackoff:     maybe(r, upTo(r, 40)),
		FailFast:       maybe(r, true),
		Timings:        maybe(r, true),
		Check:          maybe(r, callback("Check")),
		Recycle:        maybe(r, callback("Recycle")),
		Reusable:       maybe(r, func(error) bool { return m.act(context.Background()) == nil }),
		Close: func(c *conn) error {
			defer m.exist.Add(-1)
			defer c.Close()
			return callback("Close")(context.Background(), c)
		},
	}
	cfg.MaxIdle = maybe(r, cfg.MinIdle+r.IntN(m.maxOpen-cfg.MinIdle+1))
	if cfg.Check != nil {
		cfg.CheckAfter = upTo(r, 4)
		if every := 10*ms + upTo(r, 9); cfg.IdleTimeout == 0 || cfg.MinIdle > 0 {
			cfg.KeepAlive = maybe(r, every)
		}
	}
	cfg.Rotate = maybe(r, cfg.MaxIdle != 1)
	if cfg.LeakAfter > 0 {
		cfg.OnLeak = func(connpool.Leak) { _ = m.act(context.Background()) }
	}
	return cfg
}

func runModel(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	m := &model{t: t, maxOpen: 1 + r.IntN(8), fate: rand.New(rand.NewPCG(seed, 1))}
	f := open(t, m.config(t, r), m.dial)
	if closed := m.storm(r, f, func(ctx context.Context, r *rand.Rand) { m.step(ctx, r, f) }); closed {
		return
	}

	// No slot was lost: once the trouble has passed, all can be held.
	is(t, f.Resize(m.maxOpen), nil)
	is(t, f.Ready(t.Context()), nil)
	defer release(f.hold(m.maxOpen))
	equal(t, "connections", int(m.exist.Load()), m.maxOpen)
}

func runKeyedModel(t *testing.T, seed uint64) {
	r := rand.New(rand.NewPCG(seed, 0))
	m := &model{t: t, maxOpen: 1 + r.IntN(8), fate: rand.New(rand.NewPCG(seed, 1))}
	cfg, keys := m.config(t, r), 1+r.IntN(12)
	cfg.MaxOpen = max(1+r.IntN(m.maxOpen), cfg.MinIdle, cfg.MaxIdle)
	t.Cleanup(func() { equal(t, "connections after Close", m.exist.Load(), 0) })
	f := openFleet(t, m.maxOpen, cfg, m.dial)
	if closed := m.storm(r, f, func(ctx context.Context, r *rand.Rand) { m.stepKeyed(ctx, r, f, r.IntN(keys)) }); closed {
		return
	}

	// No slot was lost, and new keys can have them all.
	for key := range m.maxOpen {
		defer f.acquire(keys + key).Release()
	}
	synctest.Wait()
	equal(t, "connections", int(m.exist.Load()), m.maxOpen)
	equal(t, "Keys", f.Keys(), m.maxOpen)
}

// dial counts a connection from the start of its dial.
func (m *model) dial(ctx context.Context, _ int) error {
	if n := int(m.exist.Add(1)); n > m.maxOpen {
		m.t.Errorf("%d connections exist, and MaxOpen is %d", n, m.maxOpen)
	}
	made := false
	defer func() {
		if !made {
			m.exist.Add(-1)
		}
	}()
	err := m.act(ctx)
	made = err == nil
	return err
}

// A subject is a Pool or a Keyed.
type subject interface {
	Stats() connpool.Stats
	Shutdown(context.Context) error
}

// storm has callers take steps with all kinds of context, and sometimes shuts
// the pool down among them. If not, it returns once the trouble has passed.
func (m *model) storm(r *rand.Rand, pool subject, step func(context.Context, *rand.Rand)) (closed bool) {
	var wg sync.WaitGroup
	for range 1 + r.IntN(16) {
		r := rand.New(rand.NewPCG(r.Uint64(), 0))
		wg.Go(func() {
			for range 60 {
				ctx, cancel := someContext(r)
				step(ctx, r)
				cancel()
				if s := pool.Stats(); s.InUse < 0 || s.Waiting < 0 || s.Idle+s.InUse > s.Open || s.Open > m.maxOpen || int(s.Dialed-s.Retired) > s.Open {
					m.t.Errorf("inconsistent: %+v", s)
				}
			}
		})
	}
	if closed = r.IntN(3) == 0; closed {
		time.Sleep(upTo(r, 300))
		_ = pool.Shutdown(within(m.t, upTo(r, 5))) // either way, the audit finds all closed
	}
	stranded := time.AfterFunc(time.Hour, func() { panic(fmt.Sprintf("a caller is stranded: %+v", pool.Stats())) })
	wg.Wait()
	stranded.Stop()
	m.calm.Store(true)
	equal(m.t, "Acquired", pool.Stats().Acquired, m.loans.Load())
	equal(m.t, "Refused", pool.Stats().Refused, m.refusals.Load())
	if !closed {
		time.Sleep(8 * time.Second)
	}
	return closed
}

func someContext(r *rand.Rand) (context.Context, context.CancelFunc) {
	switch r.IntN(4) {
	case 0:
		ctx, cancel := context.WithCancel(context.Background())
		time.AfterFunc(upTo(r, 5), cancel)
		return ctx, cancel
	case 1:
		return context.WithTimeout(context.Background(), upTo(r, 10))
	case 2:
		return context.Background(), func() {}
	}
	return context.WithCancel(context.Background())
}

// step does one random thing to a Pool.
func (m *model) step(ctx context.Context, r *rand.Rand, f *fixture) {
	switch n := r.IntN(100); {
	case n < 40:
		if l, err := f.Acquire(ctx); m.granted(err) {
			m.finish(r, l)
		}
	case n < 50:
		if l, ok := f.TryAcquire(); ok {
			m.finish(r, l)
		}
	case n < 80:
		_ = panicValue(func() { m.granted(f.Do(ctx, m.work(r))) })
	case n < 82:
		f.Clear()
	case n < 85:
		if err := f.Resize(1 + r.IntN(m.maxOpen)); err != nil && !errors.Is(err, connpool.ErrClosed) {
			m.t.Error(err)
		}
	case n < 88:
		_ = f.Ready(ctx) // must return
	default:
		time.Sleep(upTo(r, 20))
	}
}

// stepKeyed does one random thing to a key.
func (m *model) stepKeyed(ctx context.Context, r *rand.Rand, f fleet, key int) {
	switch n := r.IntN(100); {
	case n < 50:
		if l, err := f.Acquire(ctx, key); m.granted(err) {
			equal(m.t, "key of the connection", l.Value().id, key)
			m.finish(r, l)
		}
	case n < 85:
		_ = panicValue(func() { m.granted(f.Do(ctx, key, m.work(r))) })
	case n < 88:
		f.Clear(key)
	default:
		time.Sleep(upTo(r, 20))
	}
}

// granted reports whether err is nil, and counts it if it is a refusal.
func (m *model) granted(err error) bool {
	if errors.Is(err, connpool.ErrTooManyWaiters) || err != nil && strings.HasPrefix(err.Error(), "connpool: dial:") {
		m.refusals.Add(1)
	}
	return err == nil
}

// work returns a function for Do, which may fail or panic.
func (m *model) work(r *rand.Rand) func(context.Context, *conn) error {
	return func(_ context.Context, c *conn) error {
		m.borrow(r, c)
		if r.IntN(20) == 0 {
			panic(errBroken)
		}
		return maybe(r, maybe(r, errBroken))
	}
}

func (m *model) borrow(r *rand.Rand, c *conn) {
	m.loans.Add(1)
	defer m.use(m.t, c, "a borrower")()
	time.Sleep(upTo(r, 3))
}

// finish uses a lease and ends it, more than once.
func (m *model) finish(r *rand.Rand, l lease) {
	m.borrow(r, l.Value())
	switch r.IntN(10) {
	case 0:
		l.Discard()
	case 1:
		m.exist.Add(-1)
		l.Hijack().Close()
	}
	l.Release()
	time.Sleep(upTo(r, 1))
	l.Discard()
}
