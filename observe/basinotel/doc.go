// Package basinotel exports the pools of an [observe.Registry] through the
// OpenTelemetry metrics API.
//
// Each instrument has the attribute basin.pool.name. A workpool's include its
// sub-pools, which are broken out in basin.subpool.*, with the further
// attributes basin.subpool.path and basin.subpool.depth. A limit of Unlimited
// is left out, and so is what a pool of connections does not count, such as the
// leases of a sql.DB.
//
// The API has no histogram that is read on demand, so each timing is three
// counters: NAME.count, NAME.sum in seconds, and NAME.bucket, which counts the
// durations of at most its attribute "le".
//
// By default the SDK keeps 2,000 series for each instrument, and merges the rest.
// To stay within that, a timing that 80 or more pools or sub-pools have keeps only
// every second or third bucket, and so on. Past about 220, fewer than one for
// each power of ten remain, and a warning is logged with [log/slog].
//
// # Instruments
//
// Beside each is the field that it reports. Durations are in seconds.
//
// With the prefix "basin.workpool.", from [observe.Work]:
//
//	task.limit                 Limit
//	task.running               Running
//	task.queued                Queued
//	submitter.waiting          Waiting
//	task.accepted              Accepted
//	task.rejected              Rejected
//	task.completed             Completed
//	task.panicked              Panicked
//	task.dropped               Dropped
//	task.cancelled             Cancelled
//	task.failed                Failed
//	task.timed_out             TimedOut
//	paused                     Paused
//	closed                     Closed
//	task.wait.duration         Wait, a histogram
//	task.run.duration          Run, a histogram
//	worker.count               Workers, not for sub-pools
//	stuck_after                StuckAfter, not for sub-pools
//
// With the prefix "basin.batcher.", from [observe.Batcher]:
//
//	item.pending               Pending
//	memory.pending             PendingBytes
//	item.flushed               Flushed
//	item.failed                Failed
//	batches                    Batches
//
// With the prefix "basin.dispatch.", from [observe.Queue]:
//
//	job.limit                  MaxPending
//	memory.limit               MaxBytes
//	job.pending                Pending
//	memory.pending             Bytes
//	caller.waiting             Waiting
//	job.running                Running
//	job.for_worker             ForWorker
//	job.for_order              ForOrder
//	job.for_limit              ForLimit
//	job.for_rate               ForRate
//	job.for_retry              ForRetry
//	tenant.count               Tenants
//	key.count                  Keys
//	job.accepted               Accepted
//	job.rejected               Rejected
//	job.succeeded              Succeeded
//	job.failed                 Failed
//	job.dropped                Dropped
//	job.panicked               Panicked
//	retries                    Retries
//
// With the prefix "basin.connpool.", from [observe.ConnPool]:
//
//	connection.limit           Limit
//	connection.open            Open
//	connection.idle            Idle
//	connection.used            InUse
//	caller.waiting             Waiting
//	leases                     Acquired
//	waits                      Waited
//	wait.time                  WaitTime
//	timeouts                   Timeouts
//	dials                      Dialed
//	dial.errors                DialErrors
//	connection.retired         Retired
//	refusals                   Refused
//	discards                   Discarded
//	connection.surplus         Surplus
//	connection.peak            Peak
//	key.count                  Keys
//	closed                     Closed
//	lease.wait.duration        Wait, a histogram
//	lease.hold.duration        Hold, a histogram
//
// With the prefix "basin.objpool.", from [observe.ObjPool]:
//
//	gets                       Gets
//	misses                     Misses
//	puts                       Puts
//	drops                      Dropped
//	object.idle                Idle
//
// With the prefix "basin.bufpool.", from [observe.BufPool]:
//
//	gets                       Gets
//	misses                     Misses
//	puts                       Puts
//	drops                      Dropped
//	buffer.idle                Idle
//	memory.retained            RetainedBytes
package basinotel
