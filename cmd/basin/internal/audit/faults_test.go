package audit

import (
	"slices"
	"testing"
	"time"

	"github.com/basin/basin/cmd/basin/internal/audit/probe"
	"github.com/basin/basin/cmd/basin/internal/audit/probe/sites"
	"github.com/basin/basin/lab/result"
)

func TestAFindingNeedsEnoughEvidence(t *testing.T) {
	const end = time.Minute
	idle := func(n int64, age, longest time.Duration) func(*sites.Site) {
		return func(s *sites.Site) {
			s.Idle.Count.Store(n)
			s.Idle.Since.Store(n * int64(end-age))
			s.Idle.Longest.Store(int64(longest))
		}
	}
	unread := func(n int64) func(*sites.Site) {
		return func(s *sites.Site) { s.Conns.Redials[sites.Unread].Store(n) }
	}
	clients := func(n int64) func(*sites.Site) { return func(s *sites.Site) { s.Conns.Clients.Store(n) } }
	waited := func(all, busy time.Duration) func(*sites.Site) {
		return func(s *sites.Site) {
			s.Conns.Waits.Store(100)
			s.Conns.Waited.Store(int64(all))
			s.Conns.Busy.Store(int64(busy))
		}
	}
	for name, test := range map[string]struct {
		kind sites.Kind
		uses int64
		set  func(*sites.Site)
		want []result.Finding
	}{
		"a short run":              {sites.HTTP, 10, unread(9), nil},
		"a rare loss":              {sites.HTTP, 100_000, unread(100), nil},
		"a common loss":            {sites.HTTP, 1000, unread(100), []result.Finding{result.NotReturned}},
		"a client for each worker": {sites.HTTP, 50_000, clients(50), nil},
		"bodies being read":        {sites.HTTP, 1000, idle(500, time.Second, time.Second), nil},
		"brief waits":              {sites.SQL, 1000, waited(time.Second, 10*time.Second), nil},
		"long waits":               {sites.SQL, 1000, waited(10*time.Second, time.Second), []result.Finding{result.Waits}},
		"work in progress":         {sites.Go, 9000, idle(500, time.Second, time.Second), nil},
		"work that has just begun": {sites.Go, 500, idle(500, time.Millisecond, 0), nil},
		"a leak on one path":       {sites.Go, 9000, idle(500, 20*time.Second, time.Second), []result.Finding{result.LeftRunning}},
		"two faults, worst first": {
			sites.HTTP, 500, func(s *sites.Site) { clients(100)(s); unread(200)(s) }, []result.Finding{result.NotReturned, result.MadePerCall},
		},
	} {
		p := probe.Process{Sites: make([]sites.Site, 1), End: int64(end)}
		s := &p.Sites[0]
		s.Kind, s.ID = test.kind, 1
		s.Uses.Store(test.uses)
		test.set(s)
		ls := &lines{position: func(probe.Line) string { return "" }, all: make(map[lineKey]*line)}
		ls.add(p)
		ls.add(p) // a second process repeats no finding
		var got []result.Finding
		for _, f := range ls.all[lineKey{kind: test.kind}].worst() {
			got = append(got, f.Finding)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
