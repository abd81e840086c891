package load

import (
	"cmp"
	"math"
	"sync"
	"time"

	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/result"
	"github.com/basin/basin/workpool"
)

// timerSlack is how late a timer may fire on an idle machine.
const timerSlack = 3 * time.Millisecond

// A window that may stretch lasts until so many tasks have ended, in all and for
// each worker. With fewer, chance would move its throughput by over 5%.
const minEnded, minRounds = 10, 4

// books record what happens to each request while they are open, and decide
// when to open and close.
//
// A steady run opens them once the pool's first fill has passed through it.
// Tasks of equal length end in waves, and a window that cut through one would
// miscount. So a sample, which comes at a random moment, only marks an edge as
// due, and the next request to end makes it: both edges then lie at the head of
// a wave. Any other run opens the books at once, and closes them when its last
// request ends. Either way, a later sample does it if no request ever ends.
type books struct {
	config   Config
	schedule schedule
	epoch    time.Time
	done     chan struct{} // closed with the books
	answered chan struct{} // closed when the last straggler ends

	mu                     sync.Mutex
	opened, closed         bool
	edgeDue                bool
	openedAt, lastFinish   time.Duration
	edgeAt                 time.Duration // when the edge became due
	longest                time.Duration // the longest service so far, in the warm-up too
	overslept              time.Duration // summed over the samples
	before                 meter.Reading
	warmth                 warmth
	warmed                 int             // requests that ended before the opening
	pending                map[int64]entry // the requests in the pool; once closed, the stragglers
	drain                  bool            // no more will be admitted
	run                    result.Run
	causes                 causes
	latency, wait, service *meter.Histogram
	inPool, inService      float64 // seconds, summed over the requests that ended
	aged                   float64 // seconds that the pool's contents had spent in it at the closing, less those at the opening
	late                   bool    // the latest request was admitted well after it was due
	blocked, slow          int64   // samples that found the generator blocked, or late though free
	timeline               timeline
}

// An entry is a request in the pool.
type entry struct {
	due, sent, start time.Duration
	begun            bool // its service, at start
}

func newBooks(c Config) *books {
	b := &books{
		config:   c,
		schedule: newSchedule(c),
		done:     make(chan struct{}),
		pending:  make(map[int64]entry),
		answered: make(chan struct{}),
		latency:  meter.NewHistogram(),
		wait:     meter.NewHistogram(),
		service:  meter.NewHistogram(),
	}
	if c.Shape != Saturate {
		b.timeline = newTimeline(b.schedule, c.Duration)
	}
	if !c.steady() {
		b.openLocked(0)
	}
	b.epoch = time.Now()
	return b
}

func (b *books) now() time.Duration { return time.Since(b.epoch) }

func (b *books) openLocked(now time.Duration) {
	b.opened, b.openedAt, b.edgeDue = true, now, false
	b.run.Offered, b.run.Warmup = int64(len(b.pending)), now
	b.aged = -b.ageLocked(now)
	b.warmth.open(now)
	b.before = meter.Read()
}

// ageLocked returns the seconds that the pending requests have spent in the pool.
func (b *books) ageLocked(now time.Duration) (sum float64) {
	for _, r := range b.pending {
		sum += (now - r.sent).Seconds()
	}
	return sum
}

// admit notes a request that is about to be submitted, unless the run is over.
func (b *books) admit(r request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return false
	}
	b.run.Offered++
	if b.config.Shape != Saturate && r.sent > b.config.Duration {
		b.run.Behind++
	}
	b.late = r.sent-r.due > timerSlack
	b.pending[r.id] = entry{due: r.due, sent: r.sent}
	return true
}

func (b *books) reject(r request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		delete(b.pending, r.id)
		b.run.Rejected++
	}
}

func (b *books) allSent() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drain = true; len(b.pending) == 0 {
		b.closeLocked(b.now())
	}
}

// begin notes that a worker has taken a request, unless the run is over.
func (b *books) begin(r request) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.closed {
		b.pending[r.id] = entry{r.due, r.sent, b.now(), true}
	}
	return !b.closed
}

// finish notes the end of a request's service.
func (b *books) finish(r request, err error) {
	end := b.now()
	var message string
	if err != nil {
		message = err.Error()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		b.endStragglerLocked(r.id, end)
		return
	}
	start := b.pending[r.id].start
	delete(b.pending, r.id)
	b.lastFinish, b.longest = end, max(b.longest, end-start)
	if !b.opened {
		if b.warmed++; b.edgeDue {
			b.openLocked(end)
		}
		return
	}

	b.inPool += (end - r.sent).Seconds()
	b.inService += (end - start).Seconds()
	if err == nil {
		b.run.Completed++
		b.noteLatencyLocked(r.due, end, 1)
		b.noteLateLocked(r.due, end)
		b.wait.Record(start-r.due, 1)
		b.service.Record(end-start, 1)
		b.timeline.complete(end)
	} else {
		b.run.Errors++
		b.run.FirstError = cmp.Or(b.run.FirstError, message)
		b.causes.add(message)
	}

	if b.edgeDue || b.drain && len(b.pending) == 0 {
		b.closeLocked(end)
	}
}

