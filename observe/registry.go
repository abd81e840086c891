// Package observe shows what a program's pools are doing.
//
// Add the pools to a [Registry]. Mount its [Registry.Handler] for a live page
// that says which are saturated, stuck, leaking or useless, or hand it to one
// of the exporters: basinprom, basinotel and basinexpvar.
//
// The package starts no goroutine or timer, and registers no handler. A pool is
// read only when somebody asks.
//
// # Findings
//
// A finding is something that the page finds wrong with a pool now. For a
// workpool, its State is one of these:
//
//   - stuck: no task has finished for 10 s, though all slots are held or work waits.
//   - leaking: running tasks have climbed for 30 s, faster than the load.
//   - failing: a task panicked, or 5% of tasks and at least three timed out.
//   - saturated: a task was rejected or dropped, or there has been a backlog for 10 s.
//   - useless: tasks average under 500 ns, which only Timings can show.
//   - paused, or closed.
//
// For a connpool:
//
//   - stuck: callers have waited for 10 s, and nothing was lent or returned.
//   - leaking: borrowed connections have climbed for 30 s, faster than the load,
//     or all have been out for 30 s.
//   - failing: a dial failed, or 5% of loans and at least three failed, or callers
//     time out though the pool is not full.
//   - saturated: a caller timed out or was refused, or callers have queued for 10 s.
//   - useless: half the leases need a new connection.
//   - closed.
//
// For an objpool or a bufpool:
//
//   - leaking: at least 5% of Gets over 30 s were not put back.
//   - useless: half the Gets miss.
//
// A refusal, drop or failure is a finding at once, and stays one for 10 s. A
// trouble that shows at several levels of sub-pools is reported once, at the
// level where it arises. Of more than 100 pools and sub-pools, the page charts
// the 100 in the gravest states.
//
// An incident is the record of a trouble: its start, its end and what it cost.
// The last 20 are kept. If nobody was looking, it can say only that the trouble
// came between two readings.
package observe

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/basin/basin/bufpool"
	"github.com/basin/basin/connpool"
	"github.com/basin/basin/objpool"
	"github.com/basin/basin/observe/internal/health"
	"github.com/basin/basin/workpool"
)

// A Registry is a set of named pools. The zero value is empty and ready to use.
// Its methods may be called from any goroutine, and none waits for a task or a
// borrower. Once used, it must not be copied.
type Registry struct {
	mu      sync.Mutex
	members map[string]member

	watchMu sync.Mutex // held while a look is taken, so that looks are in order
	watch   health.Watch
}

// A member is a pool in a Registry.
type member struct {
	name  string
	added time.Time
	read  func(*Snapshot) // appends the pool's state
}

// The generic pools, whatever their type argument.
type (
	anyConnPool interface {
		Stats() connpool.Stats
		Timings() (connpool.Timings, bool)
		Closed() bool
	}
	anyObjPool interface{ Stats() objpool.Stats }
)

// Add puts pool in the registry, which keeps it reachable until [Registry.Remove].
// It must be a pointer to the Pool of workpool, connpool, objpool or bufpool,
// or to a connpool.Keyed. A workpool brings its sub-pools, present and future.
// A Keyed is reported as one pool, so its keys never become names or labels.
//
// The name is what the page and the exporters call the pool, and may be any
// UTF-8 text. If it is empty or taken, or pool is anything else, Add returns an
// error and changes nothing.
func (r *Registry) Add(name string, pool any) error {
	if name == "" {
		return errors.New("observe: a pool's name is empty")
	}
	if !utf8.ValidString(name) {
		return fmt.Errorf("observe: the name %q is not valid UTF-8", name)
	}
	read := reader(name, pool)
	if read == nil {
		return fmt.Errorf("observe: %q is a %T, want a pointer to the Pool of workpool, connpool, objpool or bufpool, or to a connpool.Keyed", name, pool)
	}
	if v := reflect.ValueOf(pool); v.Kind() == reflect.Pointer && v.IsNil() {
		return fmt.Errorf("observe: %q is a nil %T", name, pool)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if _, taken := r.members[name]; taken {
		return fmt.Errorf("observe: the name %q is taken", name)
	}
	if r.members == nil {
		r.members = make(map[string]member)
	}
	r.members[name] = member{name, time.Now(), read}
	return nil
}

// reader returns nil if pool is not a pool.
func reader(name string, pool any) func(*Snapshot) {
	switch p := pool.(type) {
	case *workpool.Pool:
		t := &tree{root: p}
		return func(s *Snapshot) { s.WorkPools = append(s.WorkPools, t.read(name)) }
	case anyConnPool:
		return func(s *Snapshot) {
			c := ConnPool{Name: name, Stats: p.Stats(), Closed: p.Closed()}
			if keyed, ok := p.(interface{ Keys() int }); ok {
				c.Keys = keyed.Keys()
			}
			if t, ok := p.Timings(); ok {
				c.Wait, c.Hold = histogram(t.Wait), histogram(t.Hold)
			}
			s.ConnPools = append(s.ConnPools, c)
		}
	case anyObjPool:
		return func(s *Snapshot) { s.ObjPools = append(s.ObjPools, ObjPool{name, p.Stats()}) }
	case *bufpool.Pool:
		return func(s *Snapshot) { s.BufPools = append(s.BufPools, BufPool{name, p.Stats()}) }
	}
	return nil
}

// Remove takes the named pool, if there is one, out of the registry. It does
// not close it. A pool that is closed but not removed goes on being reported.
func (r *Registry) Remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.members, name)
}

// Snapshot reads every pool, one after another. The live page's history and
// its list of incidents learn from each snapshot.
func (r *Registry) Snapshot() Snapshot {
	r.watchMu.Lock()
	defer r.watchMu.Unlock()
	return r.lookLocked()
}

func (r *Registry) lookLocked() Snapshot {
	r.mu.Lock()
	members := slices.Collect(maps.Values(r.members))
	r.mu.Unlock()

	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	s := Snapshot{Time: time.Now()}
	added := make(map[string]time.Time, len(members))
	for _, m := range members {
		m.read(&s)
		added[m.name] = m.added
	}
	all := readings(s)
	for i := range all {
		all[i].Added = added[all[i].Pool]
	}
	r.watch.Look(s.Time, all)
	return s
}
