package adapt_test

import (
	"container/heap"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/basin/basin/workpool/internal/adapt"
)

const (
	procs   = 2
	ceiling = 256
	ms      = time.Millisecond
	sec     = time.Second
)

// A law draws a duration.
type law func(*rand.Rand) time.Duration

func exactly(d time.Duration) law { return func(*rand.Rand) time.Duration { return d } }

// about is within 20% of d.
func about(d time.Duration) law {
	return func(r *rand.Rand) time.Duration { return time.Duration(float64(d) * (0.8 + 0.4*r.Float64())) }
}

func exponential(mean time.Duration) law {
	return func(r *rand.Rand) time.Duration { return time.Duration(float64(mean) * r.ExpFloat64()) }
}

// mostly draws from rare one time in ten.
func mostly(common, rare law) law {
	return func(r *rand.Rand) time.Duration {
		if r.IntN(10) == 0 {
			return rare(r)
		}
		return common(r)
	}
}

// A system is what tasks do: each holds one of some servers, for which it
// queues, and then sleeps.
type system struct {
	servers int
	hold    law     // nil to need no server
	cpu     bool    // the servers are processors, so their queue is a pile
	thrash  float64 // each queued task slows the servers by this share
	sleep   law     // may be nil

	failAbove int  // if not 0, tasks fail that start with more than this running
	failing   bool // all tasks fail
	barrier   int  // if not 0, tasks first wait until this many do
	otherPile int  // runnable goroutines that are not the pool's
}

type event struct {
	at     time.Duration
	served bool // it leaves a server; otherwise it finishes
	failed bool
}

type events []event

func (e events) Len() int           { return len(e) }
func (e events) Less(i, j int) bool { return e[i].at < e[j].at }
func (e events) Swap(i, j int)      { e[i], e[j] = e[j], e[i] }
func (e *events) Push(any)          {}
func (e *events) Pop() any          { return nil }

// add and take go round the interface, which would allocate.
func (e *events) add(ev event) {
	*e = append(*e, ev)
	heap.Fix(e, len(*e)-1)
}

func (e *events) take() event {
	first, last := (*e)[0], len(*e)-1
	(*e)[0] = (*e)[last]
	if *e = (*e)[:last]; last > 0 {
		heap.Fix(e, 0)
	}
	return first
}

// A sim is a pool with an endless backlog, in virtual time.
type sim struct {
	system
	state  adapt.State
	rand   *rand.Rand
	now    time.Duration
	events events
	log    strings.Builder

	running, gathered, serving, waiting int
}

func newSim(seed uint64, sys system) *sim {
	return &sim{system: sys, state: adapt.New(procs, 0, ceiling), rand: rand.New(rand.NewPCG(seed, 0))}
}

// An outcome describes a stretch of time.
type outcome struct {
	rate    float64 // successes in a second
	workers float64 // the mean limit
	peak    int
}

// run advances by about d.
func (s *sim) run(d time.Duration) outcome {
	var o outcome
	start := s.now
	for s.now < start+d {
		in := s.sample(s.state.Interval())
		limit := s.state.Limit()
		o.rate += float64(in.Succeeded)
		o.workers += float64(limit) * in.Elapsed.Seconds()
		o.peak = max(o.peak, limit)
		var reason string
		s.state, reason = s.state.Next(in)
		if changed := s.state.Limit() != limit; changed != (reason != "") {
			panic(fmt.Sprintf("limit went from %d to %d with reason %q", limit, s.state.Limit(), reason))
		} else if changed {
			fmt.Fprintf(&s.log, "%8.2fs %4d → %-4d %s\n", s.now.Seconds(), limit, s.state.Limit(), reason)
		}
	}
	o.rate /= (s.now - start).Seconds()
	o.workers /= (s.now - start).Seconds()
	return o
}

func (s *sim) sample(d time.Duration) adapt.Sample {
	in := adapt.Sample{Elapsed: d, Backlog: true}
	end := s.now + d
	for s.start(); len(s.events) > 0 && s.events[0].at <= end; s.start() {
		ev := s.events.take()
		s.now = ev.at
		switch {
		case ev.served:
			s.serving--
			s.doze()
			continue
		case ev.failed:
			in.Failed++
		default:
			in.Succeeded++
		}
		s.running--
	}
	s.now = end
	in.Stalled, in.Running, in.Pile = in.Succeeded+in.Failed == 0, s.running, s.otherPile
	if s.cpu && s.waiting >= procs {
		in.Pile += s.waiting
	}
	return in
}

// start moves on every task that can move.
func (s *sim) start() {
	for ; s.running < s.state.Limit(); s.running++ {
		s.gathered++
	}
	for s.gathered >= max(s.barrier, 1) {
		s.gathered -= max(s.barrier, 1)
		s.waiting += max(s.barrier, 1)
	}
	for ; s.waiting > 0 && s.hold == nil; s.waiting-- {
		s.doze()
	}
	for s.waiting > 0 && s.serving < s.servers {
		s.waiting--
		s.serving++
		d := float64(s.hold(s.rand)) * (1 + s.thrash*float64(s.waiting))
		s.events.add(event{at: s.now + time.Duration(d), served: true})
	}
}

func (s *sim) doze() {
	ev := event{at: s.now, failed: s.failing || s.failAbove > 0 && s.running > s.failAbove}
	if s.sleep != nil {
		ev.at += s.sleep(s.rand)
	}
	s.events.add(ev)
}
