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
// [Config.OnDrop]. After any other error the task will never run. A panic or a
// call to [runtime.Goexit] reaches [Config.OnPanic], and the pool carries on.
// A task that is refused, is dropped or panics fails whoever waits for it.
//
// # Limits
//
// A task needs one of the pool's MaxWorkers slots to run. No task waits beside
// a free slot for longer than a few wake-ups of goroutines take, so N tasks that
// wait for one another finish on N workers. A slot that a waiting task keeps
// idle, as under Nesting, is not free. The pool is full exactly when the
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
// Within the limits below, a task may use its own pool without risk of deadlock,
// even on one worker with a full queue and while it holds a lock, if it passes on
// the context that it was given. The pool cannot recognize a task by anything else,
// so such a task must come from a call that gives it a context, not from Go. A pool
// and its sub-pools count as one pool here.
//
// What the task submits is queued past the bound, except by the Try forms. While
// it waits, in a Do, a Wait, [Map] or [Pool.Shutdown], it lends its slot:
//
//   - The slot goes to the work that it waits for. If that is already running,
//     the slot serves other tasks. If that cannot start yet, the slot stays idle.
//   - The task that ends the wait hands its slot to the waiter, even while the
//     pool is paused or above a lowered limit.
//   - A wait whose context has ended returns even if no slot is free. The pool is
//     then over its limit, and starts no other task until it is under it again.
//   - Once OnPanic or OnDrop has kept a task waiting for 100 ms without a break, the
//     callback may need a slot. So that task gives up its own, as may other waiters that
//     cannot go on, and they later resume and finish their work in the same way.
//   - While its work is outside its sub-pool, the task keeps its slot in that. It
//     loses it only if the work in turn finds a sub-pool full or waits for a whole
//     pool, and may then have to wait for the task that borrowed it. So a sub-pool's
//     limit can act as a second lock: do not hold a lock while you wait for such work.
//
// The tasks that a running task has started with Do, Async, a group or Map go
// before the rest of their pool's queue, the most deeply nested first.
//
// A goroutine that a task has started may wait with the task's context. As the
// task may still be at work, the slot then goes only to what that goroutine waits
// for, and stays lent until the last such wait returns. If such a wait outlives the
// task, or overlaps another, the slot may not come back, and a lock that the task
// or its waiters hold can deadlock. Under a lock, use [Async] or a group instead.
package workpool
