package dispatch

import (
	"hash/maphash"
	"time"
)

// A column is one way to name jobs: by tenant, by Order, or for a limit. It is a hash table
// of the keys in use. A map would hash a name three times for one job, and never shrink.
type column[T any] struct {
	namer func(T) string // nil for a limit over all jobs; the plan does not call it
	// greed is how many times the queue's free room one key may hold. Switches share their
	// buffers so. At 1, a key has half of what the others leave.
	greed int

	// For a limit:
	maxRunning, burst int
	interval          time.Duration // between starts; 0 for no rate
	slack             time.Duration // the most lateness of an alarm that the rate makes up for

	buckets []*key[T]
	len     int
	spares  spares[key[T]]
}

// A key is a name in a column. It lasts while it has pending jobs, or has yet to rest.
// The fields that every job writes come first, and fill one cache line.
type key[T any] struct {
	column  *column[T]
	name    string
	hash    uint64
	next    *key[T] // in its bucket
	held    amount
	running int // jobs; for a key of Order, 1 from a job's turn until it is done

	tenant *tenant[T] // for the name of one
	behind fifo[T]    // the jobs that wait for a key of Order

	// For the key of a limit:
	gate   *gate[T]      // while it has shares
	rested time.Duration // when it will have earned back its whole burst
	alarm  *alarm[T]     // made on first use
}

// slots returns how many more jobs k's MaxRunning lets run.
func (k *key[T]) slots() int { return k.column.maxRunning - k.running }

// spare returns how many jobs k's limit lets start now.
func (k *key[T]) spare(now time.Duration) int {
	c := k.column
	if c.interval == 0 {
		return k.slots()
	}
	owed := (max(k.rested-now, 0) + c.interval - 1) / c.interval
	return min(k.slots(), c.burst-int(owed))
}

var seed = maphash.MakeSeed()

// find returns the link to the key with the name, or the nil link where it would be.
func (c *column[T]) find(name string, hash uint64) **key[T] {
	link := &c.buckets[hash&uint64(len(c.buckets)-1)]
	for k := *link; k != nil && (k.hash != hash || k.name != name); k = *link {
		link = &k.next
	}
	return link
}

// get returns the key with the name, which it makes if need be.
func (c *column[T]) get(name string) *key[T] {
	if c.buckets == nil || c.len > len(c.buckets)/2 {
		c.resize(max(8, 4*len(c.buckets)))
	}
	hash := maphash.String(seed, name)
	link := c.find(name, hash)
	if *link == nil {
		k := c.spares.get()
		k.column, k.name, k.hash, *link = c, name, hash, k
		c.len++
	}
	return *link
}

// held returns what the key with the name holds, if there is one.
func (c *column[T]) held(name string) amount {
	if k := *c.find(name, maphash.String(seed, name)); k != nil {
		return k.held
	}
	return amount{}
}

// remove takes out an idle key, and recycles it.
func (c *column[T]) remove(k *key[T]) {
	*c.find(k.name, k.hash) = k.next
	k.name, k.next = "", nil
	c.spares.put(k)
	if c.len--; len(c.buckets) > 2*defaultMaxPending && c.len < len(c.buckets)/64 {
		c.resize(len(c.buckets) / 4)
	}
}

func (c *column[T]) resize(n int) {
	buckets := make([]*key[T], n)
	for k := range c.all {
		link := &buckets[k.hash&uint64(n-1)]
		k.next, *link = *link, k
	}
	c.buckets = buckets
}

// all yields c's keys.
func (c *column[T]) all(yield func(*key[T]) bool) {
	for _, next := range c.buckets {
		for k := next; k != nil; k = next {
			if next = k.next; !yield(k) {
				return
			}
		}
	}
}
