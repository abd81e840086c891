package layout

import (
	"context"
	"testing"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/workpool"
)

func TestPoolsAcceptTheSettingsOfChoosing(t *testing.T) {
	type Conn struct{}
	dial := func(context.Context) (*Conn, error) { return new(Conn), nil }

	workers := workpool.Config{MaxWorkers: 50, QueueSize: 250, Overflow: workpool.Reject}
	conns := connpool.Config[*Conn]{Dial: dial, MaxOpen: 13, AcquireTimeout: 100 * time.Millisecond}

	w, err := workpool.New(workers)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	c, err := connpool.New(conns)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
}
