package main

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/basin/basin/internal/testutil/resp"
)

var errBackend = errors.New("the backend failed")

// A conn is a connection to the backend, for one goroutine at a time.
type conn interface {
	Do(ctx context.Context, command string, args ...string) (resp.Value, error)
	Close() error
}

type dialer func(context.Context) (conn, error)

func dialRedis(addr string) dialer {
	return func(ctx context.Context) (conn, error) { return resp.Dial(ctx, addr) }
}

func ping(ctx context.Context, c conn) error {
	_, err := c.Do(ctx, "PING")
	return err
}

// embedded returns a dialer of a new, empty stand-in for Redis.
func embedded(latency time.Duration) dialer {
	m := &memory{latency: latency, values: map[string]resp.Value{}}
	return func(context.Context) (conn, error) { return m, nil }
}

type memory struct {
	latency time.Duration
	mu      sync.Mutex
	values  map[string]resp.Value
}

func (m *memory) Do(ctx context.Context, command string, args ...string) (resp.Value, error) {
	if command == "PING" { // the latency stands for slow queries
		return resp.Value{Kind: resp.String, Text: "PONG"}, ctx.Err()
	}
	if err := sleep(ctx, m.latency); err != nil {
		return resp.Value{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch command {
	case "GET":
		return m.values[args[0]], nil
	case "SET":
		m.values[args[0]] = resp.Value{Kind: resp.String, Text: args[1]}
	}
	return resp.Value{Kind: resp.String, Text: "OK"}, nil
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
