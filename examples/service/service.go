package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

const (
	maxReadDelay   = 250 * time.Millisecond // a read that waits this long for a worker is shed
	commandTimeout = 2 * time.Second
	retryPause     = 500 * time.Millisecond
)

var errNotFound = errors.New("no such document")

type service struct {
	log     *slog.Logger
	tenants map[string]*tenant

	workers     *workpool.Pool
	backend     *connpool.Pool[conn]
	buffers     bufpool.Pool
	compressors objpool.Pool[*gzip.Writer]
	expanders   objpool.Pool[*gzip.Reader]
	pools       observe.Registry

	unstored atomic.Int64 // jobs that were accepted and have not succeeded
}

// A tenant has queues of its own, so its flood fills nobody else's. It may use
// every worker while the others are quiet, and gets an equal share when not.
type tenant struct {
	reads *workpool.Pool
	jobs  *workpool.Keyed[string] // by document, so that the last write wins
}

func newService(dial dialer, workers, queue int, log *slog.Logger) (*service, error) {
	s := &service{log: log, tenants: map[string]*tenant{}}
	s.compressors.New = func() *gzip.Writer { return gzip.NewWriter(nil) }
	s.expanders.New = func() *gzip.Reader { return new(gzip.Reader) }

	// A new pool holds nothing, so an error below leaves nothing to close.
	var err error
	s.workers, err = workpool.New(workpool.Config{
		Name:       "workers",
		MaxWorkers: workers,
		Share:      workpool.Fair,
		Timings:    true,
		Labels:     true,             // a CPU profile shows each sub-pool's share
		StuckAfter: 10 * time.Second, // the log says where slower tasks are
	})
	if err != nil {
		return nil, err
	}
	for _, name := range []string{"red", "blue"} {
		if s.tenants[name], err = newTenant(s.workers, name, queue); err != nil {
			return nil, err
		}
	}
	s.backend, err = connpool.New(connpool.Config[conn]{
		Name:           "backend",
		Dial:           dial,
		Check:          ping,    // the server may have hung up on an idle connection
		Reusable:       isReply, // an error reply leaves the connection in step
		MaxOpen:        workers, // a task holds one at most
		AcquireTimeout: commandTimeout / 2,
		DialTimeout:    commandTimeout,
		Timings:        true,
	})
	if err != nil {
		return nil, err
	}
	return s, errors.Join(
		s.pools.Add("workers", s.workers),
		s.pools.Add("backend", s.backend),
		s.pools.Add("buffers", &s.buffers),
		s.pools.Add("compressors", &s.compressors),
		s.pools.Add("expanders", &s.expanders),
	)
}

func newTenant(workers *workpool.Pool, name string, queue int) (*tenant, error) {
	share, err := workers.Sub(workpool.SubConfig{Name: name})
	if err != nil {
		return nil, err
	}
	// A read is worth little once its client has tired of waiting: serve the
	// newest, and shed the stale.
	reads, err := share.Sub(workpool.SubConfig{
		Name:          "reads",
		QueueSize:     queue,
		Overflow:      workpool.Reject,
		Order:         workpool.LIFO,
		MaxQueueDelay: maxReadDelay,
	})
	if err != nil {
		return nil, err
	}
	// A job is a promise: it may be refused, but never shed.
	jobs, err := share.Sub(workpool.SubConfig{Name: "jobs", QueueSize: queue, Overflow: workpool.Reject})
	if err != nil {
		return nil, err
	}
	return &tenant{reads, workpool.NewKeyed[string](jobs)}, nil
}

// read writes a document to w. It gives up when ctx ends, and has finished
// with w when it returns.
func (s *service) read(ctx context.Context, t *tenant, key string, w io.Writer) error {
	return t.reads.Do(ctx, func(ctx context.Context) error {
		packed, err := redis.Bytes(s.command(ctx, "GET", key))
		if errors.Is(err, redis.ErrNil) {
			return errNotFound
		} else if err != nil {
			return err
		}
		return s.expand(w, packed)
	})
}

func (s *service) expand(dst io.Writer, packed []byte) error {
	r := s.expanders.Get()
	defer s.expanders.Put(r)
	if err := r.Reset(bytes.NewReader(packed)); err != nil {
		return err
	}
	_, err := io.Copy(dst, r)
	return err
}

// write starts a job to store doc, and does not wait for it. It takes doc,
// which must be from s.buffers, even if it fails.
func (s *service) write(ctx context.Context, t *tenant, key string, doc []byte) error {
	s.unstored.Add(1)
	// Submit passes on the request's values, but not its cancellation.
	err := t.jobs.Submit(ctx, key, func(ctx context.Context) {
		defer s.buffers.Put(doc)
		for ctx.Err() == nil { // until shutdown runs out of time
			err := s.store(ctx, key, doc)
			if err == nil {
				s.unstored.Add(-1)
				s.log.InfoContext(ctx, "stored", "key", key, "bytes", len(doc))
				return
			}
			s.log.WarnContext(ctx, "not stored yet", "key", key, "err", err)
			_ = sleep(ctx, retryPause) // the loop checks ctx
		}
	})
	if err != nil { // the job will never run
		s.unstored.Add(-1)
		s.buffers.Put(doc)
	}
	return err
}

func (s *service) store(ctx context.Context, key string, doc []byte) error {
	packed := s.buffers.Buffer()
	defer packed.Release()
	if err := s.compress(packed, doc); err != nil {
		return err
	}
	// String copies, because redigo may go on reading its arguments after a timeout.
	_, err := s.command(ctx, "SET", key, packed.String())
	return err
}

func (s *service) compress(dst io.Writer, doc []byte) error {
	w := s.compressors.Get()
	defer s.compressors.Put(w)
	w.Reset(dst)
	_, err := w.Write(doc)
	return errors.Join(err, w.Close())
}

// command sends one command to the backend. If it times out, Do discards the
// connection, so the late reply reaches nobody.
func (s *service) command(ctx context.Context, name string, args ...any) (reply any, err error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	err = s.backend.Do(ctx, func(ctx context.Context, c conn) error {
		reply, err = c.DoContext(ctx, name, args...)
		return err
	})
	if err != nil {
		return reply, fmt.Errorf("%w: %w", errBackend, err)
	}
	return reply, nil
}

// shutdown finishes the accepted jobs, or as many as it can before ctx ends.
// Each pool stops before the one that it depends on.
func (s *service) shutdown(ctx context.Context) error {
	if err := s.workers.Shutdown(ctx); err != nil {
		s.log.Error("out of time: cancelling jobs")
	}
	err := errors.Join(s.workers.Close(), s.backend.Close()) // the first waits for cancelled jobs
	if n := s.unstored.Load(); n > 0 {
		return errors.Join(fmt.Errorf("accepted jobs not stored: %d", n), err)
	}
	return err
}
