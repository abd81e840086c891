// Package workpool runs tasks on a bounded set of reused goroutines.
//
// Make a [Pool] with [New], give it tasks, and [Pool.Close] it:
//
//   - [Pool.Go] and [Pool.Submit] start work that outlives the caller.
//   - [Pool.Do] and [Async] run one task for a result.
//   - [Pool.Group] runs many and collects the first error, like errgroup.
//   - [Map] turns a sequence into a sequence of results, in order.
//   - [Bind] runs one function on many values without allocating.
//   - [Keyed] runs the tasks of each key one at a time, in order.
//   - [Batcher] gathers items, and flushes them in batches.
//   - [Pool.Sub] divides a pool's workers among tenants or kinds of work.
//
// # Acceptance
//
// A nil error means that the task runs exactly once. The exceptions are ones
// that you choose: [DropOldest], [Config.MaxQueueDelay], an expired
// [Pool.Shutdown], and cancelling a task that somebody waits for. Each reaches
// [Config.OnDrop], or else its waiter or the log. After any other error the task will never run. A panic or a
// call to [runtime.Goexit] reaches [Config.OnPanic], and the pool carries on.
// A task that is refused, is dropped or panics fails whoever waits for it.
//
// # Limits
//
// A task needs one of the pool's MaxWorkers slots to run. No task waits beside
// a free slot for longer than a few wake-ups of goroutines take, so N tasks that
// wait for one another finish on N workers. A slot that a waiting task keeps
// is not free. The pool is full exactly when the
// running and queued tasks reach the limit plus QueueSize; while it is paused,
// when the queued ones reach QueueSize. Blocked submitters are let in oldest
// first. A newcomer that finds room does not wait for them, but none of them is
// passed over for longer than it takes the tasks ahead of it to start.
//
// When Do or a Wait returns, its tasks have given up their slots, are counted in
// [Stats], and have been through OnPanic or OnDrop.
//
// # Nesting
//
// A task may use its own pool, even on one worker with a full queue and while it
// holds a lock. A pool and its sub-pools count as one pool here.
//
//  1. A waiting task keeps its slots, and goes on the moment that its wait ends.
//  2. Meanwhile each of its slots can hold one guest: a task that it waits for,
//     however indirectly. A queued task starts there. A running one moves in,
//     which frees its own slot.
//  3. If sub-pools wait on one another in a circle, and nothing that could end
//     that is at work, one task starts over the limit.
//  4. A task is known by its goroutine, so none of this needs a context.
//
// What remains is what a semaphore does. A limit is a lock, so take limits, locks
// and connections in one order, also among sibling tasks that re-enter a sub-pool.
// And a task that waits still counts.
//
// To wait for a task is also to wait for the tasks ahead of it on its key, and for
// what its OnPanic or OnDrop waits for. Map waits for the item that it needs next. A
// wait for room, at [Group.SetLimit] or in [Batcher.Add], is for every task that could
// make room. The tasks that a task has started with Do, Async, a group or Map go before
// the rest of their pool's queue, the most deeply nested first. A paused pool starts
// nothing, not even a guest. A guest keeps its slot until it ends or its host's wait does,
// even if a wait between the two gives up.
//
// Two more things put a pool over its limit, by one task each time. A wait ends while
// its guest still runs, as when it times out. Or the pool cannot see whether a task is
// waiting, because another goroutine waits with its context or for its group, or it took
// [Future.Done]. One awaited task at a time then runs beside it. While a pool is over its
// limit, it starts tasks only in these ways and as guests.
//
// # Bounds
//
// A task that waited for room in a queue might be waiting for itself. So what it waits
// for, and what it submits with its context, is queued past the bound, except that:
//
//   - The Try forms still refuse.
//   - Detached work for another pool of the tree obeys that pool's Reject or DropOldest.
//   - Once 4096 of the task's submissions are queued past the bound, it waits for room.
//
// A keyed task that passes the bound takes along the blocked ones ahead of it.
// Detached work that a task submits without its context, as with Go, obeys Overflow and
// Close. A task that waits for room is let past the bound if nothing else can make any.
package workpool
