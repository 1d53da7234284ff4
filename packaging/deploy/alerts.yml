# Prometheus rules for `ckscope watch`. Events are found by their timestamps: increase() misses the
# first failure of a series, and would repeat old ones after a restart.
groups:
  - name: ckscope
    rules:
      - alert: CkscopeOperationFailed
        expr: time() - ckscope_last_failure_timestamp_seconds < 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.action }} did not succeed: {{ $labels.cause }}"
          description: "`ckscope report` on the spool gives the cause and its remedy."
      - alert: CkscopeTransitionFailed
        expr: time() - ckscope_last_transition_timestamp_seconds{status!="ok"} < 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "`ckscope {{ $labels.command }}` did not succeed"
          description: "`ckscope status PID` shows the state in which it left the ranks."
      - alert: CkscopeOperationHung
        expr: ckscope_operations_hung > 0
        labels: {severity: critical}
        annotations:
          summary: "A {{ $labels.action }} hangs in its {{ $labels.phase }} phase"
          description: "`ckscope report` on the spool names its last call."
      - alert: CkscopeOperationSlow
        expr: >
          ckscope_last_operation_duration_seconds{action=~"checkpoint|restore"}
            > 2 * quantile_over_time(0.5, ckscope_last_operation_duration_seconds[1d])
          and time() - ckscope_last_operation_timestamp_seconds < 3600
        labels: {severity: info}
        annotations:
          summary: "The last {{ $labels.action }} took over twice the day's median"
          description: "`ckscope report --history` on the spool shows when that began."
      - alert: CkscopeStoreProblem
        expr: time() - ckscope_last_store_problem_timestamp_seconds < 15 * 60
        labels: {severity: warning}
        annotations:
          summary: "The store had a problem: {{ $labels.problem }}"
          description: "`ckscope report` on the spool names the file and the remedy."
      - alert: CkscopeEventsLost
        expr: ckscope_lost_events_total > min_over_time(ckscope_lost_events_total[15m])
        labels: {severity: warning}
        annotations:
          summary: "Events were lost, so the metrics may miss operations"
          description: "See whether the spool's disk is full, or its files are being removed."
      - alert: CkscopeSpoolUnreadable
        expr: ckscope_spool_readable == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The spool, or a file in it, cannot be read"
          description: "The log of `ckscope watch` names it. Run that as the servers' user."
      - alert: CkscopeSpoolOverLimit
        expr: ckscope_spool_bytes > ckscope_spool_limit_bytes
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "The spool stays larger than --keep"
          description: "Its files are in use, or may not be deleted. Allow 32 MiB for each rank."
      - alert: CkscopeWatchDown
        expr: up{job="ckscope"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "`ckscope watch` does not answer"
          description: "The servers are still traced, and it counts their spool when it is back."
