// Package dispatch runs jobs on a [workpool.Pool], and lets them wait without a worker.
//
// A task that waits for a host's limit, for a rate or for a retry holds a worker
// meanwhile, so one bad host can stop everything. A [Queue] keeps such jobs outside
// the pool, and gives one a worker only when it can run. Make one with [New], give it
// jobs with [Queue.Add], and close it before you close the pool.
//
// Jobs live in memory. Those that are pending when the process dies are lost.
//
// # Room
//
// A queue holds at most MaxPending jobs and MaxBytes bytes. So that a stuck key cannot
// take all of that, each key of Order or of a [Limit] may fill half of the room that
// the other keys leave, and each tenant three quarters. A key or tenant that has nothing
// pending may always add one job, if the queue has room for it.
//
// # The pool
//
// A queue runs its jobs in a sub-pool of its own, named "dispatch", so it shares the
// workers with the pool's other tasks as the pool's Share says. The pool's limit, Pause,
// TaskTimeout and StuckAfter apply to jobs. Its QueueSize, Overflow and MaxQueueDelay do
// not, so a pool that sheds its own tasks sheds no job.
//
// One task of the pool runs one job, or as many short ones as start within 50 µs. They
// share its TaskTimeout, and count once in the pool's Stats. A task that is queued when a
// Shutdown expires reaches the pool's OnDrop, or its log. The jobs themselves reach OnDone.
//
// If the pool is closed first, that closes the queue too, and waits for as long as any job
// is running or could start. Jobs that then wait for a rate or a retry are dropped, with those
// behind them. OnDone is told, and [Queue.Close] waits for that and returns an error.
package dispatch
