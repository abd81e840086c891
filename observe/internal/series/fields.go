package series

import (
	"time"

	"github.com/basin/basin/observe"
)

var workFields = []field[observe.Work]{
	level("tasks_limit", "task.limit", "{task}",
		"Tasks that may run at once.", func(p observe.Work) int { return p.Limit }),
	level("tasks_running", "task.running", "{task}",
		"Tasks that hold a slot.", func(p observe.Work) int { return p.Running }),
	level("tasks_queued", "task.queued", "{task}",
		"Accepted tasks that have not started.", func(p observe.Work) int { return p.Queued }),
	level("submitters_waiting", "submitter.waiting", "{submitter}",
		"Submitters blocked by a full queue.", func(p observe.Work) int { return p.Waiting }),
	total("tasks_accepted_total", "task.accepted", "{task}",
		"Tasks accepted.", func(p observe.Work) uint64 { return p.Accepted }),
	total("tasks_rejected_total", "task.rejected", "{task}",
		"Tasks refused because the pool was full.", func(p observe.Work) uint64 { return p.Rejected }),
	total("tasks_completed_total", "task.completed", "{task}",
		"Tasks that returned, with or without an error.", func(p observe.Work) uint64 { return p.Completed }),
	total("tasks_panicked_total", "task.panicked", "{task}",
		"Tasks that panicked or called runtime.Goexit.", func(p observe.Work) uint64 { return p.Panicked }),
	total("tasks_dropped_total", "task.dropped", "{task}",
		"Accepted tasks that never ran.", func(p observe.Work) uint64 { return p.Dropped }),
	total("tasks_cancelled_total", "task.cancelled", "{task}",
		"Dropped tasks that their own caller or group gave up.", func(p observe.Work) uint64 { return p.Cancelled }),
	total("tasks_failed_total", "task.failed", "{task}",
		"Tasks that returned an error, other than by timing out.", func(p observe.Work) uint64 { return p.Failed }),
	total("tasks_timed_out_total", "task.timed_out", "{task}",
		"Tasks that outlasted TaskTimeout or returned context.DeadlineExceeded.", func(p observe.Work) uint64 { return p.TimedOut }),
	flag("paused", "1 while the pool is paused.", func(p observe.Work) bool { return p.Paused }),
	flag("closed", "1 once the pool is closed.", func(p observe.Work) bool { return p.Closed }),
	histogram("task_wait_seconds", "task.wait.duration",
		"Time from a task's acceptance to its start.", func(p observe.Work) *observe.Histogram { return p.Wait }),
	histogram("task_run_seconds", "task.run.duration",
		"Time from a task's start to its end.", func(p observe.Work) *observe.Histogram { return p.Run }),
}

// rootFields are those that a sub-pool lacks: it has no workers or StuckAfter of its own.
var rootFields = []field[observe.Work]{
	level("workers", "worker.count", "{goroutine}",
		"Worker goroutines, busy or idle.", func(p observe.Work) int { return p.Workers }),
	seconds("stuck_after_seconds", "stuck_after",
		"How long a task may run before it is stuck.", func(p observe.Work) time.Duration { return p.StuckAfter }).when(hasStuckAfter),
}

func hasStuckAfter(p observe.Work) bool { return p.StuckAfter > 0 }

var batcherFields = []field[observe.Batcher]{
	level("items_pending", "item.pending", "{item}",
		"Items whose batch has not ended.", func(b observe.Batcher) int { return b.Pending }),
	level("pending_bytes", "memory.pending", "By",
		"Size of the pending items.", func(b observe.Batcher) int { return b.PendingBytes }),
	total("items_flushed_total", "item.flushed", "{item}",
		"Items whose Flush returned nil.", func(b observe.Batcher) uint64 { return b.Flushed }),
	total("items_failed_total", "item.failed", "{item}",
		"Items whose batch failed.", func(b observe.Batcher) uint64 { return b.Failed }),
	total("batches_total", "batches", "{batch}",
		"Batches that have ended, either way.", func(b observe.Batcher) uint64 { return b.Batches }),
}

