# For promtool test rules. Each rule fires for the series in trouble, and not for its neighbour.
rule_files: [../../conf/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="delayq",instance="a"}', values: 0x20 }
      - { series: 'up{job="delayq",instance="b"}', values: 1 0 1x18 }
      - { series: 'delayq_queue_oldest_unpaused_seconds{queue="stuck"}', values: 0+60x20 }
      - { series: 'delayq_queue_unattended_lag_seconds{queue="stuck"}', values: 0+60x20 }
      - { series: 'delayq_queue_oldest_unpaused_seconds{queue="polled"}', values: 5x20 }
      - { series: 'delayq_queue_unattended_lag_seconds{queue="polled"}', values: 5x20 }
      - { series: "delayq_queue_oldest_unpaused_seconds", values: 90x20 }
      - { series: 'delayq_queue_oldest_ready_seconds{queue="forgotten"}', values: 90000+60x20 }
      - { series: 'delayq_queue_oldest_unpaused_seconds{queue="forgotten"}', values: 1x20 }
      - { series: 'delayq_queue_oldest_ready_seconds{queue="paused"}', values: 3600+60x20 }
      - { series: 'delayq_queue_oldest_unpaused_seconds{queue="paused"}', values: 0x20 }
      - { series: 'delayq_queue_oldest_ready_seconds{queue="slow"}', values: 0x12 90000x7 }
      - { series: 'delayq_queue_oldest_unpaused_seconds{queue="slow"}', values: 0x12 90000x7 }
      - { series: "delayq_queue_unattended", values: 1x20 }
      - { series: "delayq_queue_unattended_lag_seconds", values: 2x20 }
      - { series: 'delayq_queue_failing_jobs{queue="mail"}', values: 2x20 }
      - { series: 'delayq_queue_failing_jobs{queue="well"}', values: 1x5 0 1x13 }
      - { series: 'delayq_queue_jobs{queue="mail",state="dead"}', values: 3x20 }
      - { series: 'delayq_queue_jobs{queue="mail",state="ready"}', values: 9x20 }
      - { series: 'delayq_queue_jobs{queue="well",state="dead"}', values: 0x20 }
      - { series: 'delayq_queue_groups_blocked{queue="ledger"}', values: 1x20 }
      - { series: 'delayq_queue_groups_held{queue="ledger"}', values: 1x20 }
      - { series: 'delayq_queue_groups_blocked{queue="limited"}', values: 0x20 }
      - { series: 'delayq_queue_groups_held{queue="limited"}', values: 7x20 }
      - { series: 'delayq_queue_missed_total{instance="a",queue="reports"}', values: 0+1x20 }
      - { series: 'delayq_missed_total{instance="a"}', values: 0+1x20 }
      - { series: 'delayq_missed_total{instance="b"}', values: 0+1x20 }
      - { series: 'delayq_missed_total{instance="c"}', values: 7x20 }
      - { series: 'delayq_schedule_overdue_seconds{queue="reports",id="nightly"}', values: 0 0+60x19 }
      - { series: 'delayq_schedule_overdue_seconds{queue="reports",id="well"}', values: 0x20 }
      - { series: 'delayq_schedule_overdue_seconds{queue="reports",id="recovers"}', values: 0x8 20 80 0x9 }
      - { series: 'delayq_schedule_overdue_seconds{queue="reports",id="then-paused"}', values: 60+60x8 0x11 }
      - { series: 'delayq_log_disk_full{instance="a"}', values: 1 0 1 0 1 0 1 0 1 0 1 }
      - { series: 'delayq_log_disk_full{instance="b"}', values: 0x20 }
      - { series: 'delayq_payloads_refused{instance="a"}', values: 0x20 }
      - { series: 'delayq_payloads_unreadable{instance="a"}', values: 3x20 }
      - { series: 'delayq_payloads_refused{instance="b"}', values: 0x20 }
      - { series: 'delayq_memory_used_bytes{instance="a"}', values: 95x20 }
      - { series: 'delayq_memory_max_bytes{instance="a"}', values: 100x20 }
      - { series: 'delayq_memory_used_bytes{instance="b"}', values: 95x20 }
      - { series: 'delayq_memory_max_bytes{instance="b"}', values: 0x20 }
      - { series: 'delayq_leader{instance="a",shard="0"}', values: 1x20 }
      - { series: 'delayq_leader{instance="b",shard="0"}', values: 0x20 }
      - { series: 'delayq_leader{instance="c",shard="1"}', values: 0x20 }
      - { series: 'delayq_standby_lag_seconds{instance="b"}', values: 0.1x20 }
      - { series: 'delayq_standby_lag_seconds{instance="c"}', values: 45x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="a",le="0.5"}', values: 0+50x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="a",le="1"}', values: 0+100x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="a",le="+Inf"}', values: 0+100x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="b",le="0.5"}', values: 0+99x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="b",le="1"}', values: 0+100x20 }
      - { series: 'delayq_commit_duration_seconds_bucket{instance="b",le="+Inf"}', values: 0+100x20 }
      - { series: 'delayq_log_stalled{instance="a"}', values: 1x20 }
      - { series: 'delayq_log_stalled{instance="b"}', values: 0x9 1 0x9 }
    alert_rule_test:
      - { eval_time: 3m, alertname: DelayqQueueLagging, exp_alerts: [] }
      - eval_time: 10m
        alertname: DelayqDown
        exp_alerts:
          - exp_labels: { severity: critical, job: delayq, instance: a }
            exp_annotations: { summary: a does not answer }
      - eval_time: 10m
        alertname: DelayqQueueLagging
        exp_alerts:
          - exp_labels: { severity: warning, queue: stuck }
            exp_annotations: { summary: A job of stuck has been ready for 10m 0s }
          - exp_labels: { severity: warning }
            exp_annotations: { summary: A job of a queue has been ready for 1m 30s }
      - eval_time: 20m
        alertname: DelayqForgottenPause
        exp_alerts:
          - exp_labels: { severity: warning, queue: forgotten }
            exp_annotations: { summary: A pause holds a job of forgotten that has been ready for over a day }
      - eval_time: 10m
        alertname: DelayqNoWorker
        exp_alerts:
          - exp_labels: { severity: critical, queue: stuck }
            exp_annotations: { summary: No worker takes the ready jobs of stuck }
      - eval_time: 20m
        alertname: DelayqFailingJobs
        exp_alerts:
          - exp_labels: { severity: warning, queue: mail }
            exp_annotations: { summary: "Failing jobs in mail: 2" }
      - eval_time: 10m
        alertname: DelayqDeadJobs
        exp_alerts:
          - exp_labels: { severity: warning, queue: mail, state: dead }
            exp_annotations: { summary: "Dead jobs in mail: 3" }
      - eval_time: 10m
        alertname: DelayqGroupBlocked
        exp_alerts:
          - exp_labels: { severity: critical, queue: ledger }
            exp_annotations: { summary: A group of ledger waits for a dead job to be retried or cancelled }
      - eval_time: 10m
        alertname: DelayqMissedRuns
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, queue: reports }
            exp_annotations: { summary: Periodic jobs of reports have missed runs }
          - exp_labels: { severity: warning, instance: b }
            exp_annotations: { summary: Periodic jobs of a queue have missed runs }
      - eval_time: 10m
        alertname: DelayqScheduleOverdue
        exp_alerts:
          - exp_labels: { severity: warning, queue: reports, id: nightly }
            exp_annotations: { summary: nightly of reports has not succeeded in two periods }
      - eval_time: 10m
        alertname: DelayqDiskFull
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a refuses new jobs, as its disk is full" }
      - eval_time: 10m
        alertname: DelayqPayloadDiskFailing
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: "a cannot write payloads to its disk, or read them back" }
      - eval_time: 10m
        alertname: DelayqSlowCommits
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: A tenth of the commits of a take over half a second }
      - eval_time: 10m
        alertname: DelayqLogStalled
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations: { summary: a is stalled by its disk or its database }
      - eval_time: 10m
        alertname: DelayqMemoryNearlyFull
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: a uses 95% of maxmemory }
      - eval_time: 10m
        alertname: DelayqNoLeader
        exp_alerts:
          - exp_labels: { severity: critical, shard: "1" }
            exp_annotations: { summary: No node serves shard 1 }
      - eval_time: 10m
        alertname: DelayqStandbyBehind
        exp_alerts:
          - exp_labels: { severity: warning, instance: c }
            exp_annotations: { summary: c is 45s behind its leader }
