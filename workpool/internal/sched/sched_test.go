package sched

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

// Package workpool tests the engine's behaviour. These tests are of what its
// users could only time.

func newTestPool(t *testing.T, limit int) *Pool {
	p := New(Config{IdleTimeout: time.Second}, PoolConfig{Limit: limit, QueueSize: Unlimited})
	t.Cleanup(func() { _ = p.Shutdown(context.Background()) })
	return p
}

// In a busy process, each wake-up that follows another waits for a round of the
// runtime's queue. So many must be under way at once.
func TestABurstOfBlockingTasksWakesWorkersSideBySide(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const n = 500
		p := newTestPool(t, n)
		release := make(chan struct{})
		defer close(release)
		most := 0
		p.SetPaused(true)
		for range n {
			_ = p.Post(context.Background(), Func(func() {
				p.s.mu.Lock()
				most = max(most, p.s.crew.Waking())
				p.s.mu.Unlock()
				<-release
			}), Obey)
		}
		p.SetPaused(false)
		synctest.Wait()
		if most < n/4 {
			t.Errorf("at most %d workers were being woken at once", most)
		}
	})
}

func TestSheddingLetsGoOfTheLockBetweenTasks(t *testing.T) {
	const n = 10
	p := newTestPool(t, 1)
	sections := 0
	losses := p.shed(func() (Loss, bool) {
		if p.s.instant == 0 { // the time is forgotten between critical sections
			p.s.instant = 1
			sections++
		}
		return Loss{}, sections <= n
	})
	if len(losses) != n {
		t.Errorf("it shed %d tasks in %d critical sections", len(losses), n)
	}
}
