package connpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"time"

	"github.com/basin/basin/internal/base/checkmode"
)

// Unlimited is the MaxOpen or MaxWaiters that sets no limit.
const Unlimited = math.MaxInt

const defaultIdleTimeout = 5 * time.Minute

// Config describes a [Pool]. Only Dial and MaxOpen are required.
//
// Callbacks run concurrently, and never under the pool's lock. They may call
// the pool, except to close it. Those with a context must honour it, because
// the connection's slot stays taken until they return. A callback's panic is
// logged and then treated, like runtime.Goexit, as an error that it returned.
type Config[T any] struct {
	// Name identifies the pool in errors and logs.
	Name string

	// Dial makes a connection. Its context belongs to the pool, not to any
	// caller. It ends when Dial returns, after DialTimeout, when [Pool.Shutdown]
	// gives up, or when the dial is overdue and its slot is needed for another.
	Dial func(context.Context) (T, error)

	// Close closes a connection. If it is nil, the pool calls the connection's
	// own Close(), Close() error or Close(context.Context) error, the last with
	// DialTimeout. It is required if T's Close method has any other form.
	Close func(T) error

	// Check tests an idle connection before it is lent: one that has been idle
	// for CheckAfter, or any that was idle when two in a row were discarded. If
	// it fails, the pool closes that connection and finds another. Its context
	// ends early if it has run for a second and a caller needs its slot, or if the
	// pool is closed. When the context ends, a connection that has a SetDeadline
	// method, as a net.Conn does, is interrupted with that.
	Check func(context.Context, T) error

	// Recycle prepares a released connection for its next borrower. If it
	// fails, the pool closes the connection.
	Recycle func(context.Context, T) error

	// Reusable reports whether an error from the function given to [Pool.Do]
	// leaves the connection usable. If it is nil, none does.
	Reusable func(error) bool

	// MaxOpen limits the number of connections, counting those being dialled
	// and those being closed.
	MaxOpen int

	// MinIdle is the number of idle connections to keep ready, from New on, as
	// far as MaxOpen allows. If you set MaxIdle, leave room between the two, or
	// each loan dials a replacement and each return closes one.
	MinIdle int

	// MaxIdle limits the number of idle connections. Zero means MaxOpen, also
	// after [Pool.Resize].
	MaxIdle int

	// MaxWaiters limits the number of callers waiting for a connection. Zero
	// means 10,000. It may be [Unlimited].
	MaxWaiters int

	// AcquireTimeout limits the wait for a connection. Zero leaves that to the
	// caller's context.
	AcquireTimeout time.Duration

	// DialTimeout limits each call of Dial, Check and Recycle. Zero means 30s.
	DialTimeout time.Duration

	// MaxBackoff limits the pause between dials at a failing server, and so how
	// long its recovery goes unnoticed. Zero means 250ms while callers ask for
	// connections, and 5s while only MinIdle does.
	MaxBackoff time.Duration

	// FailFast gives callers the last dial's error at once while dials fail and
	// no connection is open. If some are open but none has come back for a
	// second, it gives them the next dial's, whatever their deadlines. The pool
	// goes on dialling for as long as they ask. After a lull, callers wait for
	// one dial rather than get an old error.
	FailFast bool

	// Rotate lends the connection that has been idle longest, to spread the load
	// over the servers behind a proxy. Otherwise the most recently used is lent,
	// which lets the surplus reach IdleTimeout.
	Rotate bool

	// KeepAlive is how often to Check an idle connection, so that neither the
	// server nor a firewall drops it. Each connection's interval is shortened at
	// random by up to 10%. A check does not postpone IdleTimeout, so without
	// MinIdle, KeepAlive must be the shorter. It needs Check. Zero means never.
	KeepAlive time.Duration

	// CheckAfter is how long a connection may be idle and still be lent
	// without a Check. Zero means 1s.
	CheckAfter time.Duration

	// IdleTimeout is how long a connection beyond MinIdle may be idle before
	// it is closed. Zero means 5 minutes.
	IdleTimeout time.Duration

	// MaxLifetime is the age at which a connection is closed, or on its return
	// if it is borrowed. Each connection's is shortened at random by up to
	// 10%, so that those made together do not expire together. If MinIdle needs
	// the connection, or it has been lent in the last tenth of its life, and if
	// MaxOpen allows, a successor is dialled about a second ahead, and replaces
	// it on landing. Zero means no limit.
	MaxLifetime time.Duration

	// LeakAfter is how long a lease may be held before it is reported, once,
	// to OnLeak. The lease stays valid. Zero turns reports off, and spares
	// each Acquire the cost of recording its stack.
	LeakAfter time.Duration

	// OnLeak receives leak reports. If it is nil, they go to [slog] at Warn.
	OnLeak func(Leak)

	// Timings turns on the histograms of [Pool.Timings].
	Timings bool
}