var queueFields = []field[observe.Queue]{
	level("jobs_limit", "job.limit", "{job}",
		"Jobs that may be pending at once.", func(q observe.Queue) int { return q.MaxPending }),
	level("limit_bytes", "memory.limit", "By",
		"Bound on the Size of the pending jobs; 0 if there is none.", func(q observe.Queue) int { return q.MaxBytes }),
	level("jobs_pending", "job.pending", "{job}",
		"Jobs accepted and not done.", func(q observe.Queue) int { return q.Pending }),
	level("pending_bytes", "memory.pending", "By",
		"Size of the pending jobs.", func(q observe.Queue) int { return q.Bytes }),
	level("callers_waiting", "caller.waiting", "{caller}",
		"Calls of Add that wait for room.", func(q observe.Queue) int { return q.Waiting }),
	level("jobs_running", "job.running", "{job}",
		"Jobs in Run or OnDone.", func(q observe.Queue) int { return q.Running }),
	level("jobs_for_worker", "job.for_worker", "{job}",
		"Jobs that wait for a worker.", func(q observe.Queue) int { return q.ForWorker }),
	level("jobs_for_order", "job.for_order", "{job}",
		"Jobs that wait for an earlier one with their Order key.", func(q observe.Queue) int { return q.ForOrder }),
	level("jobs_for_limit", "job.for_limit", "{job}",
		"Jobs that wait for a limit's MaxRunning.", func(q observe.Queue) int { return q.ForLimit }),
	level("jobs_for_rate", "job.for_rate", "{job}",
		"Jobs that wait for a limit's PerSecond.", func(q observe.Queue) int { return q.ForRate }),
	level("jobs_for_retry", "job.for_retry", "{job}",
		"Jobs that wait for their next attempt.", func(q observe.Queue) int { return q.ForRetry }),
	level("tenants", "tenant.count", "{tenant}",
		"Tenants that have jobs pending.", func(q observe.Queue) int { return q.Tenants }),
	level("keys", "key.count", "{key}",
		"Keys of Order and Limits that are in use.", func(q observe.Queue) int { return q.Keys }),
	total("jobs_accepted_total", "job.accepted", "{job}",
		"Jobs accepted.", func(q observe.Queue) uint64 { return q.Accepted }),
	total("jobs_rejected_total", "job.rejected", "{job}",
		"Jobs refused for lack of room.", func(q observe.Queue) uint64 { return q.Rejected }),
	total("jobs_succeeded_total", "job.succeeded", "{job}",
		"Jobs whose last attempt returned nil.", func(q observe.Queue) uint64 { return q.Succeeded }),
	total("jobs_failed_total", "job.failed", "{job}",
		"Jobs whose last attempt returned an error or panicked.", func(q observe.Queue) uint64 { return q.Failed }),
	total("jobs_dropped_total", "job.dropped", "{job}",
		"Jobs that were waiting when the queue stopped.", func(q observe.Queue) uint64 { return q.Dropped }),
	total("jobs_panicked_total", "job.panicked", "{job}",
		"Failed jobs that panicked or called runtime.Goexit.", func(q observe.Queue) uint64 { return q.Panicked }),
	total("retries_total", "retries", "{attempt}",
		"Attempts after a job's first.", func(q observe.Queue) uint64 { return q.Retries }),
}

