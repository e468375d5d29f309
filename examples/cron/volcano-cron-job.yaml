# Submit this, and a job runs at the start of each hour. `batchyard trigger hourly` runs one now.
# `batchyard schedules hourly` then lists the run, and `batchyard logs RUN` shows what it printed.
apiVersion: batch.volcano.sh/v1alpha1
kind: CronJob
metadata:
  name: hourly
spec:
  schedule: "@hourly"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      tasks:
        - name: main
          replicas: 1
          template:
            spec:
              restartPolicy: Never
              containers:
                - name: main
                  image: docker.io/library/busybox
                  command: [sh, -c, 'echo "the run for $BATCHYARD_SCHEDULED_TIME"']
