# For promtool test rules. Each test lists every alert that fires after about an hour.
rule_files: [../../../observe/basinprom/alerts.yml]
evaluation_interval: 1m
tests:
  - name: workpools
    interval: 1m
    input_series:
      - {series: 'basin_workpool_tasks_limit{pool="healthy"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="healthy"}', values: 3x60}
      - {series: 'basin_workpool_tasks_queued{pool="healthy"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="healthy"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="healthy"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="healthy"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="healthy"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="idle"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="idle"}', values: 0x60}
      - {series: 'basin_workpool_tasks_queued{pool="idle"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="idle"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="idle"}', values: 7x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="idle"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="idle"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="stuck"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="stuck"}', values: 4x60}
      - {series: 'basin_workpool_tasks_queued{pool="stuck"}', values: 9x60}
      - {series: 'basin_workpool_submitters_waiting{pool="stuck"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="stuck"}', values: 7x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="stuck"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="stuck"}', values: 0x60}
      - {series: 'basin_subpool_tasks_running{pool="stuck", subpool="any", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_queued{pool="stuck", subpool="any", depth="1"}', values: 5x60}
      - {series: 'basin_subpool_submitters_waiting{pool="stuck", subpool="any", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_completed_total{pool="stuck", subpool="any", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_panicked_total{pool="stuck", subpool="any", depth="1"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="saturated"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="saturated"}', values: 4x60}
      - {series: 'basin_workpool_tasks_queued{pool="saturated"}', values: 9x60}
      - {series: 'basin_workpool_submitters_waiting{pool="saturated"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="saturated"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="saturated"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="saturated"}', values: 0x60}
      - {series: 'basin_subpool_tasks_running{pool="saturated", subpool="low", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_queued{pool="saturated", subpool="low", depth="1"}', values: 5x60}
      - {series: 'basin_subpool_submitters_waiting{pool="saturated", subpool="low", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_completed_total{pool="saturated", subpool="low", depth="1"}', values: 0x60}
      - {series: 'basin_subpool_tasks_panicked_total{pool="saturated", subpool="low", depth="1"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="rejecting"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="rejecting"}', values: 3x60}
      - {series: 'basin_workpool_tasks_queued{pool="rejecting"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="rejecting"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="rejecting"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="rejecting"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="rejecting"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="panicking"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="panicking"}', values: 1x60}
      - {series: 'basin_workpool_tasks_queued{pool="panicking"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="panicking"}', values: 0x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="panicking"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="panicking"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="panicking"}', values: 0+1x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinWorkPoolStuck", pool="stuck"}', value: 1}
          - {labels: '{alertname="BasinWorkPoolSaturated", pool="saturated"}', value: 1}
          - {labels: '{alertname="BasinSubPoolStarved", pool="saturated"}', value: 1}
          - {labels: '{alertname="BasinWorkPoolSaturated", pool="rejecting"}', value: 1}
          - {labels: '{alertname="BasinTasksPanic", pool="panicking"}', value: 1}

  - name: connpools
    interval: 1m
    input_series:
      - {series: 'basin_connpool_connections_limit{pool="healthy"}', values: 100x70}
      - {series: 'basin_connpool_connections_in_use{pool="healthy"}', values: 50x70}
      - {series: 'basin_connpool_callers_waiting{pool="healthy"}', values: 0x70}
      - {series: 'basin_connpool_leases_total{pool="healthy"}', values: 0+600x70}
      - {series: 'basin_connpool_timeouts_total{pool="healthy"}', values: 0x70}
      - {series: 'basin_connpool_dials_total{pool="healthy"}', values: 9x70}
      - {series: 'basin_connpool_dial_errors_total{pool="healthy"}', values: 0x70}
      - {series: 'basin_connpool_connections_limit{pool="stuck"}', values: 100x70}
      - {series: 'basin_connpool_connections_in_use{pool="stuck"}', values: 100x70}
      - {series: 'basin_connpool_callers_waiting{pool="stuck"}', values: 9x70}
      - {series: 'basin_connpool_leases_total{pool="stuck"}', values: 7x70}
      - {series: 'basin_connpool_timeouts_total{pool="stuck"}', values: 0x70}
      - {series: 'basin_connpool_dials_total{pool="stuck"}', values: 9x70}
      - {series: 'basin_connpool_dial_errors_total{pool="stuck"}', values: 0x70}
      - {series: 'basin_connpool_connections_limit{pool="saturated"}', values: 100x70}
      - {series: 'basin_connpool_connections_in_use{pool="saturated"}', values: 100x70}
      - {series: 'basin_connpool_callers_waiting{pool="saturated"}', values: 9x70}
      - {series: 'basin_connpool_leases_total{pool="saturated"}', values: 0+600x70}
      - {series: 'basin_connpool_timeouts_total{pool="saturated"}', values: 0x70}
      - {series: 'basin_connpool_dials_total{pool="saturated"}', values: 9x70}
      - {series: 'basin_connpool_dial_errors_total{pool="saturated"}', values: 0x70}
      - {series: 'basin_connpool_connections_limit{pool="leaking"}', values: 100x70}
      - {series: 'basin_connpool_connections_in_use{pool="leaking"}', values: 0+1x70}
      - {series: 'basin_connpool_callers_waiting{pool="leaking"}', values: 0x70}
      - {series: 'basin_connpool_leases_total{pool="leaking"}', values: 0+600x70}
      - {series: 'basin_connpool_timeouts_total{pool="leaking"}', values: 0x70}
      - {series: 'basin_connpool_dials_total{pool="leaking"}', values: 9x70}
      - {series: 'basin_connpool_dial_errors_total{pool="leaking"}', values: 0x70}
      - {series: 'basin_connpool_connections_limit{pool="down"}', values: 100x70}
      - {series: 'basin_connpool_connections_in_use{pool="down"}', values: 0x70}
      - {series: 'basin_connpool_callers_waiting{pool="down"}', values: 0x70}
      - {series: 'basin_connpool_leases_total{pool="down"}', values: 7x70}
      - {series: 'basin_connpool_timeouts_total{pool="down"}', values: 0x70}
      - {series: 'basin_connpool_dials_total{pool="down"}', values: 9x70}
      - {series: 'basin_connpool_dial_errors_total{pool="down"}', values: 0+12x70}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 69m
        exp_samples:
          - {labels: '{alertname="BasinConnPoolStuck", pool="stuck"}', value: 1}
          - {labels: '{alertname="BasinConnPoolSaturated", pool="saturated"}', value: 1}
          - {labels: '{alertname="BasinConnPoolLeaking", pool="leaking"}', value: 1}
          - {labels: '{alertname="BasinDialsFail", pool="down"}', value: 1}

  - name: objpools and bufpools
    interval: 1m
    input_series:
      - {series: 'basin_objpool_gets_total{pool="healthy"}', values: 0+600x60}
      - {series: 'basin_objpool_misses_total{pool="healthy"}', values: 0+6x60}
      - {series: 'basin_objpool_gets_total{pool="objects"}', values: 0+600x60}
      - {series: 'basin_objpool_misses_total{pool="objects"}', values: 0+540x60}
      - {series: 'basin_bufpool_gets_total{pool="buffers"}', values: 0+600x60}
      - {series: 'basin_bufpool_misses_total{pool="buffers"}', values: 0+540x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinGetsMiss", pool="objects"}', value: 1}
          - {labels: '{alertname="BasinGetsMiss", pool="buffers"}', value: 1}

  - name: what happens to callers
    interval: 1m
    input_series:
      - {series: 'basin_workpool_tasks_limit{pool="burst"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="burst"}', values: 0x60}
      - {series: 'basin_workpool_tasks_queued{pool="burst"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="burst"}', values: 0x60}
      - {series: 'basin_workpool_tasks_accepted_total{pool="burst"}', values: 0x56 72x3}
      - {series: 'basin_workpool_tasks_completed_total{pool="burst"}', values: 0x56 8x3}
      - {series: 'basin_workpool_tasks_rejected_total{pool="burst"}', values: 0x56 128x3}
      - {series: 'basin_workpool_tasks_dropped_total{pool="burst"}', values: 0x56 64x3}
      - {series: 'basin_workpool_tasks_cancelled_total{pool="burst"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="burst"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="stale"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_tasks_queued{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_tasks_accepted_total{pool="stale"}', values: 0+100x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="stale"}', values: 0+65x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_tasks_dropped_total{pool="stale"}', values: 0+35x60}
      - {series: 'basin_workpool_tasks_cancelled_total{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="stale"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="hung"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="hung"}', values: 4x60}
      - {series: 'basin_workpool_tasks_queued{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_submitters_waiting{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_tasks_accepted_total{pool="hung"}', values: 7x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="hung"}', values: 7x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_tasks_dropped_total{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_tasks_cancelled_total{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="hung"}', values: 0x60}
      - {series: 'basin_workpool_tasks_limit{pool="paused"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_tasks_queued{pool="paused"}', values: 9x60}
      - {series: 'basin_workpool_submitters_waiting{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_tasks_accepted_total{pool="paused"}', values: 7x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="paused"}', values: 7x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_tasks_dropped_total{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_tasks_cancelled_total{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_tasks_panicked_total{pool="paused"}', values: 0x60}
      - {series: 'basin_workpool_paused{pool="paused"}', values: 1x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="late"}', values: 0+100x60}
      - {series: 'basin_workpool_tasks_timed_out_total{pool="late"}', values: 0+100x60}
      - {series: 'basin_workpool_closed{pool="closed"}', values: 1x60}
      - {series: 'basin_connpool_leases_total{pool="sound"}', values: 0+600x60}
      - {series: 'basin_connpool_timeouts_total{pool="sound"}', values: 0x60}
      - {series: 'basin_connpool_refusals_total{pool="sound"}', values: 0x60}
      - {series: 'basin_connpool_discards_total{pool="sound"}', values: 0+1x60}
      - {series: 'basin_connpool_leases_total{pool="slow"}', values: 0+600x60}
      - {series: 'basin_connpool_timeouts_total{pool="slow"}', values: 0x60}
      - {series: 'basin_connpool_refusals_total{pool="slow"}', values: 0x60}
      - {series: 'basin_connpool_discards_total{pool="slow"}', values: 0+600x60}
      - {series: 'basin_connpool_leases_total{pool="crowded"}', values: 0+600x60}
      - {series: 'basin_connpool_timeouts_total{pool="crowded"}', values: 0x60}
      - {series: 'basin_connpool_refusals_total{pool="crowded"}', values: 0+60x60}
      - {series: 'basin_connpool_discards_total{pool="crowded"}', values: 0x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinWorkPoolShedding", pool="burst"}', value: 1}
          - {labels: '{alertname="BasinWorkPoolShedding", pool="stale"}', value: 1}
          - {labels: '{alertname="BasinWorkPoolStuck", pool="hung"}', value: 1}
          - {labels: '{alertname="BasinTasksTimeOut", pool="late"}', value: 1}
          - {labels: '{alertname="BasinPoolPaused", pool="paused"}', value: 1}
          - {labels: '{alertname="BasinPoolClosed", pool="closed"}', value: 1}
          - {labels: '{alertname="BasinLoansFail", pool="slow"}', value: 1}
          - {labels: '{alertname="BasinCallersRefused", pool="crowded"}', value: 1}

  - name: leaks, and pools of no use
    interval: 1m
    input_series:
      - {series: 'basin_workpool_tasks_running{pool="leaking"}', values: 0+1x70}
      - {series: 'basin_workpool_tasks_accepted_total{pool="leaking"}', values: 0+600x70}
      - {series: 'basin_workpool_tasks_queued{pool="leaking"}', values: 0x70}
      - {series: 'basin_workpool_submitters_waiting{pool="leaking"}', values: 0x70}
      - {series: 'basin_workpool_tasks_running{pool="busier"}', values: 0+1x70}
      - {series: 'basin_workpool_tasks_accepted_total{pool="busier"}', values: 0+600x40 25200+1200x29}
      - {series: 'basin_workpool_tasks_queued{pool="busier"}', values: 0x70}
      - {series: 'basin_workpool_submitters_waiting{pool="busier"}', values: 0x70}
      - {series: 'basin_workpool_tasks_running{pool="one long task"}', values: 3x41 4x28}
      - {series: 'basin_workpool_tasks_accepted_total{pool="one long task"}', values: 0+600x70}
      - {series: 'basin_workpool_tasks_queued{pool="one long task"}', values: 0x70}
      - {series: 'basin_workpool_submitters_waiting{pool="one long task"}', values: 0x70}
      - {series: 'basin_workpool_task_run_seconds_count{pool="short"}', values: 0+600x70}
      - {series: 'basin_workpool_task_run_seconds_sum{pool="short"}', values: 0+0.0001x70}
      - {series: 'basin_workpool_task_run_seconds_count{pool="long"}', values: 0+600x70}
      - {series: 'basin_workpool_task_run_seconds_sum{pool="long"}', values: 0+0.01x70}
      - {series: 'basin_connpool_connections_in_use{pool="one long lease"}', values: 3x41 4x28}
      - {series: 'basin_connpool_leases_total{pool="one long lease"}', values: 0+600x70}
      - {series: 'basin_connpool_dials_total{pool="one long lease"}', values: 0+6x70}
      - {series: 'basin_connpool_callers_waiting{pool="one long lease"}', values: 0x70}
      - {series: 'basin_connpool_connections_in_use{pool="redialling"}', values: 1x70}
      - {series: 'basin_connpool_leases_total{pool="redialling"}', values: 0+600x70}
      - {series: 'basin_connpool_dials_total{pool="redialling"}', values: 0+540x70}
      - {series: 'basin_connpool_callers_waiting{pool="redialling"}', values: 0x70}
      - {series: 'basin_objpool_gets_total{pool="sound"}', values: 0+600x70}
      - {series: 'basin_objpool_puts_total{pool="sound"}', values: 0+594x70}
      - {series: 'basin_objpool_gets_total{pool="objects"}', values: 0+600x70}
      - {series: 'basin_objpool_puts_total{pool="objects"}', values: 0+540x70}
      - {series: 'basin_bufpool_gets_total{pool="buffers"}', values: 0+600x70}
      - {series: 'basin_bufpool_puts_total{pool="buffers"}', values: 0+540x70}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 69m
        exp_samples:
          - {labels: '{alertname="BasinWorkPoolLeaking", pool="leaking"}', value: 1}
          - {labels: '{alertname="BasinTasksTooShort", pool="short"}', value: 1}
          - {labels: '{alertname="BasinConnsNotReused", pool="redialling"}', value: 1}
          - {labels: '{alertname="BasinValuesLeak", pool="objects"}', value: 1}
          - {labels: '{alertname="BasinValuesLeak", pool="buffers"}', value: 1}

  - name: errors, cancellations and long tasks
    interval: 1m
    input_series:
      - {series: 'basin_workpool_tasks_accepted_total{pool="cancelling"}', values: 0+100x60}
      - {series: 'basin_workpool_tasks_rejected_total{pool="cancelling"}', values: 0x60}
      - {series: 'basin_workpool_tasks_dropped_total{pool="cancelling"}', values: 0+90x60}
      - {series: 'basin_workpool_tasks_cancelled_total{pool="cancelling"}', values: 0+90x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="one failed group"}', values: 0x52 99x7}
      - {series: 'basin_workpool_tasks_failed_total{pool="one failed group"}', values: 0x52 99x7}
      - {series: 'basin_workpool_tasks_completed_total{pool="some errors"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_failed_total{pool="some errors"}', values: 0+60x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="erring"}', values: 0+600x60}
      - {series: 'basin_workpool_tasks_failed_total{pool="erring"}', values: 0+590x60}
      - {series: 'basin_workpool_tasks_limit{pool="patient"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="patient"}', values: 4x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="patient"}', values: 0+1x40 40x19}
      - {series: 'basin_workpool_tasks_panicked_total{pool="patient"}', values: 0x60}
      - {series: 'basin_workpool_stuck_after_seconds{pool="patient"}', values: 1800x60}
      - {series: 'basin_workpool_tasks_limit{pool="overdue"}', values: 4x60}
      - {series: 'basin_workpool_tasks_running{pool="overdue"}', values: 4x60}
      - {series: 'basin_workpool_tasks_completed_total{pool="overdue"}', values: 0+1x40 40x19}
      - {series: 'basin_workpool_tasks_panicked_total{pool="overdue"}', values: 0x60}
      - {series: 'basin_workpool_stuck_after_seconds{pool="overdue"}', values: 600x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinTasksFail", pool="erring"}', value: 1}
          - {labels: '{alertname="BasinWorkPoolStuck", pool="overdue"}', value: 1}

  - name: pools of connections that are not Basin's
    interval: 1m
    input_series:
      - {series: 'basin_connpool_connections_peak{pool="sound db"}', values: 8x70}
      - {series: 'basin_connpool_connections_in_use{pool="sound db"}', values: 4x70}
      - {series: 'basin_connpool_callers_waiting{pool="sound db"}', values: 0x70}
      - {series: 'basin_connpool_waits_total{pool="sound db"}', values: 0+9x70}
      - {series: 'basin_connpool_waited_seconds_total{pool="sound db"}', values: 0+0.1x70}
      - {series: 'basin_connpool_dials_total{pool="sound db"}', values: 8x70}
      - {series: 'basin_connpool_connections_surplus_total{pool="sound db"}', values: 0+6x70}
      - {series: 'basin_connpool_connections_surplus_total{pool="churning db"}', values: 0+600x70}
      - {series: 'basin_connpool_dials_total{pool="churning db"}', values: 0+600x70}
      - {series: 'basin_connpool_connections_peak{pool="crowded db"}', values: 8x70}
      - {series: 'basin_connpool_waits_total{pool="crowded db"}', values: 0+600x70}
      - {series: 'basin_connpool_waited_seconds_total{pool="crowded db"}', values: 0+120x70}
      - {series: 'basin_connpool_dials_total{pool="crowded db"}', values: 8x70}
      - {series: 'basin_connpool_callers_waiting{pool="stuck db"}', values: 0+9x70}
      - {series: 'basin_connpool_waits_total{pool="stuck db"}', values: 0+9x70}
      - {series: 'basin_connpool_waited_seconds_total{pool="stuck db"}', values: 3x70}
      - {series: 'basin_connpool_connections_in_use{pool="leaking db"}', values: 0+1x70}
      - {series: 'basin_connpool_callers_waiting{pool="leaking db"}', values: 0x70}
      - {series: 'basin_connpool_connections_peak{pool="churning client"}', values: 8x70}
      - {series: 'basin_connpool_leases_total{pool="churning client"}', values: 0+800x70}
      - {series: 'basin_connpool_dials_total{pool="churning client"}', values: 0+600x70}
      - {series: 'basin_connpool_connections_surplus_total{pool="churning client"}', values: 0+600x70}
      - {series: 'basin_connpool_waits_total{pool="churning client"}', values: 0+600x70}
      - {series: 'basin_connpool_waited_seconds_total{pool="churning client"}', values: 0+120x70}
      - {series: 'basin_connpool_leases_total{pool="busy client"}', values: 0+60000x70}
      - {series: 'basin_connpool_dials_total{pool="busy client"}', values: 0+600x70}
      - {series: 'basin_connpool_connections_surplus_total{pool="busy client"}', values: 0+600x70}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 69m
        exp_samples:
          - {labels: '{alertname="BasinIdleLimitTooLow", pool="churning db"}', value: 1}
          - {labels: '{alertname="BasinConnPoolSaturated", pool="crowded db"}', value: 1}
          - {labels: '{alertname="BasinConnPoolStuck", pool="stuck db"}', value: 1}
          - {labels: '{alertname="BasinConnPoolLeaking", pool="leaking db"}', value: 1}
          - {labels: '{alertname="BasinIdleLimitTooLow", pool="churning client"}', value: 1}

  - name: queues
    interval: 1m
    input_series:
      - {series: 'basin_dispatch_jobs_for_worker{pool="sound"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_order{pool="sound"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_limit{pool="sound"}', values: 9x60}
      - {series: 'basin_dispatch_jobs_running{pool="sound"}', values: 1x60}
      - {series: 'basin_dispatch_jobs_succeeded_total{pool="sound"}', values: 0+600x60}
      - {series: 'basin_dispatch_jobs_failed_total{pool="sound"}', values: 0+1x60}
      - {series: 'basin_dispatch_retries_total{pool="sound"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_retry{pool="sound"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_worker{pool="retrying"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_order{pool="retrying"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_limit{pool="retrying"}', values: 9x60}
      - {series: 'basin_dispatch_jobs_running{pool="retrying"}', values: 1x60}
      - {series: 'basin_dispatch_jobs_succeeded_total{pool="retrying"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_failed_total{pool="retrying"}', values: 0x60}
      - {series: 'basin_dispatch_retries_total{pool="retrying"}', values: 0+60x60}
      - {series: 'basin_dispatch_jobs_for_retry{pool="retrying"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_worker{pool="stuck"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_order{pool="stuck"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_limit{pool="stuck"}', values: 9x60}
      - {series: 'basin_dispatch_jobs_running{pool="stuck"}', values: 1x60}
      - {series: 'basin_dispatch_jobs_succeeded_total{pool="stuck"}', values: 7x60}
      - {series: 'basin_dispatch_jobs_failed_total{pool="stuck"}', values: 0x60}
      - {series: 'basin_dispatch_retries_total{pool="stuck"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_retry{pool="stuck"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_for_worker{pool="starved"}', values: 99x60}
      - {series: 'basin_dispatch_jobs_succeeded_total{pool="starved"}', values: 0+600x60}
      - {series: 'basin_dispatch_callers_waiting{pool="blocking"}', values: 3x60}
      - {series: 'basin_dispatch_jobs_accepted_total{pool="full"}', values: 0+600x60}
      - {series: 'basin_dispatch_jobs_rejected_total{pool="full"}', values: 0+60x60}
      - {series: 'basin_dispatch_jobs_succeeded_total{pool="failing"}', values: 0+600x60}
      - {series: 'basin_dispatch_jobs_failed_total{pool="failing"}', values: 0+60x60}
      - {series: 'basin_dispatch_jobs_panicked_total{pool="stopped"}', values: 0x60}
      - {series: 'basin_dispatch_jobs_dropped_total{pool="stopped"}', values: 0x56 9x3}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinQueueStuck", pool="stuck"}', value: 1}
          - {labels: '{alertname="BasinQueueSaturated", pool="starved"}', value: 1}
          - {labels: '{alertname="BasinQueueSaturated", pool="blocking"}', value: 1}
          - {labels: '{alertname="BasinJobsRefused", pool="full"}', value: 1}
          - {labels: '{alertname="BasinJobsFail", pool="failing"}', value: 1}
          - {labels: '{alertname="BasinJobsFail", pool="stopped"}', value: 1}

  - name: batchers
    interval: 1m
    input_series:
      - {series: 'basin_batcher_items_pending{pool="sound"}', values: 9x60}
      - {series: 'basin_batcher_items_flushed_total{pool="sound"}', values: 0+6000x60}
      - {series: 'basin_batcher_items_failed_total{pool="sound"}', values: 0x60}
      - {series: 'basin_batcher_batches_total{pool="sound"}', values: 0+600x60}
      - {series: 'basin_batcher_items_pending{pool="seldom"}', values: 9x60}
      - {series: 'basin_batcher_items_flushed_total{pool="seldom"}', values: 0x50 9x9}
      - {series: 'basin_batcher_items_failed_total{pool="seldom"}', values: 0x60}
      - {series: 'basin_batcher_batches_total{pool="seldom"}', values: 0x50 1x9}
      - {series: 'basin_batcher_items_pending{pool="failing"}', values: 9x60}
      - {series: 'basin_batcher_items_flushed_total{pool="failing"}', values: 0+6000x60}
      - {series: 'basin_batcher_items_failed_total{pool="failing"}', values: 0x56 9x3}
      - {series: 'basin_batcher_batches_total{pool="failing"}', values: 0+600x60}
      - {series: 'basin_batcher_items_pending{pool="stuck"}', values: 9x60}
      - {series: 'basin_batcher_items_flushed_total{pool="stuck"}', values: 7x60}
      - {series: 'basin_batcher_items_failed_total{pool="stuck"}', values: 0x60}
      - {series: 'basin_batcher_batches_total{pool="stuck"}', values: 1x60}
      - {series: 'basin_batcher_items_pending{pool="tiny"}', values: 1x60}
      - {series: 'basin_batcher_items_flushed_total{pool="tiny"}', values: 0+600x60}
      - {series: 'basin_batcher_items_failed_total{pool="tiny"}', values: 0x60}
      - {series: 'basin_batcher_batches_total{pool="tiny"}', values: 0+600x60}
    promql_expr_test:
      - expr: count by (alertname, pool) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - {labels: '{alertname="BasinBatchesFail", pool="failing"}', value: 1}
          - {labels: '{alertname="BasinBatcherStuck", pool="stuck"}', value: 1}
          - {labels: '{alertname="BasinBatchesTooSmall", pool="tiny"}', value: 1}
