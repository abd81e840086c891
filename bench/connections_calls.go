package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/puddle/v2"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/connpool"
)

// This file times each of connpool's calls beside the same job on puddle, and
// plain loans also beside a channel of connections. Contexts have a deadline, as
// a request's has.

type (
	nullConfig = connpool.Config[nullConn]
	nullPool   = connpool.Pool[nullConn]
	nullPuddle = puddle.Pool[nullConn]
	useFunc    = func(context.Context, nullConn) error

	// A connStep is the ith call that one caller makes.
	connStep func(ctx context.Context, i int)
)

const callConns = 8

var errNoRows = errors.New("no rows") // leaves its connection sound

func useNothing(context.Context, nullConn) error        { return nil }
func useYielding(context.Context, nullConn) error       { runtime.Gosched(); return nil }
func useFindingNothing(context.Context, nullConn) error { return errNoRows }
func useBreaking(context.Context, nullConn) error       { return errRefused }
func isNoRows(err error) bool                           { return errors.Is(err, errNoRows) }

func init() {
	register(
		connDoWorkload("ConnDo", "Do, from one caller.", 1, nullConfig{}, useNothing, loanArm("channel", 1, channelLoans(useNothing))),
		connDoWorkload("ConnDoMany", "Do, from 64 callers that yield while they hold one of 8 connections.", 64, nullConfig{}, useYielding,
			loanArm("channel", 64, channelLoans(useYielding))),
		connDoWorkload("ConnCheck", "Do with a Check that is never due. puddle's caller reads IdleDuration.", 1,
			nullConfig{Check: useNothing, CheckAfter: time.Hour}, useNothing),
		connDoWorkload("ConnRecycle", "Do with a Recycle. puddle's caller runs it in line, with the same timeout.", 1,
			nullConfig{Recycle: useNothing}, useNothing),
		connDoWorkload("ConnReusable", "Do with an error that leaves the connection sound.", 1, nullConfig{Reusable: isNoRows}, useFindingNothing),
		connDoWorkload("ConnDiscard", "Do with an error that costs the connection, and so a dial.", 1, nullConfig{}, useBreaking),
		connDoWorkload("ConnDiscardMany", "The same, from 64 callers.", 64, nullConfig{}, useBreaking),

		connCallWorkload("ConnTry", "TryAcquire and Release.",
			func(_ context.Context, p *nullPool) { l, _ := p.TryAcquire(); l.Release() },
			func(ctx context.Context, p *nullPuddle) { harness.Must(p.TryAcquire(ctx)).Release() }),
		connCallWorkload("ConnHijack", "Acquire, which dials, and Hijack.",
			func(ctx context.Context, p *nullPool) { harness.Must(p.Acquire(ctx)).Hijack() },
			func(ctx context.Context, p *nullPuddle) { harness.Must(p.Acquire(ctx)).Hijack() }),
		connCallWorkload("ConnClear", "A loan, which dials, and Clear.",
			func(ctx context.Context, p *nullPool) { harness.Must(p.Acquire(ctx)).Release(); p.Clear() },
			func(ctx context.Context, p *nullPuddle) { harness.Must(p.Acquire(ctx)).Release(); p.Reset() }),
		connCallWorkload("ConnReady", "Ready on a warm pool. puddle's caller borrows a connection.",
			func(ctx context.Context, p *nullPool) { harness.Check(p.Ready(ctx)) },
			func(ctx context.Context, p *nullPuddle) { harness.Must(p.Acquire(ctx)).Release() }),
		connCallWorkload("ConnStats", "Stats.",
			func(_ context.Context, p *nullPool) { p.Stats() },
			func(_ context.Context, p *nullPuddle) { p.Stat() }),
		connCallWorkload("ConnLife", "New, one loan and Close.",
			func(ctx context.Context, _ *nullPool) {
				p := newNullPool(nullConfig{})
				harness.Must(p.Acquire(ctx)).Release()
				harness.Check(p.Close())
			},
			func(ctx context.Context, _ *nullPuddle) {
				p := newPuddle(callConns, instantDial)
				harness.Must(p.Acquire(ctx)).Release()
				p.Close()
			}),
		harness.Workload{Name: "ConnResize", About: "Resize, with nothing to close. puddle has none.", Unit: "call", Arms: []harness.Arm{
			loanArm(harness.Basin, 1, func() connStep {
				p := newNullPool(nullConfig{})
				return func(_ context.Context, i int) { harness.Check(p.Resize(callConns + i%2)) }
			}),
			loanArm("database/sql", 1, func() connStep {
				db := newSQL(callConns, instantDial)
				return func(_ context.Context, i int) { db.SetMaxOpenConns(callConns + i%2) }
			}),
		}},

		keyedConnWorkload("KeyedConnDo", "Keyed.Do for 20 hosts, from one caller.", 1, 20, useNothing),
		keyedConnWorkload("KeyedConnDoMany", "The same, from 64 callers that yield while they hold a connection.", 64, 20, useYielding),
		keyedConnWorkload("KeyedConnEvict", "Keyed.Do for 5,000 hosts in turn, so that each loan closes one host's pool and makes another's.", 1, 5000, useNothing),
	)
}

