package sites

import (
	"runtime"
	"strings"
	"sync/atomic"
)

// Times, in nanoseconds, beside which the cost of a go statement matters.
const (
	Brief = 5_000  // from a goroutine's first instruction to its last
	Rapid = 20_000 // from one go statement to the next
)

// working is how often a goroutine must run to count as a worker, which is
// entitled to wait for more work.
const working = 20

// GoroutineCounts are the counts of a site that starts goroutines.
type GoroutineCounts struct {
	Brief, Rapid atomic.Int64 // how many were so
	last         atomic.Int64 // when the latest was started
}

// goLine chooses the frame that a goroutine is counted at: the user's nearest
// line. There is none for the standard library's own goroutines, such as a
// server's, though a WaitGroup's are its caller's.
func goLine(stack []runtime.Frame) (i int, via string) {
	inProbe := true
	for i, f := range stack {
		switch {
		case inProbe:
			inProbe = f.Function != "runtime.newproc"
		case isOwn(f):
			return i, via
		case strings.HasPrefix(f.File, stdlib) && !inPackage(f, "sync"):
			return -1, ""
		default:
			via = f.Function
		}
	}
	return -1, ""
}

// A G is what the runtime keeps for each goroutine. The collector does not
// look inside it. All methods but Start run in the scheduler, so they must not
// allocate, block or write a pointer.
type G struct {
	site             int64 // an ID, or 0 if the goroutine is not counted
	born, ran, since int64 // when it was started, first ran, and blocked if it counts as idle
	runs             int64
	started          int64 // the site of its latest go statement, unless it has waited since
	inRow            bool  // its parent started it straight after another, as a loop starts workers
}

// Start returns the state of a goroutine that g is about to start.
func (g *G) Start() G {
	s := Find(Go, nil)
	if s == nil {
		return G{}
	}
	return g.start(s)
}

func (g *G) start(s *Site) G {
	s.begin()
	child := G{site: s.ID, born: now(), inRow: g.started == s.ID}
	if child.born-s.Goroutines.last.Swap(child.born) < Rapid {
		s.Goroutines.Rapid.Add(1)
	}
	g.started = s.ID
	return child
}

// Run notes that the goroutine is about to run.
func (g *G) Run() {
	t := now()
	if g.site == 0 {
		return
	}
	if g.runs++; g.runs == 1 {
		g.ran = t
	}
	if g.since != 0 {
		table.Sites[g.site-1].Idle.remove(g.since)
		g.since = 0
	}
}

// Park notes that the goroutine blocks, for a reason as a stack trace gives it.
// It counts as idle if only another goroutine can wake it, and it does not look
// like a worker that waits for work.
func (g *G) Park(reason string) {
	sends := strings.HasPrefix(reason, "chan send")
	waits := strings.HasPrefix(reason, "chan") || strings.HasPrefix(reason, "select") || strings.HasPrefix(reason, "sync.")
	if g.site != 0 && g.runs < working && (sends || waits && !g.inRow) {
		g.since = now()
		table.Sites[g.site-1].Idle.add(g.since)
	}
	g.started = 0
}

// Exit notes that the goroutine has ended.
func (g *G) Exit() {
	if g.site != 0 {
		s, t := &table.Sites[g.site-1], now()
		s.Active.Add(-1)
		raise(&s.Idle.Longest, t-g.born)
		if t-g.ran < Brief {
			s.Goroutines.Brief.Add(1)
		}
	}
	*g = G{}
}
