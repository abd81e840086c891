package park

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

// parked parks a goroutine at s, and returns a channel for what Park returns.
func parked(ctx context.Context, s *Spot, mu *sync.Mutex) <-chan error {
	result := make(chan error, 1)
	go func() {
		mu.Lock()
		err := s.Park(ctx, mu)
		if err != nil {
			mu.Unlock()
		}
		result <- err
	}()
	synctest.Wait()
	return result
}

func TestOnlyThoseThatAreWokenGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu    sync.Mutex
			spots [3]Spot
			woken Woken
		)
		ctx, cancel := context.WithCancel(t.Context())
		a, b, c := parked(context.Background(), &spots[0], &mu), parked(ctx, &spots[1], &mu), parked(ctx, &spots[2], &mu)
		for _, i := range []int{0, 1, 0} {
			woken.Add(&spots[i])
		}
		woken.Take().Signal()
		woken.Take().Signal()
		if synctest.Wait(); len(c) > 0 || <-a != nil || <-b != nil {
			t.Fatal("the wrong goroutines went on")
		}
		cancel()
		if err := <-c; !errors.Is(err, context.Canceled) {
			t.Fatalf("Park returned %v once its context had ended", err)
		}
		if woken.Add(&spots[2]); woken.first != nil {
			t.Error("a goroutine that had given up was woken")
		}
	})
}

func TestAWakeUpOutranksAContextThatEndsBeforeItsSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			mu    sync.Mutex
			spot  Spot
			woken Woken
		)
		ctx, cancel := context.WithCancel(t.Context())
		result := parked(ctx, &spot, &mu)
		woken.Add(&spot)
		cancel()
		if synctest.Wait(); len(result) > 0 {
			t.Fatal("Park returned, and left its signal for the next goroutine")
		}
		woken.Take().Signal()
		if err := <-result; err != nil {
			t.Errorf("Park returned %v", err)
		}
	})
}
