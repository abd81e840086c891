package workpool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/basin/basin/workpool/internal/sched"
	"github.com/basin/basin/workpool/internal/share"
)

// Overflow says what a full pool does with another task.
type Overflow int

const (
	// Block makes the submitter wait for room.
	Block = Overflow(sched.Block)
	// Reject refuses the task with [ErrFull].
	Reject = Overflow(sched.Reject)
	// CallerRuns runs the task on the submitter's goroutine, outside the
	// limit. It blocks instead if the pool is paused, or if the task belongs
	// to a [Keyed] or to a [Group] with a limit. Under [Config.Labels] the
	// submitter waits while another goroutine runs it, so that each keeps its labels.
	CallerRuns = Overflow(sched.CallerRuns)
	// DropOldest drops the task that has been queued longest.
	DropOldest = Overflow(sched.DropOldest)
)

// Order says which of a pool's own queued tasks starts next.
type Order int

const (
	// FIFO starts the oldest.
	FIFO Order = iota
	// LIFO starts the newest, which under overload is the one whose caller
	// is most likely to be still waiting. Use it with MaxQueueDelay.
	LIFO
)

// Share says how a pool divides its slots among its sub-pools. Its own tasks
// compete as one more, with weight 1 and priority 0.
type Share int

const (
	// Fair shares worker time by weight. Idle time earns no credit.
	Fair = Share(share.Fair)
	// RoundRobin shares turns by weight, however long each one takes.
	RoundRobin = Share(share.RoundRobin)
	// Priority always serves the highest priority that has work. Equals
	// take turns.
	Priority = Share(share.Priority)
	// ShortestFirst serves the sub-pool whose tasks have lately been
	// shortest, but gives the next slot to one that has waited 20 seconds.
	ShortestFirst = Share(share.ShortestFirst)
)

var (
	overflows = enum[Overflow]{"Overflow", []string{"Block", "Reject", "CallerRuns", "DropOldest"}}
	orders    = enum[Order]{"Order", []string{"FIFO", "LIFO"}}
	shares    = enum[Share]{"Share", []string{"Fair", "RoundRobin", "Priority", "ShortestFirst"}}
)

// String returns the constant's name.
func (o Overflow) String() string { return overflows.format(o) }

// MarshalText returns the constant's name.
func (o Overflow) MarshalText() ([]byte, error) { return overflows.marshal(o) }

// UnmarshalText accepts a constant's name, in any case.
func (o *Overflow) UnmarshalText(text []byte) error { return overflows.unmarshal(o, text) }

// String returns the constant's name.
func (o Order) String() string { return orders.format(o) }

// MarshalText returns the constant's name.
func (o Order) MarshalText() ([]byte, error) { return orders.marshal(o) }

// UnmarshalText accepts a constant's name, in any case.
func (o *Order) UnmarshalText(text []byte) error { return orders.unmarshal(o, text) }

// String returns the constant's name.
func (s Share) String() string { return shares.format(s) }

// MarshalText returns the constant's name.
func (s Share) MarshalText() ([]byte, error) { return shares.marshal(s) }

// UnmarshalText accepts a constant's name, in any case.
func (s *Share) UnmarshalText(text []byte) error { return shares.unmarshal(s, text) }

// An enum names the values of E, which count up from 0.
type enum[E ~int] struct {
	kind  string
	names []string
}

func (e enum[E]) check(v E) error {
	if v < 0 || int(v) >= len(e.names) {
		return fmt.Errorf("workpool: %s is %d, want one of %s", e.kind, int(v), strings.Join(e.names, ", "))
	}
	return nil
}

func (e enum[E]) format(v E) string {
	if e.check(v) != nil {
		return fmt.Sprintf("%s(%d)", e.kind, int(v))
	}
	return e.names[v]
}

func (e enum[E]) marshal(v E) ([]byte, error) {
	if err := e.check(v); err != nil {
		return nil, err
	}
	return []byte(e.names[v]), nil
}

func (e enum[E]) unmarshal(v *E, text []byte) error {
	i := slices.IndexFunc(e.names, func(name string) bool { return strings.EqualFold(name, string(text)) })
	if i < 0 {
		return fmt.Errorf("workpool: %s is %q, want one of %s", e.kind, text, strings.Join(e.names, ", "))
	}
	*v = E(i)
	return nil
}
