package connpool_test

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestIdleTimeout(t *testing.T) {
	bubble(t, "counts from the last use", func(t *testing.T) {
		f := open(t, config{MaxOpen: 3}, nil)
		release(f.hold(3))
		time.Sleep(time.Minute)
		f.acquire().Release()
		for _, step := range []struct {
			after time.Duration
			open  int
		}{{4*time.Minute - 1, 3}, {1, 1}, {time.Minute - 1, 1}, {1, 0}} {
			time.Sleep(step.after)
			equal(t, "Open", f.settled().Open, step.open)
		}
	})
	bubble(t, "is not fooled by a spell of heavy use", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, IdleTimeout: time.Second}, nil)
		for range 3000 {
			f.acquire().Release()
			time.Sleep(time.Microsecond)
		}
		f.crowd(1, time.Minute)
		time.Sleep(time.Second - 1)
		equal(t, "Open", f.settled().Open, 1)
		time.Sleep(time.Nanosecond)
		equal(t, "Open", f.settled().Open, 0)
	})
	bubble(t, "spares MinIdle", func(t *testing.T) {
		f := open(t, config{MaxOpen: 5, MinIdle: 2, IdleTimeout: time.Second}, nil)
		release(f.hold(5))
		time.Sleep(time.Hour)
		equal(t, "Idle", f.settled().Idle, 2)
		equal(t, "dials", f.dialsBegun(), 5)
	})
}

func TestMaxIdleClosesTheSurplus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t, config{MaxOpen: 5, MaxIdle: 2}, nil)
		release(f.hold(5))
		equal(t, "Open", f.Stats().Open, 2)
	})
}

func TestMaxLifetime(t *testing.T) {
	bubble(t, "waits for the borrower", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, MaxLifetime: time.Minute}, nil)
		l := f.acquire()
		waiter := f.queue(t.Context())
		time.Sleep(time.Hour)
		equal(t, "closed", l.Value().closed(), false)
		l.Release()
		next := <-waiter
		defer next.Release()
		equal(t, "id", next.Value().id, 2)
	})
	bubble(t, "holds at the very instant", func(t *testing.T) {
		f := open(t, config{MaxOpen: 1, MaxLifetime: time.Nanosecond}, nil) // too short for jitter
		for id := 1; id <= 100; id++ {
			l := f.acquire() // races the timer of the last one
			equal(t, "id", l.Value().id, id)
			l.Release()
			time.Sleep(time.Nanosecond)
		}
	})
	bubble(t, "renews MinIdle", func(t *testing.T) {
		f := open(t, config{MaxOpen: 2, MinIdle: 2, MaxLifetime: time.Minute, IdleTimeout: time.Second}, nil)
		time.Sleep(time.Minute)
		equal(t, "Retired", f.settled().Retired, 2)
		equal(t, "Idle", f.Stats().Idle, 2)
	})
}

func TestSuccessorIsDialledAhead(t *testing.T) {
	const life, dial = time.Minute, 800 * ms
	for name, tt := range map[string]struct {
		cfg config
		gap time.Duration
	}{
		"for a connection in use": {config{MaxOpen: 2}, 100 * ms},
		"for MinIdle":             {config{MaxOpen: 8, MinIdle: 2}, 17 * time.Second},
		"within MaxIdle":          {config{MaxOpen: 2, MaxIdle: 1}, 100 * ms},
	} {
		bubble(t, name, func(t *testing.T) {
			tt.cfg.MaxLifetime = life
			f := open(t, tt.cfg, takes(dial))
			is(t, f.Ready(t.Context()), nil)
			for start := time.Now(); time.Since(start) < 20*life; time.Sleep(tt.gap) {
				f.crowd(1, 50*ms)
			}
			if s := f.Stats(); s.Waited > 0 || s.Retired < 20 || int(s.Dialed) > 25*(1+tt.cfg.MinIdle) {
				t.Errorf("%+v", s)
			}
		})
	}
	bubble(t, "but not for one that nobody would miss", func(t *testing.T) {
		f := open(t, config{MaxOpen: 8, MaxLifetime: life}, takes(dial))
		release(f.hold(4))
		time.Sleep(life)
		equal(t, "Open", f.settled().Open, 0)
		equal(t, "dials", f.dialsBegun(), 4)
	})
	bubble(t, "and one that is late prolongs no life", func(t *testing.T) {
		s := &server{hangs: true}
		s.up.Store(true)
		f := open(t, config{MaxOpen: 2, MinIdle: 1, MaxLifetime: life}, s.dial)
		is(t, f.Ready(t.Context()), nil)
		s.up.Store(false)
		time.Sleep(life)
		equal(t, "Retired", f.settled().Retired, 1)
	})
}

func TestExpiriesSpreadOverTheWholeJitterWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const n, life = 100, 100 * time.Second
		start := time.Now()
		ages := make(chan time.Duration, n)
		f := open(t, config{MaxOpen: n, MaxLifetime: life, Close: func(c *conn) error {
			if c.id <= n {
				ages <- time.Since(start)
			}
			return c.Close()
		}}, nil)
		// Constant reuse would bunch the expiries at the start of the window
		// if the jitter were drawn on each use.
		for time.Since(start) <= life {
			release(f.hold(n))
			time.Sleep(250 * ms)
		}
		var quarters [4]int
		for range n {
			age := <-ages
			if age < life*9/10 || age > life {
				t.Fatalf("closed at the age of %v", age)
			}
			quarters[min((life-age)/(life/40), 3)]++
		}
		for _, count := range quarters {
			if count < 3 { // by chance, less than once in a billion runs
				t.Fatalf("expiries in each quarter of the window: %v", quarters)
			}
		}
	})
}
