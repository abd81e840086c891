package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
)

const (
	stream = "events"  // its entries have the fields key and body
	list   = "written" // gets "key body" for each
	group  = "basin"

	commandTimeout = 2 * time.Second
)

// A conn is a connection to Redis, for one goroutine at a time. It is the part
// of [redis.ConnWithContext] that the broker uses.
type conn interface {
	DoContext(ctx context.Context, command string, args ...any) (any, error)
	Close() error
}

func dialRedis(ctx context.Context, addr string) (conn, error) {
	c, err := redis.DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return c.(redis.ConnWithContext), nil
}

// isReply reports whether err is an error reply that begins with code.
func isReply(err error, code string) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.HasPrefix(string(reply), code)
}

// A broker speaks Redis's commands for streams.
type broker struct {
	conns *connpool.Pool[conn]
	drain bool // stop at the end of the stream, rather than wait for more
}

func newBroker(dial func(context.Context) (conn, error), drain bool) (*broker, error) {
	conns, err := connpool.New(connpool.Config[conn]{
		Dial:     dial,
		MaxOpen:  2, // one reads and one writes
		Reusable: func(err error) bool { return isReply(err, "") },
	})
	return &broker{conns, drain}, err
}

func (b *broker) do(ctx context.Context, command string, args ...any) (reply any, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	err = b.conns.Do(ctx, func(ctx context.Context, c conn) error {
		reply, err = c.DoContext(ctx, command, args...)
		return err
	})
	return reply, err
}

// join makes the stream and its consumer group, unless they exist.
func (b *broker) join(ctx context.Context) error {
	_, err := b.do(ctx, "XGROUP", "CREATE", stream, group, "0", "MKSTREAM")
	if isReply(err, "BUSYGROUP") {
		return nil
	}
	return err
}

// messages yields the stream in order, starting with what an earlier run read
// and did not acknowledge. The group has one consumer, as a second would share
// its keys.
func (b *broker) messages(ctx context.Context) iter.Seq[message] {
	const undelivered = ">"
	return func(yield func(message) bool) {
		last, from := "0", "0"
		for {
			var entries []message
			err := retry(ctx, func() (err error) {
				entries, err = b.read(ctx, from)
				if err != nil {
					from = last // Redis may count as delivered a reply that was lost
				}
				return err
			})
			if err != nil {
				return
			}
			for _, m := range entries {
				if last = m.id; !yield(m) {
					return
				}
			}
			switch {
			case len(entries) == 0 && from == undelivered && b.drain:
				return
			case len(entries) == 0:
				from = undelivered
			case from != undelivered:
				from = last
			}
		}
	}
}

// read returns the next entries after the given id.
func (b *broker) read(ctx context.Context, from string) ([]message, error) {
	streams, err := redis.Values(b.do(ctx, "XREADGROUP", "GROUP", group, "consumer", "COUNT", 500, "BLOCK", 200, "STREAMS", stream, from))
	if errors.Is(err, redis.ErrNil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	_, entries, err := named(streams[0])
	if err != nil {
		return nil, err
	}
	var messages []message
	for _, entry := range entries {
		id, pairs, err := named(entry)
		fields, err := redis.StringMap(pairs, err)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message{id, fields["key"], fields["body"]})
	}
	return messages, nil
}

// named splits a reply that is a name and a list.
func named(reply any) (name string, list []any, err error) {
	pair, err := redis.Values(reply, nil)
	if err == nil {
		_, err = redis.Scan(pair, &name, &list)
	}
	return name, list, err
}

func (b *broker) write(ctx context.Context, batch []message) error {
	args := []any{list}
	for _, m := range batch {
		args = append(args, m.key+" "+m.body)
	}
	_, err := b.do(ctx, "RPUSH", args...)
	if isReply(err, "WRONGTYPE") {
		return fmt.Errorf("%w: %w", errPermanent, err)
	}
	return err
}

func (b *broker) acknowledge(ctx context.Context, batch []message) error {
	args := []any{stream, group}
	for _, m := range batch {
		args = append(args, m.id)
	}
	_, err := b.do(ctx, "XACK", args...)
	return err
}
