image:
  # Required. No image is published: build the Dockerfile, and push it where the cluster can pull.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The namespaces to serve, or all if empty. They must exist: workers get their rights in each.
namespaces: []
# Any of the workers' queues below but ticks. A pool that is left without work is not deployed.
disabledControllers: []

# Environment variables for every process, such as BATCHYARD_FAIR_SHARING: true.
settings: {}

# Kueue's Configuration: its fields, or the whole file by --set-file kueueConfig=FILE.
kueueConfig:

# Your own kinds of job to queue, each described as in docs/job-kinds.md.
jobKinds: []

install:
  # Runs `batchyard install` before each install and upgrade. Its rights last only while it runs.
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 128Mi}

watch:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 160Mi}

# One Deployment for each pool. Every queue needs a pool; set a pool to null to remove it.
workers:
  jobs:
    queues: [jobs, cronjobs, volcano-queues, batch]
    replicas: 2
    concurrency: 4
    resources:
      requests: {cpu: 200m, memory: 384Mi}
  ray:
    queues: [rayclusters, rayjobs, raycronjobs]
    replicas: 2
    concurrency: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  # Admission takes one process at a time, which leaves the other free for ticks.
  quota:
    queues: [quota, ticks]
    replicas: 2
    concurrency: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}

beat:
  replicas: 2
  resources:
    requests: {cpu: 10m, memory: 96Mi}

flower:
  enabled: false
  # A Secret with the key `password`, for the user `admin`. By default, one is generated once.
  passwordSecret: ""
  resources:
    requests: {cpu: 50m, memory: 160Mi}

# One Valkey with no disk. After a restart, batchyard rebuilds it from Kubernetes.
redis:
  enabled: true
  image: docker.io/valkey/valkey:8.1-alpine
  # Set it to null where the cluster assigns user ids.
  runAsUser: 999
  # A Secret with the key `password`, of letters and digits. By default, one is generated once.
  passwordSecret: ""
  resources:
    requests: {cpu: 100m, memory: 128Mi}

# Your own Redis, with redis.enabled: false.
externalRedis:
  # A Secret with the key `url`, and `sentinel-password` if the Sentinels have one.
  urlSecret: ""
  # Each as HOST:PORT.
  sentinels: []
  # A Secret with the key `ca.crt`.
  caSecret: ""
  # A Secret with the keys `tls.crt` and `tls.key`.
  certificateSecret: ""

networkPolicy:
  # Only batchyard's pods reach Redis, and only these peers reach anything else.
  enabled: true
  metricsFrom: []
  flowerFrom: []

userRoles:
  # Whoever may view or edit a namespace may then view or edit its jobs.
  aggregate: true

# Labels for every object of the chart, such as one that a policy requires of the install Job.
commonLabels: {}

# For all of the chart's pods.
pods:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # Choose one above your jobs', so that no job preempts the processes that run it.
  priorityClassName: ""
