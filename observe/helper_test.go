package observe_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/basin/basin/connpool"
	"github.com/basin/basin/observe"
	"github.com/basin/basin/observe/internal/health"
	"github.com/basin/basin/workpool"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// workPool returns a pool that drops its queue and closes when the test ends.
func workPool(t *testing.T, cfg workpool.Config) *workpool.Pool {
	t.Helper()
	p, err := workpool.New(cfg)
	must(t, err)
	t.Cleanup(func() {
		_ = p.Shutdown(t.Context()) // which has ended
		must(t, p.Close())
	})
	return p
}

func subPool(t *testing.T, parent *workpool.Pool, name string) *workpool.Pool {
	t.Helper()
	p, err := parent.Sub(workpool.SubConfig{Name: name})
	must(t, err)
	return p
}

// connPool returns a pool that is shut down when the test ends, whatever is
// still borrowed. Its connections cost nothing unless cfg has a Dial.
func connPool(t *testing.T, cfg connpool.Config[int]) *connpool.Pool[int] {
	t.Helper()
	if cfg.Dial == nil {
		cfg.Dial = func(context.Context) (int, error) { return 0, nil }
	}
	p, err := connpool.New(cfg)
	must(t, err)
	t.Cleanup(func() { _ = p.Shutdown(t.Context()) })
	return p
}

// registry returns one that holds pool under the name "p".
func registry(t *testing.T, pool any) *observe.Registry {
	t.Helper()
	var reg observe.Registry
	must(t, reg.Add("p", pool))
	return &reg
}

func request(reg *observe.Registry, method, target string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	reg.Handler().ServeHTTP(w, httptest.NewRequest(method, target, nil))
	return w
}

type view struct {
	observe.Snapshot
	health.Report
}

func look(t *testing.T, reg *observe.Registry) view {
	t.Helper()
	var v view
	must(t, json.Unmarshal(request(reg, http.MethodGet, "/?format=json").Body.Bytes(), &v))
	return v
}
