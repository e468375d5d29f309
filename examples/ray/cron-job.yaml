# A cluster that stays up, and a RayCronJob that makes a RayJob on it every five minutes.
# Submit this and run `batchyard trigger refresh`. `batchyard schedules refresh` shows it succeed.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: shared
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams:
      object-store-memory: "100000000"
    template:
      spec:
        containers:
          - name: ray
            image: docker.io/rayproject/ray:2.61.0
            env:
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
            resources:
              requests: {cpu: 250m, memory: 1Gi}
---
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: refresh
spec:
  schedule: "*/5 * * * *"
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 5
  jobMetadata:
    labels: {team: search}
  jobTemplate:
    submissionMode: HTTPMode
    clusterSelector: {ray.io/cluster: shared}
    entrypoint: echo "refreshing as of $BATCHYARD_SCHEDULED_TIME"
