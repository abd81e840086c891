package workpool_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/basin/basin/workpool"
)

func ExampleBatcher() {
	pool, err := workpool.New(workpool.Config{MaxWorkers: 8})
	if err != nil {
		log.Fatal(err)
	}

	rows, err := workpool.NewBatcher(pool, workpool.BatchConfig[string]{
		MaxItems: 3,
		MaxDelay: time.Minute,
		Ordered:  true,
		Flush: func(_ context.Context, batch []string) error {
			fmt.Println("INSERT", batch)
			return nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, row := range []string{"a", "b", "c", "d", "e"} {
		if err := rows.Add(context.Background(), row); err != nil {
			log.Fatal(err)
		}
	}
	if err := rows.Close(); err != nil { // sends the rest, and waits
		log.Fatal(err)
	}
	pool.Close()
	// Output:
	// INSERT [a b c]
	// INSERT [d e]
}
