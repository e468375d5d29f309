# Submit this, and the job routine fills the queue. Then `batchyard resume urgent`: it preempts
# routine, as `batchyard explain routine` tells. After `batchyard delete urgent`, routine runs again.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: standard}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: production}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 100m}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: production}
spec: {clusterQueue: production}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: routine
  labels:
    kueue.x-k8s.io/queue-name: production
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sleep, "600"]
              resources: {requests: {cpu: 100m}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: urgent
  labels:
    kueue.x-k8s.io/queue-name: production
    kueue.x-k8s.io/priority-class: urgent
spec:
  suspend: true
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sleep, "600"]
              resources: {requests: {cpu: 100m}}
