package workpool_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/basin/basin/workpool"
)

// A pool whose tasks have been coming one at a time takes a short cut, which must still
// notice whatever happens while such a task runs.
func TestWhatWaitsForATaskThatCameAloneGoesOn(t *testing.T) {
	do := func(p *workpool.Pool) error { return p.Do(background, func(context.Context) error { return nil }) }
	for name, wait := range map[string]func(*workpool.Pool) error{
		"Wait":  func(p *workpool.Pool) error { return p.Wait(background) },
		"Close": (*workpool.Pool).Close,
		"Do":    do,
		"a new sub-pool": func(p *workpool.Pool) error {
			sub, err := p.Sub(workpool.SubConfig{})
			if err != nil {
				return err
			}
			return do(sub)
		},
	} {
		for before := range 8 { // not every count ends with the short cut
			bubble(t, name, func(t *testing.T) {
				p := newPool(t, workpool.Config{MaxWorkers: 1, QueueSize: 4})
				trickle(t, p, before)
				alone := newGate(t)
				if before == 0 {
					go func() { must(t, p.Do(background, func(context.Context) error { alone.wait(); return nil })) }()
				} else {
					must(t, p.Go(alone.wait))
				}
				synctest.Wait()
				done := inBackground(func() error { return wait(p) })
				wantEqual(t, "results while the task runs", len(done), 0)
				alone.open()
				synctest.Wait()
				wantEqual(t, "results after it", len(done), 1)
				must(t, <-done)
			})
		}
	}
}

// trickle gives p n tasks, each when it is at rest.
func trickle(t *testing.T, p *workpool.Pool, n int) {
	t.Helper()
	for range n {
		must(t, p.Go(nothing))
		synctest.Wait()
	}
}

func TestWhatATaskThatCameAloneLeavesBehindIsNotTheNextTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPool(t, workpool.Config{MaxWorkers: 1})
		var left *workpool.Group
		must(t, p.Do(background, func(context.Context) error { left, _ = p.Group(background); return nil }))
		busy := hold(t, p, 1)
		left.Go(func() error { return nil })
		done := inBackground(left.Wait) // would count as a wait beside the running task, if that had made the group
		wantLoad(t, p, 1, 1, 0)
		busy.open()
		must(t, <-done)
	})
}
