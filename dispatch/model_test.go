package dispatch_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

var seeds = flag.Int("seeds", 150, "how many random scenes TestModel plays")

// TestModel plays random scenes in virtual time. The model keeps its own books, from
// the calls that it makes and gets, and judges each start and each moment of rest by them.
func TestModel(t *testing.T) {
	captureLog(t)
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newModel(t, uint64(seed)).play() })
		})
	}
}

const (
	minDelay = 2 * time.Millisecond
	maxDelay = 10 * time.Millisecond
)

type ending int

const (
	succeeds ending = iota
	fails
	asksToWait
	failsForGood
	panics
	exits
)

type script struct {
	lasts time.Duration
	ends  ending
}

type modelJob struct {
	tenant, order string
	keys          []string // one for each limit
	size          int
	scripts       []script // one for each attempt
	onDone        ending
	child         *modelJob // added by its first attempt

	accepted, running, done bool
	attempts                int
	earliest, latest        time.Time // between which its retry is due
}

type model struct {
	*testing.T
	rand    *rand.Rand
	cfg     dispatch.Config[*modelJob]
	workers int
	shared  bool // the pool has other tasks
	pool    *workpool.Pool
	queue   *dispatch.Queue[*modelJob]
	adders  sync.WaitGroup

	mu       sync.Mutex
	jobs     []*modelJob // offered and not refused, oldest first
	waiting  map[*modelJob][]*modelJob
	starts   map[string][]time.Time // by limit and key
	stopping bool
}

func newModel(t *testing.T, seed uint64) *model {
	r := rand.New(rand.NewPCG(seed, 0))
	m := &model{T: t, rand: r, workers: 1 + r.IntN(6), shared: r.IntN(4) == 0,
		waiting: map[*modelJob][]*modelJob{}, starts: map[string][]time.Time{}}
	m.cfg = dispatch.Config[*modelJob]{Run: m.run, OnDone: m.onDone, MaxPending: 1 + r.IntN(60)}
	if r.IntN(4) > 0 {
		m.cfg.Tenant = func(j *modelJob) string { return j.tenant }
	}
	if r.IntN(4) > 0 {
		m.cfg.Order = func(j *modelJob) string { return j.order }
	}
	if r.IntN(3) == 0 {
		m.cfg.MaxBytes, m.cfg.Size = 8+r.IntN(200), func(j *modelJob) int { return j.size }
	}
	if r.IntN(4) > 0 {
		m.cfg.Retry = dispatch.Retry{Attempts: 3, MinDelay: minDelay, MaxDelay: maxDelay}
	}
	for i := range r.IntN(4) {
		l := dispatch.Limit[*modelJob]{MaxRunning: r.IntN(4)}
		if l.MaxRunning == 0 || r.IntN(3) == 0 {
			l.PerSecond, l.Burst = []float64{125, 500, 1000}[r.IntN(3)], r.IntN(4)
		}
		if r.IntN(4) > 0 {
			l.Key = func(j *modelJob) string { return j.keys[i] }
		}
		m.cfg.Limits = append(m.cfg.Limits, l)
	}
	m.pool = must(workpool.New(workpool.Config{
		MaxWorkers: m.workers, QueueSize: 1, MaxQueueDelay: time.Millisecond,
		Overflow: []workpool.Overflow{workpool.Block, workpool.Reject, workpool.CallerRuns, workpool.DropOldest}[r.IntN(4)],
	}))
	m.queue = must(dispatch.New(m.pool, m.cfg))
	return m
}

// newJob returns a random job. Callers that may race have Order keys with different prefixes.
func (m *model) newJob(prefix string) *modelJob {
	r := m.rand
	j := &modelJob{size: r.IntN(9), onDone: ending(r.IntN(30))}
	if m.cfg.Tenant != nil {
		j.tenant = fmt.Sprint(r.IntN(4))
	}
	if m.cfg.Order != nil && r.IntN(3) > 0 {
		j.order = fmt.Sprint(prefix, r.IntN(5))
	}
	if m.cfg.Size == nil {
		j.size = 0
	}
	for _, l := range m.cfg.Limits {
		key := ""
		if l.Key != nil {
			key = strings.Repeat("k", r.IntN(4))
		}
		j.keys = append(j.keys, key)
	}
	for range max(m.cfg.Retry.Attempts, 1) {
		j.scripts = append(j.scripts, script{
			[]time.Duration{0, time.Microsecond, time.Millisecond, 3 * time.Millisecond, 20 * time.Millisecond}[r.IntN(5)],
			[]ending{succeeds, succeeds, succeeds, succeeds, fails, fails, asksToWait, failsForGood, panics, exits}[r.IntN(10)],
		})
	}
	if r.IntN(12) == 0 {
		j.child = m.newJob("")
		j.child.order = ""
	}
	return j
}

