# Submit this, then run `kubectl get raycluster standing --watch`.
# It is ready once its head and its worker are, and stays until `kubectl delete raycluster standing`.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: standing
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams:
      object-store-memory: "100000000"
    template: &pod
      spec:
        containers:
          - name: ray
            image: docker.io/rayproject/ray:2.61.0
            env:
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
            resources:
              requests: {cpu: 250m, memory: 1Gi}
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      rayStartParams:
        object-store-memory: "100000000"
      template: *pod
