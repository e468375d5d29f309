# A Deployment and the pod group `pair` share a queue that holds two pods. The group has the higher
# priority, and runs whole. Then two of the three replicas run: see `batchyard explain crawler`.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: standard}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: mixed}
spec:
  namespaceSelector: {}
  preemption: {withinClusterQueue: LowerPriority}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 200m}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: mixed}
spec: {clusterQueue: mixed}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crawler
  labels:
    kueue.x-k8s.io/queue-name: mixed
spec:
  replicas: 3
  selector:
    matchLabels: {app: crawler}
  template:
    metadata:
      labels: {app: crawler}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: docker.io/library/busybox
          command: [sh, -c, "echo crawling; sleep 600"]
          resources: {requests: {cpu: 100m}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-a
  labels:
    kueue.x-k8s.io/queue-name: mixed
    kueue.x-k8s.io/priority-class: urgent
    kueue.x-k8s.io/pod-group-name: pair
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: docker.io/library/busybox
      command: [sh, -c, "echo one of two; sleep 1"]
      resources: {requests: {cpu: 100m}}
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-b
  labels:
    kueue.x-k8s.io/queue-name: mixed
    kueue.x-k8s.io/priority-class: urgent
    kueue.x-k8s.io/pod-group-name: pair
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "2"
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: docker.io/library/busybox
      command: [sh, -c, "echo the other; sleep 1"]
      resources: {requests: {cpu: 100m}}
