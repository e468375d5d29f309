# A gang whose two pods, of eight GPUs each, are admitted only when one rack has room for both.
# On the nodes of nodes.yaml, run `batchyard submit --wait examples/placement/one-rack.yaml`.
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata:
  name: racks
spec:
  levels:
    - nodeLabel: example.com/block
    - nodeLabel: example.com/rack
    - nodeLabel: kubernetes.io/hostname
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: gpu
spec:
  nodeLabels: {example.com/pool: gpu}
  topologyName: racks
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: training
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu]
      flavors:
        - name: gpu
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 64}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: training
spec:
  clusterQueue: training
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: one-rack
spec:
  queue: training
  networkTopology: {mode: hard, highestTierName: example.com/rack}
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, 'echo "running on $NODE"']
              resources:
                limits: {nvidia.com/gpu: 8}
              env:
                - name: NODE
                  valueFrom:
                    fieldRef: {fieldPath: spec.nodeName}
