# Run `batchyard submit --wait` on this file, then `batchyard queues`.
# Volcano's Queue appears as the ClusterQueue volcano-analytics, which admitted the job.
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: analytics}
spec:
  capability: {cpu: 200m}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: in-volcano-queue
spec:
  queue: analytics
  tasks:
    - name: main
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [echo, admitted]
              resources: {requests: {cpu: 100m}}
