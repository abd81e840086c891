package crew

import (
	"testing"
	"time"
)

func TestASlowFirstWakeUpIsNotFollowedByASecond(t *testing.T) {
	const stirred, tasks = time.Second, 99
	for wake, want := range map[time.Duration]int{slowWake - 1: 0, slowWake: tasks} {
		var c Crew
		c.Summon(stirred)
		c.Arrive()
		more := c.Reinforce(func(int) int { return tasks }, func() time.Duration { return stirred + wake })
		if len(more) != want || c.Waking() != want {
			t.Errorf("after a wake-up of %v, %d more were summoned and %d are on their way, want %d", wake, len(more), c.Waking(), want)
		}
	}
}

func TestABurstIsStartedInLinearTime(t *testing.T) {
	const burst = 100_000
	var c Crew
	left, steps, rounds := burst, 0, 0
	demand := func(enough int) int {
		steps += min(left, enough)
		return min(left, enough)
	}
	for ; left > 0 && rounds < 100; rounds++ {
		if c.Waking() == 0 {
			c.Summon(0)
		}
		for range c.Waking() {
			c.Arrive()
			left--
			c.Reinforce(demand, nil)
		}
	}
	if left != 0 || rounds > 15 || steps > 2*fanOut*burst {
		t.Errorf("%d tasks are left after %d rounds of wake-ups and %d steps", left, rounds, steps)
	}
}

func TestOneWorkerIsWokenAtATimeWhileTasksFinish(t *testing.T) {
	var c Crew
	reinforce := func() int {
		c.Summon(0)
		c.Arrive()
		return len(c.Reinforce(func(int) int { return 1e6 }, nil))
	}
	for range 3 {
		if n := reinforce(); n != 0 {
			t.Fatalf("%d more were summoned", n)
		}
		c.Progress()
	}
	if first, second := reinforce(), reinforce(); first != 0 || second < fanOut {
		t.Errorf("with no task finishing, %d and then %d more were summoned", first, second)
	}
}
