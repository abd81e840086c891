package observe

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"
)

// A Transport is an [http.RoundTripper] that counts how another uses its
// connections. [Registry.Add] takes it, and reports it as one pool for all hosts.
// Make one with [NewTransport].
//
// A request is a loan, from when it gets a connection until its response has
// been read, closed or cancelled. Under HTTP/2 many loans share a connection.
// Requests, responses and errors pass through unchanged, and so do the hooks of
// [httptrace] and the body of an upgrade, whose loan ends when it is handed over.
type Transport struct {
	base http.RoundTripper

	mu   sync.Mutex
	pool ConnPool
	// Neither of these counts every dial. A request that has started one takes
	// any connection that comes free first, and a custom dialer may not be traced.
	connects, firstUses uint64
}

// NewTransport returns a Transport that sends requests through base. If base is
// nil it takes [http.DefaultTransport] as that is now, so the result may replace it.
// It sees connections if base is an [http.Transport], or leads to one. Otherwise
// it counts only loans.
func NewTransport(base http.RoundTripper) *Transport {
	if base == nil {
		base = http.DefaultTransport
	}
	return &Transport{base: base}
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	l := &loan{t: t, ctx: req.Context()}
	l.trace = httptrace.ClientTrace{GetConn: l.wait, GotConn: l.begin, ConnectDone: l.connected, PutIdleConn: l.putIdle}
	traced := req.WithContext(httptrace.WithClientTrace(l.ctx, &l.trace))
	defer func() {
		if l.body == nil { // or else the body ends the loan
			l.end(nil)
		}
	}()
	resp, err := t.base.RoundTrip(traced)
	if err != nil || resp == nil {
		l.end(err)
		return resp, err
	}
	if resp.Request == traced {
		resp.Request = req
	}
	l.begin(httptrace.GotConnInfo{Reused: true, WasIdle: true}) // in case base is not traced
	if holdsConn(req, resp) {
		l.body, resp.Body = resp.Body, l
		if l.ctx.Done() != nil {
			l.stop = context.AfterFunc(l.ctx, func() { l.end(context.Canceled) })
		}
	}
	return resp, nil
}

// holdsConn reports whether resp keeps a connection of the pool's until its
// body is read or closed.
func holdsConn(req *http.Request, resp *http.Response) bool {
	_, upgrade := resp.Body.(io.Writer)
	empty := resp.Body == nil || resp.Body == http.NoBody ||
		resp.ProtoMajor >= 2 && (resp.ContentLength == 0 || req.Method == http.MethodHead)
	return !upgrade && !empty
}

// CloseIdleConnections closes those of the underlying transport, if it has
// that method. [http.Client.CloseIdleConnections] calls it.
func (t *Transport) CloseIdleConnections() {
	if base, ok := t.base.(interface{ CloseIdleConnections() }); ok {
		base.CloseIdleConnections()
	}
}

func (t *Transport) read() ConnPool {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.pool
	c.Source, c.Limit, c.Dialed = FromHTTP, math.MaxInt, max(t.connects, t.firstUses)
	return c
}

// A loan follows one request, and stands in for the body of its response.
type loan struct {
	t     *Transport
	ctx   context.Context
	trace httptrace.ClientTrace
	body  io.ReadCloser
	stop  func() bool // stops watching ctx; may be nil

	// Guarded by t.mu. The state only advances: a request that is retried calls
	// the hooks again, and they may be called after it has ended.
	state loanState
	asked time.Time
}

type loanState int

const (
	unsent loanState = iota
	waiting
	lent
	ended
)

func (l *loan) wait(string) {
	now := time.Now()
	l.t.mu.Lock()
	defer l.t.mu.Unlock()
	if l.state == unsent {
		l.state, l.asked = waiting, now
		l.t.pool.Waiting++
	}
}

func (l *loan) begin(conn httptrace.GotConnInfo) {
	l.t.mu.Lock()
	defer l.t.mu.Unlock()
	p := &l.t.pool
	if !conn.Reused {
		l.t.firstUses++
	}
	if l.state >= lent {
		return
	}
	if l.state == waiting {
		p.Waiting--
		// An HTTP/2 connection need not be idle to be shared at once.
		if !conn.WasIdle && (!conn.Reused || time.Since(l.asked) >= time.Millisecond) {
			l.countWait()
		}
	}
	l.state = lent
	p.Acquired++
	p.InUse++
	p.Peak = max(p.Peak, p.InUse)
}

// countWait needs t.mu.
func (l *loan) countWait() {
	l.t.pool.Waited++
	l.t.pool.WaitTime += time.Since(l.asked)
}

func (l *loan) connected(_, _ string, err error) {
	if err == nil {
		l.t.mu.Lock()
		defer l.t.mu.Unlock()
		l.t.connects++
	}
}

func (l *loan) putIdle(err error) {
	if err != nil && strings.Contains(err.Error(), "too many idle") { // net/http does not export it
		l.t.mu.Lock()
		defer l.t.mu.Unlock()
		l.t.pool.Surplus++
	}
}

// end records how the request ended, unless it already has.
func (l *loan) end(err error) {
	var late, failed bool
	if err != nil {
		// A client's Timeout may cancel a request just before its context says so.
		deadline, ok := l.ctx.Deadline()
		late = ok && !time.Now().Before(deadline)
		failed = !late && l.ctx.Err() == nil && !errors.Is(err, context.Canceled)
	}
	l.t.mu.Lock()
	defer l.t.mu.Unlock()
	switch p := &l.t.pool; l.state {
	case waiting:
		p.Waiting--
		l.countWait()
		if late {
			p.Timeouts++
		} else if failed {
			p.DialErrors++
			p.Refused++
		}
	case lent:
		p.InUse--
		if late || failed {
			p.Discarded++
		}
	}
	l.state = ended
}

func (l *loan) Read(p []byte) (int, error) {
	n, err := l.body.Read(p)
	if err == io.EOF {
		l.finish(nil)
	} else if err != nil {
		l.finish(err)
	}
	return n, err
}

func (l *loan) Close() error {
	l.finish(nil) // first, so that a Read that this interrupts is no failure
	return l.body.Close()
}

func (l *loan) finish(err error) {
	if l.stop != nil {
		l.stop()
	}
	l.end(err)
}
