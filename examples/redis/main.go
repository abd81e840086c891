// Redis is a small Redis client on a connpool.Pool of redigo's connections. It
// sends a command, from many goroutines if asked, and shows how few connections
// that took.
//
//	go run ./examples/redis SET greeting hello
//	go run ./examples/redis -n 10000 -callers 50 INCR hits
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/connpool"
)

// A client is safe for concurrent use, although a connection is not.
type client struct {
	pool    *connpool.Pool[redis.Conn]
	timeout time.Duration
}

func newClient(addr string, maxOpen int, timeout time.Duration) (*client, error) {
	pool, err := connpool.New(connpool.Config[redis.Conn]{
		Name:     "redis",
		MaxOpen:  maxOpen,
		Dial:     func(ctx context.Context) (redis.Conn, error) { return redis.DialContext(ctx, "tcp", addr) },
		Check:    ping,    // the server may have hung up on an idle connection
		Reusable: isReply, // an error reply leaves the connection in step
		FailFast: true,    // if the server is down, say so at once
	})
	if err != nil {
		return nil, err
	}
	return &client{pool, timeout}, nil
}

func ping(ctx context.Context, conn redis.Conn) error {
	_, err := redis.DoContext(conn, ctx, "PING")
	return err
}

func isReply(err error) bool { return errors.As(err, new(redis.Error)) }

// do sends one command. If it times out, Do discards the connection, so the
// late reply reaches nobody.
func (c *client) do(ctx context.Context, command string, args ...any) (reply any, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = c.pool.Do(ctx, func(ctx context.Context, conn redis.Conn) error {
		reply, err = redis.DoContext(conn, ctx, command, args...)
		return err
	})
	return reply, err
}

// repeat sends command n times and returns the last reply or the first error.
// The callers share all but the last.
func (c *client) repeat(ctx context.Context, n, callers int, command string, args ...any) (any, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range min(callers, n-1) {
		wg.Go(func() {
			for ctx.Err() == nil && taken.Add(1) < int64(n) {
				if _, err := c.do(ctx, command, args...); err != nil {
					fail(err)
				}
			}
		})
	}
	wg.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return c.do(ctx, command, args...)
}

// format puts a reply on one line, with its strings quoted.
func format(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return "(nil)"
	case string, []byte:
		return fmt.Sprintf("%q", reply)
	case []any:
		var items []string
		for _, item := range reply {
			items = append(items, format(item))
		}
		return fmt.Sprint(items)
	}
	return fmt.Sprint(reply)
}

func main() {
	var (
		addr    = flag.String("addr", "127.0.0.1:6379", "the server's `address`")
		n       = flag.Int("n", 1, "times to send the command")
		callers = flag.Int("callers", 1, "goroutines that send it")
		maxOpen = flag.Int("max-open", 8, "most connections")
		timeout = flag.Duration("timeout", 5*time.Second, "time limit for each command")
	)
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: redis [flags] COMMAND [ARG...]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() == 0 {
		flag.Usage()
		os.Exit(2)
	}
	if min(*n, *callers, *maxOpen) < 1 || *timeout <= 0 {
		exit(2, errors.New("-n, -callers, -max-open and -timeout must be positive"))
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	c, err := newClient(*addr, *maxOpen, *timeout)
	if err != nil {
		exit(2, err)
	}
	reply, err := c.repeat(ctx, *n, *callers, flag.Arg(0), redis.Args{}.AddFlat(flag.Args()[1:])...)
	if err := errors.Join(err, c.pool.Close()); err != nil {
		exit(1, err)
	}
	fmt.Println(format(reply))
	if s := c.pool.Stats(); *n > 1 {
		fmt.Fprintf(os.Stderr, "commands: %d, connections: %d, waits: %d, mean wait: %v\n",
			s.Acquired, s.Dialed, s.Waited, (s.WaitTime / time.Duration(s.Waited)).Round(time.Microsecond))
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(status)
}
