package dispatch

import (
	"hash/maphash"
	"math"
	"time"
)

// A job has a key in each column, or for orderColumn perhaps none.
const (
	tenantColumn = iota
	orderColumn
	limitColumn // of the first limit; the others follow
)

// A key is a tenant, a key of Order or a key of a limit. It lasts while it has pending
// jobs, or has yet to rest.
type key[T any] struct {
	table *table[T]
	name  string
	hash  uint64
	next  *key[T] // in its bucket
	held  amount

	running int // jobs; for a key of Order, 1 from a job's turn until it is done

	lane   *lane[T] // a tenant's own
	behind fifo[T]  // the jobs that wait for a key of Order

	// For the key of a limit:
	gate   *gate[T]      // while a lane has this key
	rested time.Duration // when it will have earned back its whole burst
	alarm  *alarm[T]     // made on first use
}

// slots returns how many more jobs k's MaxRunning lets run.
func (k *key[T]) slots() int { return k.table.maxRunning - k.running }

// tokens returns how many jobs k's rate lets start now.
func (k *key[T]) tokens(now time.Duration) int {
	t := k.table
	if t.interval == 0 {
		return math.MaxInt
	}
	return t.burst - int((max(k.rested-now, 0)+t.interval-1)/t.interval)
}

// spare returns how many jobs k's limit lets start now.
func (k *key[T]) spare(now time.Duration) int { return min(k.slots(), k.tokens(now)) }

// open reports whether a job could pass k's limit now, and go ahead of none that waits for it.
func (k *key[T]) open(now time.Duration) bool {
	if g := k.gate; g != nil {
		return !g.busy() && k.spare(now) > g.called
	}
	return k.spare(now) > 0
}

// A table holds the keys of one column. It is not a map, which would hash a key three
// times to serve one job, and never give memory back.
type table[T any] struct {
	namer func(T) string // or nil; the plan does not call it
	// greed is how many times the queue's free room one key may hold. Switches share their
	// buffers so. At 1, a key has half of what the others leave.
	greed int

	// For a limit:
	maxRunning, burst int
	interval          time.Duration // between starts; 0 for no rate

	only    *key[T] // of all jobs, if there is no namer
	buckets []*key[T]
	len     int
	spares  spares[key[T]]
}

var seed = maphash.MakeSeed()

// find returns the link to the key with the name, or the nil link where it would be.
func (t *table[T]) find(name string, hash uint64) **key[T] {
	link := &t.buckets[hash&uint64(len(t.buckets)-1)]
	for k := *link; k != nil && (k.hash != hash || k.name != name); k = *link {
		link = &k.next
	}
	return link
}

// get returns the key with the name, which it makes if need be.
func (t *table[T]) get(name string) *key[T] {
	if t.only != nil {
		return t.only
	}
	hash := maphash.String(seed, name)
	link := t.find(name, hash)
	k := *link
	if k == nil {
		k = t.spares.get()
		k.table, k.name, k.hash, *link = t, name, hash, k
		if t.len++; t.len > len(t.buckets)/2 {
			t.resize(4 * len(t.buckets))
		}
	}
	return k
}

// held returns what the key with the name holds, if there is one.
func (t *table[T]) held(name string) amount {
	if k := *t.find(name, maphash.String(seed, name)); k != nil {
		return k.held
	}
	return amount{}
}

// remove takes out an idle key. What it has made is kept for the next.
func (t *table[T]) remove(k *key[T]) {
	*t.find(k.name, k.hash) = k.next
	k.name, k.next = "", nil
	t.spares.put(k)
	if t.len--; len(t.buckets) > 2*defaultMaxPending && t.len < len(t.buckets)/64 {
		t.resize(len(t.buckets) / 4)
	}
}

func (t *table[T]) resize(buckets int) {
	all := make([]*key[T], buckets)
	for k := range t.all {
		link := &all[k.hash&uint64(buckets-1)]
		k.next, *link = *link, k
	}
	t.buckets = all
}

// all yields t's keys.
func (t *table[T]) all(yield func(*key[T]) bool) {
	if t.only != nil && !yield(t.only) {
		return
	}
	for _, next := range t.buckets {
		for k := next; k != nil; k = next {
			if next = k.next; !yield(k) {
				return
			}
		}
	}
}
