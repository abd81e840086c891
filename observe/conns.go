package observe

import (
	"cmp"
	"database/sql"
	"math"

	"github.com/basin/basin/connpool"
)

// A ConnFunc reports on a pool of connections that is not Basin's, such as
// pgxpool's or go-redis's. [Registry.Add] takes it, and calls it for each
// snapshot, so it must not block or use the registry.
//
// Fill in what the pool knows and leave the rest zero. Limit, InUse and Acquired
// find leaks and stalls; Waiting, or Waited with WaitTime, finds saturation; and
// Dialed finds connections that are not reused. A Limit of 0 means none.
type ConnFunc func() connpool.Stats

func (f ConnFunc) reader() func() ConnPool {
	peak := 0
	return func() ConnPool {
		s := f()
		s.Limit, peak = cmp.Or(max(s.Limit, 0), math.MaxInt), max(peak, s.InUse+s.Idle)
		return ConnPool{Source: FromFunc, Stats: s, Peak: peak}
	}
}

// anyConnPool is a connpool.Pool or a connpool.Keyed, whatever its type arguments.
type anyConnPool interface {
	Stats() connpool.Stats
	Timings() (connpool.Timings, bool)
	Closed() bool
}

func readConnPool(p anyConnPool) ConnPool {
	c := ConnPool{Stats: p.Stats(), Closed: p.Closed()}
	if keyed, ok := p.(interface{ Keys() int }); ok {
		c.Keys = keyed.Keys()
	}
	if t, ok := p.Timings(); ok {
		histograms := histogramMaker{batch: 2}
		c.Wait, c.Hold = histograms.from(&t.Wait), histograms.from(&t.Hold)
	}
	return c
}

// anyDB is a sql.DB, or a type that embeds one.
type anyDB interface{ Stats() sql.DBStats }

// A database reads a sql.DB, and infers from one reading to the next some of
// what that does not count.
type database struct {
	db   anyDB
	last sql.DBStats
	pool ConnPool
}

func (d *database) read() ConnPool {
	s, last, c := d.db.Stats(), d.last, &d.pool
	d.last = s

	// Connections that break are closed uncounted, and show only as fewer open.
	closed := func(s sql.DBStats) int64 { return s.MaxIdleClosed + s.MaxIdleTimeClosed + s.MaxLifetimeClosed }
	dialed := max(closed(s)-closed(last)+int64(s.OpenConnections-last.OpenConnections), 0)
	c.Dialed += uint64(dialed)
	c.Retired = c.Dialed - uint64(s.OpenConnections)

	// A wait is counted when it begins and timed when it ends, so while the time
	// stands still, all who began are still waiting.
	c.Limit = cmp.Or(s.MaxOpenConnections, math.MaxInt)
	if s.WaitDuration == last.WaitDuration && s.InUse >= c.Limit {
		c.Waiting += int(s.WaitCount - last.WaitCount)
	} else {
		c.Waiting = 0
	}

	c.Source, c.Open, c.Idle, c.InUse = FromSQL, s.OpenConnections, s.Idle, s.InUse
	c.Waited, c.WaitTime, c.Surplus = uint64(s.WaitCount), s.WaitDuration, uint64(s.MaxIdleClosed)
	c.Peak = max(c.Peak, s.OpenConnections)
	return *c
}