var connFields = []field[observe.ConnPool]{
	level("connections_limit", "connection.limit", "{connection}",
		"Connections that may be open at once.", func(p observe.ConnPool) int { return p.Limit }),
	level("connections_open", "connection.open", "{connection}",
		"Connections open, or being dialled or closed.", func(p observe.ConnPool) int { return p.Open }).when(seesIdle),
	level("connections_idle", "connection.idle", "{connection}",
		"Connections waiting for a borrower.", func(p observe.ConnPool) int { return p.Idle }).when(seesIdle),
	level("connections_in_use", "connection.used", "{connection}",
		"Connections borrowed or being recycled.", func(p observe.ConnPool) int { return p.InUse }),
	level("callers_waiting", "caller.waiting", "{caller}",
		"Callers waiting for a connection.", func(p observe.ConnPool) int { return p.Waiting }),
	total("leases_total", "leases", "{lease}",
		"Leases given out.", func(p observe.ConnPool) uint64 { return p.Acquired }).when(countsLoans),
	total("waits_total", "waits", "{wait}",
		"Callers that had to wait.", func(p observe.ConnPool) uint64 { return p.Waited }),
	total("waited_seconds_total", "wait.time", "s",
		"Time spent in waits that have ended, however they ended.", func(p observe.ConnPool) float64 { return p.WaitTime.Seconds() }),
	total("timeouts_total", "timeouts", "{wait}",
		"Waits ended by AcquireTimeout or the caller's deadline.", func(p observe.ConnPool) uint64 { return p.Timeouts }).when(seesCallers),
	total("dials_total", "dials", "{dial}",
		"Dials that succeeded.", func(p observe.ConnPool) uint64 { return p.Dialed }),
	total("dial_errors_total", "dial.errors", "{dial}",
		"Dials that failed.", func(p observe.ConnPool) uint64 { return p.DialErrors }).when(seesCallers),
	total("connections_retired_total", "connection.retired", "{connection}",
		"Connections closed or hijacked.", func(p observe.ConnPool) uint64 { return p.Retired }).when(seesIdle),
	total("refusals_total", "refusals", "{caller}",
		"Callers given a dial's error or ErrTooManyWaiters.", func(p observe.ConnPool) uint64 { return p.Refused }).when(seesCallers),
	total("discards_total", "discards", "{lease}",
		"Loans that ended in an error, Discard or a failed Recycle.", func(p observe.ConnPool) uint64 { return p.Discarded }).when(seesCallers),
	total("connections_surplus_total", "connection.surplus", "{connection}",
		"Connections closed because too many were idle.", func(p observe.ConnPool) uint64 { return p.Surplus }).when(countsSurplus),
	level("connections_peak", "connection.peak", "{connection}",
		"The most connections seen to be needed at once.", func(p observe.ConnPool) int { return p.Peak }).when(isForeign),
	level("keys", "key.count", "{key}",
		"Keys of a Keyed that have a pool.", func(p observe.ConnPool) int { return p.Keys }).when(isBasins),
	flag("closed", "1 once the pool is closed.", func(p observe.ConnPool) bool { return p.Closed }).when(isBasins),
	histogram("lease_wait_seconds", "lease.wait.duration",
		"Time that a caller waited for its lease.", func(p observe.ConnPool) *observe.Histogram { return p.Wait }),
	histogram("lease_hold_seconds", "lease.hold.duration",
		"Time for which a lease was held.", func(p observe.ConnPool) *observe.Histogram { return p.Hold }),
}

func isBasins(p observe.ConnPool) bool    { return p.Source == "" }
func isForeign(p observe.ConnPool) bool   { return p.Source != "" }
func seesIdle(p observe.ConnPool) bool    { return p.Source != observe.FromHTTP }
func seesCallers(p observe.ConnPool) bool { return p.Source != observe.FromSQL }

func countsLoans(p observe.ConnPool) bool {
	return p.Source == "" || p.Source == observe.FromHTTP || p.Acquired > 0
}

func countsSurplus(p observe.ConnPool) bool {
	return p.Source == observe.FromSQL || p.Source == observe.FromHTTP
}

var objFields = []field[observe.ObjPool]{
	total("gets_total", "gets", "{call}",
		"Calls of Get.", func(p observe.ObjPool) uint64 { return p.Gets }),
	total("misses_total", "misses", "{call}",
		"Gets that found nothing idle.", func(p observe.ObjPool) uint64 { return p.Misses }),
	total("puts_total", "puts", "{call}",
		"Calls of Put, including those dropped.", func(p observe.ObjPool) uint64 { return p.Puts }),
	total("drops_total", "drops", "{call}",
		"Puts that were refused.", func(p observe.ObjPool) uint64 { return p.Dropped }),
	level("objects_idle", "object.idle", "{object}",
		"Values held for reuse.", func(p observe.ObjPool) int { return p.Idle }),
}

var bufFields = []field[observe.BufPool]{
	total("gets_total", "gets", "{call}",
		"Calls of Get.", func(p observe.BufPool) uint64 { return p.Gets }),
	total("misses_total", "misses", "{call}",
		"Gets that found nothing idle.", func(p observe.BufPool) uint64 { return p.Misses }),
	total("puts_total", "puts", "{call}",
		"Calls of Put, including those dropped.", func(p observe.BufPool) uint64 { return p.Puts }),
	total("drops_total", "drops", "{call}",
		"Puts that were refused.", func(p observe.BufPool) uint64 { return p.Dropped }),
	level("buffers_idle", "buffer.idle", "{buffer}",
		"Slices held for reuse.", func(p observe.BufPool) int { return p.Idle }),
	level("retained_bytes", "memory.retained", "By",
		"Capacity of the slices held for reuse.", func(p observe.BufPool) int { return p.RetainedBytes }),
}
