// Package work makes the tasks that sweep's flags describe.
package work

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Range is a duration that is drawn evenly from Min to Max.
type Range struct{ Min, Max time.Duration }

// Parse parses "10ms" or "10ms-59ms".
func Parse(text string) (Range, error) {
	low, high, found := strings.Cut(text, "-")
	if !found {
		high = low
	}
	from, err1 := time.ParseDuration(low)
	to, err2 := time.ParseDuration(high)
	switch {
	case err1 != nil || err2 != nil:
		return Range{}, fmt.Errorf("%q is not a duration like 10ms or a range like 10ms-59ms", text)
	case from > to:
		return Range{}, fmt.Errorf("%q runs backwards", text)
	case to == 0 || to > time.Minute:
		return Range{}, fmt.Errorf("%q must be above zero and at most 1m", text)
	}
	return Range{from, to}, nil
}

func (r Range) String() string {
	if r.Min == r.Max {
		return r.Min.String()
	}
	return r.Min.String() + "-" + r.Max.String()
}

func (r Range) draw(random *rand.Rand) time.Duration {
	return r.Min + time.Duration(random.Int64N(int64(r.Max-r.Min)+1))
}

// A Mix is a task that computes and then sleeps.
type Mix struct {
	CPU, Sleep Range
	// Downstream is the most tasks that may sleep at once, or compute at once if
	// they do not sleep. Zero means no limit.
	Downstream int
	// Speed is from [Calibrate]. All trials share it, so that they do equal work.
	Speed float64
}

func (m Mix) String() string {
	var parts []string
	if m.CPU.Max > 0 {
		parts = append(parts, "compute "+m.CPU.String())
	}
	if m.Sleep.Max > 0 {
		parts = append(parts, "sleep "+m.Sleep.String())
	}
	if m.Downstream > 0 {
		parts = append(parts, fmt.Sprintf("at most %d at once", m.Downstream))
	}
	return strings.Join(parts, ", ")
}

// Op returns the task.
func (m Mix) Op(seed uint64) func(context.Context) error {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 2))
	downstream := make(chan struct{}, m.Downstream)
	return func(ctx context.Context) error {
		mu.Lock()
		rounds, sleep := int64(float64(m.CPU.draw(random))*m.Speed), m.Sleep.draw(random)
		mu.Unlock()

		if m.Sleep.Max > 0 {
			compute(rounds)
		}
		if m.Downstream > 0 {
			select {
			case downstream <- struct{}{}:
				defer func() { <-downstream }()
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if m.Sleep.Max == 0 {
			compute(rounds)
			return nil
		}
		select {
		case <-time.After(sleep):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// sink keeps compute's result, and so its loop, alive.
var sink atomic.Uint64

// compute does a fixed amount of work. Spinning on the clock would not do:
// a task would progress while it was descheduled, and any number could share a core.
//
//go:noinline
func compute(rounds int64) {
	x := uint64(rounds)
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	sink.Store(x)
}

// Calibrate returns how much computing an undisturbed core does in a
// nanosecond. It takes some tens of milliseconds.
func Calibrate() float64 {
	const rounds = 1 << 19
	best := time.Duration(math.MaxInt64)
	for range 20 {
		start := time.Now()
		compute(rounds)
		if d := time.Since(start); d > 0 {
			best = min(best, d)
		}
	}
	return rounds / float64(best)
}
