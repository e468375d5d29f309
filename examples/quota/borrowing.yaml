# Submit this, and `batchyard queues` shows vision borrowing the quota that speech leaves unused.
# Then `batchyard resume lender`: speech takes its quota back, and the borrower has to wait.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: standard}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  namespaceSelector: {}
  cohortName: lab
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 100m}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  namespaceSelector: {}
  cohortName: lab
  preemption: {reclaimWithinCohort: Any}
  resourceGroups:
    - coveredResources: [cpu]
      flavors:
        - name: standard
          resources:
            - {name: cpu, nominalQuota: 100m}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: vision}
spec: {clusterQueue: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: speech}
spec: {clusterQueue: speech}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: borrower
  labels:
    kueue.x-k8s.io/queue-name: vision
spec:
  tasks:
    - name: main
      replicas: 2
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
  name: lender
  labels:
    kueue.x-k8s.io/queue-name: speech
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