func (m *model) play() {
	for step := range 120 {
		var batch []*modelJob
		prefix, blocks := "", m.rand.IntN(4) == 0
		if blocks {
			prefix = fmt.Sprint(step, "-")
		}
		for range []int{0, 1, 1, 1, 2, 7}[m.rand.IntN(6)] {
			batch = append(batch, m.newJob(prefix))
		}
		if blocks && batch != nil {
			patience := time.Duration(m.rand.IntN(60)) * time.Millisecond
			m.adders.Go(func() { m.add(patience, batch) })
		} else {
			m.tryAdd(batch)
		}
		for m.shared && m.rand.IntN(2) == 0 {
			_ = m.pool.TryGo(func() { time.Sleep(2 * time.Millisecond) }) // may be refused or shed
		}
		m.rest()
		time.Sleep(time.Duration(m.rand.IntN(3)) * time.Millisecond)
		m.rest()
	}

	how := m.rand.IntN(4)
	for how == 0 && m.queue.Stats().Pending > 0 {
		time.Sleep(time.Millisecond)
		m.rest()
	}
	m.mu.Lock()
	m.stopping = how > 0
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(m.Context(), time.Duration(m.rand.IntN(10))*time.Millisecond)
	defer cancel()
	switch how {
	case 1:
		_ = m.queue.Shutdown(ctx) // may or may not expire
	case 2:
		_ = m.pool.Shutdown(ctx)
	case 3:
		m.pool.Close()
	}
	if how > 1 { // the jobs are reported even if nobody closes the queue
		time.Sleep(time.Second)
	} else {
		m.queue.Close()
	}
	m.adders.Wait()
	m.mu.Lock()
	pending := len(m.pending())
	m.mu.Unlock()
	if s := m.queue.Stats(); pending > 0 || s.Accepted != uint64(len(m.jobs)) || s.Succeeded+s.Failed+s.Dropped != s.Accepted {
		m.Errorf("%d of %d jobs were never reported; Stats are %+v", pending, len(m.jobs), s)
	}
	m.queue.Close()
	if s := m.queue.Stats(); s.Tenants+s.Keys+s.Bytes+s.Running+s.Waiting != 0 {
		m.Errorf("a closed queue has %+v", s)
	}
	m.pool.Close()
}

// offer keeps the books around a call that adds the batch.
func (m *model) offer(batch []*modelJob, add func() error) error {
	m.mu.Lock()
	m.jobs = append(m.jobs, batch...)
	m.mu.Unlock()
	err := add()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range batch {
		if j.accepted = err == nil; err != nil && (j.attempts > 0 || j.done) {
			m.Errorf("a job was taken although Add returned %v", err)
		}
	}
	if err != nil {
		m.jobs = slices.DeleteFunc(m.jobs, func(j *modelJob) bool { return slices.Contains(batch, j) })
	}
	return err
}

func (m *model) tryAdd(batch []*modelJob) {
	m.mu.Lock()
	fits, everFits := m.fits(m.pending(), batch), m.fits(nil, batch)
	m.mu.Unlock()
	err := m.offer(batch, func() error { return m.queue.TryAdd(batch...) })
	if (err == nil) != fits || errors.Is(err, workpool.ErrFull) != (!fits && everFits) {
		m.Errorf("TryAdd of %d returned %v; they fit now: %v, ever: %v", len(batch), err, fits, everFits)
	}
}

func (m *model) add(patience time.Duration, batch []*modelJob) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	m.mu.Lock()
	m.waiting[batch[0]] = batch
	m.mu.Unlock()
	_ = m.offer(batch, func() error { return m.queue.Add(ctx, batch...) }) // rest judges the wait
	m.mu.Lock()
	delete(m.waiting, batch[0])
	m.mu.Unlock()
}

func (m *model) pending() []*modelJob {
	return slices.DeleteFunc(slices.Clone(m.jobs), func(j *modelJob) bool { return !j.accepted || j.done })
}

// fits applies the documented rule for room.
func (m *model) fits(pending, batch []*modelJob) bool {
	all := slices.Concat(pending, batch)
	sum := func(has func(*modelJob) bool) (jobs, bytes int) {
		for _, j := range all {
			if has(j) {
				jobs, bytes = jobs+1, bytes+j.size
			}
		}
		return jobs, bytes
	}
	allJobs, allBytes := sum(func(*modelJob) bool { return true })
	within := func(quarters int, has func(*modelJob) bool) bool {
		jobs, bytes := sum(has)
		return jobs == 1 || 4*jobs <= quarters*(m.cfg.MaxPending-allJobs+jobs) && 4*bytes <= quarters*(m.cfg.MaxBytes-allBytes+bytes)
	}
	for _, j := range batch {
		ok := allJobs <= m.cfg.MaxPending && allBytes <= m.cfg.MaxBytes &&
			(m.cfg.Tenant == nil || within(3, func(o *modelJob) bool { return o.tenant == j.tenant })) &&
			(j.order == "" || within(2, func(o *modelJob) bool { return o.order == j.order }))
		for i, l := range m.cfg.Limits {
			ok = ok && (l.Key == nil || within(2, func(o *modelJob) bool { return o.keys[i] == j.keys[i] }))
		}
		if !ok {
			return false
		}
	}
	return true
}

func (m *model) count(has func(*modelJob) bool) (n int) {
	for _, j := range m.jobs {
		if has(j) {
			n++
		}
	}
	return n
}

