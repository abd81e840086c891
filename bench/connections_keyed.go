package main

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/jackc/puddle/v2"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/connpool"
)

const (
	manyHosts = 10_000
	plainArm  = "basin, a plain pool"
)

func init() {
	register(harness.Workload{
		Name:  "Hosts",
		About: "Acquire and release on one goroutine, for each of 10,000 host names in random order. puddle has a pool for each in a map, with no lock and no total.",
		Unit:  "loan",
		Ops:   manyHosts,
		Arms: []harness.Arm{
			{Name: harness.Basin, Run: hostsKeyed},
			{Name: plainArm, Run: hostsPlain},
			{Name: "puddle", Run: hostsPuddle},
		},
		Targets: []harness.Target{harness.Within(harness.Time, 100, plainArm), harness.NoAllocs()},
	})
}

// visitHosts measures visit, which must borrow a connection for each host. The
// connections are opened in another order than they are then used in.
func visitHosts(b *harness.B, visit func(ctx context.Context, hosts []string)) {
	hosts := make([]string, manyHosts)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("cache-%d.example:6379", i)
	}
	visit(context.Background(), hosts)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	b.Time(func(n int) {
		for range n {
			visit(context.Background(), hosts)
		}
	})
}

func hostsKeyed(b *harness.B) {
	k := harness.Must(connpool.NewKeyed(connpool.KeyedConfig[string, nullConn]{
		MaxOpen: manyHosts,
		Config: func(string) connpool.Config[nullConn] {
			return connpool.Config[nullConn]{MaxOpen: 4, Dial: nullDialer(instantDial).dial}
		},
	}))
	visitHosts(b, func(ctx context.Context, hosts []string) {
		for _, host := range hosts {
			harness.Must(k.Acquire(ctx, host)).Release()
		}
	})
}

// hostsPlain ignores the hosts, and so shows the cost of a loan without keys.
func hostsPlain(b *harness.B) {
	borrow := basinConnections.open(4, instantDial)
	visitHosts(b, func(ctx context.Context, hosts []string) { harness.Check(borrow(ctx, len(hosts), nil)) })
}

func hostsPuddle(b *harness.B) {
	pools := map[string]*puddle.Pool[nullConn]{}
	visitHosts(b, func(ctx context.Context, hosts []string) {
		for _, host := range hosts {
			p := pools[host]
			if p == nil {
				p = newPuddle(4, instantDial)
				pools[host] = p
			}
			harness.Must(p.Acquire(ctx)).Release()
		}
	})
}
