package sites

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// A Cause is why a sound connection was closed.
type Cause int

// The causes that a program can mend.
const (
	IdleLimit      Cause = iota // its pool had as many idle as it may
	IdleLimitInAll              // its client had
	KeepAliveOff
	Unread // a body was closed before its end
	causes
)

// ConnCounts are the counts of a site that uses connections.
type ConnCounts struct {
	Dials   atomic.Int64
	Redials [causes]atomic.Int64 // dials that replaced a connection which this site lost
	Clients atomic.Int64         // those that were among many made for one target

	Waits        atomic.Int64 // uses that found every connection busy, and no room for more
	Waited, Busy atomic.Int64 // the time that those waited, and that all uses had a connection

	// The limits that last cost the site something, and what would have sufficed.
	Idle, IdleInAll, Open             atomic.Int64
	WantIdle, WantIdleInAll, WantOpen atomic.Int64
}

// connLine chooses the frame that a use of a connection is counted at. That is
// the user's nearest line, looking past any RoundTripper of theirs. With none,
// as under a reverse proxy, it is the line of the library that made the call.
func connLine(stack []runtime.Frame) (i int, via string) {
	client := slices.IndexFunc(stack, func(f runtime.Frame) bool { return f.Function == "net/http.send" }) + 1
	if i = slices.IndexFunc(stack[client:], isOwn); i >= 0 {
		i += client
	} else if i = slices.IndexFunc(stack, isOwn); i < 0 {
		i = slices.IndexFunc(stack, func(f runtime.Frame) bool { return !inPackage(f, "net/http", "database/sql") })
	}
	if i > 0 {
		via = stack[i-1].Function
	}
	return i, via
}

// Limits are a client's settings. Only Idle means a limit when it is zero.
type Limits struct {
	Idle, Open int // for each target
	IdleInAll  int
}

// A Client is an http.Transport or a sql.DB.
type Client struct {
	mu      sync.Mutex // also guards the pools
	pools   map[string]*Pool
	peaks   int64 // the sum of the pools'
	dialled bool
}

// A Pool is a client's connections to one target.
type Pool struct {
	client       *Client
	target       string
	limits       Limits
	active, peak int64

	// Closing a connection costs nothing until another must be dialled. So each
	// loss waits here, and is charged to its site by the next dial.
	lost [causes]struct {
		n  int64
		by *Site
	}
}

// maxTargets bounds what is remembered of a crawler.
const maxTargets = 10_000

// Pool returns the client's pool for a host or a connection string.
func (c *Client) Pool(target string) *Pool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pools == nil || len(c.pools) > maxTargets {
		c.pools, c.peaks = make(map[string]*Pool), 0
	}
	if c.pools[target] == nil {
		c.pools[target] = &Pool{client: c, target: target}
	}
	return c.pools[target]
}

// Lost notes that a connection which s used has been closed.
func (p *Pool) Lost(s *Site, why Cause) {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	want := p.peak
	if p.limits.Open > 0 {
		want = min(want, int64(p.limits.Open))
	}
	if why == IdleLimit && want <= int64(p.limits.Idle) {
		return // it was a spare, from a dial that another connection overtook
	}
	if why == IdleLimit || why == IdleLimitInAll {
		s.Conns.Idle.Store(int64(p.limits.Idle))
		s.Conns.IdleInAll.Store(int64(p.limits.IdleInAll))
		raise(&s.Conns.WantIdle, want)
		raise(&s.Conns.WantIdleInAll, p.client.peaks)
	}
	p.lost[why].n++
	p.lost[why].by = s
}

// Dialled notes that a connection has been made for s.
func (p *Pool) Dialled(s *Site) {
	s.Conns.Dials.Add(1)
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	if !p.client.dialled {
		p.client.dialled = true
		countClient(s, p.target)
	}
	for why := range p.lost {
		if l := &p.lost[why]; l.n > 0 {
			l.n--
			l.by.Conns.Redials[why].Add(1)
			return
		}
	}
}

// manyClients is how many clients one line must make for one target, within
// one test, before they count. A client for each test or each shard is sound.
const manyClients = 20

type siteTarget struct {
	site   *Site
	target string
}

var clients struct {
	sync.Mutex
	made map[siteTarget]int64
}

func countClient(s *Site, target string) {
	clients.Lock()
	defer clients.Unlock()
	if clients.made == nil || len(clients.made) > maxTargets {
		clients.made = make(map[siteTarget]int64)
	}
	key := siteTarget{s, target}
	switch clients.made[key]++; {
	case clients.made[key] == manyClients:
		s.Conns.Clients.Add(manyClients)
	case clients.made[key] > manyClients:
		s.Conns.Clients.Add(1)
	}
}

// BetweenTests is called as each test begins and ends.
func BetweenTests() {
	clients.Lock()
	defer clients.Unlock()
	clients.made = nil
}

// A Use is a request or a query, from asking for a connection to giving it up.
type Use struct {
	Site *Site
	Pool *Pool

	asked, got int64
	waits      bool
}

// Begin begins a use, which the caller must end once.
func (p *Pool) Begin(s *Site, limits Limits) *Use {
	s.begin()
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	p.limits = limits
	if p.active++; p.active > p.peak {
		p.peak++
		p.client.peaks++
	}
	u := &Use{Site: s, Pool: p, asked: now(), waits: limits.Open > 0 && p.active > int64(limits.Open)}
	if u.waits {
		s.Conns.Open.Store(int64(limits.Open))
		raise(&s.Conns.WantOpen, p.active)
	}
	return u
}

// Got notes that the use has a connection to itself, as under HTTP/2 it never has.
func (u *Use) Got() {
	if u.got != 0 { // a retry
		return
	}
	if u.got = now(); u.waits {
		u.Site.Conns.Waits.Add(1)
		u.Site.Conns.Waited.Add(u.got - u.asked)
	}
}

// End ends the use.
func (u *Use) End() {
	if t := now(); u.got != 0 {
		u.Site.Conns.Busy.Add(t - u.got)
	}
	u.Site.Active.Add(-1)
	u.Pool.client.mu.Lock()
	defer u.Pool.client.mu.Unlock()
	u.Pool.active--
}

// A Hold is the time for which a program has something that it must close.
type Hold struct {
	mu    sync.Mutex
	site  *Site
	since int64 // 0 while it is not idle
	ended bool
}

// Begin counts the thing as idle at s, unless s is nil or the hold has ended.
func (h *Hold) Begin(s *Site) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s != nil && h.since == 0 && !h.ended {
		h.site, h.since = s, now()
		s.Idle.add(h.since)
	}
}

// Pause stops counting the thing until the next Begin.
func (h *Hold) Pause() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pause()
}

func (h *Hold) pause() {
	if h.since != 0 {
		raise(&h.site.Idle.Longest, now()-h.since)
		h.site.Idle.remove(h.since)
		h.since = 0
	}
}

// End stops counting the thing for good, and reports whether it is the first to.
func (h *Hold) End() (first bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pause()
	first, h.ended = !h.ended, true
	return first
}
