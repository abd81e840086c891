package observe

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

// awkward is a name that would break a label or a page that did not escape it.
const awkward = "<img src=x onerror=\"window.broken=1\">\n\\'é"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func workPool(t *testing.T, cfg workpool.Config) *workpool.Pool {
	t.Helper()
	p, err := workpool.New(cfg)
	must(t, err)
	t.Cleanup(func() {
		_ = p.Shutdown(t.Context()) // which has ended, so the queue is dropped
		must(t, p.Close())
	})
	return p
}

func subPool(t *testing.T, parent *workpool.Pool, name string) *workpool.Pool {
	t.Helper()
	p, err := parent.Sub(workpool.SubConfig{Name: name})
	must(t, err)
	return p
}

// loadedProgram returns pools of every kind, under a light load that ends with
// the test. "mail" is stuck, "thumbnails" saturated, "parsers" leaking and
// "bodies" useless, however slow the machine is. "exports" is full with one
// task, which its StuckAfter allows.
func loadedProgram(t *testing.T) *observe.Registry {
	ctx := t.Context()
	requests := workPool(t, workpool.Config{MaxWorkers: workpool.Unlimited, Timings: true, StuckAfter: time.Hour})
	tenants := []*workpool.Pool{subPool(t, requests, "tenant\xff"), subPool(t, requests, "tenant\xff")}
	thumbnails := workPool(t, workpool.Config{MaxWorkers: 4, QueueSize: 200, Timings: true})
	mail := workPool(t, workpool.Config{MaxWorkers: 2, QueueSize: 500})
	exports := workPool(t, workpool.Config{MaxWorkers: 1, StuckAfter: 10 * time.Minute})
	must(t, exports.Go(func() { <-ctx.Done() }))
	db, err := connpool.New(connpool.Config[int]{MaxOpen: 32, Timings: true, Dial: func(context.Context) (int, error) { return 0, nil }})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	parsers, bodies := objpool.Of[int](), &bufpool.Pool{MaxSize: 64 << 10}

	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(server.Close)
	client := &http.Client{Transport: observe.NewTransport(server.Client().Transport)}
	hooks, err := dispatch.New(workPool(t, workpool.Config{MaxWorkers: 4}), dispatch.Config[int]{
		Run: func(context.Context, int) error {
			response, err := client.Get(server.URL)
			if err != nil {
				return err
			}
			return response.Body.Close()
		},
		Tenant: strconv.Itoa,
	})
	must(t, err)
	t.Cleanup(func() { must(t, hooks.Close()) })
	rows, err := workpool.NewBatcher(workPool(t, workpool.Config{MaxWorkers: 1}), workpool.BatchConfig[int]{
		MaxItems: 10, MaxDelay: time.Second, Flush: func(context.Context, []int) error { return nil },
	})
	must(t, err)
	t.Cleanup(func() { must(t, rows.Close()) })

	var reg observe.Registry
	for name, pool := range map[string]any{
		"requests": requests, "thumbnails": thumbnails, "mail": mail, "db": db, "exports": exports, "rows": rows, "hooks": hooks, "http": client.Transport,
		"parsers": parsers, "bodies": bodies, awkward: objpool.Of[int](),
	} {
		must(t, reg.Add(name, pool))
	}

	work := func() { time.Sleep(rand.N(100 * time.Millisecond)) }
	query := func() { _ = db.Do(ctx, func(context.Context, int) error { work(); return nil }) } // fails once ctx ends
	step := func(i int) {
		// Some are refused, as intended.
		_ = tenants[i%2].TryGo(query)
		_ = mail.TryGo(func() { <-ctx.Done() })
		for range 4 {
			_ = thumbnails.TryGo(work)
		}
		_ = hooks.TryAdd(i)
		_ = rows.Add(ctx, i)
		parsers.Put(parsers.Get())
		parsers.Get()
		bodies.Put(bodies.Get(1 + rand.N(64<<10)))
		for range 3 {
			bodies.Put(bodies.Get(65 << 10))
		}
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			step(i)
			time.Sleep(20 * time.Millisecond)
		}
	})
	t.Cleanup(wg.Wait)
	return &reg
}
