// Package basinprom exports the pools of an [observe.Registry] to Prometheus.
//
// Each metric has the label "pool". A workpool's include its sub-pools, which are
// broken out in basin_subpool_*, with the further labels "subpool" and "depth".
// [NewCollector] bounds how many, and basin_workpool_subpools_omitted counts the
// rest. A limit of Unlimited is +Inf. What a pool of connections does not count,
// such as the leases of a sql.DB, has no series.
//
// This package's directory also holds alert rules, alerts.yml, and a Grafana
// dashboard, dashboard.json.
//
// # Metrics
//
// Beside each is the field that it reports.
//
// With the prefix "basin_workpool_", from [observe.Work]:
//
//	tasks_limit                Limit
//	tasks_running              Running
//	tasks_queued               Queued
//	submitters_waiting         Waiting
//	tasks_accepted_total       Accepted
//	tasks_rejected_total       Rejected
//	tasks_completed_total      Completed
//	tasks_panicked_total       Panicked
//	tasks_dropped_total        Dropped
//	tasks_cancelled_total      Cancelled
//	tasks_failed_total         Failed
//	tasks_timed_out_total      TimedOut
//	paused                     Paused
//	closed                     Closed
//	task_wait_seconds          Wait, a histogram
//	task_run_seconds           Run, a histogram
//	workers                    Workers, not for sub-pools
//	stuck_after_seconds        StuckAfter, not for sub-pools
//
// With the prefix "basin_batcher_", from [observe.Batcher]:
//
//	items_pending              Pending
//	pending_bytes              PendingBytes
//	items_flushed_total        Flushed
//	items_failed_total         Failed
//	batches_total              Batches
//
// With the prefix "basin_dispatch_", from [observe.Queue]:
//
//	jobs_limit                 MaxPending
//	limit_bytes                MaxBytes
//	jobs_pending               Pending
//	pending_bytes              Bytes
//	callers_waiting            Waiting
//	jobs_running               Running
//	jobs_for_worker            ForWorker
//	jobs_for_order             ForOrder
//	jobs_for_limit             ForLimit
//	jobs_for_rate              ForRate
//	jobs_for_retry             ForRetry
//	tenants                    Tenants
//	keys                       Keys
//	jobs_accepted_total        Accepted
//	jobs_rejected_total        Rejected
//	jobs_succeeded_total       Succeeded
//	jobs_failed_total          Failed
//	jobs_dropped_total         Dropped
//	jobs_panicked_total        Panicked
//	retries_total              Retries
//
// With the prefix "basin_connpool_", from [observe.ConnPool]:
//
//	connections_limit          Limit
//	connections_open           Open
//	connections_idle           Idle
//	connections_in_use         InUse
//	callers_waiting            Waiting
//	leases_total               Acquired
//	waits_total                Waited
//	waited_seconds_total       WaitTime
//	timeouts_total             Timeouts
//	dials_total                Dialed
//	dial_errors_total          DialErrors
//	connections_retired_total  Retired
//	refusals_total             Refused
//	discards_total             Discarded
//	connections_surplus_total  Surplus
//	connections_peak           Peak
//	keys                       Keys
//	closed                     Closed
//	lease_wait_seconds         Wait, a histogram
//	lease_hold_seconds         Hold, a histogram
//
// With the prefix "basin_objpool_", from [observe.ObjPool]:
//
//	gets_total                 Gets
//	misses_total               Misses
//	puts_total                 Puts
//	drops_total                Dropped
//	objects_idle               Idle
//
// With the prefix "basin_bufpool_", from [observe.BufPool]:
//
//	gets_total                 Gets
//	misses_total               Misses
//	puts_total                 Puts
//	drops_total                Dropped
//	buffers_idle               Idle
//	retained_bytes             RetainedBytes
package basinprom
