// Package pooltest fails tests that do not give back what they took from a pool.
package pooltest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/dispatch"
	"github.com/basin/basin/internal/base/checkmode"
	"github.com/basin/basin/internal/base/leases"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/workpool"
)

// grace is how long stragglers get: a task that has signalled its end, or a
// handler that has sent its reply, has not quite returned yet.
const grace = time.Second

// VerifyReturned fails t if, when the test ends, one of the pools has an object,
// buffer or connection out, or a task or job unfinished. Under -race or -tags
// basincheck the failure shows where values were taken.
//
// Each pool must be a pointer to an objpool, bufpool, connpool or workpool Pool,
// or to a connpool.Keyed or a dispatch.Queue. Anything else fails t at once.
//
// VerifyReturned does not block. It checks in a t.Cleanup, so after the test's
// deferred calls and any cleanups registered later, and there it waits up to a
// second for stragglers. It works in a synctest bubble.
//
// Objects and buffers are counted from the call on, so that tests may use one
// pool in turn. If none is taken after the call, as when it is deferred, they are
// counted over the pool's whole life. Parallel tests need a pool each, and a test's
// Put of a value made elsewhere hides one that is missing.
func VerifyReturned(t testing.TB, pools ...any) {
	t.Helper()
	if len(pools) == 0 {
		t.Errorf("pooltest: VerifyReturned was given no pools")
	}
	for i, pool := range pools {
		if v := reflect.ValueOf(pool); v.Kind() == reflect.Pointer && v.IsNil() {
			t.Errorf("pooltest: pool %d is a nil %T", i+1, pool)
			continue
		}
		check := checkFor(pool)
		if check == nil {
			t.Errorf("pooltest: pool %d is a %T, not a pointer to an objpool, bufpool, connpool or workpool Pool, or to a connpool.Keyed or a dispatch.Queue", i+1, pool)
			continue
		}
		t.Cleanup(func() {
			t.Helper()
			if fault := await(check); fault != "" {
				t.Errorf("pooltest: pool %d (%T): %s", i+1, pool, fault)
			}
		})
	}
}

// await returns check's fault if it outlasts the grace. It adds up its pauses
// and reads no clock, so a stalled machine gets longer.
func await(check func() string) (fault string) {
	const pause = 2 * time.Millisecond
	for waited := time.Duration(0); ; waited += pause {
		if fault = check(); fault == "" || waited >= grace {
			return fault
		}
		time.Sleep(pause)
	}
}

// checkFor returns a func that describes what pool has out, or returns "" if
// nothing. It returns nil if pool is not a pool.
func checkFor(pool any) func() string {
	switch p := pool.(type) {
	case interface{ Stats() objpool.Stats }:
		return fromNow("object", func() account {
			s := p.Stats()
			return account{s.Gets, s.Puts, checkmode.ObjectBorrowers(pool)}
		})
	case *bufpool.Pool:
		return fromNow("buffer", func() account {
			s := p.Stats()
			return account{s.Gets, s.Puts, checkmode.BufferBorrowers(pool)}
		})
	case interface{ Stats() connpool.Stats }:
		return func() string { return unreturned("connection", uint64(p.Stats().InUse), leases.Stacks(pool)) }
	case *workpool.Pool:
		return func() string { return unfinished(p.Stats()) }
	case interface{ Stats() dispatch.Stats }:
		return func() string { return pending(p.Stats()) }
	}
	return nil
}

// An account is what an objpool or a bufpool has lent.
type account struct {
	gets, puts uint64
	stacks     []string // of the values that may still be out
}

// fromNow returns a check that leaves out what has been lent so far, unless that
// is all that ever is.
func fromNow(noun string, read func() account) func() string {
	before := read()
	return func() string {
		a := read()
		if a.gets > before.gets {
			a.gets, a.puts = a.gets-before.gets, a.puts-before.puts
			old := tally(before.stacks)
			a.stacks = slices.DeleteFunc(a.stacks, func(stack string) bool {
				old[stack]--
				return old[stack] >= 0
			})
		}
		return unreturned(noun, a.gets-min(a.puts, a.gets), a.stacks)
	}
}

func tally(stacks []string) map[string]int {
	alike := map[string]int{}
	for _, stack := range stacks {
		alike[stack]++
	}
	return alike
}

func unfinished(s workpool.Stats) string {
	// A task in a nested wait is neither running nor queued.
	n := s.Accepted - min(s.Completed+s.Panicked+s.Dropped, s.Accepted)
	if n == 0 && s.Running+s.Queued+s.Waiting == 0 {
		return ""
	}
	return fmt.Sprintf("%s not finished: %d running, %d queued, %s blocked",
		count(n, "task"), s.Running, s.Queued, count(uint64(s.Waiting), "submitter"))
}

func pending(s dispatch.Stats) string {
	if s.Pending == 0 {
		return ""
	}
	return fmt.Sprintf("%s not done: %d running; %d waiting for a worker, %d for their order, %d for a limit, %d for a rate and %d for a retry; %s blocked",
		count(uint64(s.Pending), "job"), s.Running, s.ForWorker, s.ForOrder, s.ForLimit, s.ForRate, s.ForRetry, count(uint64(s.Waiting), "caller"))
}

func unreturned(noun string, n uint64, stacks []string) string {
	if n == 0 {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s not returned", count(n, noun))
	if len(stacks) == 0 && !checkmode.Enabled {
		b.WriteString("; run with -race or -tags basincheck to see where from")
	} else if uint64(len(stacks)) > n {
		b.WriteString("; some of those below came back, but changed or with no address to know them by")
	}
	alike := tally(stacks)
	for _, stack := range slices.Sorted(maps.Keys(alike)) {
		fmt.Fprintf(&b, "\n%d taken at:\n%s", alike[stack], strings.TrimSpace(stack))
	}
	return b.String()
}

func count(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
