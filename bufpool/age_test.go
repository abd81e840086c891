package bufpool_test

import (
	"bytes"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/testutil/memtest"
)

// scribble fails t if p hands out a slice that is dirty, or that another user holds.
func scribble(t *testing.T, p *bufpool.Pool, mark byte) {
	rounds := 50_000
	if checkmode.Enabled {
		rounds = 200
	}
	marks := bytes.Repeat([]byte{mark}, 300)
	for i := range rounds {
		s, b := p.Get(len(marks)), p.Buffer()
		dirty := bytes.Count(s[:cap(s)], []byte{0}) != cap(s)
		copy(s, marks)
		must(b.Write(marks))
		if i%2000 == 0 {
			time.Sleep(time.Millisecond)
		}
		if dirty || !bytes.Equal(s, marks) || !bytes.Equal(b.Bytes(), marks) {
			t.Error("a slice holds another user's bytes")
			return
		}
		p.Put(s)
		b.Release()
	}
}

func TestPoolAgesWhileUsedInsideAndOutsideBubbles(t *testing.T) {
	hasty := &bufpool.Pool{IdleTimeout: time.Nanosecond}
	for _, p := range []*bufpool.Pool{bufpool.Default(), hasty} {
		var wg sync.WaitGroup
		for i := range byte(3) {
			wg.Go(func() { scribble(t, p, 1+i) })
			wg.Go(func() {
				t.Run("bubble", func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						scribble(t, p, 4+i)
						runtime.GC()
						time.Sleep(time.Hour)
					})
				})
			})
		}
		wg.Wait()
	}
	memtest.CollectUntil(t, "all are let go", func() bool { return hasty.Stats().Idle == 0 })
	wantAllReturned(t, hasty)
}
