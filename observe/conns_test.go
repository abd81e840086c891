package observe_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/observe"
)

// nullDriver makes connections that do nothing.
type nullDriver struct {
	driver.Connector
	driver.Conn
}

func (d nullDriver) Connect(context.Context) (driver.Conn, error) { return d, nil }
func (nullDriver) Close() error                                   { return nil }

// queries starts n at each tick, each of which holds a connection of a sql.DB.
func queries(n int, configure func(*sql.DB), length func(i int) time.Duration) scenario {
	return func(t *testing.T) (any, func(int)) {
		db := sql.OpenDB(nullDriver{})
		t.Cleanup(func() { must(t, db.Close()) })
		configure(db)
		return db, func(i int) {
			for range n {
				go func() {
					if conn, err := db.Conn(t.Context()); err == nil { // until the test ends
						hold(t, length(i))
						conn.Close()
					}
				}()
			}
		}
	}
}

func maxOpen(n int) func(*sql.DB) {
	return func(db *sql.DB) { db.SetMaxOpenConns(n); db.SetMaxIdleConns(n) }
}

// requests starts n at each tick, and hands each response to use.
func requests(n int, base func() *http.Transport, length time.Duration, use func(i int, resp *http.Response)) scenario {
	return func(t *testing.T) (any, func(int)) {
		client, transport := serve(t, base(), func(w http.ResponseWriter, r *http.Request) { hold(t, length); hello(w, r) })
		return transport, func(i int) {
			for range n {
				go func() {
					if resp, err := get(t.Context(), client, "http://test"); err == nil { //nolint:bodyclose // some scenarios do not
						use(i, resp)
					}
				}()
			}
		}
	}
}

func perHost(idle, open int) func() *http.Transport {
	return func() *http.Transport { return &http.Transport{MaxIdleConnsPerHost: idle, MaxConnsPerHost: open} }
}

func reading(_ int, resp *http.Response) { drain(resp) }

// reported is a pool that a ConnFunc describes at each tick.
func reported(stats func(i uint64) connpool.Stats) scenario {
	return func(*testing.T) (any, func(int)) {
		var now uint64
		return observe.ConnFunc(func() connpool.Stats { return stats(now) }), func(int) { now++ }
	}
}

