# Run `batchyard submit --wait` on this file, with `batchyard queues --watch` beside it.
# A Volcano Job and a batch/v1 Job share a queue with room for one, so they run in turn.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: standard}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: shared}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 100m}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: shared}
spec: {clusterQueue: shared}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: queued-volcano
  labels:
    kueue.x-k8s.io/queue-name: shared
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
              command: [sleep, "2"]
              resources: {requests: {cpu: 100m}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: queued-batch
  labels:
    kueue.x-k8s.io/queue-name: shared
spec:
  suspend: true  # Admission unsets it.
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: docker.io/library/busybox
          command: [sleep, "2"]
          resources: {requests: {cpu: 100m}}
