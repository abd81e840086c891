package main

import (
	"context"
	"iter"
	"strings"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/testutil/resp"
)

const (
	stream = "events"  // its entries have the fields key and body
	list   = "written" // gets "key body" for each
	group  = "basin"

	commandTimeout = 2 * time.Second
)

// A conn is a connection to Redis, for one goroutine at a time.
type conn interface {
	Do(ctx context.Context, command string, args ...string) (resp.Value, error)
	Close() error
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
		Reusable: resp.IsReply,
	})
	return &broker{conns, drain}, err
}

func (b *broker) do(ctx context.Context, command string, args ...string) (reply resp.Value, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	err = b.conns.Do(ctx, func(ctx context.Context, c conn) error {
		reply, err = c.Do(ctx, command, args...)
		return err
	})
	return reply, err
}

// join makes the stream and its consumer group, unless they exist.
func (b *broker) join(ctx context.Context) error {
	_, err := b.do(ctx, "XGROUP", "CREATE", stream, group, "0", "MKSTREAM")
	if resp.IsReply(err) && strings.Contains(err.Error(), "BUSYGROUP") {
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
			var reply resp.Value
			err := retry(ctx, func() (err error) {
				reply, err = b.do(ctx, "XREADGROUP", "GROUP", group, "consumer", "COUNT", "500", "BLOCK", "200", "STREAMS", stream, from)
				if err != nil {
					from = last // Redis may count as delivered a reply that was lost
				}
				return err
			})
			if err != nil {
				return
			}
			var entries []resp.Value
			if len(reply.Items) > 0 {
				entries = reply.Items[0].Items[1].Items
			}
			for _, e := range entries {
				m := parse(e)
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

func parse(entry resp.Value) message {
	m := message{id: entry.Items[0].Text}
	for fields := entry.Items[1].Items; len(fields) >= 2; fields = fields[2:] {
		switch fields[0].Text {
		case "key":
			m.key = fields[1].Text
		case "body":
			m.body = fields[1].Text
		}
	}
	return m
}

func (b *broker) write(ctx context.Context, batch []message) error {
	args := []string{list}
	for _, m := range batch {
		args = append(args, m.key+" "+m.body)
	}
	_, err := b.do(ctx, "RPUSH", args...)
	return err
}

func (b *broker) acknowledge(ctx context.Context, batch []message) error {
	args := []string{stream, group}
	for _, m := range batch {
		args = append(args, m.id)
	}
	_, err := b.do(ctx, "XACK", args...)
	return err
}
