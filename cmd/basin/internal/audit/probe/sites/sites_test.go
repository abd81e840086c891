package sites

import (
	"runtime"
	"testing"
)

// begin counts in a new table, on a clock that the test moves.
func begin(t *testing.T) (s *Site, time *int64) {
	time = new(int64)
	Start(new(Table), []string{"/go/src", "/mine"}, func() int64 { return *time })
	t.Cleanup(func() { table = nil; BetweenTests() })
	return add(HTTP, 0, Place{}, Place{}, ""), time
}

func TestTheUsersLineIsChosen(t *testing.T) {
	begin(t)
	std := func(name string) runtime.Frame { return runtime.Frame{Function: name, File: "/go/src/p/f.go"} }
	mine := runtime.Frame{Function: "main.f", File: "/mine/f.go"}
	vendored := runtime.Frame{Function: "lib.F", File: "/mine/vendor/lib/f.go"}
	transport, send, newproc := std("net/http.(*Transport).roundTrip"), std("net/http.send"), std("runtime.newproc")
	for name, test := range map[string]struct {
		choose func([]runtime.Frame) (int, string)
		stack  []runtime.Frame
		want   int
	}{
		"through a library":        {connLine, []runtime.Frame{transport, send, vendored, mine, mine}, 3},
		"past a RoundTripper":      {connLine, []runtime.Frame{transport, mine, send, mine}, 3},
		"only a RoundTripper":      {connLine, []runtime.Frame{transport, mine, send, vendored}, 1},
		"a library's own request":  {connLine, []runtime.Frame{transport, send, vendored}, 2},
		"a go statement":           {goLine, []runtime.Frame{std("os.init"), newproc, mine}, 2},
		"a WaitGroup":              {goLine, []runtime.Frame{newproc, std("sync.(*WaitGroup).Go"), mine}, 2},
		"a server's connection":    {goLine, []runtime.Frame{newproc, std("net/http.(*Server).Serve"), mine}, -1},
		"a driver's goroutine":     {goLine, []runtime.Frame{newproc, vendored, std("database/sql.ctxDriverQuery"), mine}, -1},
		"a library's own business": {goLine, []runtime.Frame{newproc, vendored}, -1},
	} {
		if got, _ := test.choose(test.stack); got != test.want {
			t.Errorf("%s: frame %d, want %d", name, got, test.want)
		}
	}
}

func TestAKnownStackAllocatesNothing(t *testing.T) {
	begin(t)
	if n := testing.AllocsPerRun(100, func() { new(G).Start() }); n > 0 {
		t.Errorf("%v allocations would fail a user's own test of them", n)
	}
}

func TestALossCostsOnlyWhenItIsRedialled(t *testing.T) {
	loser, _ := begin(t)
	dialler := add(HTTP, 0, Place{Line: 2}, Place{}, "")
	c := new(Client)
	p := c.Pool("a")
	for range 5 {
		p.Begin(loser, Limits{Idle: 2})
	}
	p.Lost(loser, IdleLimit)
	c.Pool("b").Dialled(dialler)
	if n := loser.Conns.Redials[IdleLimit].Load(); n != 0 {
		t.Errorf("%d redials before any to that target", n)
	}
	p.Dialled(dialler)
	p.Dialled(dialler)
	if n, want := loser.Conns.Redials[IdleLimit].Load(), loser.Conns.WantIdle.Load(); n != 1 || want != 5 {
		t.Errorf("%d redials and a limit of %d, want 1 and 5", n, want)
	}
}

func TestAWorkerThatHasWorkedIsNotIdle(t *testing.T) {
	s, time := begin(t)
	g := new(G).start(s)
	for i := range 2 * working {
		g.Run()
		g.Park("chan receive")
		if idle := s.Idle.Count.Load() == 1; idle != (i+1 < working) {
			t.Fatalf("after %d runs, idle is %v", i+1, idle)
		}
		*time += 10
	}
	g.Run()
	g.Exit()
	if s.Active.Load() != 0 || s.Idle.Since.Load() != 0 || s.Idle.Longest.Load() != *time {
		t.Errorf("its counts do not return to zero: %+v", &s.Idle)
	}
}
