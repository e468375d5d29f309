# For `promtool test rules`. Each fault shows on two watchers, and must raise one alert.
rule_files: [../../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a busy installation with nothing wrong
    interval: 1m
    input_series:
      - {series: 'batchyard_redis_up{job="j",instance="a"}', values: 1x60}
      - {series: 'batchyard_redis_up{job="j",instance="cut-off"}', values: 0x60}
      - {series: 'batchyard_controller_synced{job="j",controller="jobs"}', values: 1x57 0 0 0}
      - {series: 'batchyard_mailbox_age_seconds{job="j",instance="a",controller="jobs"}', values: 40x60}
      - {series: 'batchyard_mailbox_age_seconds{job="j",instance="b",controller="jobs"}', values: 40x60}
      - {series: 'batchyard_failing_keys{job="j",controller="jobs"}', values: 0x55 1x4}
      - {series: 'batchyard_tick_lateness_seconds{job="j"}', values: 1x60}
      - {series: 'batchyard_overdue_schedules{job="j",schedule_namespace="n"}', values: _x40 1x19}
      - {series: 'batchyard_api_requests_total{job="j",verb="PUT",code="200"}', values: 0+100x60}
      - {series: 'batchyard_api_requests_total{job="j",verb="PUT",code="500"}', values: 0+4x60}
      - {series: 'batchyard_api_requests_total{job="j",verb="PUT",code="409"}', values: 0+10x60}
      - {series: 'batchyard_api_requests_total{job="j",verb="PROXY",code="503"}', values: 0+99x60}
      - {series: 'kueue_pending_workloads{job="j",cluster_queue="full"}', values: 9x60}
      - {series: 'kueue_cluster_queue_status{job="j",cluster_queue="full",status="pending"}', values: 0x60}
      - {series: 'kueue_pending_workloads{job="j",cluster_queue="unused"}', values: 0x60}
      - {series: 'kueue_cluster_queue_status{job="j",cluster_queue="unused",status="pending"}', values: 1x60}
      - {series: 'kueue_reserving_active_workloads{job="j",cluster_queue="draining"}', values: 1x60}
      - {series: 'kueue_cluster_queue_status{job="j",cluster_queue="draining",status="terminating"}', values: 1x60}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: no watcher
    interval: 1m
    input_series:
      - {series: 'batchyard_redis_up{job="j"}', values: 1 1 stale}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: [{labels: '{alertname="BatchyardDown"}', value: 1}]

  - name: no Redis, beside an installation that has one
    interval: 1m
    input_series:
      - {series: 'batchyard_redis_up{job="j",instance="a"}', values: 0x5}
      - {series: 'batchyard_redis_up{job="j",instance="b"}', values: 0x5}
      - {series: 'batchyard_redis_up{job="other",instance="a"}', values: 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="BatchyardRedisDown"}', value: 1}]

  - name: every other fault
    interval: 1m
    input_series:
      - {series: 'batchyard_redis_up{job="j",instance="a"}', values: 1x40}
      - {series: 'batchyard_controller_synced{job="j",instance="a",controller="jobs"}', values: 0x40}
      - {series: 'batchyard_controller_synced{job="j",instance="b",controller="jobs"}', values: 0x40}
      - {series: 'batchyard_mailbox_age_seconds{job="j",instance="a",controller="jobs"}', values: 0+60x40}
      - {series: 'batchyard_mailbox_age_seconds{job="j",instance="b",controller="jobs"}', values: 1+60x40}
      - {series: 'batchyard_failing_keys{job="j",instance="a",controller="jobs"}', values: 1x40}
      - {series: 'batchyard_failing_keys{job="j",instance="b",controller="jobs"}', values: 1x40}
      - {series: 'batchyard_tick_lateness_seconds{job="j",instance="a"}', values: 0+60x40}
      - {series: 'batchyard_tick_lateness_seconds{job="j",instance="b"}', values: 1+60x40}
      - {series: 'batchyard_overdue_schedules{job="j",instance="a",schedule_namespace="n"}', values: 2x40}
      - {series: 'batchyard_overdue_schedules{job="j",instance="b",schedule_namespace="n"}', values: 2x40}
      - {series: 'batchyard_api_requests_total{job="j",instance="a",verb="PUT",code="200"}', values: 0+90x40}
      - {series: 'batchyard_api_requests_total{job="j",instance="b",verb="PUT",code="200"}', values: 0+90x40}
      - {series: 'batchyard_api_requests_total{job="j",instance="a",verb="GET",code="none"}', values: 0+10x40}
      - {series: 'batchyard_api_requests_total{job="j",instance="b",verb="GET",code="none"}', values: 0+10x40}
      - {series: 'kueue_pending_workloads{job="j",instance="a",cluster_queue="q"}', values: 1x40}
      - {series: 'kueue_pending_workloads{job="j",instance="b",cluster_queue="q"}', values: 1x40}
      - {series: 'kueue_cluster_queue_status{job="j",instance="a",cluster_queue="q",status="pending"}', values: 1x40}
      - {series: 'kueue_cluster_queue_status{job="j",instance="b",cluster_queue="q",status="pending"}', values: 1x40}
      - {series: 'kueue_reserving_active_workloads{job="j",instance="a",cluster_queue="r"}', values: 0x40}
      - {series: 'kueue_reserving_active_workloads{job="j",instance="b",cluster_queue="r"}', values: 0x40}
      - {series: 'kueue_cluster_queue_status{job="j",instance="a",cluster_queue="r",status="terminating"}', values: 1x40}
      - {series: 'kueue_cluster_queue_status{job="j",instance="b",cluster_queue="r",status="terminating"}', values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="BatchyardControllerNotSynced"}', value: 1}
          - {labels: '{alertname="BatchyardWorkersBehind"}', value: 1}
          - {labels: '{alertname="BatchyardKeysFailing"}', value: 1}
          - {labels: '{alertname="BatchyardApiErrors"}', value: 1}
          - {labels: '{alertname="BatchyardTicksLate"}', value: 1}
          - {labels: '{alertname="BatchyardScheduleWithoutSuccess"}', value: 1}
          - {labels: '{alertname="BatchyardQueueInactive"}', value: 1}
          - {labels: '{alertname="BatchyardQueueStuckDeleting"}', value: 1}
    alert_rule_test:
      - alertname: BatchyardScheduleWithoutSuccess
        eval_time: 31m
        exp_alerts:
          - exp_labels: {job: j, schedule_namespace: "n", severity: warning}
            exp_annotations:
              summary: 2 schedule(s) in n with no recent success.
              description: >-
                `batchyard schedules -n n` marks them as overdue, and with a name it shows what
                became of each run. Fix the cause and use `batchyard trigger`, or `batchyard suspend`
                a schedule that should not run.
