# Run `batchyard submit --wait` on this file. The workers never exit, but when the leader's task
# completes, its policy completes the whole job.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: leader-and-workers
spec:
  tasks:
    - name: leader
      replicas: 1
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, "echo leading; sleep 2; echo done"]
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, "trap exit TERM; echo serving; while sleep 1; do :; done"]