func TestFindingsNameEachPoolsOwnSettings(t *testing.T) {
	checkFindings(t, []story{
		{"a sound database", ``, queries(8, maxOpen(8), always(50*time.Millisecond))},
		{"a database that is just full", ``, queries(1, maxOpen(1), always(tick))},
		{"a database with one burst", ``, func(t *testing.T) (any, func(int)) {
			db, burst := queries(200, func(*sql.DB) {}, always(time.Second))(t)
			return db, func(i int) {
				if i == 100 {
					burst(i)
				}
			}
		}},
		{"a database's default idle limit", `useless : Each second, 60 connections are closed because too many are idle.* Call SetMaxIdleConns\(8\).*`,
			queries(8, func(db *sql.DB) { db.SetMaxOpenConns(8) }, always(50*time.Millisecond))},
		{"a database's short lifetime", `useless : Each second, 7.2 connections are closed and dialled again\. Raise SetConnMaxLifetime.*`,
			queries(8, func(db *sql.DB) { maxOpen(8)(db); db.SetConnMaxLifetime(time.Second) }, always(50*time.Millisecond))},
		{"too few for a database", `saturated : Saturated for \d+ s: each second, 60 callers wait for a connection, for 40 ms on average\. Raise SetMaxOpenConns.*`,
			queries(8, maxOpen(2), always(20*time.Millisecond))},
		{"rows never closed", `leaking : Leaking: borrowed connections have climbed from 0 to 10 of 20 in 40 s\. .*Rows.*`,
			queries(1, maxOpen(20), losing(40))},
		{"every row lost", `stuck : Stuck for 39 s: no connection has come back, with 2 borrowed and 398 callers waiting\. .*Rows.*`,
			queries(1, maxOpen(2), always(time.Hour))},

		{"a sound client", ``, requests(8, perHost(8, 0), 50*time.Millisecond, reading)},
		{"a client's default idle limit", `useless : Each second, 60 connections are closed because too many are idle.* Set MaxIdleConnsPerHost: 8,.*`,
			requests(8, perHost(0, 0), 50*time.Millisecond, reading)},
		{"no keep-alive", `useless : 100% of leases need a new connection\. .*DisableKeepAlives.*`,
			requests(1, func() *http.Transport { return &http.Transport{DisableKeepAlives: true} }, 0, reading)},
		{"too few for a host", `saturated : Saturated for \d+ s: each second, 60 callers wait .* Raise MaxConnsPerHost.*`,
			requests(8, perHost(2, 2), 20*time.Millisecond, reading)},
		{"bodies never closed", `leaking : Leaking: borrowed connections have climbed from 0 to 40 in 40 s, faster than the load\. Close every response's Body.*`,
			requests(1, perHost(8, 0), 0, func(i int, resp *http.Response) {
				if i%10 != 0 {
					drain(resp)
				}
			})},
		{"bodies fill the limit", `stuck : Stuck for 39 s: nothing has been lent, with 2 borrowed and 398 callers waiting\. .*MaxConnsPerHost.*`,
			requests(1, perHost(2, 2), 0, func(int, *http.Response) {})},
		{"host down", `failing : 400 dials failed, and 400 callers got no connection, within 40 s\. The client returns.*`,
			requests(1, func() *http.Transport {
				return &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, errBroken }}
			}, 0, reading)},

		{"a pool that reports nothing", ``, reported(func(uint64) connpool.Stats { return connpool.Stats{} })},
		{"a pool that reports no limit", ``, reported(func(i uint64) connpool.Stats { return connpool.Stats{InUse: 3, Acquired: 3} })},
		{"a full pool that counts no loans", ``, reported(func(uint64) connpool.Stats { return connpool.Stats{Limit: 3, InUse: 3} })},
		{"a crowded pool that counts no loans", `saturated : Saturated for 40 s: 3 connections borrowed and 5 callers waiting\. .*the pool's limit.*`,
			reported(func(i uint64) connpool.Stats { return connpool.Stats{Limit: 3, InUse: 3, Waiting: 4 + int(i%3)} })},
		{"a pool that times only its waits", `saturated : .* 10 callers wait for a connection, for 1 s on average\. .*`, reported(func(i uint64) connpool.Stats {
			return connpool.Stats{Limit: 3, InUse: 3, Acquired: 3 + i, Waited: i, WaitTime: time.Duration(i) * time.Second}
		})},
	})
}

// A fakeDB is a type that stands for a sql.DB, as one that embeds it does.
type fakeDB struct{ stats sql.DBStats }

func (db *fakeDB) Stats() sql.DBStats { return db.stats }

func TestADatabasesCountersNeverFall(t *testing.T) {
	var db fakeDB
	reg := registry(t, &db)
	for _, c := range []struct {
		stats           sql.DBStats
		dialed, retired uint64
	}{
		{sql.DBStats{OpenConnections: 5, MaxIdleClosed: 2}, 7, 2},
		{sql.DBStats{OpenConnections: 1, MaxIdleClosed: 2}, 7, 6}, // four broke, which it does not count
		{sql.DBStats{OpenConnections: 2, MaxIdleClosed: 2, MaxLifetimeClosed: 1}, 9, 7},
	} {
		db.stats = c.stats
		if got := reg.Snapshot().ConnPools[0]; got.Dialed != c.dialed || got.Retired != c.retired {
			t.Errorf("after %+v: %d dialled and %d retired, want %d and %d", c.stats, got.Dialed, got.Retired, c.dialed, c.retired)
		}
	}
}
