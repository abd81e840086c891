package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/workpool"
)

const (
	maxEvent = 1 << 20 // bytes
	maxDelay = time.Hour
)

// A delivery is one event on its way to one endpoint.
type delivery struct {
	id, tenant, key, mediaType string
	to                         *url.URL
	body                       []byte
}

type service struct {
	config
	client *http.Client
	pool   *workpool.Pool
	queue  *dispatch.Queue[delivery]
}

func newService(cfg config) (s *service, err error) {
	s = &service{config: cfg, client: &http.Client{
		Transport: &http.Transport{MaxIdleConnsPerHost: cfg.perHost, IdleConnTimeout: time.Minute},
		Timeout:   cfg.timeout,
		// A receiver must not be able to point this service at another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if s.pool, err = workpool.New(workpool.Config{Name: "webhooks", MaxWorkers: cfg.workers}); err != nil {
		return nil, err
	}
	retry := dispatch.Retry{}
	if cfg.attempts > 1 {
		retry = dispatch.Retry{Attempts: cfg.attempts, MinDelay: time.Second, MaxDelay: maxDelay}
	}
	s.queue, err = dispatch.New(s.pool, dispatch.Config[delivery]{
		Run: s.send,
		OnDone: func(d delivery, err error) {
			if err != nil {
				s.log.Error("not delivered", "id", d.id, "tenant", d.tenant, "host", d.to.Host, "err", err)
			}
		},
		Tenant: func(d delivery) string { return d.tenant },
		Order: func(d delivery) string {
			if d.key == "" {
				return ""
			}
			return fmt.Sprintf("%q %q %q", d.tenant, d.to, d.key)
		},
		Limits: []dispatch.Limit[delivery]{{
			Key:        func(d delivery) string { return d.to.Host },
			MaxRunning: cfg.perHost, PerSecond: cfg.rate, Burst: cfg.perHost,
		}},
		Retry:      retry,
		MaxPending: 100_000,
		MaxBytes:   256 << 20,
		Size:       func(d delivery) int { return len(d.body) + len(d.key) + len(d.mediaType) },
	})
	return s, err
}

// handler returns the service's API, which gives each event's deliveries to add.
func (s *service) handler(add func(...delivery) error) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /stats", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(s.queue.Stats()) // fails only if the client has left
	})
	mux.HandleFunc("POST /events/{tenant}", func(w http.ResponseWriter, r *http.Request) {
		d := delivery{id: rand.Text(), tenant: r.PathValue("tenant"), key: r.URL.Query().Get("key"), mediaType: r.Header.Get("Content-Type")}
		var err error
		d.body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxEvent))
		var all []delivery
		for _, d.to = range s.endpoints[d.tenant] {
			all = append(all, d)
		}
		switch {
		case all == nil:
			http.Error(w, "no such tenant", http.StatusNotFound)
		case errors.As(err, new(*http.MaxBytesError)):
			http.Error(w, "an event may have 1 MiB", http.StatusRequestEntityTooLarge)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			if err := add(all...); err != nil { // then no endpoint gets it, so it is safe to send again
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			w.WriteHeader(http.StatusAccepted)
			fmt.Fprintln(w, d.id)
		}
	})
	return mux
}

// send makes one attempt at a delivery.
func (s *service) send(ctx context.Context, d delivery) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, d.to.String(), bytes.NewReader(d.body))
	if err != nil {
		return dispatch.Permanent(err)
	}
	req.Header.Set("Content-Type", cmp.Or(d.mediaType, "application/octet-stream"))
	req.Header.Set("Webhook-Id", d.id)
	res, err := s.client.Do(req)
	if err != nil {
		return errors.Unwrap(err) // without the URL, which may hold a secret
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, 4096) // so that the connection can be used again

	err = fmt.Errorf("status %d", res.StatusCode)
	switch code := res.StatusCode; {
	case code/100 == 2:
		return nil
	case code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return dispatch.RetryAfter(min(retryAfter(res.Header.Get("Retry-After")), maxDelay), err)
	}
	return dispatch.Permanent(err)
}

// retryAfter reads seconds or a date. For anything else it returns 0, which means the usual delay.
func retryAfter(text string) time.Duration {
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(text, 10, 32)
	return time.Duration(seconds) * time.Second
}

// shutdown delivers what it can until ctx ends. By the time it returns, the rest are logged.
func (s *service) shutdown(ctx context.Context) error {
	defer s.client.CloseIdleConnections()
	defer s.pool.Close()
	defer s.queue.Close() // waits for the deliveries that Shutdown cancelled
	if err := s.queue.Shutdown(ctx); err != nil {
		return errors.New("the grace period ended with events undelivered")
	}
	return nil
}
