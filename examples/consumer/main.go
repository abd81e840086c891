// Consumer reads a Redis stream, keeps each key's messages in order, and writes
// them in batches. It acknowledges only what it has written, so after a crash
// each message is still written at least once. consumer.go is the part to copy.
//
//	go run ./examples/consumer                           10,000 messages from an embedded source
//	go run ./examples/consumer --redis 127.0.0.1:6379    from the stream "events" to the list "written"
//	redis-cli XADD events '*' key alice body hello
//
// It reads as the consumer group "basin". Run one consumer for each stream, since
// Redis would share a key's messages between two.
//
// On SIGTERM or an interrupt it finishes what it has read, and exits. The exit
// status is 1 if it could not start or finish, and 2 for wrong usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/time/rate"
)

func main() {
	var (
		redis     = flag.String("redis", "", "`address` of a Redis server (default: an embedded source)")
		perSecond = flag.Int("rate", 10_000, "most messages to handle in a second")
		drain     = flag.Bool("drain", false, "stop at the end of Redis's stream, rather than wait for more")
		grace     = flag.Duration("grace", 25*time.Second, "how long to go on working after SIGTERM")
	)
	flag.Parse()
	if flag.NArg() > 0 || *perSecond < 1 || *grace < 0 {
		fmt.Fprintln(os.Stderr, "consumer: want no arguments, a positive -rate and no negative -grace")
		os.Exit(2)
	}
	dial := (&embedded{size: 10_000}).dial
	if *redis != "" {
		dial = func(ctx context.Context) (conn, error) { return dialRedis(ctx, *redis) }
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process.
	b, err := newBroker(dial, *drain || *redis == "")
	if err == nil {
		err = b.join(ctx)
	}
	if err == nil {
		var done totals
		err = errors.Join(consume(ctx, b, rate.NewLimiter(rate.Limit(*perSecond), 100), *grace, &done), b.conns.Close())
		fmt.Printf("Wrote %d messages in %d batches.\n", done.messages.Load(), done.batches.Load())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "consumer:", err)
		os.Exit(1)
	}
}
