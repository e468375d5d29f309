# Prometheus alert rules for batchyard.
#
# Every watch process serves the same figures, so each rule takes the maximum over them and never
# their sum. The label `job` keeps installations apart.
groups:
  - name: batchyard
    rules:
      - alert: BatchyardDown
        expr: absent(batchyard_redis_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No batchyard watch process is being scraped.
          description: >-
            Without one, no job starts, retries or ends; running pods go on. Run `batchyard doctor`.
            If the watch processes are alive, check BATCHYARD_METRICS_PORT and that Prometheus can
            reach it.

      - alert: BatchyardRedisDown
        expr: max by (job) (batchyard_redis_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: batchyard cannot use Redis.
          description: >-
            No job starts, retries or ends; running pods go on. The watch processes log the cause.
            Bring Redis back, empty if need be, and batchyard rebuilds it from Kubernetes.

      - alert: BatchyardControllerNotSynced
        expr: max by (job, controller) (batchyard_controller_synced) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The controller {{ $labels.controller }} cannot list its kinds, and does nothing.
          description: >-
            The watch processes log the cause, which is usually a missing or foreign CRD, missing
            rights, or an API server out of reach. `batchyard doctor` gives the fix.

      - alert: BatchyardWorkersBehind
        expr: max by (job, controller) (batchyard_mailbox_age_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Work for {{ $labels.controller }} waits over a minute for a worker.
          description: >-
            If batchyard_turns_total stands still, start a worker for the Celery queue
            batchyard.{{ $labels.controller }}. If turns are slow, look at the API server and at
            BATCHYARD_API_REQUESTS_PER_SECOND. Otherwise add workers.

      - alert: BatchyardKeysFailing
        expr: max by (job, controller) (batchyard_failing_keys) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The controller {{ $labels.controller }} keeps failing on {{ $value }} object(s).
          description: >-
            Other objects are not held up. `kubectl get events -A --field-selector
            reason=SyncFailed` names each, with the error, and so does "a turn failed" in the
            workers' logs. Remove the cause, and the object is retried within 30 seconds.

      # PROXY requests are answered by Ray's dashboards, and 403 is also how a ResourceQuota says no.
      - alert: BatchyardApiErrors
        expr: |
          sum by (job) (max by (job, verb, code) (
            rate(batchyard_api_requests_total{verb!="PROXY", code=~"401|429|5..|none"}[5m])))
          /
          sum by (job) (max by (job, verb, code) (
            rate(batchyard_api_requests_total{verb!="PROXY"}[5m])))
          > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of batchyard's API requests fail."
          description: >-
            Look at batchyard_api_requests_total by code. For 429, set
            BATCHYARD_API_REQUESTS_PER_SECOND or raise batchyard's share in API Priority and
            Fairness. For 401, renew its credentials. For 5xx or none, check the API server, its
            admission webhooks and the network.

      - alert: BatchyardTicksLate
        expr: max by (job) (batchyard_tick_lateness_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A tick has been due for {{ $value | humanizeDuration }}, so no schedule runs.
          description: >-
            Check that beat is running, and that a worker serves the Celery queue batchyard.ticks.
            Each schedule then runs its latest missed tick, unless startingDeadlineSeconds has passed.

      - alert: BatchyardScheduleWithoutSuccess
        expr: max by (job, schedule_namespace) (batchyard_overdue_schedules) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} schedule(s) in {{ $labels.schedule_namespace }} with no recent success."
          description: >-
            `batchyard schedules -n {{ $labels.schedule_namespace }}` marks them as overdue, and
            with a name it shows what became of each run. Fix the cause and use `batchyard trigger`,
            or `batchyard suspend` a schedule that should not run.

      - alert: BatchyardQueueInactive
        expr: |
          max by (job, cluster_queue) (kueue_pending_workloads) > 0
          and max by (job, cluster_queue) (kueue_cluster_queue_status{status="pending"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ClusterQueue {{ $labels.cluster_queue }} admits nothing, and work waits in it.
          description: >-
            The condition Active in `kubectl describe clusterqueue {{ $labels.cluster_queue }}` says
            why. Create the flavor or admission check that it lacks, or lift its stopPolicy.

      - alert: BatchyardQueueStuckDeleting
        expr: |
          max by (job, cluster_queue) (kueue_cluster_queue_status{status="terminating"}) == 1
          and max by (job, cluster_queue) (kueue_reserving_active_workloads) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ClusterQueue {{ $labels.cluster_queue }} is deleted and empty, but stays.
          description: >-
            `kubectl get clusterqueue {{ $labels.cluster_queue }} -o yaml` lists its finalizers. If
            kueue.x-k8s.io/resource-in-use is among them, look for refused writes in the log of the
            worker that serves batchyard.quota. Any other is for its own controller to remove.
