package connections

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/pgtest"
)

func TestPostgres(t *testing.T) {
	testBackend(t, func(t *testing.T) backend[*pgx.Conn] {
		server, url := pgtest.Start(t)
		run := func(sql string) func(context.Context, *pgx.Conn) error {
			return func(ctx context.Context, c *pgx.Conn) error {
				_, err := c.Exec(ctx, sql)
				return err
			}
		}
		return backend[*pgx.Conn]{
			server: server,
			config: pgxConfig(url),
			echo: func(ctx context.Context, c *pgx.Conn, text string) (reply string, err error) {
				err = c.QueryRow(ctx, "select $1::text", text).Scan(&reply)
				return reply, err
			},
			dawdle: run("select pg_sleep(0.05)"),
			refuse: run("select 1/0"),
		}
	})
}

// pgxConfig is the recipe in docs/connpool.md.
func pgxConfig(url string) connpool.Config[*pgx.Conn] {
	return connpool.Config[*pgx.Conn]{
		MaxOpen: 16,
		Dial:    func(ctx context.Context) (*pgx.Conn, error) { return pgx.Connect(ctx, url) },
		Check:   func(ctx context.Context, c *pgx.Conn) error { return c.Ping(ctx) },
		Reusable: func(err error) bool {
			_, fromServer := errors.AsType[*pgconn.PgError](err)
			return fromServer || errors.Is(err, pgx.ErrNoRows)
		},
		Recycle: func(_ context.Context, c *pgx.Conn) error {
			if c.IsClosed() || c.PgConn().IsBusy() || c.PgConn().TxStatus() != 'I' {
				return errors.New("closed, busy or in a transaction")
			}
			return nil
		},
	}
}
