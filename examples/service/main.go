// Service is an HTTP document store that uses Basin's pools together. It has
// two tenants, red and blue, who share its workers fairly.
//
//	go run ./examples/service
//	curl -T README.md 127.0.0.1:8080/red/readme    202: a job will compress and store it
//	curl 127.0.0.1:8080/red/readme                 the document
//
// Under overload it answers 503. A live page of its pools is at 127.0.0.1:8081,
// with Prometheus metrics at /metrics and profiles at /debug/pprof. Documents
// are kept in memory, or in Redis with --redis. A command to that backend times
// out after 2 s.
//
// On SIGTERM or an interrupt it finishes its requests and jobs, and exits.
// Open requests get half of the --grace period. The exit status is 1 if it could
// not start or finish, and 2 for wrong usage.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	var (
		addr    = flag.String("addr", "127.0.0.1:8080", "`address` of the service")
		admin   = flag.String("admin", "127.0.0.1:8081", "`address` of the live page, metrics and profiles; keep it private")
		redis   = flag.String("redis", "", "`address` of a Redis server (default: an embedded backend)")
		latency = flag.Duration("latency", 10*time.Millisecond, "how long the embedded backend takes to answer")
		workers = flag.Int("workers", 8, "reads and jobs that run at once")
		queue   = flag.Int("queue", 64, "reads, and jobs, that may wait for each tenant")
		grace   = flag.Duration("grace", 25*time.Second, "how long to go on working after SIGTERM")
	)
	flag.Parse()
	if flag.NArg() > 0 || *workers < 1 || *queue < 1 || *latency < 0 || *grace < 0 {
		fmt.Fprintln(os.Stderr, "service: want no arguments, a positive -workers and -queue, and no negative duration")
		os.Exit(2)
	}
	dial := embedded(*latency)
	if *redis != "" {
		dial = dialRedis(*redis)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process.
	s, err := newService(dial, *workers, *queue, slog.Default())
	if err == nil {
		err = serve(ctx, s, *addr, *admin, *grace)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "service:", err)
		os.Exit(1)
	}
}

// serve runs s until ctx ends, and then gives it the grace period to finish.
func serve(ctx context.Context, s *service, addr, adminAddr string, grace time.Duration) error {
	failed := make(chan error, 2)
	admin, err := listen(adminAddr, s.adminHandler(), failed)
	if err != nil {
		return err
	}
	defer admin.Close() // last, so that the drain can be watched
	api, err := listen(addr, s.handler(), failed)
	if err != nil {
		return err
	}
	s.log.Info("listening", "addr", "http://"+api.Addr, "admin", "http://"+admin.Addr)

	select {
	case <-ctx.Done():
	case err = <-failed:
	}
	s.log.Info("draining", "jobs", s.unstored.Load())
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	// Requests make jobs, so they stop first. Jobs run meanwhile, and one
	// slow client does not use up their time.
	requests, cancelRequests := context.WithTimeout(ctx, grace/2)
	defer cancelRequests()
	if err := api.Shutdown(requests); err != nil {
		s.log.Warn("cutting off slow requests", "err", errors.Join(err, api.Close()))
	}
	return errors.Join(err, s.shutdown(ctx))
}

// listen serves h in the background, and sends failed the error that ends that.
func listen(addr string, h http.Handler, failed chan<- error) (*http.Server, error) {
	l, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	srv := &http.Server{Addr: l.Addr().String(), Handler: h, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute}
	go func() { failed <- srv.Serve(l) }()
	return srv, nil
}
