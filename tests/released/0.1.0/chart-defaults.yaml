beat:
  replicas: 2
  resources:
    requests: {cpu: 10m, memory: 96Mi}
disabledControllers: []
externalRedis:
  caSecret: ''
  certificateSecret: ''
  sentinels: []
  urlSecret: ''
flower:
  enabled: false
  passwordSecret: ''
  resources:
    requests: {cpu: 50m, memory: 160Mi}
image:
  pullPolicy: IfNotPresent
  pullSecrets: []
  repository: ''
  tag: ''
install:
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 128Mi}
namespaces: []
networkPolicy:
  enabled: true
  flowerFrom: []
  metricsFrom: []
pods:
  affinity: {}
  annotations: {}
  labels: {}
  nodeSelector: {}
  priorityClassName: ''
  tolerations: []
redis:
  enabled: true
  image: valkey/valkey:8.1-alpine
  passwordSecret: ''
  resources:
    requests: {cpu: 100m, memory: 128Mi}
  runAsUser: 999
settings: {}
userRoles: {aggregate: true}
watch:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 160Mi}
workers:
  jobs:
    concurrency: 4
    queues: [jobs, cronjobs, volcano-queues, batch]
    replicas: 2
    resources:
      requests: {cpu: 200m, memory: 384Mi}
  quota:
    concurrency: 2
    queues: [quota, ticks]
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  ray:
    concurrency: 2
    queues: [rayclusters, rayjobs, raycronjobs]
    replicas: 2
    resources:
      requests: {cpu: 100m, memory: 256Mi}
