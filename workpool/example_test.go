package workpool_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/basin/basin/workpool"
)

func Example() {
	pool, err := workpool.New(workpool.Config{MaxWorkers: 8})
	if err != nil {
		log.Fatal(err)
	}

	var sum atomic.Int64
	for i := range int64(100) {
		if err := pool.Go(func() { sum.Add(i * i) }); err != nil {
			log.Fatal(err)
		}
	}
	pool.Close() // waits for every accepted task
	fmt.Println(sum.Load(), pool.Stats().Completed)
	// Output: 328350 100
}

func ExamplePool_TryGo() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 1, QueueSize: 1})
	defer pool.Close()

	release := make(chan struct{})
	defer close(release)
	for range 3 {
		fmt.Println(pool.TryGo(func() { <-release }))
	}
	// Output:
	// <nil>
	// <nil>
	// workpool: pool is full
}

// A task can wait for other tasks of its own pool,
// even if there is only one worker.
func ExamplePool_Do() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 1})
	defer pool.Close()

	err := pool.Do(context.Background(), func(ctx context.Context) error {
		return pool.Do(ctx, func(context.Context) error {
			return errors.New("from the inner task")
		})
	})
	fmt.Println(err)
	// Output: from the inner task
}

func ExamplePool_Shutdown() {
	pool, _ := workpool.New(workpool.Config{
		MaxWorkers: 1,
		OnDrop:     func(_ context.Context, reason error) { fmt.Println(reason) },
	})
	started := make(chan struct{})
	_ = pool.Submit(context.Background(), func(ctx context.Context) {
		close(started)
		<-ctx.Done()
	})
	_ = pool.Go(func() { fmt.Println("never runs") })
	<-started

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.Shutdown(ctx))
	// Output:
	// workpool: task dropped: workpool: pool is closed
	// context deadline exceeded
}

func ExamplePool_Group() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 4})
	defer pool.Close()

	fields := []string{"1", "two", "3"}
	numbers := make([]int, len(fields))
	g, _ := pool.Group(context.Background())
	for i, field := range fields {
		g.Go(func() (err error) {
			numbers[i], err = strconv.Atoi(field)
			return err
		})
	}
	fmt.Println(g.Wait())
	// Output: strconv.Atoi: parsing "two": invalid syntax
}

func ExampleAsync() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 2})
	defer pool.Close()

	var fib func(ctx context.Context, n int) (int, error)
	fib = func(ctx context.Context, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		other := workpool.Async(ctx, pool, func(ctx context.Context) (int, error) { return fib(ctx, n-2) })
		a, err1 := fib(ctx, n-1)
		b, err2 := other.Wait(ctx)
		return a + b, errors.Join(err1, err2)
	}
	fmt.Println(fib(context.Background(), 10))
	// Output: 55 <nil>
}

func ExampleMap() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 4})
	defer pool.Close()

	parse := func(_ context.Context, s string) (int, error) { return strconv.Atoi(s) }
	for n, err := range workpool.Map(context.Background(), pool, slices.Values([]string{"1", "two", "3"}), parse) {
		fmt.Println(n, err)
	}
	// Output:
	// 1 <nil>
	// 0 strconv.Atoi: parsing "two": invalid syntax
	// 3 <nil>
}

func ExampleBind() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 4})

	var sum atomic.Int64
	add := workpool.Bind(pool, func(n int64) { sum.Add(n) })
	for n := range int64(10) {
		_ = add.Go(n)
	}
	pool.Close()
	fmt.Println(sum.Load())
	// Output: 45
}

func ExampleKeyed() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 4})
	defer pool.Close()

	orders := workpool.NewKeyed[int](pool)
	for _, event := range []string{"placed", "paid", "shipped"} {
		_ = orders.Go(1001, func() { fmt.Println(event) })
	}
	_ = orders.Wait(context.Background())
	// Output:
	// placed
	// paid
	// shipped
}

func ExamplePool_Sub() {
	pool, _ := workpool.New(workpool.Config{MaxWorkers: 1, Share: workpool.Priority})
	batch, _ := pool.Sub(workpool.SubConfig{Name: "batch", Priority: -1})
	urgent, _ := pool.Sub(workpool.SubConfig{Name: "urgent", Priority: 1})

	pool.Pause()
	_ = batch.Go(func() { fmt.Println("reindex") })
	_ = urgent.Go(func() { fmt.Println("page the operator") })
	pool.Close() // resumes, and drains the sub-pools too
	// Output:
	// page the operator
	// reindex
}
