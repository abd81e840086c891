package connections

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
)

// A firewall is a proxy that can forget the connections that it has seen so far.
// It then swallows their bytes, and tells neither end.
type firewall struct {
	addr  string
	drops atomic.Int64
}

func startFirewall(t *testing.T, target string) *firewall {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &firewall{addr: l.Addr().String()}
	var wg sync.WaitGroup
	t.Cleanup(func() {
		l.Close()
		wg.Wait()
	})
	wg.Go(func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			wg.Go(func() {
				defer client.Close()
				server, err := net.Dial("tcp", target)
				if err != nil {
					t.Error(err)
					return
				}
				defer server.Close()
				wg.Go(func() { _, _ = io.Copy(client, server) })
				_, _ = io.Copy(route{f, f.drops.Load(), server}, client) // until the client hangs up
			})
		}
	})
	return f
}

// A route writes to a server until the firewall's next drop.
type route struct {
	*firewall
	since  int64
	server net.Conn
}

func (r route) Write(b []byte) (int, error) {
	if r.drops.Load() != r.since {
		return len(b), nil
	}
	return r.server.Write(b)
}

func TestFullPoolRecoversWhenAFirewallDropsItsIdleConnections(t *testing.T) {
	_, addr := startRedis(t)
	wall := startFirewall(t, addr)
	p := backend[redis.Conn]{config: redisConfig(wall.addr)}.open(t)
	var leases [maxOpen]connpool.Lease[redis.Conn]
	for i := range leases {
		l, err := p.Acquire(t.Context())
		if err == nil {
			err = pingRedis(t.Context(), l.Value())
		}
		if leases[i] = l; err != nil {
			t.Error(err)
		}
	}
	for _, l := range leases {
		l.Release()
	}
	wall.drops.Add(1)
	time.Sleep(1100 * time.Millisecond) // past CheckAfter

	// Requests come 20 times a second, and each must be answered within two.
	var wg sync.WaitGroup
	var first sync.Once
	start := time.Now()
	for range 30 {
		wg.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			if err := p.Do(ctx, pingRedis); err != nil {
				t.Error(err)
				return
			}
			first.Do(func() { t.Logf("recovered after %v", time.Since(start)) })
		})
		time.Sleep(50 * time.Millisecond)
	}
	wg.Wait()
	if s := p.Stats(); s.Dialed <= maxOpen || s.Discarded > 0 {
		t.Errorf("want new connections, and no dead one lent: %+v", s)
	}
}
