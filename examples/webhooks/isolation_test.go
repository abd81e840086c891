package main

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"
)

const (
	events   = 300 // for each tenant
	interval = 10 * time.Millisecond
	latency  = 20 * time.Millisecond // of a healthy host
)

// A trial is one service, with a healthy tenant and three others.
type trial struct {
	name    string
	address string
	stop    func()
	mu      sync.Mutex
	took    []time.Duration // by the healthy tenant's events, from being posted to being handled
}

var tenants = []string{"healthy", "hung", "failing", "busy"}

func newTrial(t *testing.T, name string, faults, plain bool) *trial {
	tr, cfg := &trial{name: name}, defaults()
	cfg.log = slog.New(slog.DiscardHandler)
	var healthy *receiver
	healthy = receive(t, func(_ http.ResponseWriter, _ *http.Request, before int) {
		time.Sleep(latency)
		posted, err := time.Parse(time.RFC3339Nano, healthy.requests()[before].body)
		if err != nil {
			t.Error(err)
		}
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.took = append(tr.took, time.Since(posted))
	})
	check(t, cfg.addEndpoint("healthy="+healthy.url))
	for i, answer := range []func(http.ResponseWriter, *http.Request, int){
		hangs, answers(http.StatusInternalServerError), answers(http.StatusTooManyRequests, "Retry-After", "1"),
	} {
		if !faults {
			answer = func(http.ResponseWriter, *http.Request, int) { time.Sleep(latency) }
		}
		check(t, cfg.addEndpoint(tenants[i+1]+"="+receive(t, answer).url))
	}
	s, err := newService(cfg)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	add := s.queue.TryAdd
	if plain {
		add = withSemaphores(ctx, s)
	}
	server := httptest.NewServer(s.handler(add))
	tr.address = server.URL
	tr.stop = sync.OnceFunc(func() {
		server.Close()
		cancel()
		_ = s.shutdown(ctx) // gives up on the hosts that are at fault
	})
	t.Cleanup(tr.stop)
	return tr
}

// withSemaphores delivers on s's pool as one would without a queue: a task waits for its
// host's semaphore, and sleeps between attempts without it.
func withSemaphores(ctx context.Context, s *service) func(...delivery) error {
	hosts := map[string]chan struct{}{}
	for _, urls := range s.endpoints {
		hosts[urls[0].Host] = make(chan struct{}, s.perHost)
	}
	return func(all ...delivery) error {
		d := all[0] // each tenant has one endpoint
		return s.pool.TryGo(func() {
			for attempt := 0; attempt < s.attempts && ctx.Err() == nil; attempt++ {
				hosts[d.to.Host] <- struct{}{}
				err := s.send(ctx, d)
				if <-hosts[d.to.Host]; err == nil {
					return
				}
				select {
				case <-time.After(time.Second << attempt):
				case <-ctx.Done():
				}
			}
		})
	}
}

func (tr *trial) result() (delivered int, p99 time.Duration) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if slices.Sort(tr.took); len(tr.took) == events {
		p99 = tr.took[events*99/100-1]
	}
	return len(tr.took), p99
}

// The three services run at the same time, so that a busy machine slows them alike.
// With -v this prints the figures of docs/dispatch.md.
func TestBadHostsDelayNoHealthyOne(t *testing.T) {
	for try := 1; ; try++ {
		calm, faulty := newTrial(t, "no fault", false, false), newTrial(t, "faults", true, false)
		trials := []*trial{calm, faulty, newTrial(t, "faults, on a plain pool with semaphores", true, true)}
		tick := time.Tick(interval)
		for i := range events {
			<-tick
			for _, tenant := range tenants {
				for n := range trials {
					post(t, trials[(i+n)%len(trials)].address+"/events/"+tenant, time.Now().Format(time.RFC3339Nano), http.StatusAccepted)
				}
			}
		}
		for _, tr := range trials[:2] {
			for deadline := time.Now().Add(time.Minute); ; <-tick {
				if n, _ := tr.result(); n == events {
					break
				} else if time.Now().After(deadline) {
					t.Fatalf("with %s, %d of %d events were delivered", tr.name, n, events)
				}
			}
		}
		for _, tr := range trials {
			tr.stop()
			if n, p99 := tr.result(); n == events {
				t.Logf("with %s: all %d delivered, p99 %v", tr.name, n, p99.Round(100*time.Microsecond))
			} else {
				t.Logf("with %s: %d of %d delivered", tr.name, n, events)
			}
		}
		_, usual := calm.result()
		if _, p99 := faulty.result(); p99 <= 2*usual {
			return
		} else if try == 3 { // One stall of the machine can decide a p99, but not three times.
			t.Fatalf("p99 is %v with faults, and %v without", p99, usual)
		}
	}
}
