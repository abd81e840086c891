// Package basinexpvar exports the pools of an [observe.Registry] through
// [expvar]. It is a package of its own because importing expvar serves
// /debug/vars on [net/http.DefaultServeMux].
//
// The variable is an object with the keys WorkPools, ConnPools, ObjPools and
// BufPools, and Batchers and Queues if there are any. Each holds its pools by name,
// and a workpool holds its Subs by path, so that a collector can address a value
// as basin.WorkPools.jobs.Queued.
// Fields have their Go names and durations are nanoseconds, as in memstats,
// except for a histogram's Seconds. A limit of Unlimited is null.
package basinexpvar

import (
	"errors"
	"expvar"
	"fmt"
	"sync"

	"github.com/basin/basin/observe"
	"github.com/basin/basin/workpool"
)

// publishing makes one step of checking a name and taking it.
var publishing sync.Mutex

// Publish adds a variable that reads reg whenever it is shown. It lasts as long
// as the process, for expvar cannot remove one. Publish returns an error if
// the name is taken.
func Publish(name string, reg *observe.Registry) error {
	if reg == nil {
		return errors.New("basinexpvar: the registry is nil")
	}
	publishing.Lock()
	defer publishing.Unlock()
	if expvar.Get(name) != nil {
		return fmt.Errorf("basinexpvar: the name %q is taken", name)
	}
	expvar.Publish(name, expvar.Func(func() any { return arrange(reg.Snapshot()) }))
	return nil
}

type pools struct {
	WorkPools map[string]work
	Batchers  map[string]observe.Batcher `json:",omitempty"`
	Queues    map[string]queue           `json:",omitempty"`
	ConnPools map[string]conns
	ObjPools  map[string]observe.ObjPool
	BufPools  map[string]observe.BufPool
}

type work struct {
	observe.Work
	Limit *int            // hides that of Work
	Depth int             `json:",omitempty"`
	Subs  map[string]work `json:",omitempty"`
}

type queue struct {
	observe.Queue
	MaxPending *int // hides that of Queue
}

type conns struct {
	observe.ConnPool
	Limit *int // hides that of ConnPool
}

func arrange(s observe.Snapshot) pools {
	return pools{
		WorkPools: index(s.WorkPools, func(p observe.WorkPool) (string, work) {
			w := work{Work: p.Work, Limit: limit(p.Limit)}
			w.Subs = index(p.Subs, func(sub observe.SubPool) (string, work) {
				return sub.Path, work{Work: sub.Work, Limit: limit(sub.Limit), Depth: sub.Depth}
			})
			return p.Name, w
		}),
		Batchers:  index(s.Batchers, func(b observe.Batcher) (string, observe.Batcher) { return b.Name, b }),
		Queues:    index(s.Queues, func(q observe.Queue) (string, queue) { return q.Name, queue{q, limit(q.MaxPending)} }),
		ConnPools: index(s.ConnPools, func(p observe.ConnPool) (string, conns) { return p.Name, conns{p, limit(p.Limit)} }),
		ObjPools:  index(s.ObjPools, func(p observe.ObjPool) (string, observe.ObjPool) { return p.Name, p }),
		BufPools:  index(s.BufPools, func(p observe.BufPool) (string, observe.BufPool) { return p.Name, p }),
	}
}

// limit returns nil for a limit that is not there, which JSON's readers would round.
func limit(n int) *int {
	if n == workpool.Unlimited {
		return nil
	}
	return &n
}

func index[P, V any](pools []P, entry func(P) (string, V)) map[string]V {
	m := make(map[string]V, len(pools))
	for _, p := range pools {
		name, v := entry(p)
		m[name] = v
	}
	return m
}