// validate returns an error that names the first bad field.
func (c *Config[T]) validate() error {
	for _, f := range []struct {
		name     string
		negative bool
	}{
		{"MinIdle", c.MinIdle < 0},
		{"MaxIdle", c.MaxIdle < 0},
		{"MaxWaiters", c.MaxWaiters < 0},
		{"AcquireTimeout", c.AcquireTimeout < 0},
		{"DialTimeout", c.DialTimeout < 0},
		{"MaxBackoff", c.MaxBackoff < 0},
		{"KeepAlive", c.KeepAlive < 0},
		{"CheckAfter", c.CheckAfter < 0},
		{"IdleTimeout", c.IdleTimeout < 0},
		{"MaxLifetime", c.MaxLifetime < 0},
		{"LeakAfter", c.LeakAfter < 0},
	} {
		if f.negative {
			return fmt.Errorf("%s is negative", f.name)
		}
	}
	switch {
	case c.Dial == nil:
		return errors.New("a Dial function is required")
	case c.Close == nil && hasOtherClose[T]():
		return fmt.Errorf("a Close function is required, because the pool cannot call the Close method of %v", reflect.TypeFor[T]())
	case c.MaxOpen < 1:
		return fmt.Errorf("MaxOpen is %d, and must be at least 1", c.MaxOpen)
	case c.MinIdle > c.MaxOpen:
		return fmt.Errorf("MinIdle (%d) is above MaxOpen (%d)", c.MinIdle, c.MaxOpen)
	case c.MaxIdle > c.MaxOpen:
		return fmt.Errorf("MaxIdle (%d) is above MaxOpen (%d)", c.MaxIdle, c.MaxOpen)
	case c.MaxIdle > 0 && c.MinIdle > c.MaxIdle:
		return fmt.Errorf("MinIdle (%d) is above MaxIdle (%d)", c.MinIdle, c.MaxIdle)
	case c.CheckAfter > 0 && c.Check == nil:
		return errors.New("CheckAfter has no effect without Check")
	case c.KeepAlive > 0 && c.Check == nil:
		return errors.New("KeepAlive has no effect without Check")
	case c.KeepAlive >= cmp.Or(c.IdleTimeout, defaultIdleTimeout) && c.MinIdle == 0:
		return fmt.Errorf("KeepAlive (%v) has no effect without MinIdle, because IdleTimeout (%v) comes first",
			c.KeepAlive, cmp.Or(c.IdleTimeout, defaultIdleTimeout))
	case c.KeepAlive >= c.MaxLifetime && c.MaxLifetime > 0:
		return fmt.Errorf("KeepAlive (%v) has no effect, because MaxLifetime (%v) comes first", c.KeepAlive, c.MaxLifetime)
	case c.Rotate && c.MaxIdle == 1:
		return errors.New("setting Rotate has no effect when MaxIdle is 1")
	case c.OnLeak != nil && c.LeakAfter == 0:
		return errors.New("OnLeak has no effect without LeakAfter")
	}
	return nil
}

// setDefaults replaces the zero values that stand for something else.
func (c *Config[T]) setDefaults() {
	c.MaxWaiters = cmp.Or(c.MaxWaiters, 10_000)
	c.DialTimeout = cmp.Or(c.DialTimeout, 30*time.Second)
	c.CheckAfter = cmp.Or(c.CheckAfter, time.Second)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, defaultIdleTimeout)
	if c.Close == nil {
		timeout := c.DialTimeout
		c.Close = func(v T) error { return closeByMethod(v, timeout) }
	}
	if c.OnLeak == nil {
		name := c.Name // so that c need not outlive the call
		c.OnLeak = func(l Leak) {
			slog.Warn("connpool: connection may have leaked", "pool", name, "held", l.Held, "stack", l.Stack)
		}
	}
}

// traced reports whether leases record their stacks.
func (c *Config[T]) traced() bool { return c.LeakAfter > 0 || checkmode.Enabled }

// errorf is fmt.Errorf with a prefix that names the pool.
func (c *Config[T]) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if c.Name == "" {
		return fmt.Errorf("connpool: %w", err)
	}
	return fmt.Errorf("connpool %q: %w", c.Name, err)
}
