package joinctx

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

var errWhy = errors.New("why")

// foreign hides a context's implementation from package context.
type foreign struct{ context.Context }

func (foreign) Value(any) any { return nil }

func TestEitherParentEndsAContextAndItsChildren(t *testing.T) {
	for name, tt := range map[string]struct {
		bySource, early, foreign bool
		err, cause               error
	}{
		"parent":                    {err: context.DeadlineExceeded, cause: errWhy},
		"parent, before any use":    {early: true, err: context.DeadlineExceeded, cause: errWhy},
		"foreign parent":            {foreign: true, err: context.DeadlineExceeded, cause: context.DeadlineExceeded},
		"source":                    {bySource: true, err: context.Canceled, cause: errWhy},
		"source, before any use":    {bySource: true, early: true, err: context.Canceled, cause: errWhy},
		"source, of foreign parent": {bySource: true, foreign: true, err: context.Canceled, cause: errWhy},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				parent, cancel := context.WithTimeoutCause(context.Background(), time.Second, errWhy)
				defer cancel()
				if tt.foreign {
					parent = foreign{parent}
				}
				c := &Context{Parent: parent, Source: NewSource(context.Background())}
				end := func() {
					runtime.GC() // the link must survive
					if tt.bySource {
						c.Source.Cancel(errWhy)
					} else {
						time.Sleep(time.Second)
					}
					synctest.Wait()
				}
				if tt.early {
					end()
				}
				child, stop := context.WithCancel(c)
				defer stop()
				end()
				for _, ctx := range []context.Context{c, child} {
					<-ctx.Done()
					if !errors.Is(ctx.Err(), tt.err) || !errors.Is(context.Cause(ctx), tt.cause) {
						t.Errorf("Err = %v and Cause = %v, want %v and %v", ctx.Err(), context.Cause(ctx), tt.err, tt.cause)
					}
				}
			})
		})
	}
}

func TestContextsWithTheSameParentsShareAChannel(t *testing.T) {
	type key struct{}
	source := NewSource(context.Background())
	join := func(v int) *Context {
		ctx := context.WithValue(t.Context(), key{}, v)
		return &Context{Parent: ctx, Source: source}
	}
	a, b := join(1), join(2)
	if a.Done() != b.Done() {
		t.Error("each has its own channel")
	}
}

func TestErrNeverChangesAndAgreesWithItsChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		group, stop := context.WithTimeout(context.Background(), time.Second)
		defer stop()
		parent, cancel := context.WithCancel(context.Background())
		c := &Context{Parent: parent, Source: NewSource(group)}
		child, stopChild := context.WithCancel(c)
		defer stopChild()
		<-child.Done()
		first := c.Err()
		cancel()
		for _, err := range []error{first, c.Err(), child.Err()} {
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Err = %v, want DeadlineExceeded", err)
			}
		}
	})
}

func TestAContextOfARetiredSourceStillEndsWithItsParent(t *testing.T) {
	parent, cancel := context.WithCancel(context.Background())
	var channels []<-chan struct{}
	for range 2 {
		c := &Context{Parent: parent, Source: NewSource(context.Background())}
		channels = append(channels, c.Done())
		c.Source.Retire(nil)
		if c.Err() != nil {
			t.Error("Retire ended it")
		}
	}
	cancel()
	<-channels[0]
	<-channels[1]
}

func TestAParentKeepsOnlyTheNewestOrphans(t *testing.T) {
	cause := errors.New("made way")
	var all []*Context
	for range maxOrphans + 1 {
		c := &Context{Parent: t.Context(), Source: NewSource(context.Background())}
		c.Done()
		c.Source.Retire(cause)
		all = append(all, c)
	}
	if oldest, next := context.Cause(all[0]), all[1].Err(); !errors.Is(oldest, cause) || next != nil {
		t.Errorf("the oldest ended with %v and the next with %v, want %v and nil", oldest, next, cause)
	}
}
