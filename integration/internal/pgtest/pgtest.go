// Package pgtest runs PostgreSQL for the integration tests.
package pgtest

import (
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basin/basin/integration/internal/testenv"
)

// Start runs an empty server until the test ends. Its URL already has a query.
func Start(t *testing.T) (server *testenv.Server, url string) {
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
