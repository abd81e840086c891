// Webhooks delivers each tenant's events to that tenant's endpoints, so that a host
// which hangs, fails or asks for a pause delays nobody else.
//
//	go run ./examples/webhooks --endpoint acme=http://127.0.0.1:9000/hook
//	curl --json '{"paid":7}' '127.0.0.1:8080/events/acme?key=invoice-7'
//	curl 127.0.0.1:8080/stats
//
// An event is answered with 202 and its id, or with 503 if its tenant or a host has too
// much pending. It is sent until an endpoint answers 2xx, refuses it for good, or has
// failed --attempts times, so a receiver should use Webhook-Id to skip repeats. Events
// with the same key reach each endpoint in order.
//
// Events wait in memory. On SIGTERM or an interrupt it goes on for --grace, and then logs
// each that it could not deliver. A crash loses them silently. It has no authentication.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

func main() {
	cfg := defaults()
	addr := flag.String("addr", "127.0.0.1:8080", "address to listen on")
	grace := flag.Duration("grace", 25*time.Second, "how long to go on delivering after SIGTERM")
	flag.Func("endpoint", "`tenant=URL` to deliver to; repeat it for more", cfg.addEndpoint)
	flag.IntVar(&cfg.workers, "workers", cfg.workers, "deliveries under way at once")
	flag.IntVar(&cfg.perHost, "per-host", cfg.perHost, "the same, for one host")
	flag.Float64Var(&cfg.rate, "rate", cfg.rate, "requests a second for one host")
	flag.IntVar(&cfg.attempts, "attempts", cfg.attempts, "how often to try a delivery")
	flag.DurationVar(&cfg.timeout, "timeout", cfg.timeout, "how long a host has to answer")
	flag.Parse()
	if flag.NArg() > 0 || len(cfg.endpoints) == 0 || min(cfg.workers, cfg.perHost, cfg.attempts) < 1 || cfg.rate <= 0 || cfg.timeout <= 0 || *grace < 0 {
		fmt.Fprintln(os.Stderr, "webhooks: want an --endpoint, no arguments, and numbers that are positive")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop) // A second signal ends the process.
	l, err := net.Listen("tcp", *addr)
	if err == nil {
		err = serve(ctx, l, cfg, *grace)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "webhooks:", err)
		os.Exit(1)
	}
}

type config struct {
	endpoints                  map[string][]*url.URL // by tenant
	workers, perHost, attempts int
	rate                       float64
	timeout                    time.Duration
	log                        *slog.Logger
}

func defaults() config {
	return config{map[string][]*url.URL{}, 64, 8, 10, 500, 10 * time.Second, slog.Default()}
}

func (c config) addEndpoint(text string) error {
	tenant, address, _ := strings.Cut(text, "=")
	u, err := url.Parse(address)
	if err != nil || tenant == "" || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("want a tenant's name, = and an http or https URL")
	}
	c.endpoints[tenant] = append(c.endpoints[tenant], u)
	return nil
}

// serve takes events until ctx ends, and then has the grace period to deliver them.
func serve(ctx context.Context, l net.Listener, cfg config, grace time.Duration) error {
	s, err := newService(cfg)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.handler(s.queue.TryAdd), ReadTimeout: 30 * time.Second}
	cfg.log.Info("listening", "addr", l.Addr())
	defer context.AfterFunc(ctx, func() { l.Close() })()
	if err = server.Serve(l); ctx.Err() != nil {
		err = nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	err = errors.Join(err, s.shutdown(ctx))
	_ = server.Shutdown(ctx) // Requests that are still open can only be refused.
	return err
}