// obstacle returns what forbids j to start now, or "". Its retry is due at the time given.
func (m *model) obstacle(j *modelJob, due time.Time) string {
	switch {
	case j.running || j.done:
		return "itself"
	case time.Now().Before(due):
		return "its delay"
	case m.count(func(o *modelJob) bool { return o.running }) >= m.workers:
		return "the workers"
	case j.order != "" && j != m.jobs[slices.IndexFunc(m.jobs, func(o *modelJob) bool { return o.order == j.order && !o.done })]:
		return "its order"
	}
	for i, l := range m.cfg.Limits {
		if l.MaxRunning > 0 && m.count(func(o *modelJob) bool { return o.running && o.keys[i] == j.keys[i] }) >= l.MaxRunning {
			return "a limit"
		}
		// No span of time may hold more starts than the burst and what the span earns.
		starts := m.starts[fmt.Sprint(i, j.keys[i])]
		for n, start := range starts {
			if l.PerSecond > 0 && len(starts)-n+1 > max(l.Burst, 1)+int(time.Since(start)/(time.Second/time.Duration(l.PerSecond))) {
				return "a rate"
			}
		}
	}
	return ""
}

// rest waits until nothing more can happen without time passing, and checks that nothing should.
func (m *model) rest() {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	pending, running := m.pending(), m.count(func(j *modelJob) bool { return j.running })
	if idle := running < m.workers && (!m.shared || m.pool.Stats().Running < m.workers); idle {
		for _, j := range pending {
			if m.obstacle(j, j.latest) == "" {
				m.Errorf("a worker is idle while a job could run: %+v", *j)
			}
		}
	}
	for _, batch := range m.waiting {
		if !m.fits(nil, batch) || !m.shared && running < m.workers && m.fits(pending, batch) {
			m.Errorf("an Add of %d waits in vain", len(batch))
		}
	}
	s := m.queue.Stats()
	if s.Pending != len(pending) || s.Running != running || s.Waiting != len(m.waiting) ||
		s.Pending != s.Running+s.ForWorker+s.ForOrder+s.ForLimit+s.ForRate+s.ForRetry ||
		min(s.ForWorker, s.ForOrder, s.ForLimit, s.ForRate, s.ForRetry) < 0 {
		m.Errorf("Stats are %+v, with %d pending, %d running and %d waiting", s, len(pending), running, len(m.waiting))
	}
}

var errScripted = errors.New("scripted failure")

func (m *model) run(ctx context.Context, j *modelJob) error {
	m.mu.Lock()
	if why := m.obstacle(j, j.earliest); why != "" {
		m.Errorf("a job started in spite of %s: %+v", why, *j)
	}
	for i, key := range j.keys {
		key = fmt.Sprint(i, key)
		m.starts[key] = append(m.starts[key], time.Now())
	}
	j.running = true
	j.attempts++
	m.mu.Unlock()
	if got := dispatch.Attempt(ctx); got != j.attempts {
		m.Errorf("Attempt is %d, want %d", got, j.attempts)
	}
	if j.child != nil && j.attempts == 1 {
		err := m.offer([]*modelJob{j.child}, func() error { return m.queue.Add(ctx, j.child) })
		m.mu.Lock()
		if err != nil && !m.stopping {
			m.Errorf("Add from Run: %v", err)
		}
		m.mu.Unlock()
	}

	s := j.scripts[j.attempts-1]
	time.Sleep(s.lasts)
	m.mu.Lock()
	defer m.mu.Unlock()
	j.running = false
	switch s.ends {
	case fails:
		j.earliest, j.latest = time.Now().Add(minDelay), time.Now().Add(maxDelay)
		return errScripted
	case asksToWait:
		j.earliest = time.Now().Add(2 * maxDelay)
		j.latest = j.earliest
		return dispatch.RetryAfter(2*maxDelay, errScripted)
	case failsForGood:
		return dispatch.Permanent(errScripted)
	case panics:
		panic(errScripted)
	case exits:
		runtime.Goexit()
	}
	return nil
}

func (m *model) onDone(j *modelJob, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if j.done || j.running {
		m.Errorf("OnDone for a job that is done or running: %+v", *j)
	}
	j.done = true
	last := slices.IndexFunc(j.scripts, func(s script) bool { return s.ends != fails && s.ends != asksToWait })
	if last < 0 {
		last = len(j.scripts) - 1
	}
	var right bool
	switch ends := j.scripts[last].ends; {
	case j.attempts != last+1:
		right = j.attempts <= last && m.stopping && errors.Is(err, workpool.ErrDropped) && errors.Is(err, workpool.ErrClosed) &&
			errors.Is(err, errScripted) == (j.attempts > 0)
	case ends == succeeds:
		right = err == nil
	default:
		right = errors.Is(err, errScripted) == (ends != exits) && errors.As(err, new(*workpool.PanicError)) == (ends >= panics)
	}
	if !right {
		m.Errorf("OnDone got %v for %+v", err, *j)
	}
	switch j.onDone {
	case panics:
		panic("in OnDone")
	case exits:
		runtime.Goexit()
	}
}
