package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"
)

var errBackend = errors.New("the backend failed")

// A conn is a connection to the backend, for one goroutine at a time. It is the
// part of [redis.ConnWithContext] that the service uses.
type conn interface {
	DoContext(ctx context.Context, command string, args ...any) (any, error)
	Close() error
}

type dialer func(context.Context) (conn, error)

func dialRedis(addr string) dialer {
	return func(ctx context.Context) (conn, error) {
		c, err := redis.DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		return c.(redis.ConnWithContext), nil
	}
}

func ping(ctx context.Context, c conn) error {
	_, err := c.DoContext(ctx, "PING")
	return err
}

func isReply(err error) bool { return errors.As(err, new(redis.Error)) }

// embedded returns a dialer of a new, empty stand-in for Redis.
func embedded(latency time.Duration) dialer {
	m := &memory{latency: latency}
	return func(context.Context) (conn, error) { return m, nil }
}

type memory struct {
	latency time.Duration
	values  sync.Map
}

func (m *memory) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	if command == "PING" { // the latency stands for slow queries
		return "PONG", ctx.Err()
	}
	if err := sleep(ctx, m.latency); err != nil {
		return nil, err
	}
	if command == "SET" {
		m.values.Store(args[0], args[1])
		return "OK", nil
	}
	value, _ := m.values.Load(args[0])
	return value, nil
}

func (m *memory) Close() error { return nil }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
