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
				for range before {
					must(t, p.Go(nothing))
					synctest.Wait()
				}
				alone := hold(t, p, 1)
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
