package work

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basin/basin/lab/internal/load"
)

// A Range is a duration that is drawn evenly from Min to Max.
type Range struct{ Min, Max time.Duration }

// UnmarshalText parses "10ms" or "10ms-59ms".
func (r *Range) UnmarshalText(data []byte) error {
	text := string(data)
	low, high, found := strings.Cut(text, "-")
	if !found {
		high = low
	}
	from, err1 := time.ParseDuration(strings.TrimSpace(low))
	to, err2 := time.ParseDuration(strings.TrimSpace(high))
	switch {
	case err1 != nil || err2 != nil:
		return fmt.Errorf("%q is not a duration like 10ms or a range like 10ms-59ms", text)
	case from > to:
		return fmt.Errorf("%q runs backwards", text)
	case to == 0 || to > time.Minute:
		return fmt.Errorf("%q must be above zero and at most 1m", text)
	}
	*r = Range{from, to}
	return nil
}

// MarshalText is the inverse of UnmarshalText.
func (r Range) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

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
	Sleep      Range `json:",omitzero" group:"Work" placeholder:"TIME" help:"Each task sleeps this long: 10ms, or a range like 10ms-59ms."`
	CPU        Range `json:",omitzero" group:"Work" placeholder:"TIME" name:"cpu" help:"Each task computes this long: 200us, or a range."`
	Downstream *int  `group:"Work" placeholder:"N" help:"At most N tasks sleep at once, as behind a shared limit."`

	// Rounds is how much computing is done in a nanosecond. All trials share it,
	// so that they do equal work.
	Rounds float64 `kong:"-"`
}

const maxDownstream = 100_000

func (m *Mix) given() bool { return *m != Mix{} }

func (m *Mix) prepare() (notes []string, _ error) {
	switch n := m.Downstream; {
	case m.Sleep.Max == 0 && m.CPU.Max == 0:
		return nil, errors.New("--downstream needs --sleep or --cpu")
	case n != nil && (*n < 1 || *n > maxDownstream):
		return nil, fmt.Errorf("--downstream must be from 1 to %d, not %d", maxDownstream, *n)
	}
	if m.CPU.Max > 0 {
		m.Rounds = calibrate()
	}
	if m.Sleep.Max > 0 && m.Sleep.Min < time.Millisecond {
		notes = append(notes, "Go may round a sleep under 1 ms up to about 1 ms: the service time shows what was slept.")
	}
	return notes, nil
}

func (m *Mix) String() string {
	var parts []string
	if m.CPU.Max > 0 {
		parts = append(parts, "compute "+m.CPU.String())
	}
	if m.Sleep.Max > 0 {
		parts = append(parts, "sleep "+m.Sleep.String())
	}
	if m.Downstream != nil {
		parts = append(parts, fmt.Sprintf("at most %d at once", *m.Downstream))
	}
	return strings.Join(parts, ", ")
}

func (m *Mix) op(c load.Config) load.Op {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(c.Seed, 2))
	var downstream chan struct{}
	if m.Downstream != nil {
		downstream = make(chan struct{}, *m.Downstream)
	}
	return func(ctx context.Context, _ int64) error {
		mu.Lock()
		rounds, sleep := int64(float64(m.CPU.draw(random))*m.Rounds), m.Sleep.draw(random)
		mu.Unlock()

		if m.Sleep.Max > 0 {
			compute(rounds)
		}
		if downstream != nil {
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

// calibrate returns how much computing an undisturbed core does in a
// nanosecond. It takes some tens of milliseconds.
func calibrate() float64 {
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
