# Alert rules for Basin's pools. List this file under rule_files. They assume a scrape
# at least every minute. If tasks may take longer than two, set the pool's StuckAfter.
groups:
  - name: basin
    rules:
      # These two let the alert wait for each pool's own StuckAfter.
      - record: basin:workpool_stalled
        expr: |
          (
            basin_workpool_tasks_queued + basin_workpool_submitters_waiting > 0
            or basin_workpool_tasks_running >= basin_workpool_tasks_limit
            or rate(basin_workpool_tasks_rejected_total[2m]) > 0
            or rate(basin_workpool_tasks_dropped_total[2m]) > 0
          )
          and rate(basin_workpool_tasks_completed_total[2m]) + rate(basin_workpool_tasks_panicked_total[2m]) == 0
          unless basin_workpool_paused == 1

      - record: basin:workpool_stalled:since
        expr: basin:workpool_stalled:since and basin:workpool_stalled or timestamp(basin:workpool_stalled)

      - alert: BasinWorkPoolStuck
        expr: basin:workpool_stalled unless time() - basin:workpool_stalled:since < basin_workpool_stuck_after_seconds
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Workpool {{ $labels.pool }} is full or has work waiting, and finishes none.'
          description: Its tasks are blocked. Set StuckAfter to see where.

      # At once, so that a burst between two scrapes is caught too. A task that its
      # own caller or group gave up is dropped, but not shed.
      - alert: BasinWorkPoolShedding
        expr: |
          (rate(basin_workpool_tasks_rejected_total[5m]) + rate(basin_workpool_tasks_dropped_total[5m]) - rate(basin_workpool_tasks_cancelled_total[5m]))
            / (rate(basin_workpool_tasks_rejected_total[5m]) + rate(basin_workpool_tasks_accepted_total[5m])) > 0.01
        labels: {severity: warning}
        annotations:
          summary: 'Workpool {{ $labels.pool }} rejects or drops {{ $value | humanizePercentage }} of its tasks.'
          description: Raise MaxWorkers if what the tasks use has room, or QueueSize for short bursts.

      - alert: BasinTasksTimeOut
        expr: |
          rate(basin_workpool_tasks_timed_out_total[5m]) / rate(basin_workpool_tasks_completed_total[5m]) > 0.05
          and increase(basin_workpool_tasks_timed_out_total[5m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the tasks of workpool {{ $labels.pool }} time out.'
          description: What the tasks call is slow, or they spend most of their time in the queue.

      # Many errors are answers, such as "not found", so it takes half of the tasks for a while.
      - alert: BasinTasksFail
        expr: |
          rate(basin_workpool_tasks_failed_total[2m]) / rate(basin_workpool_tasks_completed_total[2m]) >= 0.5
          and increase(basin_workpool_tasks_failed_total[5m]) >= 50
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the tasks of workpool {{ $labels.pool }} return an error.'
          description: Whoever waits for each task gets its error. See whether what the tasks call is up.

      - alert: BasinPoolPaused
        expr: basin_workpool_paused == 1 or (basin_subpool_paused == 1 unless ignoring (subpool, depth) basin_workpool_paused == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Pool {{ $labels.pool }} {{ $labels.subpool }} is paused.'
          description: It starts no tasks until Resume is called.

      - alert: BasinPoolClosed
        expr: basin_workpool_closed == 1 or basin_connpool_closed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Pool {{ $labels.pool }} is closed, and refuses all work.'
          description: If that is meant, remove it from the registry.

      - alert: BasinWorkPoolSaturated
        expr: |
          (
            basin_workpool_tasks_running >= basin_workpool_tasks_limit
            and basin_workpool_tasks_queued + basin_workpool_submitters_waiting > 0
            or rate(basin_workpool_tasks_rejected_total[2m]) > 0
          )
          and rate(basin_workpool_tasks_completed_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Workpool {{ $labels.pool }} gets more tasks than it can run.'
          description: Raise MaxWorkers if what the tasks use has room, or else shed load.

      - alert: BasinSubPoolStarved
        expr: |
          basin_subpool_tasks_queued + basin_subpool_submitters_waiting > 0
          and basin_subpool_tasks_running == 0
          and rate(basin_subpool_tasks_completed_total[2m]) + rate(basin_subpool_tasks_panicked_total[2m]) == 0
          and ignoring (subpool, depth) rate(basin_workpool_tasks_completed_total[2m]) > 0
          unless basin_subpool_paused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Sub-pool {{ $labels.subpool }} of {{ $labels.pool }} gets no slots.'
          description: Others always go first. See Share, Priority and Weight.

      - alert: BasinTasksPanic
        expr: rate(basin_workpool_tasks_panicked_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Tasks are panicking in workpool {{ $labels.pool }}.'
          description: OnPanic has each stack, and by default logs it.

      # Load comes and goes above the lowest number running, and only tasks that never
      # return keep raising it. A single rise matches for 20 minutes, too few to fire.
      - alert: BasinWorkPoolLeaking
        expr: |
          min_over_time(basin_workpool_tasks_running[10m]) > max_over_time(basin_workpool_tasks_running[10m] offset 30m)
          and rate(basin_workpool_tasks_accepted_total[10m]) <= 1.25 * rate(basin_workpool_tasks_accepted_total[10m] offset 30m)
          and basin_workpool_tasks_queued + basin_workpool_submitters_waiting == 0
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: 'Workpool {{ $labels.pool }} has ever more tasks running, with no more load.'
          description: Some tasks never return, or all are slowing down. Set StuckAfter to see where they are.

      # Only a pool with Timings has these series.
      - alert: BasinTasksTooShort
        expr: rate(basin_workpool_task_run_seconds_sum[5m]) / (rate(basin_workpool_task_run_seconds_count[5m]) > 1) < 500e-9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'The tasks of workpool {{ $labels.pool }} run for about what it costs to hand one over.'
          description: Call them directly, or put many in one task.

      - alert: BasinQueueStuck
        expr: |
          (basin_dispatch_jobs_for_worker > 0 or basin_dispatch_jobs_for_order + basin_dispatch_jobs_for_limit > 0 and basin_dispatch_jobs_running > 0)
          and rate(basin_dispatch_jobs_succeeded_total[2m]) + rate(basin_dispatch_jobs_failed_total[2m])
            + rate(basin_dispatch_retries_total[2m]) + changes(basin_dispatch_jobs_for_retry[2m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'Queue {{ $labels.pool }} has jobs waiting, and ends none.'
          description: Its jobs are blocked, or get no worker. Set the pool's TaskTimeout, and its StuckAfter to see where they are.

      - alert: BasinQueueSaturated
        expr: |
          basin_dispatch_callers_waiting > 0
          or basin_dispatch_jobs_for_worker > rate(basin_dispatch_jobs_succeeded_total[2m]) / 10 and rate(basin_dispatch_jobs_succeeded_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Queue {{ $labels.pool }} gets more jobs than it can run.'
          description: The live page and the dashboard say what they wait for. Raise MaxWorkers, or that limit's MaxRunning or PerSecond.

      - alert: BasinJobsRefused
        expr: |
          rate(basin_dispatch_jobs_rejected_total[5m])
            / (rate(basin_dispatch_jobs_rejected_total[5m]) + rate(basin_dispatch_jobs_accepted_total[5m])) > 0.01
        labels: {severity: warning}
        annotations:
          summary: 'Queue {{ $labels.pool }} has no room for {{ $value | humanizePercentage }} of its jobs.'
          description: The queue, or one key's or tenant's share of it, is full. Raise MaxPending or MaxBytes for short bursts.

      - alert: BasinJobsFail
        expr: |
          rate(basin_dispatch_jobs_failed_total[5m])
            / (rate(basin_dispatch_jobs_failed_total[5m]) + rate(basin_dispatch_jobs_succeeded_total[5m])) > 0.05
          and increase(basin_dispatch_jobs_failed_total[5m]) >= 3
          or rate(basin_dispatch_jobs_panicked_total[5m]) + rate(basin_dispatch_jobs_dropped_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'Jobs of queue {{ $labels.pool }} fail for good, panic or are dropped.'
          description: OnDone has each error, and by default logs it. If the trouble passes by itself, raise Retry's Attempts or MaxDelay.

      - alert: BasinBatchesFail
        expr: rate(basin_batcher_items_failed_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: 'Batcher {{ $labels.pool }} has failed to flush items.'
          description: OnError has each batch and its error. With no OnError, the Batcher's Flush and Close return the first.

      - alert: BasinBatcherStuck
        expr: basin_batcher_items_pending > 0 and rate(basin_batcher_items_flushed_total[2m]) + rate(basin_batcher_items_failed_total[2m]) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: 'Batcher {{ $labels.pool }} has items pending, and flushes none.'
          description: Unless MaxDelay is longer than ten minutes, Flush is blocked or gets no worker.

      - alert: BasinBatchesTooSmall
        expr: rate(basin_batcher_items_flushed_total[5m]) / (rate(basin_batcher_batches_total[5m]) > 5) < 2 unless rate(basin_batcher_items_failed_total[5m]) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'The batches of {{ $labels.pool }} hold fewer than two items on average.'
          description: Raise MaxDelay or MaxItems, call Flush less often, or write each item directly.

      # A sql.DB has no series of leases. The end of a wait is its only sign of life.
      - alert: BasinConnPoolStuck
        expr: |
          (basin_connpool_callers_waiting > 0 or rate(basin_connpool_timeouts_total[2m]) > 0)
          and rate(basin_connpool_leases_total[2m]) == 0
          or (
            basin_connpool_callers_waiting > 0 and basin_connpool_waits_total > 0 and rate(basin_connpool_waited_seconds_total[2m]) == 0
            unless basin_connpool_leases_total
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Connpool {{ $labels.pool }} has callers waiting and lends nothing.'
          description: Leases, Rows or response bodies are never released, or the server does not answer. In a connpool, set LeakAfter to see who holds them.

      # The second half is for pools that are not Basin's, which alone have a peak:
      # somebody waits for half of the time, and not just for a dial.
      - alert: BasinConnPoolSaturated
        expr: |
          basin_connpool_connections_in_use >= basin_connpool_connections_limit
          and (basin_connpool_callers_waiting > 0 or rate(basin_connpool_timeouts_total[2m]) > 0)
          and rate(basin_connpool_leases_total[2m]) > 0
          or rate(basin_connpool_waited_seconds_total[2m]) > 0.5
          and rate(basin_connpool_waits_total[2m]) > 2 * rate(basin_connpool_dials_total[2m])
          and basin_connpool_connections_peak
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'Connpool {{ $labels.pool }} has more callers than connections.'
          description: Hold connections for less time, or raise the limit if the server has room. That is MaxOpen, SetMaxOpenConns or MaxConnsPerHost.

      - alert: BasinCallersRefused
        expr: |
          (rate(basin_connpool_timeouts_total[5m]) + rate(basin_connpool_refusals_total[5m]))
            / (rate(basin_connpool_timeouts_total[5m]) + rate(basin_connpool_refusals_total[5m]) + rate(basin_connpool_leases_total[5m])) > 0.01
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the callers of connpool {{ $labels.pool }} get no connection.'
          description: The pool is full, or dials are slow or failing. The live page says which.

      - alert: BasinLoansFail
        expr: |
          rate(basin_connpool_discards_total[5m]) / rate(basin_connpool_leases_total[5m]) > 0.05
          and increase(basin_connpool_discards_total[5m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the loans of connpool {{ $labels.pool }} fail.'
          description: Calls time out or fail, and each loses its connection. If an error leaves it sound, tell a connpool so with Reusable.

      # As BasinWorkPoolLeaking, for leases that are never released.
      - alert: BasinConnPoolLeaking
        expr: |
          min_over_time(basin_connpool_connections_in_use[10m])
            > max_over_time(basin_connpool_connections_in_use[10m] offset 30m)
          and basin_connpool_callers_waiting == 0
          unless rate(basin_connpool_leases_total[10m]) > 1.25 * rate(basin_connpool_leases_total[10m] offset 30m)
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: 'Connpool {{ $labels.pool }} has ever more connections borrowed, with no more load.'
          description: Release every lease, and close every Rows, Tx and response Body, on every path. In a connpool, set LeakAfter to see who holds them.

      - alert: BasinDialsFail
        expr: rate(basin_connpool_dial_errors_total[2m]) > rate(basin_connpool_dials_total[2m])
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'Most dials of connpool {{ $labels.pool }} fail.'
          description: Callers get the error. See whether the server is up.

      - alert: BasinIdleLimitTooLow
        expr: |
          rate(basin_connpool_connections_surplus_total[5m]) > 1.5
          unless rate(basin_connpool_connections_surplus_total[5m]) < 0.05 * rate(basin_connpool_leases_total[5m])
        for: 15m
        labels: {severity: info}
        annotations:
          summary: 'Each second, {{ $labels.pool }} closes {{ $value | humanize }} connections because too many are idle.'
          description: Raise SetMaxIdleConns or MaxIdleConnsPerHost, whose default is 2, to basin_connpool_connections_peak.

      - alert: BasinConnsNotReused
        expr: |
          rate(basin_connpool_dials_total[5m]) / (rate(basin_connpool_leases_total[5m]) > 1) > 0.5
          unless 2 * rate(basin_connpool_connections_surplus_total[5m]) > rate(basin_connpool_dials_total[5m])
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the leases of connpool {{ $labels.pool }} need a new connection.'
          description: Connections are closed after little use. See MaxIdle, IdleTimeout and MaxLifetime. With net/http, read every Body to its end, and see DisableKeepAlives.

      - alert: BasinValuesLeak
        expr: |
          1 - rate(basin_objpool_puts_total[5m]) / (rate(basin_objpool_gets_total[5m]) > 1) > 0.05
          or 1 - rate(basin_bufpool_puts_total[5m]) / (rate(basin_bufpool_gets_total[5m]) > 1) > 0.05
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the Gets of pool {{ $labels.pool }} are not put back.'
          description: The pool must make new values in their place. Look for a path without Put; basin vet finds some.

      - alert: BasinGetsMiss
        expr: |
          rate(basin_objpool_misses_total[5m]) / (rate(basin_objpool_gets_total[5m]) > 1) > 0.5
          or rate(basin_bufpool_misses_total[5m]) / (rate(basin_bufpool_gets_total[5m]) > 1) > 0.5
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $value | humanizePercentage }} of Gets miss in pool {{ $labels.pool }}.'
          description: Values are not put back, or are dropped when they are. The live page says which.
