// Redis is a small Redis client on a connpool.Pool. It sends a command, from
// many goroutines if asked, and shows how few connections that took.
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

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/internal/testutil/resp"
)

// A client is safe for concurrent use, although a connection is not.
type client struct {
	pool    *connpool.Pool[*resp.Conn]
	timeout time.Duration
}

func newClient(addr string, maxOpen int, timeout time.Duration) (*client, error) {
	pool, err := connpool.New(connpool.Config[*resp.Conn]{
		Name:     "redis",
		Dial:     func(ctx context.Context) (*resp.Conn, error) { return resp.Dial(ctx, addr) },
		Check:    resp.Ping,    // the server may have hung up on an idle connection
		Reusable: resp.IsReply, // an error reply leaves the connection in step
		MaxOpen:  maxOpen,
		FailFast: true, // if the server is down, say so at once
		// A caller that gets a connection still has time to use it.
		AcquireTimeout: timeout / 2,
	})
	if err != nil {
		return nil, err
	}
	return &client{pool, timeout}, nil
}

// do sends one command. If it times out, Do discards the connection, so the
// late reply reaches nobody.
func (c *client) do(ctx context.Context, command []string) (reply resp.Value, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = c.pool.Do(ctx, func(ctx context.Context, conn *resp.Conn) error {
		reply, err = conn.Do(ctx, command[0], command[1:]...)
		return err
	})
	return reply, err
}

// repeat sends command n times and returns the last reply or the first error.
// The callers share all but the last.
func (c *client) repeat(ctx context.Context, command []string, n, callers int) (resp.Value, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range min(callers, n-1) {
		wg.Go(func() {
			for ctx.Err() == nil && taken.Add(1) < int64(n) {
				if _, err := c.do(ctx, command); err != nil {
					fail(err)
				}
			}
		})
	}
	wg.Wait()
	if err := context.Cause(ctx); err != nil {
		return resp.Value{}, err
	}
	return c.do(ctx, command)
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
	reply, err := c.repeat(ctx, flag.Args(), *n, *callers)
	if err := errors.Join(err, c.pool.Close()); err != nil {
		exit(1, err)
	}
	fmt.Println(reply)
	if s := c.pool.Stats(); *n > 1 {
		fmt.Fprintf(os.Stderr, "commands: %d, connections: %d, waits: %d, mean wait: %v\n",
			s.Acquired, s.Dialed, s.Waited, (s.WaitTime / time.Duration(s.Waited)).Round(time.Microsecond))
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(status)
}
