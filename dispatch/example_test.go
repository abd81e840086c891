package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

type Event struct{ Customer, Host, Invoice, Kind string }

func send(ctx context.Context, e Event) error {
	if e.Kind == "created" && dispatch.Attempt(ctx) == 1 {
		return errors.New("connection reset")
	}
	return nil
}

//nolint:gocritic // log.Fatal after defer keeps the example short
func Example() {
	ctx := context.Background()
	pool, err := workpool.New(workpool.Config{MaxWorkers: 64, TaskTimeout: 10 * time.Second})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	queue, err := dispatch.New(pool, dispatch.Config[Event]{
		Run:    send, // func(context.Context, Event) error
		OnDone: func(e Event, err error) { fmt.Println(e.Invoice, e.Kind, err) },
		Tenant: func(e Event) string { return e.Customer },
		Order:  func(e Event) string { return e.Invoice },
		Limits: []dispatch.Limit[Event]{
			{Key: func(e Event) string { return e.Host }, MaxRunning: 4, PerSecond: 50},
		},
		Retry: dispatch.Retry{Attempts: 5},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer queue.Close() // waits for every accepted job
	err = queue.Add(ctx,
		Event{"acme", "acme.example", "inv-7", "created"},
		Event{"acme", "acme.example", "inv-7", "paid"})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// inv-7 created <nil>
	// inv-7 paid <nil>
}
