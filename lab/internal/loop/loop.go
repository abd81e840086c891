// Package loop measures an operation by calling it over and over, in turns.
package loop

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/result"
)

const (
	// sampleEvery is how often the process times a call. Reading the clock around
	// every one would cost more than a short operation does.
	sampleEvery = 20 * time.Microsecond
	// slowCall is the time from which a call hardly feels the start of a turn.
	slowCall = 5 * time.Millisecond
)

// A Timer says when a turn is over, as a child.Conn of package turns does.
type Timer interface {
	Over() bool   // the callers should stop
	Resume() bool // now that they have, they should go on after all
}

// A Loop calls one operation from several goroutines. A turn allocates nothing.
type Loop struct {
	wake  []chan Timer // one for each caller
	busy  sync.WaitGroup
	clock time.Duration // what timing adds to a call

	// These are set only between turns.
	began  time.Time     // when this turn did
	skip   int           // the mean number of calls between two timed ones
	leadIn bool          // a caller's first call of a turn finds the caches cold, and is not timed
	least  time.Duration // of a turn, so that its callers are seldom starting or stopping
	before meter.Reading

	mu      sync.Mutex // guards m and latency during a turn
	m       result.Metrics
	latency *meter.Histogram
}

// New starts the callers, which wait for a turn until the Loop is closed.
func New(ctx context.Context, op func(context.Context) error, callers int) *Loop {
	l := &Loop{clock: clockCost()}
	for range callers {
		wake := make(chan Timer, 1)
		l.wake = append(l.wake, wake)
		go l.caller(ctx, op, wake)
	}
	l.Reset()
	return l
}

// Close ends the callers.
func (l *Loop) Close() {
	for _, wake := range l.wake {
		close(wake)
	}
}

func clockCost() time.Duration {
	epoch := time.Now()
	var costs [101]time.Duration
	for i := range costs {
		start := time.Since(epoch)
		costs[i] = time.Since(epoch) - start
	}
	return result.Median(costs[:])
}

// Warm is like Turn, and also tunes the Loop to the operation's speed.
func (l *Loop) Warm(t Timer) (completed int64, elapsed time.Duration) {
	if completed, elapsed = l.Turn(t); completed > 0 {
		mean := max(elapsed*time.Duration(len(l.wake))/time.Duration(completed), 10*time.Nanosecond)
		l.skip = min(len(l.wake), runtime.GOMAXPROCS(0)) * int(sampleEvery/mean)
		l.leadIn = mean < slowCall
		if len(l.wake) > 1 {
			l.least = 10 * min(mean, slowCall)
		}
	}
	return completed, elapsed
}

// Reset forgets the turns so far.
func (l *Loop) Reset() {
	l.m, l.latency = result.Metrics{}, meter.NewHistogram()
	l.before = meter.Read()
}

// Metrics returns the figures of the turns since Reset.
func (l *Loop) Metrics() result.Metrics {
	m := l.m
	l.before.Finish(&m)
	m.Latency = l.latency.Summary()
	return m
}

// Turn calls the operation until the timer says to stop, at least once on each
// goroutine, and blocks until the last call has returned. No call therefore spans
// two turns. It returns how many succeeded, and the time that it took.
func (l *Loop) Turn(t Timer) (completed int64, elapsed time.Duration) {
	completed, l.began = l.m.Completed, time.Now()
	// Work that collects all the time would resume for ever.
	for i := 0; i == 0 || i < 3 && t.Resume(); i++ {
		l.busy.Add(len(l.wake))
		for _, wake := range l.wake {
			wake <- t
		}
		l.busy.Wait()
	}
	elapsed = time.Since(l.began)
	l.m.Elapsed += elapsed
	return l.m.Completed - completed, elapsed
}

func (l *Loop) caller(ctx context.Context, op func(context.Context) error, wake <-chan Timer) {
	closed := false
	defer func() {
		if v := recover(); v != nil {
			panic(v)
		} else if !closed {
			panic("the operation called runtime.Goexit")
		}
	}()
	for t := range wake {
		l.call(ctx, op, t)
		l.busy.Done()
	}
	closed = true
}

// call is one caller's part of a turn.
func (l *Loop) call(ctx context.Context, op func(context.Context) error, t Timer) {
	untimed := 0
	if l.leadIn {
		untimed = 1
	}
	for ; ; untimed = 0 {
		var completed int64
		// A random gap cannot fall in step with a periodic cost.
		for range untimed + rand.IntN(2*l.skip+1) {
			if err := op(ctx); err != nil {
				l.fail(err)
			} else {
				completed++
			}
		}
		start := time.Since(l.began)
		err := op(ctx)
		end := time.Since(l.began)
		if err != nil {
			l.fail(err)
		}
		l.mu.Lock()
		if err == nil {
			completed++
			l.latency.Record(max(end-start-l.clock, 1), 1)
		}
		l.m.Completed += completed
		l.mu.Unlock()
		if end >= l.least && t.Over() {
			return
		}
	}
}

func (l *Loop) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.m.Errors++; l.m.Errors == 1 {
		l.m.FirstError = err.Error()
	}
}
