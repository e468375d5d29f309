apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: squares
spec:
  schedule: "@every 5s"
  submissionMode: HTTPMode
  entrypoint: |
    python -c "
    import os, socket, ray

    @ray.remote
    def square(n):
        return n * n, socket.gethostname()

    ray.init(logging_level='error')
    squares, pods = zip(*ray.get([square.remote(n) for n in range(10)]))
    print('run of', os.environ['BATCHYARD_SCHEDULED_TIME'] + ':', sum(squares), 'from', *set(pods))
    "
  rayClusterSpec:
    rayVersion: 2.61.0
    headGroupSpec:
      rayStartParams: {num-cpus: "0", object-store-memory: "100000000"}
      template: &pod
        spec:
          containers:
            - name: ray
              image: docker.io/rayproject/ray:2.61.0
              env:
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              readinessProbe:
                httpGet: {path: /api/healthz, port: 52365}
                periodSeconds: 1
    workerGroupSpecs:
      - groupName: small
        replicas: 1
        rayStartParams: {num-cpus: "1", object-store-memory: "100000000"}
        template: *pod
