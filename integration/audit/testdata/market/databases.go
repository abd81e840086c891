package market

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
	"time"
)

func init() { sql.Register("slow", slow{}) }

// slow is a driver, and each of its parts.
type slow struct{}

func (slow) Open(string) (driver.Conn, error)                  { return slow{}, nil }
func (slow) Prepare(string) (driver.Stmt, error)               { return nil, driver.ErrSkip }
func (slow) Begin() (driver.Tx, error)                         { return slow{}, nil }
func (slow) Commit() error                                     { return nil }
func (slow) Rollback() error                                   { return nil }
func (slow) Close() error                                      { return nil }
func (slow) Columns() []string                                 { return nil }
func (slow) Next([]driver.Value) error                         { return nil }
func (slow) Query(string, []driver.Value) (driver.Rows, error) { return slow{}, nil }
func (slow) Exec(string, []driver.Value) (driver.Result, error) {
	time.Sleep(2 * time.Millisecond)
	return driver.ResultNoRows, nil
}

const dsn = "user:secret@db"

// transactions has 20 transactions open at once, ten times over.
func transactions(db *sql.DB) {
	for range 10 {
		var open []*sql.Tx
		for range 20 {
			open = append(open, must(db.Begin()))
		}
		for _, tx := range open {
			tx.Commit()
		}
	}
}

func keepsTwoIdle() {
	transactions(must(sql.Open("slow", dsn))) // want idle-limit: SetMaxIdleConns(20)
}

func keepsEnoughIdle() {
	db := must(sql.Open("slow", dsn)) // want nothing: seldom dials
	db.SetMaxIdleConns(20)
	db.SetMaxOpenConns(20)
	transactions(db)
}

func opensForEachCall() {
	bursts(3, func() {
		db := must(sql.Open("slow", dsn)) // want made-per-call: 30 were opened
		defer db.Close()
		must(db.Exec(""))
	})
}

func opensShards() {
	for i := range 32 {
		must(must(sql.Open("slow", fmt.Sprint(dsn, i))).Exec("")) // want nothing
	}
}

func leavesRows() {
	db := must(sql.Open("slow", dsn)) // want not-returned: close the Rows from databases.go:
	bursts(3, func() { must(db.Query("")) })
}

func leavesItsFewConnectionsInTransactions() {
	db := must(sql.Open("slow", dsn)) // want not-returned: roll back the Tx from databases.go:
	db.SetMaxOpenConns(3)
	for range 4 {
		ctx, cancel := context.WithCancel(context.Background())
		if db.Stats().InUse == 3 {
			cancel()
		}
		db.BeginTx(ctx, nil)
		_ = cancel
	}
}

func keepsAConnectionForEachWorker() {
	db := must(sql.Open("slow", dsn)) // want nothing
	var conns sync.Map
	bursts(3, func() { conns.Store(must(db.Conn(context.Background())), true) })
}

func queuesForTheDatabase() {
	db := must(sql.Open("slow", dsn)) // want waits: at 2,
	db.SetMaxOpenConns(2)
	bursts(20, func() { must(db.Exec("")) })
}
