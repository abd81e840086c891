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
