package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/jackc/puddle/v2"

	"github.com/basin/basin/bench/harness"
	"github.com/basin/basin/connpool"
)

// A connectionPool is one way to share at most limit connections, each made by
// a call of dial.
type connectionPool struct {
	name string
	open func(limit int, dial nullDialer) borrowFunc
}

// A borrowFunc borrows a connection n times, and calls hold, if that is not
// nil, while it has one. It stops at the first error. Each pool has a loop of
// its own so that the calls being measured are direct.
type borrowFunc func(ctx context.Context, n int, hold func()) error

var (
	basinConnections = basinConnectionsWith(connpool.Config[nullConn]{})
	peerConnections  = []connectionPool{{"puddle", openPuddle}, {"database/sql", openSQL}}
)

func basinConnectionsWith(cfg connpool.Config[nullConn]) connectionPool {
	return connectionPool{harness.Basin, func(limit int, dial nullDialer) borrowFunc {
		cfg := cfg
		cfg.MaxOpen, cfg.Dial = limit, dial.dial
		p := harness.Must(connpool.New(cfg))
		return func(ctx context.Context, n int, hold func()) error {
			for range n {
				l, err := p.Acquire(ctx)
				if err != nil {
					return err
				}
				if hold != nil {
					hold()
				}
				l.Release()
			}
			return nil
		}
	}}
}

func newPuddle(limit int, dial nullDialer) *puddle.Pool[nullConn] {
	return harness.Must(puddle.NewPool(&puddle.Config[nullConn]{
		MaxSize: int32(limit), Constructor: dial.dial, Destructor: func(nullConn) {},
	}))
}

func openPuddle(limit int, dial nullDialer) borrowFunc {
	p := newPuddle(limit, dial)
	return func(ctx context.Context, n int, hold func()) error {
		for range n {
			r, err := p.Acquire(ctx)
			if err != nil {
				return err
			}
			if hold != nil {
				hold()
			}
			r.Release()
		}
		return nil
	}
}

func newSQL(limit int, dial nullDialer) *sql.DB {
	db := sql.OpenDB(dial)
	db.SetMaxOpenConns(limit)
	db.SetMaxIdleConns(limit)
	return db
}

func openSQL(limit int, dial nullDialer) borrowFunc {
	db := newSQL(limit, dial)
	return func(ctx context.Context, n int, hold func()) error {
		for range n {
			c, err := db.Conn(ctx)
			if err != nil {
				return err
			}
			if hold != nil {
				hold()
			}
			harness.Check(c.Close())
		}
		return nil
	}
}

// A nullDialer makes a nullConn after calling itself. It is a driver.Connector.
type nullDialer func() error

func instantDial() error { return nil }

func (d nullDialer) dial(context.Context) (nullConn, error) { return nullConn{}, d() }

func (d nullDialer) Connect(ctx context.Context) (driver.Conn, error) { return d.dial(ctx) }
func (nullDialer) Driver() driver.Driver                              { return nil }

// A nullConn is a driver.Conn that can only be closed.
type nullConn struct{}

func (nullConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (nullConn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (nullConn) Close() error                        { return nil }
