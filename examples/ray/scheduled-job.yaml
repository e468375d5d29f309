# One RayJob that runs every night. Submit this, and `batchyard trigger nightly` runs it now.
# `batchyard schedules nightly` shows the run succeed, and when the next is due.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: nightly
spec:
  schedule: "30 3 * * *"
  timeZone: Europe/Paris
  startingDeadlineSeconds: 3600
  shutdownAfterJobFinishes: true  # Without it, the cluster stays up for the next run.
  entrypoint: echo "the report for $BATCHYARD_SCHEDULED_TIME"
  rayClusterSpec:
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
