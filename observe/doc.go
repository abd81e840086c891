// Package observe shows what a program's pools are doing: Basin's own, and the
// connections of database/sql, net/http or any other library.
//
// Add the pools to a [Registry]. Mount its [Registry.Handler] for a live page
// that says which are saturated, stuck, leaking or useless, or hand it to one
// of the exporters: basinprom, basinotel and basinexpvar.
//
// The package registers no handler, and leaves no goroutine or timer running. A
// pool is read only when somebody asks.
//
// # Findings
//
// A finding is something that the page finds wrong with a pool now. For a
// workpool, its State is one of these:
//
//   - stuck: no task has finished for the pool's StuckAfter, or else for 10 s,
//     though all slots are held or work waits.
//   - leaking: running tasks have climbed for 30 s, faster than the load, and for
//     longer than any StuckAfter.
//   - failing: a task panicked; or 5% of tasks, and at least three, timed out; or
//     for 10 s half of them, and at least 50, returned an error.
//   - saturated: a task was rejected or shed, or there has been a backlog for 10 s.
//     A task that its own caller or group gives up is cancelled, not shed.
//   - useless: tasks average under 500 ns, which only Timings can show.
//   - paused, or closed.
//
// For a pool of connections, as far as it counts these things:
//
//   - stuck: callers have waited for 10 s, and nothing was lent or returned.
//   - leaking: borrowed connections have climbed for 30 s, faster than the load,
//     or all have been out for 30 s.
//   - failing: a dial failed, or 5% of loans and at least three failed, or callers
//     time out though the pool is not full.
//   - saturated: a caller timed out or was refused, or callers have queued for 10 s.
//   - useless: half the leases need a new connection, or connections last under
//     10 s, or 50 in 30 s are closed because too many are idle.
//   - closed.
//
// For a dispatch.Queue, whose jobs may wait for a key, a limit, a rate or a retry
// without any finding:
//
//   - stuck: jobs wait for a worker or for those that run, and no attempt has ended
//     for 10 s, or for the longest StuckAfter among the registry's workpools.
//   - failing: a job panicked or was dropped, or 5% and at least three failed for good.
//   - saturated: a job was refused, or for 10 s jobs have waited for a worker or
//     callers for room. The advice is for what most of the jobs wait for.
//
// For a workpool.Batcher:
//
//   - stuck: items are pending, and no batch has ended for ten minutes. If batches
//     were frequent and more than two are due, it takes as long as for a queue.
//   - failing: a batch failed.
//   - useless: there are five batches a second, of fewer than two items on average.
//
// For an objpool or a bufpool:
//
//   - leaking: at least 5% of Gets over 30 s were not put back.
//   - useless: half the Gets miss.
//
// Without StuckAfter, a pool whose tasks or loans have lately been seen to take
// long gets twice as long before it is stuck.
//
// A refusal, drop or failure is a finding at once, and stays one for 10 s. A
// trouble that shows at several levels of sub-pools is reported once, at the
// level where it arises. Of more than 100 pools and sub-pools, the page charts
// the 100 in the gravest states.
//
// An incident is the record of one pool's or sub-pool's trouble: its start, its
// end and what it cost. The last 20 are kept. If nobody was looking, it can say
// only that the trouble came between two readings.
package observe
