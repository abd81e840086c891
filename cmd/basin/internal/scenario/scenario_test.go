package scenario

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/basin/basin/lab"
)

// race reports whether this is a race build, whose sync.Pool drops values.
func race() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func bytesPerOp(t *testing.T, w lab.Work) float64 {
	t.Helper()
	if w.Setup != nil {
		if err := w.Setup(t.Context()); err != nil {
			t.Fatal(err)
		}
		defer func() {
			if err := w.Teardown(); err != nil {
				t.Error(err)
			}
		}()
	}
	least := 1e18
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if err := w.Op(t.Context()); err != nil {
			t.Fatalf("%s: %v", w.Name, err)
		}
		runtime.ReadMemStats(&after)
		least = min(least, float64(after.TotalAlloc-before.TotalAlloc))
	}
	return least
}

// If the compiler kept a fresh value on the stack, there would be nothing to pool.
func TestEveryArmWorksAndPoolsSaveWhatTheyShould(t *testing.T) {
	saved := map[string]float64{"buffer-1k": 900, "buffer-10k": 9000, "json-decode": 900, "tiny": 30_000, "http-json": 2000, "http-buffer": 16_000, "http-gzip": 500_000}
	for _, s := range All() {
		t.Run(s.Name, func(t *testing.T) {
			unpooled := bytesPerOp(t, s.Arms[0])
			for _, arm := range s.Arms[1:] {
				pooled := bytesPerOp(t, arm)
				if want := saved[s.Name]; want > 0 && unpooled-pooled < want && !race() {
					t.Errorf("%s allocates %v bytes against %v, want %v fewer", arm.Name, pooled, unpooled, want)
				}
			}
		})
	}
}
