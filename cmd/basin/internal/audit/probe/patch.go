package probe

import (
	"bytes"
	"embed"
	"maps"

	"github.com/basin/basin/lab/overlay"
)

//go:embed table.go std sites/sites.go sites/conns.go sites/goroutines.go
var source embed.FS

func read(name string) []byte {
	data, err := source.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}

// A Part is a piece of the patch that an audit can do without, if it does not
// fit the toolchain.
type Part struct {
	Package string // the one whose internals it relies on
	Counts  string // for a message

	edits []overlay.Edit
	files map[string]string // from a name in the standard library to one here
}

// Patch returns the change to the standard library that counts each sync.Pool,
// and what the parts count. Its contents depend on nothing else, so that the go
// command compiles it once.
func Patch(parts []Part) overlay.Patch {
	const special = "if p.basin != unsafe.Pointer(&basinPlain) "
	p := overlay.Patch{
		KeepPool: true,
		Edits: []overlay.Edit{
			{File: "sync/pool.go", Decl: "Pool", New: "basin unsafe.Pointer"},
			{File: "sync/pool.go", Decl: "Pool.Get", New: special + "{ return p.basinGet() }"},
			{File: "sync/pool.go", Decl: "Pool.Put", New: special + "{ p.basinPut(x); return }"},
			{File: "sync/pool.go", Decl: "poolCleanup", New: "basinAge()"},
			{File: "testing/testing.go", Decl: "tRunner", New: "basinBetweenTests(); defer basinBetweenTests()"},
		},
		Files: map[string][]byte{
			"sync/basin_table.go": bytes.Replace(read("table.go"), []byte("package probe"), []byte("package sync"), 1),
		},
	}
	files := map[string]string{
		"sync/basin_probe.go":               "std/sync.go.txt",
		"sync/basin_measure.go":             "std/measure.go.txt",
		"os/basin.go":                       "std/os.go.txt",
		"os/basin_unix.go":                  "std/os_unix.go.txt",
		"os/basin_windows.go":               "std/os_windows.go.txt",
		"testing/basin_sites.go":            "std/testing.go.txt",
		"internal/basinsites/sites.go":      "sites/sites.go",
		"internal/basinsites/conns.go":      "sites/conns.go",
		"internal/basinsites/goroutines.go": "sites/goroutines.go",
	}
	for _, part := range parts {
		p.Edits = append(p.Edits, part.edits...)
		maps.Copy(files, part.files)
	}
	for to, from := range files {
		p.Files[to] = read(from)
	}
	return p
}

// Parts returns every part.
func Parts() []Part { return []Part{goroutines, requests, databases} }

const proc, transport, sql = "runtime/proc.go", "net/http/transport.go", "database/sql/sql.go"

var goroutines = Part{
	Package: "runtime", Counts: "Goroutines",
	files: map[string]string{"runtime/basin.go": "std/runtime.go.txt", "os/basin_goroutines.go": "std/os_goroutines.go.txt"},
	edits: []overlay.Edit{
		{File: "runtime/runtime2.go", Decl: "g", New: "basin BasinG"},
		{File: proc, Decl: "newproc", Old: "systemstack(", New: "basin := basinStart(gp, pc); systemstack("},
		{File: proc, Decl: "newproc", Old: "runqput(", New: "newg.basin = basin; runqput("},
		{File: proc, Decl: "execute", New: "if Basin.Run != nil { Basin.Run(&gp.basin) }"},
		{File: proc, Decl: "park_m", New: "if Basin.Park != nil { Basin.Park(&gp.basin, gp.waitreason.String()) }"},
		{File: "runtime/signal_unix.go", Decl: "sighandler", New: "if sig == _SIGINT || sig == 15 /* SIGTERM */ { basinSignalled() }"},
		{File: proc, Decl: "gdestroy", New: "if Basin.Exit != nil { Basin.Exit(&gp.basin) }"},
	},
}

var requests = Part{
	Package: "net/http", Counts: "HTTP requests",
	files: map[string]string{"net/http/basin.go": "std/http.go.txt"},
	edits: []overlay.Edit{
		{File: transport, Decl: "Transport", New: "basin basinClient"},
		{File: transport, Decl: "persistConn", New: "basin basinLatest"},
		{File: transport, Decl: "Transport.roundTrip", Old: "(_ *Response,", New: "(basinResponse *Response,"},
		{File: transport, Decl: "Transport.roundTrip", New: "basin := t.basinBegin(req); defer func(req *Request) { basin.answered(req, basinResponse) }(req)"},
		{File: transport, Decl: "Transport.roundTrip", Old: "WithCancelCause(req.Context())", New: "WithCancelCause(basin.in(req.Context()))"},
		{File: transport, Decl: "Transport.getConn", Old: "WithoutCancel(ctx)", New: "WithoutCancel(basinFrom(treq.ctx).in(ctx))"},
		{File: transport, Decl: "Transport.dialConnFor", Old: "delivered :=", New: "pc.basinDialled(ctx); delivered :="},
		{File: transport, Decl: "persistConn.roundTrip", New: "pc.basinGot(req.ctx)"},
		{File: transport, Decl: "persistConn.closeLocked", New: "pc.basinClosed(err)"},
	},
}

var databases = Part{
	Package: "database/sql", Counts: "Databases",
	files: map[string]string{"database/sql/basin.go": "std/sql.go.txt"},
	edits: []overlay.Edit{
		{File: sql, Decl: "DB", New: "basin basinDB"},
		{File: sql, Decl: "driverConn", New: "basin basinUse"},
		{File: sql, Decl: "Rows", New: "basin basinHold"},
		{File: sql, Decl: "Tx", New: "basin basinHold"},
		{File: sql, Decl: "OpenDB", Old: "return db", New: `db.basinOpened(""); return db`},
		{File: sql, Decl: "Open", Old: "(*DB, error)", New: "(basin *DB, _ error)"},
		{File: sql, Decl: "Open", New: "defer func() { basin.basinOpened(dataSourceName) }()"},
		{File: sql, Decl: "DB.conn", Old: "(*driverConn, error)", New: "(basinConn *driverConn, _ error)"},
		{File: sql, Decl: "DB.conn", New: "basin := db.basinBegin(); defer func() { basinConn.basinGot(basin) }()"},
		{File: sql, Decl: "DB.conn", Old: "db.connector.Connect(", New: "db.basinConnect("},
		{File: sql, Decl: "DB.openNewConnection", Old: "db.connector.Connect(", New: "db.basinConnect("},
		{File: sql, Decl: "DB.putConn", New: "dc.basinPut()"},
		{File: sql, Decl: "DB.putConnDBLocked", Old: "db.maxIdleClosed++", New: "db.maxIdleClosed++; db.basinSurplus()"},
		{File: sql, Decl: "Rows.initContextClose", New: "rs.dc.db.basinHold(&rs.basin)"},
		{File: sql, Decl: "Rows.close", New: "rs.basin.End()"},
		{File: sql, Decl: "DB.beginDC", Old: "go tx.awaitDone()", New: "db.basinHold(&tx.basin); go tx.awaitDone()"},
		{File: sql, Decl: "Tx.close", New: "tx.basin.End()"},
	},
}
