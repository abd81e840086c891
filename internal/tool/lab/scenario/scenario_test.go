package scenario

import (
	"testing"

	"github.com/basin/basin/internal/tool/lab/loop"
	"github.com/basin/basin/internal/tool/lab/meter"
	"github.com/basin/basin/lab"
)

// once ends a turn after one call.
type once struct{}

func (once) Over() bool   { return true }
func (once) Resume() bool { return false }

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
	l := loop.New(t.Context(), w.Op, 1)
	defer l.Close()
	least := 1e18
	for range 5 {
		l.Reset()
		l.Turn(once{})
		m := l.Metrics()
		if m.Errors > 0 {
			t.Fatalf("%s: %s", w.Name, m.FirstError)
		}
		least = min(least, m.BytesPerOp)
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
				if want := saved[s.Name]; want > 0 && unpooled-pooled < want && !meter.Machine().Race {
					t.Errorf("%s allocates %v bytes against %v, want %v fewer", arm.Name, pooled, unpooled, want)
				}
			}
		})
	}
}
