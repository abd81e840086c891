package connections

import (
	"context"
	"errors"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/integration/internal/testenv"
)

func startPostgres(t *testing.T) (server *testenv.Server, url string) {
	initdb, postgres := testenv.Program(t, "initdb"), testenv.Program(t, "postgres")
	dir := testenv.UnprivilegedDir(t)
	create := exec.Command(initdb, "--pgdata", dir, "--username=basin", "--auth=trust", "--no-sync", "--no-locale")
	create.Dir = dir
	testenv.Unprivileged(create)
	if out, err := create.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, out)
	}

	addr := testenv.FreeAddr(t)
	url = "postgres://basin@" + addr + "/postgres?sslmode=disable"
	server = &testenv.Server{
		Command:      []string{postgres, "-D", dir, "-h", "127.0.0.1", "-p", testenv.Port(addr), "--unix_socket_directories=", "--fsync=off"},
		Dir:          dir,
		Unprivileged: true,
		Ready: func() error { // it listens before it is ready
			c, err := pgx.Connect(t.Context(), url)
			if err != nil {
				return err
			}
			return c.Close(t.Context())
		},
	}
	server.Start(t)
	return server, url
}

func TestPostgres(t *testing.T) {
	testBackend(t, func(t *testing.T) backend[*pgx.Conn] {
		server, url := startPostgres(t)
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
