# Alert rules for Prometheus. They expect delayq to be scraped under the job name "delayq".
# A series with no queue label stands for the queues past metrics-max-queues.
groups:
  - name: delayq
    rules:
      - alert: DelayqDown
        expr: up{job="delayq"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # The lag of the next job would miss one group's backlog, since groups take turns.
      - alert: DelayqQueueLagging
        expr: delayq_queue_oldest_unpaused_seconds > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A job of {{ or $labels.queue "a queue" }} has been ready for {{ $value | humanizeDuration }}'

      - alert: DelayqForgottenPause
        expr: delayq_queue_oldest_ready_seconds > 86400 unless delayq_queue_oldest_unpaused_seconds > 86400
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A pause holds a job of {{ or $labels.queue "a queue" }} that has been ready for over a day'

      - alert: DelayqNoWorker
        expr: delayq_queue_unattended_lag_seconds > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No worker takes the ready jobs of {{ or $labels.queue "a queue" }}'

      - alert: DelayqFailingJobs
        expr: delayq_queue_failing_jobs > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Failing jobs in {{ or $labels.queue "a queue" }}: {{ $value }}'

      - alert: DelayqDeadJobs
        expr: delayq_queue_jobs{state="dead"} > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'Dead jobs in {{ or $labels.queue "a queue" }}: {{ $value }}'

      # A group that a limit or a retry holds back for long raises DelayqQueueLagging.
      - alert: DelayqGroupBlocked
        expr: delayq_queue_groups_blocked > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'A group of {{ or $labels.queue "a queue" }} waits for a dead job to be retried or cancelled'

      - alert: DelayqMissedRuns
        expr: increase(delayq_queue_missed_total[15m]) > 0 or on (job, instance) increase(delayq_missed_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: 'Periodic jobs of {{ or $labels.queue "a queue" }} have missed runs'

      # The server works out each schedule's periods, and gives 0 for one that is paused.
      - alert: DelayqScheduleOverdue
        expr: delayq_schedule_overdue_seconds > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.id }} of {{ $labels.queue }} has not succeeded in two periods"

      - alert: DelayqDiskFull
        expr: max_over_time(delayq_log_disk_full[2m]) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} refuses new jobs, as its disk is full"

      - alert: DelayqPayloadDiskFailing
        expr: delayq_payloads_refused > 0 or delayq_payloads_unreadable > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot write payloads to its disk, or read them back"

      - alert: DelayqSlowCommits
        expr: histogram_quantile(0.9, rate(delayq_commit_duration_seconds_bucket[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A tenth of the commits of {{ $labels.instance }} take over half a second"

      # A commit that never ends is in no histogram.
      - alert: DelayqLogStalled
        expr: delayq_log_stalled > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is stalled by its disk or its database"

      - alert: DelayqMemoryNearlyFull
        expr: delayq_memory_used_bytes / (delayq_memory_max_bytes > 0) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of maxmemory"

      - alert: DelayqNoLeader
        expr: max by (job, shard) (delayq_leader) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No node serves shard {{ $labels.shard }}"

      - alert: DelayqStandbyBehind
        expr: delayq_standby_lag_seconds > 30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its leader"
