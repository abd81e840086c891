package migrating

import (
	"context"

	concpool "github.com/sourcegraph/conc/pool"

	"github.com/basin/basin/workpool"
)

func tryAllWithConc(hosts []string, try func(string) error) error {
	p := concpool.New().WithErrors().WithMaxGoroutines(8)
	for _, host := range hosts {
		p.Go(func() error { return try(host) })
	}
	return p.Wait()
}

func tryAll(pool *workpool.Pool, hosts []string, try func(string) error) error {
	g, _ := pool.Group(context.Background())
	g.KeepGoing()
	g.SetLimit(8)
	for _, host := range hosts {
		g.Go(func() error { return try(host) })
	}
	return g.Wait()
}