func (b *books) noteLatencyLocked(due, end time.Duration, n int64) {
	b.latency.Record(end-due, n)
	b.timeline.record(due, end-due, n)
}

func (b *books) noteLateLocked(due, end time.Duration) {
	if target := b.config.Target; target > 0 && end-due > target {
		b.run.Late++
	}
}

// sample notes what holds the generator up, and keeps the deadlines. It
// should have been called at due.
func (b *books) sample(s workpool.Stats, due time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c, now := &b.config, b.now()
	if b.closed {
		return
	}
	if !b.opened {
		b.run.Unsteady = b.warmed < c.Workers+c.Queue
		patience := c.Warmup + max(c.Duration, c.Grace)
		// Stretching is in vain for a queue that would not turn over even then.
		vain := b.warmed >= c.Workers && now.Seconds()*float64(c.Workers+c.Queue) > c.Stretch.Seconds()*float64(b.warmed)
		warm := b.warmth.settled(c.Warmup, now, b.warmed)
		b.run.Cold = !warm
		ready := now >= c.Warmup && !b.run.Unsteady && (warm || now >= maxWarmups*c.Warmup) || now >= patience && (vain || !b.stretchesLocked(now))
		if b.awaitEdgeLocked(ready, now) || ready && b.warmed == 0 {
			b.openLocked(now)
		}
		return
	}
	b.overslept += max(now-due-timerSlack, 0)
	if s.Waiting > 0 {
		b.blocked++
	} else if b.late && !b.drain {
		b.slow++
	}
	b.timeline.advance(now)

	var over bool
	switch {
	case c.Tasks > 0:
		over = now >= min(b.lastFinish+c.Stall, MaxDuration)
	case c.steady():
		enough := b.run.Completed+b.run.Errors >= max(minEnded, minRounds*int64(c.Workers))
		over = b.awaitEdgeLocked(now >= b.openedAt+c.Duration && (enough || !b.stretchesLocked(now)), now)
	default:
		over = now >= c.Duration+c.Grace
	}
	if over {
		b.closeLocked(now)
	}
}

// stretchesLocked reports whether the warm-up or the window may go on past its
// time, for tasks that are slow but still ending.
func (b *books) stretchesLocked(now time.Duration) bool {
	return now < b.openedAt+b.config.Stretch && now < b.lastFinish+b.config.Stall
}

// awaitEdgeLocked marks an edge as due once the run is ready for it, and reports
// whether it is time to stop waiting for a request to make it.
func (b *books) awaitEdgeLocked(ready bool, now time.Duration) bool {
	if ready && !b.edgeDue {
		b.edgeDue, b.edgeAt = true, now
	}
	c := &b.config
	return b.edgeDue && now >= b.edgeAt+max(c.Grace, min(2*b.longest, c.Stall, c.Stretch))
}

func (b *books) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeLocked(b.now())
}

func (b *books) closeLocked(now time.Duration) {
	if b.closed {
		return
	}
	b.closed = true
	close(b.done)
	b.run.Elapsed = now - b.openedAt
	b.before.Finish(&b.run.Metrics)
	b.timeline.advance(now)
	b.run.Unfinished = int64(len(b.pending))
	b.aged += b.ageLocked(now)
	if b.config.steady() {
		b.run.Cold = b.run.Cold || b.warmth.window(now).Grows()
		b.keepStragglersLocked(now)
	} else {
		b.giveUpLocked(now)
	}
}

// unsent notes that the books closed n requests early. If those had a schedule,
// due gives the time of each.
func (b *books) unsent(n int64, due func(i int64) time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.run.Offered += n
	b.run.Unfinished += n
	if due == nil {
		return
	}
	b.run.Behind += n
	// There may be billions, so neighbours share a time.
	batch := n/1000 + 1
	for i := int64(0); i < n; i += batch {
		b.noteLatencyLocked(due(i), b.run.Elapsed, min(batch, n-i))
	}
}

// summary returns what the closed books hold.
func (b *books) summary() result.Run {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.run
	r.Latency, r.Wait, r.Service = b.latency.Summary(), b.wait.Summary(), b.service.Summary()
	r.Causes = b.causes.summary()
	r.Blocked = result.Ratio(float64(b.blocked), float64(b.blocked+b.slow))
	r.Overslept = result.Ratio(float64(b.overslept), float64(r.Elapsed))
	r.Timeline = b.timeline.summary()

	ended := float64(r.Completed + r.Errors)
	// The pool's contents are not sampled, since busy tasks let a sample be taken
	// only when they have run out. Their mean follows from the time spent there.
	r.Little = result.Little{
		Observed:  result.Ratio(b.inPool+b.aged, r.Elapsed.Seconds()),
		Predicted: result.Ratio(b.inPool, r.Elapsed.Seconds()),
		Ceiling:   result.Ratio(float64(b.config.Workers)*ended, b.inService),
	}
	r.Little.Holds = holds(r.Little, r.Throughput)
	return r
}

// holds reports whether a run obeys Little's law, within what the edges of a
// window can explain. It does not if the pool's contents were growing older.
func holds(l result.Little, throughput float64) bool {
	slack := 1 + 0.15*max(l.Observed, l.Predicted)
	return throughput <= 1.05*l.Ceiling && math.Abs(l.Observed-l.Predicted) <= slack
}
