package connpool_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"strings"
	"time"

	"github.com/basin/basin/connpool"
)

// dialEcho stands in for a real dial. Its server echoes what it is sent.
func dialEcho(context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, server) // until the client hangs up
	}()
	return client, nil
}

func Example() {
	pool, err := connpool.New(connpool.Config[net.Conn]{
		Dial:    dialEcho,
		MaxOpen: 8,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	for _, word := range []string{"one", "two"} {
		err := pool.Do(context.Background(), func(ctx context.Context, c net.Conn) error {
			deadline, _ := ctx.Deadline() // if there is none, this clears the last borrower's
			if err := c.SetDeadline(deadline); err != nil {
				return err
			}
			if _, err := fmt.Fprintln(c, word); err != nil {
				return err
			}
			reply, err := bufio.NewReader(c).ReadString('\n')
			fmt.Print(reply)
			return err
		})
		if err != nil {
			fmt.Println(err)
		}
	}
	fmt.Println("connections:", pool.Stats().Dialed)
	// Output:
	// one
	// two
	// connections: 1
}

func ExamplePool_Acquire() {
	pool, err := connpool.New(connpool.Config[net.Conn]{Dial: dialEcho, MaxOpen: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	lease, err := pool.Acquire(context.Background())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer lease.Discard() // on every path that does not reach Release

	if err := lease.Value().SetDeadline(time.Time{}); err != nil {
		return
	}
	lease.Release()
	fmt.Println("idle:", pool.Stats().Idle)
	// Output: idle: 1
}

func ExamplePool_Do() {
	errNotFound := errors.New("not found")
	pool, err := connpool.New(connpool.Config[net.Conn]{
		Dial:     dialEcho,
		MaxOpen:  1,
		Reusable: func(err error) bool { return errors.Is(err, errNotFound) },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	for _, failure := range []error{errNotFound, io.ErrUnexpectedEOF} {
		err := pool.Do(context.Background(), func(context.Context, net.Conn) error { return failure })
		fmt.Printf("%v: %d open\n", err, pool.Stats().Open)
	}
	// Output:
	// not found: 1 open
	// unexpected EOF: 0 open
}

func ExamplePool_Shutdown() {
	pool, err := connpool.New(connpool.Config[net.Conn]{Dial: dialEcho, MaxOpen: 1})
	if err != nil {
		log.Fatal(err)
	}
	lease, err := pool.Acquire(context.Background())
	if err != nil {
		log.Fatal(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), time.Millisecond)
	defer cancel()
	fmt.Println(pool.Shutdown(ctx))
	lease.Release() // closes the connection
	fmt.Println(pool.Shutdown(ctx))
	// Output:
	// context deadline exceeded
	// <nil>
}

func ExampleLease_Hijack() {
	pool, err := connpool.New(connpool.Config[net.Conn]{Dial: dialEcho, MaxOpen: 1})
	if err != nil {
		log.Fatal(err)
	}
	lease, err := pool.Acquire(context.Background())
	if err != nil {
		log.Fatal(err)
	}

	// A subscription, say, keeps its connection for good.
	c := lease.Hijack()
	defer c.Close()
	pool.Close()
	fmt.Println(c.Write([]byte("still open")))
	// Output: 10 <nil>
}

func ExampleLeak() {
	leaks := make(chan connpool.Leak)
	pool, err := connpool.New(connpool.Config[net.Conn]{
		Dial:      dialEcho,
		MaxOpen:   1,
		LeakAfter: time.Millisecond,
		OnLeak:    func(l connpool.Leak) { leaks <- l },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	if lease, err := pool.Acquire(context.Background()); err == nil {
		fmt.Println(strings.Contains((<-leaks).Stack, "ExampleLeak"))
		lease.Release()
	}
	// Output: true
}

func ExamplePool_Ready() {
	errDenied := errors.New("wrong password")
	pool, err := connpool.New(connpool.Config[net.Conn]{
		Name:    "db",
		Dial:    func(context.Context) (net.Conn, error) { return nil, errDenied },
		MaxOpen: 8,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	fmt.Println(pool.Ready(context.Background()))
	// Output: connpool "db": dial: wrong password
}

func ExampleKeyed() {
	hosts, err := connpool.NewKeyed(connpool.KeyedConfig[string, net.Conn]{
		MaxOpen: 2, // over all hosts
		Config: func(host string) connpool.Config[net.Conn] {
			return connpool.Config[net.Conn]{Name: host, Dial: dialEcho, MaxOpen: 2}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer hosts.Close()

	for _, host := range []string{"a", "b", "a", "c"} { // c takes the place of b
		err := hosts.Do(context.Background(), host, func(context.Context, net.Conn) error { return nil })
		fmt.Printf("%s: error %v, %d keys, %d dials\n", host, err, hosts.Keys(), hosts.Stats().Dialed)
	}
	// Output:
	// a: error <nil>, 1 keys, 1 dials
	// b: error <nil>, 2 keys, 2 dials
	// a: error <nil>, 2 keys, 2 dials
	// c: error <nil>, 2 keys, 3 dials
}