// loanArm has callers share the calls of the step that prepare returns.
func loanArm(name string, callers int, prepare func() connStep) harness.Arm {
	return harness.Arm{Name: name, Run: func(b *harness.B) {
		step := prepare()
		b.Time(func(n int) {
			const batch = 64
			var claimed atomic.Int64
			inParallel(callers, func() {
				ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
				defer cancel()
				for i := int(claimed.Add(batch)) - batch; i < n; i = int(claimed.Add(batch)) - batch {
					for end := min(i+batch, n); i < end; i++ {
						step(ctx, i)
					}
				}
			})
		})
	}}
}

func newNullPool(cfg nullConfig) *nullPool {
	cfg.MaxOpen, cfg.Dial = callConns, nullDialer(instantDial).dial
	return harness.Must(connpool.New(cfg))
}

// connCallWorkload times one call on a pool that starts with an idle connection.
func connCallWorkload(name, about string, basin func(context.Context, *nullPool), peer func(context.Context, *nullPuddle)) harness.Workload {
	return harness.Workload{Name: name, About: about, Unit: "call", Arms: []harness.Arm{
		loanArm(harness.Basin, 1, func() connStep {
			p := newNullPool(nullConfig{})
			harness.Check(p.Ready(context.Background()))
			return func(ctx context.Context, _ int) { basin(ctx, p) }
		}),
		loanArm("puddle", 1, func() connStep {
			p := newPuddle(callConns, instantDial)
			harness.Check(p.CreateResource(context.Background()))
			return func(ctx context.Context, _ int) { peer(ctx, p) }
		}),
	}}
}

func connDoWorkload(name, about string, callers int, cfg nullConfig, use useFunc, more ...harness.Arm) harness.Workload {
	return harness.Workload{Name: name, About: about, Unit: "loan", Arms: append([]harness.Arm{
		loanArm(harness.Basin, callers, func() connStep {
			p := newNullPool(cfg)
			return func(ctx context.Context, _ int) { checkUse(p.Do(ctx, use)) }
		}),
		loanArm("puddle", callers, func() connStep {
			p := newPuddle(callConns, instantDial)
			return func(ctx context.Context, _ int) { checkUse(puddleDo(ctx, p, &cfg, use)) }
		}),
	}, more...)}
}

// checkUse accepts the errors that a useFunc returns on purpose.
func checkUse(err error) {
	if err != nil && !isNoRows(err) && !errors.Is(err, errRefused) {
		harness.Check(err)
	}
}

// puddleDo is the Do that a user of puddle would write, with the callbacks of cfg.
func puddleDo(ctx context.Context, p *nullPuddle, cfg *nullConfig, use useFunc) error {
	r, err := p.Acquire(ctx)
	if err != nil {
		return err
	}
	sound := false
	defer func() {
		if sound {
			r.Release()
		} else {
			r.Destroy()
		}
	}()
	if cfg.Check != nil && r.IdleDuration() >= cfg.CheckAfter {
		harness.Check(cfg.Check(ctx, r.Value()))
	}
	err = use(ctx, r.Value())
	sound = err == nil || cfg.Reusable != nil && cfg.Reusable(err)
	if sound && cfg.Recycle != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
		defer cancel()
		sound = cfg.Recycle(ctx, r.Value()) == nil
	}
	return err
}

// channelLoans lends connections that were all dialled beforehand, and never fail.
func channelLoans(use useFunc) func() connStep {
	return func() connStep {
		idle := make(chan nullConn, callConns)
		for range callConns {
			idle <- nullConn{}
		}
		return func(ctx context.Context, _ int) {
			select {
			case c := <-idle:
				defer func() { idle <- c }()
				harness.Check(use(ctx, c))
			case <-ctx.Done():
				harness.Check(ctx.Err())
			}
		}
	}
}

// keyedConnWorkload has a total of 200 connections. Its peer is a locked map of
// puddles, which keeps at most as many pools, and closes the oldest.
func keyedConnWorkload(name, about string, callers, hostCount int, use useFunc) harness.Workload {
	const total = 200
	hostNames := func() []string {
		hosts := make([]string, hostCount)
		for i := range hosts {
			hosts[i] = fmt.Sprintf("cache-%d.example:6379", i)
		}
		return hosts
	}
	return harness.Workload{Name: name, About: about, Unit: "loan", Arms: []harness.Arm{
		loanArm(harness.Basin, callers, func() connStep {
			hosts := hostNames()
			k := harness.Must(connpool.NewKeyed(connpool.KeyedConfig[string, nullConn]{MaxOpen: total, Config: func(string) nullConfig {
				return nullConfig{MaxOpen: callConns, Dial: nullDialer(instantDial).dial}
			}}))
			return func(ctx context.Context, i int) { harness.Check(k.Do(ctx, hosts[i%hostCount], use)) }
		}),
		loanArm("puddle", callers, func() connStep {
			var mu sync.Mutex
			var order []string
			hosts, pools, cfg := hostNames(), map[string]*nullPuddle{}, new(nullConfig)
			poolOf := func(host string) *nullPuddle {
				mu.Lock()
				defer mu.Unlock()
				p := pools[host]
				if p == nil {
					if len(order) == total {
						pools[order[0]].Close()
						delete(pools, order[0])
						order = order[1:]
					}
					p = newPuddle(callConns, instantDial)
					pools[host], order = p, append(order, host)
				}
				return p
			}
			return func(ctx context.Context, i int) { harness.Check(puddleDo(ctx, poolOf(hosts[i%hostCount]), cfg, use)) }
		}),
	}}
}
