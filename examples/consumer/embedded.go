package main

import (
	"context"
	"fmt"
	"sync"
)

// embedded stands in for a Redis whose stream holds some messages, on 100 keys.
type embedded struct {
	size int

	mu           sync.Mutex
	delivered    int
	written      []string
	acknowledged int
}

func (e *embedded) dial(context.Context) (conn, error) { return e, nil }

func (e *embedded) Close() error { return nil }

func (e *embedded) DoContext(ctx context.Context, command string, args ...any) (any, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch command {
	case "XREADGROUP":
		var entries []any
		for ; args[len(args)-1] == ">" && len(entries) < 500 && e.delivered < e.size; e.delivered++ {
			n := e.delivered
			fields := []any{[]byte("key"), fmt.Append(nil, "k", n%100), []byte("body"), fmt.Append(nil, "m", n)}
			entries = append(entries, []any{fmt.Append(nil, n), fields})
		}
		return []any{[]any{[]byte(stream), entries}}, nil
	case "RPUSH":
		for _, line := range args[1:] {
			e.written = append(e.written, fmt.Sprint(line))
		}
	case "XACK":
		e.acknowledged += len(args[2:])
	}
	return "OK", nil
}
