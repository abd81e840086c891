package consumer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/workpool"
)

// A record is an element of the list "log", whose index is its offset.
type record struct {
	offset int
	body   string
}

// consumeByOffset copies "log" from the committed offset to its end, as a
// consumer of Kafka would: one commit acknowledges all the records before it.
// Each batch is appended to the key that destination names.
func consumeByOffset(ctx context.Context, conns *connpool.Pool[redis.Conn], destination func([]record) string) error {
	do := func(ctx context.Context, command string, args ...any) (reply any, err error) {
		err = conns.Do(ctx, func(ctx context.Context, c redis.Conn) error {
			reply, err = redis.DoContext(c, ctx, command, args...)
			return err
		})
		return reply, err
	}
	pool, err := workpool.New(workpool.Config{MaxWorkers: 4})
	if err != nil {
		return err
	}
	defer pool.Close()
	batches, err := workpool.NewBatcher(pool, workpool.BatchConfig[record]{
		MaxItems: 100,
		MaxDelay: 50 * time.Millisecond,
		Ordered:  true,
		Flush: func(ctx context.Context, batch []record) error {
			args := []any{destination(batch)}
			for _, r := range batch {
				args = append(args, r.body)
			}
			if _, err := do(ctx, "RPUSH", args...); err != nil {
				return err
			}
			_, err := do(ctx, "SET", "committed", batch[len(batch)-1].offset+1)
			return err
		},
	})
	if err != nil {
		return err
	}
	read := func() error {
		next, err := redis.Int(do(ctx, "GET", "committed"))
		if err != nil {
			return err
		}
		for {
			bodies, err := redis.Strings(do(ctx, "LRANGE", "log", next, next+499))
			if err != nil || len(bodies) == 0 {
				return err
			}
			for _, body := range bodies {
				if err := batches.Add(ctx, record{next, body}); err != nil {
					return fmt.Errorf("%w: %w", errAdd, err)
				}
				next++
			}
		}
	}
	return errors.Join(read(), batches.Shutdown(ctx))
}

var errAdd = errors.New("cannot add a record")

func TestCommittedOffsetNeverPassesABatchThatFailed(t *testing.T) {
	_, addr, must := startRedis(t)
	var log []string
	for i := range messages {
		log = append(log, fmt.Sprint("record ", i))
	}
	must("RPUSH", redis.Args{"log"}.AddFlat(log)...)
	must("MSET", "committed", 0, "not a list", "")
	conns, err := connpool.New(connpool.Config[redis.Conn]{
		MaxOpen: 2,
		Dial:    func(ctx context.Context) (redis.Conn, error) { return redis.DialContext(ctx, "tcp", addr) },
	})
	if err != nil {
		t.Fatal(err)
	}
	defer conns.Close()

	// In each run but the last, Redis refuses one batch, and would take the next.
	for _, refused := range []int{0, 1234, messages - 1, messages} {
		want := messages
		err := consumeByOffset(t.Context(), conns, func(batch []record) string {
			if batch[0].offset <= refused && refused <= batch[len(batch)-1].offset {
				want = batch[0].offset
				return "not a list"
			}
			return "written"
		})
		if failed := errors.As(err, new(redis.Error)); failed != (refused < messages) || !failed && err != nil {
			t.Fatalf("with record %d refused: got error %v", refused, err)
		}
		if refused < messages/2 && !errors.Is(err, errAdd) {
			t.Errorf("with record %d refused, the consumer read on to the end", refused)
		}
		committed, err := redis.Int(must("GET", "committed"), nil)
		written, err := redis.Strings(must("LRANGE", "written", 0, -1), err)
		if err != nil || committed != want || !slices.Equal(written, log[:want]) {
			t.Fatalf("with record %d refused: committed %d and wrote %d, want the first %d: %v", refused, committed, len(written), want, err)
		}
	}
}
