package connections

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/testenv"
)

// The callers outnumber the connections, so slots pass between the keys while
// one server is killed and restarted. Each server has a file name of its own,
// which shows where a reply came from.
func TestKeyedHidesOneRedisCrashFromTheOthersCallers(t *testing.T) {
	const shards, victim, total = 3, 0, 8
	var servers [shards]*testenv.Server
	var addrs [shards]string
	for i := range shards {
		servers[i], addrs[i] = startRedis(t, "--dbfilename", fmt.Sprint("shard", i))
	}
	pool, err := connpool.NewKeyed(connpool.KeyedConfig[int, redis.Conn]{
		MaxOpen: total,
		Config: func(shard int) connpool.Config[redis.Conn] {
			cfg := redisConfig(addrs[shard])
			cfg.MaxOpen, cfg.FailFast = maxOpen, true
			return cfg
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = pool.Close() // a connection to a killed server may not close cleanly
		if s := pool.Stats(); s.Open != 0 || s.Dialed != s.Retired || pool.Keys() != 0 {
			t.Errorf("after Close: %d keys, %+v", pool.Keys(), s)
		}
	}()

	// During the outage, a refusal is progress for the victim's callers.
	var replies, outcomes tally
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	for i := range callers {
		shard := i % shards
		wg.Go(func() {
			for n := i; ctx.Err() == nil; n++ {
				if n%50 == 0 {
					_ = pool.Do(ctx, shard, abandonRedis) // meant to fail
				}
				switch err := pool.Do(ctx, shard, askShard(t, shard, fmt.Sprintf("caller %d, request %d", i, n))); {
				case err == nil:
					replies[i].Add(1)
					outcomes[i].Add(1)
				case ctx.Err() != nil:
				case shard != victim:
					t.Errorf("shard %d, which is up: %v", shard, err)
				case strings.Contains(err.Error(), "refused"):
					outcomes[i].Add(1)
					time.Sleep(2 * time.Millisecond)
				}
			}
		})
	}

	replies.await(t, 100, "replies")
	servers[victim].Kill(t)
	outcomes.await(t, 200, "replies or refusals during the outage")
	servers[victim].Start(t)
	replies.await(t, 100, "replies after the restart")
	if s := pool.Stats(); s.DialErrors == 0 || s.Open > total {
		t.Errorf("%+v", s)
	}
}

// askShard returns an exchange that fails t unless both of its replies are its
// own, and from the right server.
func askShard(t *testing.T, shard int, token string) func(context.Context, redis.Conn) error {
	return func(ctx context.Context, c redis.Conn) error {
		echo, err := redis.String(redis.DoContext(c, ctx, "ECHO", token))
		if err != nil {
			return err
		}
		from, err := redis.StringMap(redis.DoContext(c, ctx, "CONFIG", "GET", "dbfilename"))
		if err == nil && (echo != token || from["dbfilename"] != fmt.Sprint("shard", shard)) {
			t.Errorf("sent %q to shard %d, and got %v from %v", token, shard, echo, from)
		}
		return err
	}
}

// abandonRedis gives up between a request and its reply.
func abandonRedis(ctx context.Context, c redis.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
	defer cancel()
	_, err := redis.DoContext(c, ctx, "BLPOP", "empty", "0.05")
	return err
}
