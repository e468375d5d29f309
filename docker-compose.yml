# batchyard in containers, for your own cluster or, with --profile k3s, for a new one.
# It needs a file .env: see docs/install.md.
name: batchyard

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-process: &process
  <<: *confined
  build: .
  init: true
  tmpfs: [/tmp]
  restart: unless-stopped
  env_file: [{path: batchyard.env, required: false}]
  environment: &environment
    BATCHYARD_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379/0
    BATCHYARD_HEALTH_PORT: "8081"
  depends_on:
    redis: {condition: service_healthy}
  healthcheck: &healthcheck
    test:
      - CMD
      - python
      - -c
      - &probe |
        import http.client, sys
        connection = http.client.HTTPConnection("127.0.0.1", sys.argv[1])
        connection.request("GET", sys.argv[2])
        reply = connection.getresponse()
        print(reply.read().decode())
        sys.exit(reply.status != 200)
      - "8081"
      - /readyz
    interval: 10s
    timeout: 5s
    start_period: 2m

# Only install, watch and the workers get the cluster's credentials.
x-client: &client
  <<: *process
  environment: &client-environment
    <<: *environment
    KUBECONFIG: /kube/config
    BATCHYARD_KUEUE_CONFIG: ${KUEUE_CONFIG_FILE:+/given/kueue.yaml}
    BATCHYARD_JOB_KINDS: ${JOB_KINDS_FILE:+/given/job-kinds.yaml}
  volumes:
    - kube:/kube:ro
    - type: bind
      source: ${KUEUE_CONFIG_FILE:-/dev/null}
      target: /given/kueue.yaml
      read_only: true
      bind: {create_host_path: false}
    - type: bind
      source: ${JOB_KINDS_FILE:-/dev/null}
      target: /given/job-kinds.yaml
      read_only: true
      bind: {create_host_path: false}
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    redis: {condition: service_healthy}
    install: {condition: service_completed_successfully}

services:
  redis:
    <<: *confined
    image: docker.io/valkey/valkey:8.1-alpine
    user: "999"
    restart: unless-stopped
    command: [valkey-server, --requirepass, "${REDIS_PASSWORD}", --save, "", --maxmemory-policy, noeviction, --hz, "4"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD, valkey-cli, -e, ping]
      interval: 5s

  # A kubeconfig is private to its owner, and its 127.0.0.1 is not a container's. This makes a copy
  # that works, as root with no network and no other power than to read the original.
  kubeconfig:
    <<: *confined
    build: .
    user: "0"
    cap_add: [DAC_OVERRIDE]
    network_mode: none
    command: [python, -m, batchyard.compose, /given/kubeconfig, /k3s/k3s/k3s.yaml, /kube/config]
    volumes:
      - type: bind
        source: ${KUBECONFIG_FILE:-/dev/null}
        target: /given/kubeconfig
        read_only: true
        bind: {create_host_path: false}
      - k3s-config:/k3s:ro
      - kube:/kube
    depends_on:
      k3s: {condition: service_healthy, required: false}

  install:
    <<: *client
    command: [batchyard, install]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      kubeconfig: {condition: service_completed_successfully}

  watch:
    <<: *client
    command: [batchyard, watch]
    environment:
      <<: *client-environment
      BATCHYARD_METRICS_PORT: "8080"
    # On a free port, so that it can be scaled: ask `docker compose port watch 8080`.
    ports: ["127.0.0.1::8080"]

  worker:
    <<: *client
    command: [celery, -A, workers, worker]
    deploy: {replicas: 2}

  beat:
    <<: *process
    command: [celery, -A, beat, beat]

  flower:
    <<: *process
    command: [celery, -A, workers, flower]
    environment:
      <<: *environment
      FLOWER_BASIC_AUTH: admin:${FLOWER_PASSWORD:?set it in .env, to letters and digits}
      FLOWER_ADDRESS: 0.0.0.0
      FLOWER_PORT: "5555"
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, *probe, "5555", /healthcheck]

  k3s:
    profiles: [k3s]
    image: docker.io/rancher/k3s:v1.34.6-k3s1
    privileged: true
    hostname: k3s
    restart: unless-stopped
    command:
      - server
      - --disable=traefik,servicelb,metrics-server
      # With these, a queued batch/v1 Job is suspended at birth.
      - --kube-apiserver-arg=feature-gates=MutatingAdmissionPolicy=true
      - --kube-apiserver-arg=runtime-config=admissionregistration.k8s.io/v1beta1=true
    tmpfs: [/run, /var/run]
    volumes: ["k3s-config:/etc/rancher", "k3s-data:/var/lib/rancher/k3s"]
    ports: ["127.0.0.1:6443:6443"]
    healthcheck:
      # The last thing that a first pod needs.
      test: [CMD, kubectl, get, serviceaccount, default]
      interval: 5s
      start_period: 3m

volumes:
  kube:
  k3s-config:
  k3s-data:
