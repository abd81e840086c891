package observe

import (
	"database/sql"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/browser"
	"github.com/basin/basin/integration/internal/pgtest"
	"github.com/basin/basin/observe"
)

// addPgx is the recipe in docs/observe.md.
func addPgx(reg *observe.Registry, name string, pool *pgxpool.Pool) error {
	return reg.Add(name, observe.ConnFunc(func() connpool.Stats {
		s := pool.Stat()
		return connpool.Stats{
			Limit: int(s.MaxConns()), InUse: int(s.AcquiredConns()), Idle: int(s.IdleConns()), Open: int(s.TotalConns()),
			Acquired: uint64(s.AcquireCount()), Dialed: uint64(s.NewConnsCount()),
			Waited: uint64(s.EmptyAcquireCount()), WaitTime: s.EmptyAcquireWaitTime(),
		}
	}))
}

// inBursts calls query six times at once, four times a second, until the test ends.
func inBursts(t *testing.T, query func() error) {
	var load sync.WaitGroup
	t.Cleanup(load.Wait)
	load.Go(func() {
		for pace := time.Tick(250 * time.Millisecond); t.Context().Err() == nil; <-pace {
			var burst sync.WaitGroup
			for range 6 {
				burst.Go(func() {
					if err := query(); err != nil && t.Context().Err() == nil {
						t.Error(err)
					}
				})
			}
			burst.Wait()
		}
	})
}

func TestPageJudgesPoolsOfPostgresConnections(t *testing.T) {
	t.Parallel()
	const slow = "select pg_sleep(0.05)"
	ctx := t.Context()
	_, url := pgtest.Start(t)
	var reg observe.Registry
	open := func(name string, maxOpen, maxIdle int) *sql.DB {
		db, err := sql.Open("pgx", url+"&application_name="+name)
		must(t, err)
		t.Cleanup(func() { db.Close() })
		db.SetMaxOpenConns(maxOpen)
		db.SetMaxIdleConns(maxIdle)
		must(t, reg.Add(name, db))
		return db
	}
	sound, churning, lost := open("sql-sound", 8, 8), open("sql-churning", 8, 2), open("sql-lost", 2, 2)
	for _, db := range []*sql.DB{sound, churning, open("sql-crowded", 1, 1)} {
		inBursts(t, func() error { _, err := db.ExecContext(ctx, slow); return err })
	}
	for name, size := range map[string]string{"pgx-sound": "8", "pgx-crowded": "1"} {
		pool, err := pgxpool.New(ctx, url+"&pool_max_conns="+size)
		must(t, err)
		t.Cleanup(pool.Close)
		must(t, addPgx(&reg, name, pool))
		inBursts(t, func() error { _, err := pool.Exec(ctx, slow); return err })
	}
	inBursts(t, func() error { _, err := lost.QueryContext(ctx, "select 1"); return err }) // and never closes the rows

	server := httptest.NewServer(reg.Handler())
	t.Cleanup(server.Close)
	p := browser.Open(t, server.URL)
	want := map[string]string{
		"sql-churning": "SetMaxIdleConns(8)",
		"sql-crowded":  "Raise SetMaxOpenConns",
		"sql-lost":     "a Rows, Tx or Conn is never closed",
		"pgx-crowded":  "raise the pool's limit",
	}
	for name, advice := range want {
		p.Wait(`[...findings.children].some(e => e.textContent.includes("` + name + `") && e.textContent.includes("` + advice + `"))`)
	}
	for _, name := range texts(p, "#findings .name, #incidents .name") {
		if strings.HasSuffix(name, "sound") {
			t.Errorf("%s has a finding", name)
		}
	}
	p.Screenshot("postgres")

	read := func(name string) observe.ConnPool {
		for _, c := range reg.Snapshot().ConnPools {
			if c.Name == name {
				return c
			}
		}
		return observe.ConnPool{}
	}
	var backends int
	must(t, sound.QueryRowContext(ctx, "select count(*) from pg_stat_activity where application_name = 'sql-lost'").Scan(&backends))
	if c := read("sql-lost"); c.InUse != backends || c.Waiting == 0 {
		t.Errorf("the server has %d connections of %+v", backends, c)
	}

	churning.SetMaxIdleConns(8) // as advised
	before := read("sql-churning")
	time.Sleep(time.Second)
	if after := read("sql-churning"); before.Surplus < 50 || after.Surplus != before.Surplus {
		t.Errorf("%d were closed before the advice was taken, and %d after", before.Surplus, after.Surplus-before.Surplus)
	}
}
