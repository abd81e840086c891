package turns

import (
	"encoding/json"
	"errors"
	"runtime"
	"time"

	"github.com/basin/basin/lab/internal/child"
	"github.com/basin/basin/lab/internal/meter"
	"github.com/basin/basin/lab/result"
)

// A Subject is an arm as its own process sees it, for work that is written as a
// loop. Call one of Repeat and Once, and then Exit.
type Subject struct {
	conn     *child.Conn
	figures  result.Metrics
	measured bool
	once     bool
}

// Connect returns the arm that this process is, if [Run] started it. The process
// holds about liveHeap bytes from then on, for the collector to trace.
func Connect(liveHeap int64) *Subject {
	if liveHeap > 0 {
		child.Hold(liveHeap)
	}
	return &Subject{conn: child.Connect()}
}

// Repeat takes the arm's turns. A call of loop must do n times so many operations.
// It lasts a whole turn, and once warm at least as long as least, so that what
// loop does to start and stop hardly counts.
func (s *Subject) Repeat(ops int, least time.Duration, loop func(n int)) {
	runtime.GC() // Not later: it would shrink warm stacks and age a sync.Pool.
	n, took := 0, time.Duration(1)
	turn := func(length time.Duration) {
		var done int64
		began := time.Now()
		// Work that collects all the time would resume for ever.
		for resumed := 0; resumed < 3; {
			n = int(max(min(float64(n)*float64(length)/float64(took), 8*float64(n), 1e9), 1))
			start := time.Now()
			loop(n)
			took, done = max(time.Since(start), 1), done+int64(n)*int64(ops)
			if time.Since(began) >= length*2/3 {
				if resumed++; !s.conn.Resume() {
					break
				}
			}
		}
		elapsed := time.Since(began)
		s.figures.Completed += done
		s.figures.Elapsed += elapsed
		s.conn.Done(done, elapsed)
	}
	t, ok := s.conn.Next()
	for ; ok && t.Warm; t, ok = s.conn.Next() {
		turn(t.Length)
	}
	s.count(func() {
		for ; ok; t, ok = s.conn.Next() {
			turn(max(t.Length, least))
		}
	})
}

// Once measures one call of work, which does so many operations. It has no
// warm-up, and no other arm runs until Exit.
func (s *Subject) Once(ops int, work func()) {
	runtime.GC()
	s.once = true
	s.count(func() {
		began := time.Now()
		work()
		s.figures.Completed, s.figures.Elapsed = int64(ops), max(time.Since(began), 1)
	})
}

func (s *Subject) count(work func()) {
	if s.measured {
		s.conn.Exit("", errors.New("the arm was measured twice"))
	}
	s.measured, s.figures = true, result.Metrics{}
	before := meter.Read()
	work()
	before.Finish(&s.figures)
}

// Exit ends the process, and reports its figures with the work's own metrics.
func (s *Subject) Exit(own map[string]float64) {
	if !s.measured {
		s.conn.Exit("", errors.New("the arm measured nothing"))
	}
	if s.once {
		s.conn.Once()
	}
	s.figures.Own = own
	report, err := json.Marshal(s.figures)
	s.conn.Exit(string(report), err)
}
