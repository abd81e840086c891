// Hello is the README's program: it squares ten numbers on a pool.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/basin/basin/workpool"
)

func main() {
	pool, err := workpool.New(workpool.Config{MaxWorkers: 8})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close() // waits for every accepted task

	group, _ := pool.Group(context.Background())
	squares := make([]int, 10)
	for i := range squares {
		group.Go(func() error {
			squares[i] = i * i
			return nil
		})
	}
	err = group.Wait()
	fmt.Println(squares, err)
}
