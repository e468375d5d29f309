# Run `batchyard submit --wait` on this file. The job gets a cluster, which goes when it has ended.
# `batchyard logs NAME` then says that the squares add up to 285.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: squares-
spec:
  shutdownAfterJobFinishes: true
  entrypoint: |
    python -c "
    import ray

    @ray.remote
    def square(n):
        return n * n

    print('the squares add up to', sum(ray.get([square.remote(n) for n in range(10)])))
    "
  rayClusterSpec:
    rayVersion: 2.61.0
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # Tasks go to the worker.
        object-store-memory: "100000000"
      template:
        spec:
          containers:
            - &ray
              name: ray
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
        template:
          spec:
            containers: [*ray]
