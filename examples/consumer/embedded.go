package main

import (
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/basin/basin/internal/testutil/resp"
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

func (e *embedded) Do(ctx context.Context, command string, args ...string) (resp.Value, error) {
	if err := ctx.Err(); err != nil {
		return resp.Value{}, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch command {
	case "XREADGROUP":
		var entries []resp.Value
		for ; args[len(args)-1] == ">" && len(entries) < 500 && e.delivered < e.size; e.delivered++ {
			n := strconv.Itoa(e.delivered)
			entries = append(entries, array(text(n), array(text("key"), text(fmt.Sprint("k", e.delivered%100)), text("body"), text("m"+n))))
		}
		return array(array(text(stream), array(entries...))), nil
	case "RPUSH":
		e.written = append(e.written, args[1:]...)
	case "XACK":
		e.acknowledged += len(args[2:])
	}
	return text("OK"), nil
}

func text(s string) resp.Value { return resp.Value{Kind: resp.String, Text: s} }

func array(items ...resp.Value) resp.Value { return resp.Value{Kind: resp.Array, Items: items} }
