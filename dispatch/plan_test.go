package dispatch

import (
	"context"
	"testing"
	"time"
)

// startsInASecond gives a limit a backlog and a timer that is always so late.
func startsInASecond(l Limit[int], late time.Duration) (starts int) {
	var p plan[int]
	p.init(&Config[int]{MaxPending: 10_000, Limits: []Limit[int]{l}})
	for range p.room.jobs {
		p.admit(context.Background(), &offer[int]{[]int{0}, []string{""}, []int{0}, amount{jobs: 1}}, true)
	}
	for p.now < time.Second {
		var t turn[int]
		if p.start(&t); t.job == nil {
			p.advance(p.alarms[0].rank + late)
			continue
		}
		starts++
		p.stop(&t)
		p.finish(t.job)
	}
	return starts
}

func TestRateMakesUpForLateTimers(t *testing.T) {
	const ms = time.Millisecond
	for _, c := range []struct {
		limit       Limit[int]
		late        time.Duration
		least, most int
	}{
		{Limit[int]{PerSecond: 2000}, 0, 2000, 2000},
		{Limit[int]{PerSecond: 2000}, ms, 1995, 2000},
		{Limit[int]{PerSecond: 100}, 3 * ms, 100, 100},
		{Limit[int]{PerSecond: 2000}, 900 * ms, 22, 22}, // a stall is not made up for
		{Limit[int]{PerSecond: 2000, Burst: 1}, ms, 667, 667},
	} {
		if got := startsInASecond(c.limit, c.late); got < c.least || got > c.most {
			t.Errorf("%+v, with timers %v late: %d starts, want %d to %d", c.limit, c.late, got, c.least, c.most)
		}
	}
}
