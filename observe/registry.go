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
	"github.com/basin/basin/dispatch"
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

	watchMu  sync.Mutex // held while a look is taken, so that looks are in order
	watch    health.Watch
	readings []health.Reading // of the last look
}

// A member is a pool in a Registry.
type member struct {
	name  string
	added time.Time
	read  func(*Snapshot) // appends the pool's state; needs watchMu
}

// Add puts pool in the registry, which keeps it reachable until [Registry.Remove].
// It must be one of these:
//
//   - a *workpool.Pool, which brings its sub-pools, present and future
//   - a *workpool.Batcher or a *dispatch.Queue
//   - a *connpool.Pool or a *connpool.Keyed
//   - a *sql.DB, a *[Transport] or a [ConnFunc]
//   - an *objpool.Pool or a *bufpool.Pool
//
// Tenants, keys and hosts are summed, and never become names or labels.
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
		return fmt.Errorf("observe: %q is a %T, want a pointer to the Pool of workpool, connpool, objpool or bufpool, "+
			"or to a workpool.Batcher, dispatch.Queue, connpool.Keyed, sql.DB or observe.Transport, or a ConnFunc", name, pool)
	}
	if v := reflect.ValueOf(pool); (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil() {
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
	conns := func(read func() ConnPool) func(*Snapshot) {
		return func(s *Snapshot) {
			c := read()
			c.Name = name
			s.ConnPools = append(s.ConnPools, c)
		}
	}
	switch p := pool.(type) {
	case *workpool.Pool:
		t := &tree{root: p}
		return func(s *Snapshot) { s.WorkPools = append(s.WorkPools, t.read(name)) }
	case interface{ Stats() workpool.BatchStats }:
		return func(s *Snapshot) { s.Batchers = append(s.Batchers, Batcher{name, p.Stats()}) }
	case interface{ Stats() dispatch.Stats }:
		return func(s *Snapshot) { s.Queues = append(s.Queues, Queue{name, p.Stats()}) }
	case anyConnPool:
		return conns(func() ConnPool { return readConnPool(p) })
	case anyDB:
		return conns((&database{db: p}).read)
	case *Transport:
		return conns(p.read)
	case ConnFunc:
		return conns(p.reader())
	case func() connpool.Stats:
		return conns(ConnFunc(p).reader())
	case interface{ Stats() objpool.Stats }:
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
	r.readings = readings(s, r.readings)
	for i := range r.readings {
		r.readings[i].Added = added[r.readings[i].Pool]
	}
	r.watch.Look(s.Time, r.readings)
	return s
}
