package share

import (
	"fmt"
	"testing"
	"time"
)

// busy returns a queue of n classes that are always ready, with weights 1 to 4,
// and a function that serves one for a millisecond.
func busy(policy Policy, n int) (serve func() int) {
	q := &Queue[int]{Policy: policy}
	classes := make([]Class[int], n)
	for i := range classes {
		classes[i] = Class[int]{Value: i, Weight: 1 + i%4}
		q.SetReady(&classes[i], true, 0)
	}
	var now time.Duration
	return func() int {
		i := q.Next(now)
		q.Start(&classes[i], false, now)
		now += time.Millisecond
		q.Stop(&classes[i], time.Millisecond, now)
		return i
	}
}

func TestTenThousandClassesAreServedByWeight(t *testing.T) {
	const n, rounds = 10_000, 2
	for _, policy := range []Policy{Fair, RoundRobin} {
		serve := busy(policy, n)
		turns := make([]int, n)
		for range rounds * n * 10 / 4 {
			turns[serve()]++
		}
		for i, got := range turns {
			if want := rounds * (1 + i%4); got < want-1 || got > want+1 {
				t.Fatalf("policy %d: class %d had %d turns, want %d", policy, i, got, want)
			}
		}
	}
}

func TestClassWhoseTasksNeverEndGetsNoMoreSlots(t *testing.T) {
	q := &Queue[string]{Policy: Fair}
	stuck, lively := &Class[string]{Value: "stuck", Weight: 1}, &Class[string]{Value: "lively", Weight: 1}
	q.SetReady(stuck, true, 0)
	q.SetReady(lively, true, 0)
	for now := time.Duration(0); now < time.Second; now += time.Millisecond {
		if q.Next(now) == "stuck" {
			q.Start(stuck, false, now)
			continue
		}
		q.Start(lively, false, now)
		q.Stop(lively, time.Millisecond, now+time.Millisecond)
	}
	if stuck.Running > 2 {
		t.Errorf("the stuck class holds %d slots", stuck.Running)
	}
}

// The time should grow with the logarithm of the number of classes.
func BenchmarkServe(b *testing.B) {
	for _, n := range []int{10, 100, 1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			serve := busy(Fair, n)
			for b.Loop() {
				serve()
			}
		})
	}
}
