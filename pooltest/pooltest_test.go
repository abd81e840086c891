package pooltest_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"text/template"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/testutil/memtest"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/pooltest"
	"github.com/basin/basin/workpool"
)

// A spy is a test whose failures can be read.
type spy struct {
	testing.TB
	log      strings.Builder
	cleanups []func()
}

func (s *spy) Errorf(format string, args ...any) { fmt.Fprintf(&s.log, format+"\n", args...) }
func (s *spy) Cleanup(f func())                  { s.cleanups = append(s.cleanups, f) }

// wantFailure fails t unless a test that ended now would fail with all of want.
// It returns the failure.
func wantFailure(t *testing.T, pools []any, want ...string) string {
	t.Helper()
	s := &spy{TB: t}
	pooltest.VerifyReturned(s, pools...)
	return s.want(t, want...)
}

// end ends the spy's test, and returns its failure.
func (s *spy) end() string {
	for _, f := range s.cleanups {
		f()
	}
	return s.log.String()
}

// want is end, and fails t unless the failure has all of texts.
func (s *spy) want(t *testing.T, texts ...string) string {
	t.Helper()
	failure := s.end()
	for _, text := range texts {
		if !strings.Contains(failure, text) {
			t.Errorf("no %q in the failure:\n%s", text, failure)
		}
	}
	return failure
}

// taken returns how a failure should point to site in this build.
func taken(site string) string {
	if checkmode.Enabled {
		return site
	}
	return "-tags basincheck"
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newConnPool() *connpool.Pool[int] {
	return must(connpool.New(connpool.Config[int]{MaxOpen: 2, Dial: func(context.Context) (int, error) { return 1, nil }}))
}

func TestTidyTestPassesEvenWithStragglers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects, buffers, conns := objpool.Of[int](), new(bufpool.Pool), newConnPool()
		tasks := must(workpool.New(workpool.Config{MaxWorkers: 1}))
		t.Cleanup(func() { conns.Close(); tasks.Close() })
		pooltest.VerifyReturned(t, objects, buffers, conns, tasks)

		objects.Put(new(int)) // foreign
		o, b, lease := objects.Get(), buffers.Get(10), must(conns.Acquire(t.Context()))
		err := tasks.Go(func() {
			time.Sleep(100 * time.Millisecond)
			objects.Put(o)
			buffers.Put(append(b, make([]byte, 1000)...))
			lease.Release()
		})
		if err != nil {
			t.Error(err)
		}
	})
}

func TestMissingObjectsAndBuffersAreTraced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		objects, values, buffers := objpool.Of[int](), new(objpool.Pool[int]), new(bufpool.Pool)
		innocent := memtest.NextLine()
		returned := objects.Get()
		var objectSite string
		for range 2 {
			objectSite = memtest.NextLine()
			objects.Get()
		}
		objects.Put(returned)
		valueSite := memtest.NextLine()
		values.Get()
		bufferSite := memtest.NextLine()
		buffers.Buffer().Grow(1)

		failure := wantFailure(t, []any{objects, values, buffers},
			"pool 1 (*objpool.Pool[*int]): 2 objects not returned", taken(objectSite), taken("2 taken at"),
			"pool 2 (*objpool.Pool[int]): 1 object not returned", taken(valueSite),
			"pool 3 (*bufpool.Pool): 1 buffer not returned", taken(bufferSite))
		if strings.Contains(failure, innocent) {
			t.Errorf("a returned object is blamed:\n%s", failure)
		}
	})
}

func TestEarlierTestsNeitherFailNorExcuseThisOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		untidy, warmed := new(bufpool.Pool), objpool.Of[int]()
		earlier := memtest.NextLine()
		untidy.Get(100)
		warmed.Put(new(int))

		tidy := &spy{TB: t}
		pooltest.VerifyReturned(tidy, untidy, warmed)
		untidy.Put(untidy.Get(100))
		warmed.Put(warmed.Get())
		if failure := tidy.end(); failure != "" {
			t.Errorf("a tidy test fails:\n%s", failure)
		}

		leaky := &spy{TB: t}
		pooltest.VerifyReturned(leaky, untidy, warmed)
		site := memtest.NextLine()
		untidy.Get(200)
		warmed.Get()
		if failure := leaky.want(t, "1 buffer not returned", "1 object not returned", taken(site)); strings.Contains(failure, earlier) {
			t.Errorf("an earlier test is blamed:\n%s", failure)
		}
	})
}

func TestBufferFilledByALibraryIsTracedToItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var buffers bufpool.Pool
		page := template.Must(template.New("").Parse("{{range .}}{{if .}}{{.}}{{end}}{{end}}"))
		site := memtest.NextLine()
		must(0, page.Execute(buffers.Buffer(), []int{1}))
		wantFailure(t, []any{&buffers}, "1 buffer not returned", taken(site))
	})
}

func TestBorrowedConnectionIsTraced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conns := newConnPool()
		defer conns.Close()
		site := memtest.NextLine()
		defer must(conns.Acquire(t.Context())).Release()
		wantFailure(t, []any{conns}, "1 connection not returned", taken(site))
	})
}

func TestUnfinishedTasksAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks := must(workpool.New(workpool.Config{MaxWorkers: 1, QueueSize: 2}))
		defer tasks.Close()
		var submitters sync.WaitGroup
		defer submitters.Wait()
		gate := make(chan struct{})
		defer close(gate)
		for range 4 {
			submitters.Go(func() { must(0, tasks.Go(func() { <-gate })) })
		}
		synctest.Wait()
		wantFailure(t, []any{tasks}, "3 tasks not finished: 1 running, 2 queued, 1 submitter blocked")
	})
}

func TestJobsThatHoldNoWorkerAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks := must(workpool.New(workpool.Config{MaxWorkers: 1}))
		defer tasks.Close()
		jobs := must(dispatch.New(tasks, dispatch.Config[int]{
			Run:    func(context.Context, int) error { return nil },
			Limits: []dispatch.Limit[int]{{PerSecond: 0.01}},
		}))
		defer jobs.Close()
		pooltest.VerifyReturned(t, jobs)
		must(0, jobs.TryAdd(1, 2, 3))
		wantFailure(t, []any{jobs}, "(*dispatch.Queue[int]): 2 jobs not done: 0 running", "2 for a rate")
	})
}

func TestWhatIsNotAPoolFails(t *testing.T) {
	wantFailure(t, nil, "no pools")
	wantFailure(t, []any{new(sync.Pool), nil, bufpool.Default().Fixed(1), (*bufpool.Pool)(nil)},
		"pool 1 is a *sync.Pool, not a", "pool 2 is a <nil>, not a", "pool 3 is a bufpool.Fixed, not a", "pool 4 is a nil *bufpool.Pool")
}

func TestKeyedIsCheckedOverAllItsKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keyed := must(connpool.NewKeyed(connpool.KeyedConfig[string, int]{MaxOpen: 4, Config: func(string) connpool.Config[int] {
			return connpool.Config[int]{MaxOpen: 1, Dial: func(context.Context) (int, error) { return 0, nil }}
		}}))
		t.Cleanup(func() { keyed.Close() })
		pooltest.VerifyReturned(t, keyed)
		defer must(keyed.Acquire(t.Context(), "a")).Release()
		defer must(keyed.Acquire(t.Context(), "b")).Release()
		wantFailure(t, []any{keyed}, "2 connections not returned", taken("TestKeyedIsCheckedOverAllItsKeys"))
	})
}
