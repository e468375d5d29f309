etcd: '3.4'
objects:
  /registry/batch.volcano.sh/cronjobs/schedule/cron:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: CronJob
    metadata: {creationTimestamp: '2026-12-29T02:39:55Z', generation: 1, name: cron, namespace: schedule, resourceVersion: '729', uid: bcc21d7e-cd98-4a76-8262-d1a0968174cb}
    spec:
      concurrencyPolicy: Forbid
      failedJobsHistoryLimit: 1
      jobTemplate:
        spec:
          maxRetry: 3
          queue: default
          restartDelaySeconds: 1
          schedulerName: volcano
          suspend: false
          tasks:
          - maxRetry: 3
            name: main
            replicas: 1
            template:
              spec:
                containers:
                - command: ['true']
                  image: none
                  name: app
                restartPolicy: Never
      schedule: '@every 1s'
      successfulJobsHistoryLimit: 3
      suspend: false
    status:
      active:
      - {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: cron-1798511998, namespace: schedule, uid: 84e8a634-2d69-4410-8926-60e85fa47d63}
      batchyard:
        runs:
        - {endTime: '2026-12-29T02:39:56Z', name: cron-1798511996, outcome: Succeeded, scheduledTime: '2026-12-29T02:39:56Z', startTime: '2026-12-29T02:39:56Z', uid: 379e7344-dfe0-47e9-a78d-d8a1558b280b}
        - {endTime: '2026-12-29T02:39:57Z', message: 'task main needs 1 of its pods to succeed, and 0 did; pod cron-1798511997-main-0 failed: container app exited with code 1', name: cron-1798511997, outcome: Failed,
          scheduledTime: '2026-12-29T02:39:57Z', startTime: '2026-12-29T02:39:57Z', uid: 7fba45db-55ed-465e-9efe-f294d8e6bd42}
        - {name: cron-1798511998, outcome: Running, scheduledTime: '2026-12-29T02:39:58Z', startTime: '2026-12-29T02:39:58Z', uid: 84e8a634-2d69-4410-8926-60e85fa47d63}
      lastScheduleTime: '2026-12-29T02:39:58Z'
      lastSuccessfulTime: '2026-12-29T02:39:56Z'
      nextScheduleTime: '2026-12-29T02:39:59Z'
  /registry/batch.volcano.sh/jobs/preempting/train:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', generation: 1, name: train, namespace: preempting, resourceVersion: '547', uid: a4bee662-9c4d-4de1-a5ff-1bb164c885ff}
    spec:
      maxRetry: 3
      queue: main
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 1
        template:
          spec:
            containers:
            - command: ['true']
              image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
            nodeName: node
            restartPolicy: Never
    status:
      batchyard:
        tasks:
          main: {attempt: 1, initialReplicas: 1}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', status: Running}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', status: Pending}
      minAvailable: 1
      state: {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'evicted (Preempted): preempted by Workload preempting/preemptor, of priority 100 in ClusterQueue preempting', phase: Pending, reason: WaitingForQuota}
      terminating: 1
  /registry/batch.volcano.sh/jobs/restarting/train:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', generation: 1, name: train, namespace: restarting, resourceVersion: '516', uid: dae35246-a31d-4957-a908-39833dc8f194}
    spec:
      maxRetry: 3
      policies:
      - {action: RestartJob, event: PodFailed}
      queue: main
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 2
        template:
          spec:
            containers:
            - command: ['true']
              image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
            nodeName: node
            restartPolicy: Never
    status:
      batchyard:
        activeSince: '2026-12-29T02:39:50Z'
        lastRestartCause: 'pod train-main-0 failed: container app exited with code 137'
        tasks:
          main: {attempt: 1, initialReplicas: 2}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', status: Running}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', status: Restarting}
      minAvailable: 2
      retryCount: 1
      runningDuration: 0s
      state: {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'RestartJob, because pod train-main-0 failed: container app exited with code 137', phase: Restarting, reason: PodFailed}
      terminating: 1
      version: 1
  /registry/batch.volcano.sh/jobs/running/train:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {creationTimestamp: '2026-12-29T02:39:48Z', generation: 2, name: train, namespace: running, resourceVersion: '485', uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
    spec:
      maxRetry: 3
      plugins:
        svc: []
      queue: main
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 3
        template:
          spec:
            containers:
            - command: ['true']
              image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
            restartPolicy: Never
    status:
      batchyard:
        activeSince: '2026-12-29T02:39:49Z'
        tasks:
          main: {initialReplicas: 2, seen: 0-2}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:49Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:39:49Z', status: Running}
      controlledResources: {plugin-svc: svc}
      minAvailable: 2
      running: 3
      state: {lastTransitionTime: '2026-12-29T02:39:49Z', message: '3 of 3 pods have started, and minAvailable is 2', phase: Running, reason: MinAvailableReached}
      taskStatusCount:
        main:
          phase: {Running: 3}
  /registry/batch.volcano.sh/jobs/schedule/cron-1798511996:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata:
      annotations: {volcano.sh/cronjob-scheduled-timestamp: '2026-12-29T02:39:56Z'}
      creationTimestamp: '2026-12-29T02:39:56Z'
      generation: 1
      labels: {volcano.sh/cronjob-name: cron}
      name: cron-1798511996
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: CronJob, name: cron, uid: bcc21d7e-cd98-4a76-8262-d1a0968174cb}
      resourceVersion: '711'
      uid: 379e7344-dfe0-47e9-a78d-d8a1558b280b
    spec:
      maxRetry: 3
      queue: default
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 1
        template:
          spec:
            containers:
            - command: ['true']
              env:
              - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:56Z'}
              image: none
              name: app
            restartPolicy: Never
    status:
      batchyard:
        tasks:
          main: {completionHandled: true, initialReplicas: 1, seen: '0', succeeded: '0'}
        withoutQuota: true
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:56Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:39:56Z', status: Running}
      - {lastTransitionTime: '2026-12-29T02:39:56Z', status: Completed}
      minAvailable: 1
      runningDuration: 0s
      state: {lastTransitionTime: '2026-12-29T02:39:56Z', message: 1 of 1 pods succeeded, phase: Completed, reason: PodsSucceeded}
      succeeded: 1
      taskStatusCount:
        main:
          phase: {Succeeded: 1}
      version: 1
  /registry/batch.volcano.sh/jobs/schedule/cron-1798511997:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata:
      annotations: {volcano.sh/cronjob-scheduled-timestamp: '2026-12-29T02:39:57Z'}
      creationTimestamp: '2026-12-29T02:39:57Z'
      generation: 1
      labels: {volcano.sh/cronjob-name: cron}
      name: cron-1798511997
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: CronJob, name: cron, uid: bcc21d7e-cd98-4a76-8262-d1a0968174cb}
      resourceVersion: '721'
      uid: 7fba45db-55ed-465e-9efe-f294d8e6bd42
    spec:
      maxRetry: 3
      queue: default
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 1
        template:
          spec:
            containers:
            - command: ['true']
              env:
              - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:57Z'}
              image: none
              name: app
            restartPolicy: Never
    status:
      batchyard:
        tasks:
          main: {failed: '0', initialReplicas: 1, seen: '0'}
        withoutQuota: true
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:57Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:39:57Z', status: Running}
      - {lastTransitionTime: '2026-12-29T02:39:57Z', status: Failed}
      failed: 1
      minAvailable: 1
      runningDuration: 0s
      state: {lastTransitionTime: '2026-12-29T02:39:57Z', message: 'task main needs 1 of its pods to succeed, and 0 did; pod cron-1798511997-main-0 failed: container app exited with code 1', phase: Failed,
        reason: TaskMinAvailableUnmet}
      taskStatusCount:
        main:
          phase: {Failed: 1}
      version: 1
  /registry/batch.volcano.sh/jobs/schedule/cron-1798511998:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata:
      annotations: {volcano.sh/cronjob-scheduled-timestamp: '2026-12-29T02:39:58Z'}
      creationTimestamp: '2026-12-29T02:39:58Z'
      generation: 1
      labels: {volcano.sh/cronjob-name: cron}
      name: cron-1798511998
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: CronJob, name: cron, uid: bcc21d7e-cd98-4a76-8262-d1a0968174cb}
      resourceVersion: '733'
      uid: 84e8a634-2d69-4410-8926-60e85fa47d63
    spec:
      maxRetry: 3
      queue: default
      restartDelaySeconds: 1
      schedulerName: volcano
      suspend: false
      tasks:
      - maxRetry: 3
        name: main
        replicas: 1
        template:
          spec:
            containers:
            - command: ['true']
              env:
              - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:58Z'}
              image: none
              name: app
            restartPolicy: Never
    status:
      batchyard:
        activeSince: '2026-12-29T02:39:58Z'
        tasks:
          main: {initialReplicas: 1, seen: '0'}
        withoutQuota: true
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:58Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:39:58Z', status: Running}
      minAvailable: 1
      running: 1
      state: {lastTransitionTime: '2026-12-29T02:39:58Z', message: '1 of 1 pods have started, and minAvailable is 1', phase: Running, reason: MinAvailableReached}
      taskStatusCount:
        main:
          phase: {Running: 1}
  /registry/configmaps/batchyard-system/batchyard-admission:
    apiVersion: v1
    data: {promises: '{"2a3d6182-6cce-439f-a471-9cb3935a7d2f":{"admission":{"clusterQueue":"assumed","podSetAssignments":[{"count":1,"flavors":{"cpu":"assumed"},"name":"main","resourceUsage":{"cpu":"1"}}]},"resourceVersion":"742","workload":"assumed/assumed"},"bfcff7d3-85ee-46e5-b96b-e7e25fc155fa":{"admission":{"clusterQueue":"preempting","podSetAssignments":[{"count":1,"flavors":{"cpu":"preempting"},"name":"main","resourceUsage":{"cpu":"1"}}]},"resourceVersion":null,"workload":"preempting/preemptor"}}',
      sequence: '14'}
    kind: ConfigMap
    metadata: {creationTimestamp: '2026-12-29T02:39:46Z', name: batchyard-admission, namespace: batchyard-system, resourceVersion: '745', uid: fbf962e3-381e-4382-bfa5-62f6c9c1c5c0}
  /registry/configmaps/running/train-svc:
    apiVersion: v1
    data:
      VC_MAIN_HOSTS: train-main-0.train,train-main-1.train,train-main-2.train
      VC_MAIN_NUM: '3'
      main.host: |-
        train-main-0.train
        train-main-1.train
        train-main-2.train
    kind: ConfigMap
    metadata:
      creationTimestamp: '2026-12-29T02:39:49Z'
      name: train-svc
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '467'
      uid: 5813d302-ed13-4338-87d8-a068a7983f10
  /registry/jobs/batch/train:
    apiVersion: batch/v1
    kind: Job
    metadata:
      annotations: {batchyard.io/before-start: '{"metadata":{"labels":{"batch.kubernetes.io/controller-uid":"7cdd7323-8639-4a49-91d3-e9d415104238","batch.kubernetes.io/job-name":"train","controller-uid":"7cdd7323-8639-4a49-91d3-e9d415104238","job-name":"train"}},"spec":{},"counts":{"parallelism":3},"admittedParallelism":2}',
        kueue.x-k8s.io/job-min-parallelism: '1'}
      creationTimestamp: '2026-12-29T02:39:51Z'
      generation: 2
      labels: {kueue.x-k8s.io/queue-name: main}
      name: train
      namespace: batch
      resourceVersion: '581'
      uid: 7cdd7323-8639-4a49-91d3-e9d415104238
    spec:
      backoffLimit: 6
      completionMode: NonIndexed
      manualSelector: false
      parallelism: 2
      podReplacementPolicy: TerminatingOrFailed
      selector:
        matchLabels: {batch.kubernetes.io/controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238}
      suspend: false
      template:
        metadata:
          annotations: {kueue.x-k8s.io/workload: job-train-48119}
          labels: {batch.kubernetes.io/controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, batch.kubernetes.io/job-name: train, controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, job-name: train, kueue.x-k8s.io/cluster-queue-name: batch,
            kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main}
        spec:
          containers:
          - command: ['true']
            image: none
            imagePullPolicy: Always
            name: app
            resources:
              requests: {cpu: '1'}
            terminationMessagePath: /dev/termination-log
            terminationMessagePolicy: File
          dnsPolicy: ClusterFirst
          nodeSelector: {pool: spot}
          restartPolicy: Never
          schedulerName: default-scheduler
          securityContext: {}
          terminationGracePeriodSeconds: 30
    status:
      active: 2
      conditions:
      - {lastProbeTime: '2026-12-29T02:39:51Z', lastTransitionTime: '2026-12-29T02:39:51Z', message: Job resumed, reason: JobResumed, status: 'False', type: Suspended}
      ready: 2
      startTime: '2026-12-29T02:39:51Z'
      terminating: 0
      uncountedTerminatedPods: {}
  /registry/kueue.x-k8s.io/clusterqueues/assumed:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:58Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: assumed
      resourceVersion: '748'
      uid: eaa7a8cf-e25c-4986-82a8-7e33c032e6a2
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - name: assumed
          resources:
          - {name: cpu, nominalQuota: 1}
      stopPolicy: None
    status:
      admittedWorkloads: 0
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:59Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: assumed
        resources:
        - {borrowed: '0', name: cpu, total: '1'}
      flavorsUsage:
      - name: assumed
        resources:
        - {borrowed: '0', name: cpu, total: '0'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/batch:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:51Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: batch
      resourceVersion: '585'
      uid: 8364da47-e31e-4cb1-8308-9fe05d3e0ea9
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - name: batch
          resources:
          - {name: cpu, nominalQuota: 2}
      stopPolicy: None
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:51Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: batch
        resources:
        - {borrowed: '0', name: cpu, total: '2'}
      flavorsUsage:
      - name: batch
        resources:
        - {borrowed: '0', name: cpu, total: '2'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/preempting:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: preempting
      resourceVersion: '553'
      uid: b76792e0-4653-440a-9160-05a8da81f485
    spec:
      namespaceSelector: {}
      preemption: {reclaimWithinCohort: Never, reclaimable: true, withinClusterQueue: LowerPriority}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - name: preempting
          resources:
          - {name: cpu, nominalQuota: 1}
      stopPolicy: None
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: preempting
        resources:
        - {borrowed: '0', name: cpu, total: '1'}
      flavorsUsage:
      - name: preempting
        resources:
        - {borrowed: '0', name: cpu, total: '1'}
      pendingWorkloads: 1
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/ray-cluster:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: ray-cluster
      resourceVersion: '628'
      uid: 8ba6ff49-b1f9-47a3-82fd-f64346ce30f6
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu, memory]
        flavors:
        - name: ray-cluster
          resources:
          - {name: cpu, nominalQuota: 8}
          - {name: memory, nominalQuota: 64Gi}
      stopPolicy: None
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: ray-cluster
        resources:
        - {borrowed: '0', name: cpu, total: 200m}
        - {borrowed: '0', name: memory, total: 256Mi}
      flavorsUsage:
      - name: ray-cluster
        resources:
        - {borrowed: '0', name: cpu, total: 200m}
        - {borrowed: '0', name: memory, total: 256Mi}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/ray-job:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: ray-job
      resourceVersion: '691'
      uid: 70a60af6-1ab0-4f9c-8bd4-6855a7a16616
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu, memory]
        flavors:
        - name: ray-job
          resources:
          - {name: cpu, nominalQuota: 8}
          - {name: memory, nominalQuota: 64Gi}
      stopPolicy: None
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: ray-job
        resources:
        - {borrowed: '0', name: cpu, total: 200m}
        - {borrowed: '0', name: memory, total: 256Mi}
      flavorsUsage:
      - name: ray-job
        resources:
        - {borrowed: '0', name: cpu, total: 200m}
        - {borrowed: '0', name: memory, total: 256Mi}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/restarting:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: restarting
      resourceVersion: '521'
      uid: 2f94f767-cb08-45c3-9093-83eeb1ab0d03
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - name: restarting
          resources:
          - {name: cpu, nominalQuota: 2}
      stopPolicy: None
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: restarting
        resources:
        - {borrowed: '0', name: cpu, total: '2'}
      flavorsUsage:
      - name: restarting
        resources:
        - {borrowed: '0', name: cpu, total: '2'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/clusterqueues/running:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata:
      creationTimestamp: '2026-12-29T02:39:48Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: running
      resourceVersion: '482'
      uid: 7b8b0111-1137-46ba-ba64-5d807e0b2ce9
    spec:
      namespaceSelector: {}
      queueingStrategy: BestEffortFIFO
      resourceGroups:
      - coveredResources: [cpu]
        flavors:
        - name: running
          resources:
          - {name: cpu, nominalQuota: 3}
      stopPolicy: None
    status:
      admittedWorkloads: 2
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorsReservation:
      - name: running
        resources:
        - {borrowed: '0', name: cpu, total: '3'}
      flavorsUsage:
      - name: running
        resources:
        - {borrowed: '0', name: cpu, total: '3'}
      pendingWorkloads: 0
      reservingWorkloads: 2
  /registry/kueue.x-k8s.io/localqueues/assumed/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:58Z', generation: 1, name: main, namespace: assumed, resourceVersion: '747', uid: 02592f65-2a32-4eff-96f4-2bac7a103d95}
    spec: {clusterQueue: assumed, stopPolicy: None}
    status:
      admittedWorkloads: 0
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:59Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: assumed
        resources:
        - {name: cpu, total: '0'}
      flavorsReservation:
      - name: assumed
        resources:
        - {name: cpu, total: '1'}
      flavorsUsage:
      - name: assumed
        resources:
        - {name: cpu, total: '0'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/batch/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:51Z', generation: 1, name: main, namespace: batch, resourceVersion: '584', uid: 91afab74-84fb-4053-9649-892e9917e218}
    spec: {clusterQueue: batch, stopPolicy: None}
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:51Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: batch
        resources:
        - {name: cpu, total: '2'}
      flavorsReservation:
      - name: batch
        resources:
        - {name: cpu, total: '2'}
      flavorsUsage:
      - name: batch
        resources:
        - {name: cpu, total: '2'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/preempting/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', generation: 1, name: main, namespace: preempting, resourceVersion: '554', uid: d5884632-974b-459f-85fd-7ff916fad35e}
    spec: {clusterQueue: preempting, stopPolicy: None}
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: preempting
        resources:
        - {name: cpu, total: '1'}
      flavorsReservation:
      - name: preempting
        resources:
        - {name: cpu, total: '1'}
      flavorsUsage:
      - name: preempting
        resources:
        - {name: cpu, total: '1'}
      pendingWorkloads: 1
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/ray-cluster/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:52Z', generation: 1, name: main, namespace: ray-cluster, resourceVersion: '630', uid: ce898a4d-d187-419c-9c72-ea2fe2ce5406}
    spec: {clusterQueue: ray-cluster, stopPolicy: None}
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: ray-cluster
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      flavorsReservation:
      - name: ray-cluster
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      flavorsUsage:
      - name: ray-cluster
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/ray-job/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:52Z', generation: 1, name: main, namespace: ray-job, resourceVersion: '690', uid: 004f553d-27ac-4464-9633-b7ff2ce14a69}
    spec: {clusterQueue: ray-job, stopPolicy: None}
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: ray-job
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      flavorsReservation:
      - name: ray-job
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      flavorsUsage:
      - name: ray-job
        resources:
        - {name: cpu, total: 200m}
        - {name: memory, total: 256Mi}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/restarting/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', generation: 1, name: main, namespace: restarting, resourceVersion: '520', uid: 88a0b959-ff75-4248-bfd7-1830e96b1455}
    spec: {clusterQueue: restarting, stopPolicy: None}
    status:
      admittedWorkloads: 1
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: restarting
        resources:
        - {name: cpu, total: '2'}
      flavorsReservation:
      - name: restarting
        resources:
        - {name: cpu, total: '2'}
      flavorsUsage:
      - name: restarting
        resources:
        - {name: cpu, total: '2'}
      pendingWorkloads: 0
      reservingWorkloads: 1
  /registry/kueue.x-k8s.io/localqueues/running/main:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: LocalQueue
    metadata: {creationTimestamp: '2026-12-29T02:39:48Z', generation: 1, name: main, namespace: running, resourceVersion: '483', uid: f3579f31-2738-4666-b4bc-459613966eb4}
    spec: {clusterQueue: running, stopPolicy: None}
    status:
      admittedWorkloads: 2
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: it admits Workloads, observedGeneration: 1, reason: Ready, status: 'True', type: Active}
      flavorUsage:
      - name: running
        resources:
        - {name: cpu, total: '3'}
      flavorsReservation:
      - name: running
        resources:
        - {name: cpu, total: '3'}
      flavorsUsage:
      - name: running
        resources:
        - {name: cpu, total: '3'}
      pendingWorkloads: 0
      reservingWorkloads: 2
  /registry/kueue.x-k8s.io/resourceflavors/assumed:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:58Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: assumed
      resourceVersion: '741'
      uid: cfa1d95f-5957-4715-acf3-5d337ada5cc1
    spec: {}
  /registry/kueue.x-k8s.io/resourceflavors/batch:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:51Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 2
      name: batch
      resourceVersion: '564'
      uid: cd25f4a4-21ba-42d1-a06d-11d16b6f03ee
    spec:
      nodeLabels: {pool: spot}
  /registry/kueue.x-k8s.io/resourceflavors/preempting:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: preempting
      resourceVersion: '527'
      uid: efefa48d-8749-42cf-9714-0219991819be
    spec: {}
  /registry/kueue.x-k8s.io/resourceflavors/ray-cluster:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: ray-cluster
      resourceVersion: '593'
      uid: e5241fef-626e-459a-81b3-0e4305654ad6
    spec: {}
  /registry/kueue.x-k8s.io/resourceflavors/ray-job:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: ray-job
      resourceVersion: '632'
      uid: 2734a585-1c3c-434d-8f8e-494f3b8096b1
    spec: {}
  /registry/kueue.x-k8s.io/resourceflavors/restarting:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: restarting
      resourceVersion: '493'
      uid: 6a1d634f-d923-4a47-9458-68cc61d9749c
    spec: {}
  /registry/kueue.x-k8s.io/resourceflavors/running:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ResourceFlavor
    metadata:
      creationTimestamp: '2026-12-29T02:39:48Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      name: running
      resourceVersion: '436'
      uid: 0f0324f9-91bd-4a90-be93-14d6869a6713
    spec: {}
  /registry/kueue.x-k8s.io/workloads/assumed/assumed:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata: {creationTimestamp: '2026-12-29T02:39:59Z', generation: 1, name: assumed, namespace: assumed, resourceVersion: '742', uid: 2a3d6182-6cce-439f-a471-9cb3935a7d2f}
    spec:
      active: true
      podSets:
      - count: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                requests: {cpu: 1}
      queueName: main
    status:
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:59Z', message: waiting for 1 cpu in ClusterQueue assumed, observedGeneration: 1, reason: WaitingForQuota, status: 'False', type: QuotaReserved}
      resourceRequests:
      - name: main
        resources: {cpu: '1'}
  /registry/kueue.x-k8s.io/workloads/assumed/urgent:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata: {creationTimestamp: '2026-12-29T02:39:59Z', generation: 1, name: urgent, namespace: assumed, resourceVersion: '749', uid: 7f42b073-f3b2-40a8-939c-db7464eca653}
    spec:
      active: true
      podSets:
      - count: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                requests: {cpu: 1}
      priority: 100
      queueName: main
    status:
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:59Z', message: waiting for 1 cpu in ClusterQueue assumed, observedGeneration: 1, reason: WaitingForQuota, status: 'False', type: QuotaReserved}
      resourceRequests:
      - name: main
        resources: {cpu: '1'}
  /registry/kueue.x-k8s.io/workloads/batch/job-train-48119:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '0', batchyard.io/pods: '{"main":{"main":"0-2"}}'}
      creationTimestamp: '2026-12-29T02:39:51Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: jobs.batch, kueue.x-k8s.io/job-uid: 7cdd7323-8639-4a49-91d3-e9d415104238}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:51Z'
      name: job-train-48119
      namespace: batch
      ownerReferences:
      - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7cdd7323-8639-4a49-91d3-e9d415104238}
      resourceVersion: '582'
      uid: 55bfdae9-06d0-49e9-b048-f2d22d1ace09
    spec:
      active: true
      podSets:
      - count: 3
        minCount: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                requests: {cpu: '1'}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: batch
        podSetAssignments:
        - count: 2
          flavors: {cpu: batch}
          name: main
          resourceUsage: {cpu: '2'}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:51Z', message: quota is reserved in ClusterQueue batch, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:51Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
  /registry/kueue.x-k8s.io/workloads/preempting/job-train-5c452:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '0', batchyard.io/pods: '{"main":{"main":"0"}}'}
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: jobs.batch.volcano.sh, kueue.x-k8s.io/job-uid: a4bee662-9c4d-4de1-a5ff-1bb164c885ff, volcano.sh/queue-name: main}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:50Z'
      name: job-train-5c452
      namespace: preempting
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: a4bee662-9c4d-4de1-a5ff-1bb164c885ff}
      resourceVersion: '545'
      uid: 7877b966-7680-4410-a71f-ae67c9ce9bf9
    spec:
      active: true
      podSets:
      - count: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
      priority: 0
      queueName: main
    status:
      accumulatedPastExecutionTimeSeconds: 0
      accumulatedPastExexcutionTimeSeconds: 0
      admission:
        clusterQueue: preempting
        podSetAssignments:
        - count: 1
          flavors: {cpu: preempting}
          name: main
          resourceUsage: {cpu: '1'}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: quota is reserved in ClusterQueue preempting, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'preempted by Workload preempting/preemptor, of priority 100 in ClusterQueue preempting', observedGeneration: 1, reason: InClusterQueue, status: 'True',
        type: Preempted}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'preempted by Workload preempting/preemptor, of priority 100 in ClusterQueue preempting', observedGeneration: 1, reason: Preempted, status: 'True',
        type: Evicted}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'preempted by Workload preempting/preemptor, of priority 100 in ClusterQueue preempting', observedGeneration: 1, reason: Preempted, status: 'True',
        type: Requeued}
      schedulingStats:
        evictions:
        - {count: 1, reason: Preempted, underlyingCause: ''}
  /registry/kueue.x-k8s.io/workloads/preempting/preemptor:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', generation: 1, name: preemptor, namespace: preempting, resourceVersion: '544', uid: bfcff7d3-85ee-46e5-b96b-e7e25fc155fa}
    spec:
      active: true
      podSets:
      - count: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                requests: {cpu: 1}
      priority: 100
      queueName: main
    status:
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: 'its quota in ClusterQueue preempting is kept for it, while the Workloads that it preempts stop', observedGeneration: 1, reason: WaitingForPreemptedWorkloads,
        status: 'False', type: QuotaReserved}
      resourceRequests:
      - name: main
        resources: {cpu: '1'}
  /registry/kueue.x-k8s.io/workloads/ray-cluster/raycluster-ray-a0e19:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: ray, batchyard.io/part: '0', batchyard.io/pods: '{"head":{"head":"0"},"small":{"small":"0"}}'}
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: rayclusters.ray.io, kueue.x-k8s.io/job-uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:52Z'
      name: raycluster-ray-a0e19
      namespace: ray-cluster
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: ray, uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      resourceVersion: '621'
      uid: 3165ea65-3d90-4189-b798-bd55967ed0e0
    spec:
      active: true
      podSets:
      - count: 1
        name: head
        template:
          spec:
            containers:
            - {image: none, name: ray}
      - count: 1
        name: small
        template:
          spec:
            containers:
            - {image: none, name: ray}
            initContainers:
            - image: none
              name: wait-gcs-ready
              resources:
                limits: {cpu: 200m, memory: 256Mi}
                requests: {cpu: 200m, memory: 256Mi}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: ray-cluster
        podSetAssignments:
        - {count: 1, name: head}
        - count: 1
          flavors: {cpu: ray-cluster, memory: ray-cluster}
          name: small
          resourceUsage: {cpu: 200m, memory: 256Mi}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: quota is reserved in ClusterQueue ray-cluster, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
  /registry/kueue.x-k8s.io/workloads/ray-job/rayjob-train-ae385:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '0', batchyard.io/pods: '{"head":{"head":"0"},"small":{"small":"0"}}'}
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: rayjobs.ray.io, kueue.x-k8s.io/job-uid: 2a530de5-7666-4b97-af81-88fa134fd86b}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:52Z'
      name: rayjob-train-ae385
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayJob, name: train, uid: 2a530de5-7666-4b97-af81-88fa134fd86b}
      resourceVersion: '674'
      uid: 402b4afc-41a5-4eaf-8a32-7c8a744048fe
    spec:
      active: true
      podSets:
      - count: 1
        name: head
        template:
          spec:
            containers:
            - {image: none, name: ray}
      - count: 1
        name: small
        template:
          spec:
            containers:
            - {image: none, name: ray}
            initContainers:
            - image: none
              name: wait-gcs-ready
              resources:
                limits: {cpu: 200m, memory: 256Mi}
                requests: {cpu: 200m, memory: 256Mi}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: ray-job
        podSetAssignments:
        - {count: 1, name: head}
        - count: 1
          flavors: {cpu: ray-job, memory: ray-job}
          name: small
          resourceUsage: {cpu: 200m, memory: 256Mi}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: quota is reserved in ClusterQueue ray-job, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
  /registry/kueue.x-k8s.io/workloads/restarting/job-train-c67f1:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '0', batchyard.io/pods: '{"main":{"main":"0-1"}}'}
      creationTimestamp: '2026-12-29T02:39:50Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: jobs.batch.volcano.sh, kueue.x-k8s.io/job-uid: dae35246-a31d-4957-a908-39833dc8f194, volcano.sh/queue-name: main}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:50Z'
      name: job-train-c67f1
      namespace: restarting
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: dae35246-a31d-4957-a908-39833dc8f194}
      resourceVersion: '515'
      uid: 85b78203-4773-4b9b-8592-2bfb52b7dcf3
    spec:
      active: true
      podSets:
      - count: 2
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: restarting
        podSetAssignments:
        - count: 2
          flavors: {cpu: restarting}
          name: main
          resourceUsage: {cpu: '2'}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: quota is reserved in ClusterQueue restarting, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:50Z', message: too few of the job's pods are up, reason: WaitForRecovery, status: 'False', type: PodsReady}
  /registry/kueue.x-k8s.io/workloads/running/job-train-99b12:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '0', batchyard.io/pods: '{"main":{"main":"0-1"}}'}
      creationTimestamp: '2026-12-29T02:39:49Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: jobs.batch.volcano.sh, kueue.x-k8s.io/job-uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64, volcano.sh/queue-name: main}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:49Z'
      name: job-train-99b12
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '463'
      uid: 300b2a19-bb1f-47ce-92bc-8e84ae5d2bb1
    spec:
      active: true
      podSets:
      - count: 2
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: running
        podSetAssignments:
        - count: 2
          flavors: {cpu: running}
          name: main
          resourceUsage: {cpu: '2'}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: quota is reserved in ClusterQueue running, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
  /registry/kueue.x-k8s.io/workloads/running/job-train-c25a4:
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: Workload
    metadata:
      annotations: {batchyard.io/job-name: train, batchyard.io/part: '1', batchyard.io/pods: '{"main":{"main":"2"}}'}
      creationTimestamp: '2026-12-29T02:39:49Z'
      finalizers: [kueue.x-k8s.io/resource-in-use]
      generation: 1
      labels: {batchyard.io/job-kind: jobs.batch.volcano.sh, kueue.x-k8s.io/job-uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64, volcano.sh/queue-name: main}
      managedFields:
      - apiVersion: kueue.x-k8s.io/v1beta2
        fieldsType: FieldsV1
        fieldsV1:
          f:status:
            f:admission:
              f:clusterQueue: {}
              f:podSetAssignments: {}
            f:conditions:
              k:{"type":"Admitted"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
              k:{"type":"QuotaReserved"}:
                .: {}
                f:lastTransitionTime: {}
                f:message: {}
                f:observedGeneration: {}
                f:reason: {}
                f:status: {}
                f:type: {}
        manager: kueue-admission
        operation: Apply
        subresource: status
        time: '2026-12-29T02:39:49Z'
      name: job-train-c25a4
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '474'
      uid: 5723b8bb-6a1d-4103-9429-6e6d896c4f4a
    spec:
      active: true
      podSets:
      - count: 1
        name: main
        template:
          spec:
            containers:
            - image: none
              name: app
              resources:
                limits: {}
                requests: {cpu: 1}
      priority: 0
      queueName: main
    status:
      admission:
        clusterQueue: running
        podSetAssignments:
        - count: 1
          flavors: {cpu: running}
          name: main
          resourceUsage: {cpu: '1'}
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: quota is reserved in ClusterQueue running, observedGeneration: 1, reason: QuotaReserved, status: 'True', type: QuotaReserved}
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: it may run, observedGeneration: 1, reason: Admitted, status: 'True', type: Admitted}
      - {lastTransitionTime: '2026-12-29T02:39:49Z', message: the job's pods are up, reason: Started, status: 'True', type: PodsReady}
  /registry/namespaces/assumed:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:58Z'
      labels: {kubernetes.io/metadata.name: assumed}
      name: assumed
      resourceVersion: '734'
      uid: 5b02b9d4-af35-4f2e-a79a-7cfc49871e5a
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/batch:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:51Z'
      labels: {kubernetes.io/metadata.name: batch}
      name: batch
      resourceVersion: '550'
      uid: a9c56680-20fd-4392-a39a-d375a66f8712
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/preempting:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      labels: {kubernetes.io/metadata.name: preempting}
      name: preempting
      resourceVersion: '517'
      uid: 43edbbf6-2385-4a45-bc88-0f0482f10722
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/ray-cluster:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {kubernetes.io/metadata.name: ray-cluster}
      name: ray-cluster
      resourceVersion: '586'
      uid: bf49b498-9ee8-4ee4-99c2-9ed98bc78642
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/ray-job:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {kubernetes.io/metadata.name: ray-job}
      name: ray-job
      resourceVersion: '622'
      uid: d57ba0cc-3fa0-4681-948f-158c4d334676
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/restarting:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:50Z'
      labels: {kubernetes.io/metadata.name: restarting}
      name: restarting
      resourceVersion: '486'
      uid: 4313fe7e-9684-4e91-bd06-da38d3d0de19
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/running:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:48Z'
      labels: {kubernetes.io/metadata.name: running}
      name: running
      resourceVersion: '429'
      uid: 6ad71315-2a71-4e8e-add3-022b56a02f0b
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/namespaces/schedule:
    apiVersion: v1
    kind: Namespace
    metadata:
      creationTimestamp: '2026-12-29T02:39:55Z'
      labels: {kubernetes.io/metadata.name: schedule}
      name: schedule
      resourceVersion: '697'
      uid: 8d113fb8-e7bb-474b-a335-816e5c83a07a
    spec:
      finalizers: [kubernetes]
    status: {phase: Active}
  /registry/pods/batch/train-9jb5j:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {kueue.x-k8s.io/workload: job-train-48119}
      creationTimestamp: '2026-12-29T02:39:51Z'
      finalizers: [batch.kubernetes.io/job-tracking]
      generateName: train-
      generation: 1
      labels: {batch.kubernetes.io/controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, batch.kubernetes.io/job-name: train, controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, job-name: train, kueue.x-k8s.io/cluster-queue-name: batch,
        kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main}
      name: train-9jb5j
      namespace: batch
      ownerReferences:
      - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7cdd7323-8639-4a49-91d3-e9d415104238}
      resourceVersion: '579'
      uid: ffc69127-72e4-4cbe-b60f-82d6671ee7f6
    spec:
      containers:
      - command: ['true']
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-4wvl6, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeSelector: {pool: spot}
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-4wvl6
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/batch/train-zrxgl:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {kueue.x-k8s.io/workload: job-train-48119}
      creationTimestamp: '2026-12-29T02:39:51Z'
      finalizers: [batch.kubernetes.io/job-tracking]
      generateName: train-
      generation: 1
      labels: {batch.kubernetes.io/controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, batch.kubernetes.io/job-name: train, controller-uid: 7cdd7323-8639-4a49-91d3-e9d415104238, job-name: train, kueue.x-k8s.io/cluster-queue-name: batch,
        kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main}
      name: train-zrxgl
      namespace: batch
      ownerReferences:
      - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7cdd7323-8639-4a49-91d3-e9d415104238}
      resourceVersion: '580'
      uid: 02f41c0c-fabd-43eb-b7f4-1542949075f8
    spec:
      containers:
      - command: ['true']
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-gmwdm, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeSelector: {pool: spot}
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-gmwdm
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/preempting/train-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', kueue.x-k8s.io/workload: job-train-5c452, scheduling.k8s.io/group-name: train-a4bee662-9c4d-4de1-a5ff-1bb164c885ff, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: main, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: train-main}
      creationTimestamp: '2026-12-29T02:39:50Z'
      deletionGracePeriodSeconds: 30
      deletionTimestamp: '2026-12-29T02:40:20Z'
      generation: 2
      labels: {kueue.x-k8s.io/cluster-queue-name: preempting, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main, volcano.sh/job-name: train, volcano.sh/job-namespace: preempting, volcano.sh/queue-name: main,
        volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: train-main-0
      namespace: preempting
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: a4bee662-9c4d-4de1-a5ff-1bb164c885ff}
      resourceVersion: '549'
      uid: d851bdcf-19af-47a2-b340-144bf507b612
    spec:
      containers:
      - command: ['true']
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-85l8m, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: node
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-85l8m
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/ray-cluster/ray-head-2d2jl:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/pod-index: '0', batchyard.io/pod-series: '0', kueue.x-k8s.io/workload: raycluster-ray-a0e19}
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, kueue.x-k8s.io/cluster-queue-name: ray-cluster, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: head,
        ray.io/cluster: ray, ray.io/group: headgroup, ray.io/identifier: ray-head, ray.io/is-ray-node: 'yes', ray.io/node-type: head}
      name: ray-head-2d2jl
      namespace: ray-cluster
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: ray, uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      resourceVersion: '612'
      uid: 82a40c06-93c0-45b0-aef0-474e6dad288c
    spec:
      containers:
      - args: ['ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; ray start --head --block --dashboard-agent-listen-port=52365 --dashboard-host=0.0.0.0 --metrics-export-port=8080']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: ray}
        - {name: RAY_USAGE_STATS_EXTRA_TAGS, value: kuberay_crd=RayCluster}
        - name: RAY_CLUSTER_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/cluster'']'}
        - name: RAY_CLUSTER_NAMESPACE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        - name: RAY_NODE_TYPE_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/group'']'}
        - {name: KUBERAY_GEN_RAY_START_CMD, value: ray start --head --block --dashboard-agent-listen-port=52365 --dashboard-host=0.0.0.0 --metrics-export-port=8080}
        - {name: RAY_PORT, value: '6379'}
        - {name: RAY_ADDRESS, value: '127.0.0.1:6379'}
        - {name: RAY_USAGE_STATS_KUBERAY_IN_USE, value: '1'}
        - {name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE, value: '1'}
        image: none
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 120
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 30
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 5
        name: ray
        ports:
        - {containerPort: 8080, name: metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 10
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 10
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 5
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /dev/shm, name: shared-mem}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-sw46j, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - emptyDir: {medium: Memory}
        name: shared-mem
      - name: kube-api-access-sw46j
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: ray
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 10.244.0.2
      podIPs:
      - {ip: 10.244.0.2}
      qosClass: BestEffort
  /registry/pods/ray-cluster/ray-small-worker-w74hq:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/pod-index: '0', batchyard.io/pod-series: '0', kueue.x-k8s.io/workload: raycluster-ray-a0e19}
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, kueue.x-k8s.io/cluster-queue-name: ray-cluster, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: small,
        ray.io/cluster: ray, ray.io/group: small, ray.io/identifier: ray-worker, ray.io/is-ray-node: 'yes', ray.io/node-type: worker, ray.io/worker-group-replica-index: '0'}
      name: ray-small-worker-w74hq
      namespace: ray-cluster
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: ray, uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      resourceVersion: '615'
      uid: f1372eed-c142-4feb-a921-90cef6447229
    spec:
      containers:
      - args: ['ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; ray start --address=ray-head-svc.ray-cluster.svc.cluster.local:6379 --block --dashboard-agent-listen-port=52365 --metrics-export-port=8080']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: ray}
        - {name: FQ_RAY_IP, value: ray-head-svc.ray-cluster.svc.cluster.local}
        - {name: RAY_IP, value: ray-head-svc}
        - name: RAY_CLUSTER_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/cluster'']'}
        - name: RAY_CLUSTER_NAMESPACE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        - name: RAY_NODE_TYPE_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/group'']'}
        - {name: KUBERAY_GEN_RAY_START_CMD, value: 'ray start --address=ray-head-svc.ray-cluster.svc.cluster.local:6379 --block --dashboard-agent-listen-port=52365 --metrics-export-port=8080'}
        - {name: RAY_PORT, value: '6379'}
        - {name: RAY_ADDRESS, value: 'ray-head-svc.ray-cluster.svc.cluster.local:6379'}
        - {name: RAY_USAGE_STATS_KUBERAY_IN_USE, value: '1'}
        - {name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE, value: '1'}
        image: none
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 120
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 30
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 2
        name: ray
        ports:
        - {containerPort: 8080, name: metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 10
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 10
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 2
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /dev/shm, name: shared-mem}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-wpgs5, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - args: ['until ray health-check --address ray-head-svc.ray-cluster.svc.cluster.local:6379 >/dev/null 2>&1; do echo Waiting for the head at ray-head-svc.ray-cluster.svc.cluster.local:6379; sleep 5;
            done']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: ray}
        - {name: FQ_RAY_IP, value: ray-head-svc.ray-cluster.svc.cluster.local}
        - {name: RAY_IP, value: ray-head-svc}
        image: none
        imagePullPolicy: Always
        name: wait-gcs-ready
        resources:
          limits: {cpu: 200m, memory: 256Mi}
          requests: {cpu: 200m, memory: 256Mi}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-wpgs5, readOnly: true}
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - emptyDir: {medium: Memory}
        name: shared-mem
      - name: kube-api-access-wpgs5
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: ray
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 10.244.0.3
      podIPs:
      - {ip: 10.244.0.3}
      qosClass: Burstable
  /registry/pods/ray-job/train-zprvb-head-qw2z9:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/pod-index: '0', batchyard.io/pod-series: '0', kueue.x-k8s.io/workload: rayjob-train-ae385}
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, batchyard.io/quota-of: 2a530de5-7666-4b97-af81-88fa134fd86b, kueue.x-k8s.io/cluster-queue-name: ray-job, kueue.x-k8s.io/local-queue-name: main,
        kueue.x-k8s.io/podset: head, ray.io/cluster: train-zprvb, ray.io/group: headgroup, ray.io/identifier: train-zprvb-head, ray.io/is-ray-node: 'yes', ray.io/node-type: head}
      name: train-zprvb-head-qw2z9
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: train-zprvb, uid: 0de1218c-6355-4648-b13a-893eaaaeeb9c}
      resourceVersion: '660'
      uid: 438cc144-d05d-4317-b7a2-06ca2e83e28c
    spec:
      containers:
      - args: ['ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; ray start --head --block --dashboard-agent-listen-port=52365 --dashboard-host=0.0.0.0 --metrics-export-port=8080']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: train-zprvb}
        - {name: RAY_USAGE_STATS_EXTRA_TAGS, value: kuberay_crd=RayCluster}
        - name: RAY_CLUSTER_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/cluster'']'}
        - name: RAY_CLUSTER_NAMESPACE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        - name: RAY_NODE_TYPE_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/group'']'}
        - {name: KUBERAY_GEN_RAY_START_CMD, value: ray start --head --block --dashboard-agent-listen-port=52365 --dashboard-host=0.0.0.0 --metrics-export-port=8080}
        - {name: RAY_PORT, value: '6379'}
        - {name: RAY_ADDRESS, value: '127.0.0.1:6379'}
        - {name: RAY_USAGE_STATS_KUBERAY_IN_USE, value: '1'}
        - {name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE, value: '1'}
        image: none
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 120
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 30
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 5
        name: ray
        ports:
        - {containerPort: 8080, name: metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 10
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 10
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 5
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /dev/shm, name: shared-mem}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-9ttjm, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - emptyDir: {medium: Memory}
        name: shared-mem
      - name: kube-api-access-9ttjm
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: ray
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 10.244.0.4
      podIPs:
      - {ip: 10.244.0.4}
      qosClass: BestEffort
  /registry/pods/ray-job/train-zprvb-small-worker-jq8v2:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/pod-index: '0', batchyard.io/pod-series: '0', kueue.x-k8s.io/workload: rayjob-train-ae385}
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, batchyard.io/quota-of: 2a530de5-7666-4b97-af81-88fa134fd86b, kueue.x-k8s.io/cluster-queue-name: ray-job, kueue.x-k8s.io/local-queue-name: main,
        kueue.x-k8s.io/podset: small, ray.io/cluster: train-zprvb, ray.io/group: small, ray.io/identifier: train-zprvb-worker, ray.io/is-ray-node: 'yes', ray.io/node-type: worker, ray.io/worker-group-replica-index: '0'}
      name: train-zprvb-small-worker-jq8v2
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: train-zprvb, uid: 0de1218c-6355-4648-b13a-893eaaaeeb9c}
      resourceVersion: '664'
      uid: 34b5c47f-a236-413f-9321-28a4232e55fd
    spec:
      containers:
      - args: ['ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}; ray start --address=train-zprvb-head-svc.ray-job.svc.cluster.local:6379 --block --dashboard-agent-listen-port=52365 --metrics-export-port=8080']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: train-zprvb}
        - {name: FQ_RAY_IP, value: train-zprvb-head-svc.ray-job.svc.cluster.local}
        - {name: RAY_IP, value: train-zprvb-head-svc}
        - name: RAY_CLUSTER_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/cluster'']'}
        - name: RAY_CLUSTER_NAMESPACE
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
        - name: RAY_CLOUD_INSTANCE_ID
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        - name: RAY_NODE_TYPE_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: 'metadata.labels[''ray.io/group'']'}
        - {name: KUBERAY_GEN_RAY_START_CMD, value: 'ray start --address=train-zprvb-head-svc.ray-job.svc.cluster.local:6379 --block --dashboard-agent-listen-port=52365 --metrics-export-port=8080'}
        - {name: RAY_PORT, value: '6379'}
        - {name: RAY_ADDRESS, value: 'train-zprvb-head-svc.ray-job.svc.cluster.local:6379'}
        - {name: RAY_USAGE_STATS_KUBERAY_IN_USE, value: '1'}
        - {name: RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE, value: '1'}
        image: none
        imagePullPolicy: Always
        livenessProbe:
          failureThreshold: 120
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 30
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 2
        name: ray
        ports:
        - {containerPort: 8080, name: metrics, protocol: TCP}
        readinessProbe:
          failureThreshold: 10
          httpGet: {path: /api/healthz, port: 52365, scheme: HTTP}
          initialDelaySeconds: 10
          periodSeconds: 5
          successThreshold: 1
          timeoutSeconds: 2
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /dev/shm, name: shared-mem}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-t2pvg, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      initContainers:
      - args: ['until ray health-check --address train-zprvb-head-svc.ray-job.svc.cluster.local:6379 >/dev/null 2>&1; do echo Waiting for the head at train-zprvb-head-svc.ray-job.svc.cluster.local:6379;
            sleep 5; done']
        command: [/bin/bash, -c, --]
        env:
        - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
        - {name: RAY_AUTH_MODE, value: token}
        - name: RAY_AUTH_TOKEN
          valueFrom:
            secretKeyRef: {key: auth_token, name: train-zprvb}
        - {name: FQ_RAY_IP, value: train-zprvb-head-svc.ray-job.svc.cluster.local}
        - {name: RAY_IP, value: train-zprvb-head-svc}
        image: none
        imagePullPolicy: Always
        name: wait-gcs-ready
        resources:
          limits: {cpu: 200m, memory: 256Mi}
          requests: {cpu: 200m, memory: 256Mi}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-t2pvg, readOnly: true}
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - emptyDir: {medium: Memory}
        name: shared-mem
      - name: kube-api-access-t2pvg
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: ray
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 10.244.0.5
      podIPs:
      - {ip: 10.244.0.5}
      qosClass: Burstable
  /registry/pods/restarting/train-main-1:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', kueue.x-k8s.io/workload: job-train-c67f1, scheduling.k8s.io/group-name: train-dae35246-a31d-4957-a908-39833dc8f194, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: main, volcano.sh/task-index: '1', volcano.sh/task-spec: main, volcano.sh/template-uid: train-main}
      creationTimestamp: '2026-12-29T02:39:50Z'
      deletionGracePeriodSeconds: 30
      deletionTimestamp: '2026-12-29T02:40:20Z'
      generation: 2
      labels: {kueue.x-k8s.io/cluster-queue-name: restarting, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main, volcano.sh/job-name: train, volcano.sh/job-namespace: restarting, volcano.sh/queue-name: main,
        volcano.sh/task-index: '1', volcano.sh/task-spec: main}
      name: train-main-1
      namespace: restarting
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: dae35246-a31d-4957-a908-39833dc8f194}
      resourceVersion: '512'
      uid: 68c23419-81d1-4574-b020-5564c586954e
    spec:
      containers:
      - command: ['true']
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-4xw2s, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: node
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-4xw2s
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/running/train-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', kueue.x-k8s.io/workload: job-train-99b12, scheduling.k8s.io/group-name: train-7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: main, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: train-main}
      creationTimestamp: '2026-12-29T02:39:49Z'
      generation: 1
      labels: {kueue.x-k8s.io/cluster-queue-name: running, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main, volcano.sh/job-name: train, volcano.sh/job-namespace: running, volcano.sh/queue-name: main,
        volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: train-main-0
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '454'
      uid: 9034507e-920f-4fd3-bef3-6c145050de43
    spec:
      containers:
      - command: ['true']
        env:
        - name: VC_MAIN_HOSTS
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_HOSTS, name: train-svc}
        - name: VC_MAIN_NUM
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_NUM, name: train-svc}
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /etc/volcano, name: train-svc}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-jqz66, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      hostname: train-main-0
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      subdomain: train
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - configMap: {defaultMode: 420, name: train-svc}
        name: train-svc
      - name: kube-api-access-jqz66
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/running/train-main-1:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', kueue.x-k8s.io/workload: job-train-99b12, scheduling.k8s.io/group-name: train-7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: main, volcano.sh/task-index: '1', volcano.sh/task-spec: main, volcano.sh/template-uid: train-main}
      creationTimestamp: '2026-12-29T02:39:49Z'
      generation: 1
      labels: {kueue.x-k8s.io/cluster-queue-name: running, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main, volcano.sh/job-name: train, volcano.sh/job-namespace: running, volcano.sh/queue-name: main,
        volcano.sh/task-index: '1', volcano.sh/task-spec: main}
      name: train-main-1
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '456'
      uid: ea9766cc-afdf-4419-8486-c65542533b0f
    spec:
      containers:
      - command: ['true']
        env:
        - name: VC_MAIN_HOSTS
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_HOSTS, name: train-svc}
        - name: VC_MAIN_NUM
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_NUM, name: train-svc}
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /etc/volcano, name: train-svc}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-ls42w, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      hostname: train-main-1
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      subdomain: train
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - configMap: {defaultMode: 420, name: train-svc}
        name: train-svc
      - name: kube-api-access-ls42w
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/running/train-main-2:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', kueue.x-k8s.io/workload: job-train-c25a4, scheduling.k8s.io/group-name: train-7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64, volcano.sh/job-name: train, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: main, volcano.sh/task-index: '2', volcano.sh/task-spec: main, volcano.sh/template-uid: train-main}
      creationTimestamp: '2026-12-29T02:39:49Z'
      generation: 1
      labels: {kueue.x-k8s.io/cluster-queue-name: running, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: main, volcano.sh/job-name: train, volcano.sh/job-namespace: running, volcano.sh/queue-name: main,
        volcano.sh/task-index: '2', volcano.sh/task-spec: main}
      name: train-main-2
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '477'
      uid: 7ca472d0-fa09-4773-8e8d-dd97b749a289
    spec:
      containers:
      - command: ['true']
        env:
        - name: VC_MAIN_HOSTS
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_HOSTS, name: train-svc}
        - name: VC_MAIN_NUM
          valueFrom:
            configMapKeyRef: {key: VC_MAIN_NUM, name: train-svc}
        image: none
        imagePullPolicy: Always
        name: app
        resources:
          requests: {cpu: '1'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /etc/volcano, name: train-svc}
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-n5qd8, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      hostname: train-main-2
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      subdomain: train
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - configMap: {defaultMode: 420, name: train-svc}
        name: train-svc
      - name: kube-api-access-n5qd8
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: Burstable
  /registry/pods/schedule/cron-1798511996-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', scheduling.k8s.io/group-name: cron-1798511996-379e7344-dfe0-47e9-a78d-d8a1558b280b, volcano.sh/job-name: cron-1798511996, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: cron-1798511996-main}
      creationTimestamp: '2026-12-29T02:39:56Z'
      generation: 1
      labels: {volcano.sh/job-name: cron-1798511996, volcano.sh/job-namespace: schedule, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: cron-1798511996-main-0
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: cron-1798511996, uid: 379e7344-dfe0-47e9-a78d-d8a1558b280b}
      resourceVersion: '710'
      uid: 61db7026-9269-4d63-bfb1-0f265cf4f728
    spec:
      containers:
      - command: ['true']
        env:
        - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:56Z'}
        image: none
        imagePullPolicy: Always
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-rjkrb, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-rjkrb
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: false
        restartCount: 0
        state:
          terminated: {exitCode: 0, finishedAt: '2026-12-29T02:39:56Z', reason: Completed, startedAt: null}
      phase: Succeeded
      qosClass: BestEffort
  /registry/pods/schedule/cron-1798511997-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', scheduling.k8s.io/group-name: cron-1798511997-7fba45db-55ed-465e-9efe-f294d8e6bd42, volcano.sh/job-name: cron-1798511997, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: cron-1798511997-main}
      creationTimestamp: '2026-12-29T02:39:57Z'
      generation: 1
      labels: {volcano.sh/job-name: cron-1798511997, volcano.sh/job-namespace: schedule, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: cron-1798511997-main-0
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: cron-1798511997, uid: 7fba45db-55ed-465e-9efe-f294d8e6bd42}
      resourceVersion: '720'
      uid: 4576f899-a0eb-4fda-b1c4-41a42309facc
    spec:
      containers:
      - command: ['true']
        env:
        - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:57Z'}
        image: none
        imagePullPolicy: Always
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-rf9gm, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-rf9gm
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: false
        restartCount: 0
        state:
          terminated: {exitCode: 1, finishedAt: '2026-12-29T02:39:57Z', reason: Error, startedAt: null}
      phase: Failed
      qosClass: BestEffort
  /registry/pods/schedule/cron-1798511998-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', scheduling.k8s.io/group-name: cron-1798511998-84e8a634-2d69-4410-8926-60e85fa47d63, volcano.sh/job-name: cron-1798511998, volcano.sh/job-retry-count: '0',
        volcano.sh/job-version: '0', volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: cron-1798511998-main}
      creationTimestamp: '2026-12-29T02:39:58Z'
      generation: 1
      labels: {volcano.sh/job-name: cron-1798511998, volcano.sh/job-namespace: schedule, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: cron-1798511998-main-0
      namespace: schedule
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: cron-1798511998, uid: 84e8a634-2d69-4410-8926-60e85fa47d63}
      resourceVersion: '732'
      uid: afe9a331-69b9-404a-a2b8-873726f8007c
    spec:
      containers:
      - command: ['true']
        env:
        - {name: BATCHYARD_SCHEDULED_TIME, value: '2026-12-29T02:39:58Z'}
        image: none
        imagePullPolicy: Always
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /var/run/secrets/kubernetes.io/serviceaccount, name: kube-api-access-zzc7j, readOnly: true}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      preemptionPolicy: PreemptLowerPriority
      priority: 0
      restartPolicy: Never
      schedulerName: default-scheduler
      securityContext: {}
      serviceAccount: default
      serviceAccountName: default
      terminationGracePeriodSeconds: 30
      tolerations:
      - {effect: NoExecute, key: node.kubernetes.io/not-ready, operator: Exists, tolerationSeconds: 300}
      - {effect: NoExecute, key: node.kubernetes.io/unreachable, operator: Exists, tolerationSeconds: 300}
      volumes:
      - name: kube-api-access-zzc7j
        projected:
          defaultMode: 420
          sources:
          - serviceAccountToken: {expirationSeconds: 3607, path: token}
          - configMap:
              items:
              - {key: ca.crt, path: ca.crt}
              name: kube-root-ca.crt
          - downwardAPI:
              items:
              - fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}
                path: namespace
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: null, status: 'True', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: true
        restartCount: 0
        state:
          running: {startedAt: null}
      phase: Running
      podIP: 192.0.2.1
      podIPs:
      - {ip: 192.0.2.1}
      qosClass: BestEffort
  /registry/ray.io/rayclusters/ray-cluster/ray:
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {kueue.x-k8s.io/queue-name: main}
      name: ray
      namespace: ray-cluster
      resourceVersion: '619'
      uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451
    spec:
      headGroupSpec:
        template:
          spec:
            containers:
            - env:
              - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
              image: none
              name: ray
      rayVersion: 2.61.0
      workerGroupSpecs:
      - groupName: small
        maxReplicas: 2147483647
        minReplicas: 0
        numOfHosts: 1
        priority: 0
        replicas: 1
        template:
          spec:
            containers:
            - env:
              - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
              image: none
              name: ray
    status:
      availableWorkerReplicas: 1
      batchyard:
        defaultAuthMode: token
        head: {uid: 82a40c06-93c0-45b0-aef0-474e6dad288c}
        tokenSecret: ray
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: HeadPodRunningAndReady, status: 'True', type: HeadPodReady}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: AllPodRunningAndReadyFirstTime, status: 'True', type: RayClusterProvisioned}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: RayClusterSuspended, status: 'False', type: RayClusterSuspended}
      desiredCPU: '0'
      desiredGPU: '0'
      desiredMemory: '0'
      desiredTPU: '0'
      desiredWorkerReplicas: 1
      endpoints: {client: '10001', dashboard: '8265', gcs-server: '6379', metrics: '8080', serve: '8000'}
      head: {podIP: 10.244.0.2, podName: ray-head-2d2jl, serviceIP: 10.244.0.2, serviceName: ray-head-svc}
      lastUpdateTime: '2026-12-29T02:39:52Z'
      maxWorkerReplicas: 2147483647
      observedGeneration: 1
      readyWorkerReplicas: 1
      state: ready
      stateTransitionTimes: {ready: '2026-12-29T02:39:52Z', suspended: '2026-12-29T02:39:52Z'}
  /registry/ray.io/rayclusters/ray-job/train-zprvb:
    apiVersion: ray.io/v1
    kind: RayCluster
    metadata:
      annotations: {batchyard.io/admitted-pods: '{"head":1,"small":1}'}
      creationTimestamp: '2026-12-29T02:39:52Z'
      generation: 1
      labels: {kueue.x-k8s.io/queue-name: main, ray.io/job-submission-mode: HTTPMode, ray.io/originated-from-cr-name: train, ray.io/originated-from-crd: RayJob}
      name: train-zprvb
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayJob, name: train, uid: 2a530de5-7666-4b97-af81-88fa134fd86b}
      resourceVersion: '669'
      uid: 0de1218c-6355-4648-b13a-893eaaaeeb9c
    spec:
      headGroupSpec:
        template:
          metadata:
            annotations: {kueue.x-k8s.io/workload: rayjob-train-ae385}
            labels: {batchyard.io/quota-of: 2a530de5-7666-4b97-af81-88fa134fd86b, kueue.x-k8s.io/cluster-queue-name: ray-job, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: head}
          spec:
            containers:
            - env:
              - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
              image: none
              name: ray
      rayVersion: 2.61.0
      workerGroupSpecs:
      - groupName: small
        maxReplicas: 2147483647
        minReplicas: 0
        numOfHosts: 1
        priority: 0
        replicas: 1
        template:
          metadata:
            annotations: {kueue.x-k8s.io/workload: rayjob-train-ae385}
            labels: {batchyard.io/quota-of: 2a530de5-7666-4b97-af81-88fa134fd86b, kueue.x-k8s.io/cluster-queue-name: ray-job, kueue.x-k8s.io/local-queue-name: main, kueue.x-k8s.io/podset: small}
          spec:
            containers:
            - env:
              - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
              image: none
              name: ray
    status:
      availableWorkerReplicas: 1
      batchyard:
        defaultAuthMode: token
        head: {uid: 438cc144-d05d-4317-b7a2-06ca2e83e28c}
        tokenSecret: train-zprvb
      conditions:
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: HeadPodRunningAndReady, status: 'True', type: HeadPodReady}
      - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: AllPodRunningAndReadyFirstTime, status: 'True', type: RayClusterProvisioned}
      desiredCPU: '0'
      desiredGPU: '0'
      desiredMemory: '0'
      desiredTPU: '0'
      desiredWorkerReplicas: 1
      endpoints: {client: '10001', dashboard: '8265', gcs-server: '6379', metrics: '8080', serve: '8000'}
      head: {podIP: 10.244.0.4, podName: train-zprvb-head-qw2z9, serviceIP: 10.244.0.4, serviceName: train-zprvb-head-svc}
      lastUpdateTime: '2026-12-29T02:39:52Z'
      maxWorkerReplicas: 2147483647
      observedGeneration: 1
      readyWorkerReplicas: 1
      state: ready
      stateTransitionTimes: {ready: '2026-12-29T02:39:52Z'}
  /registry/ray.io/rayjobs/ray-job/train:
    apiVersion: ray.io/v1
    kind: RayJob
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      finalizers: [ray.io/rayjob-finalizer]
      generation: 1
      labels: {kueue.x-k8s.io/queue-name: main}
      name: train
      namespace: ray-job
      resourceVersion: '696'
      uid: 2a530de5-7666-4b97-af81-88fa134fd86b
    spec:
      backoffLimit: 0
      concurrencyPolicy: Forbid
      entrypoint: sleep 600
      rayClusterSpec:
        headGroupSpec:
          template:
            spec:
              containers:
              - env:
                - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
                image: none
                name: ray
        rayVersion: 2.61.0
        workerGroupSpecs:
        - groupName: small
          maxReplicas: 2147483647
          minReplicas: 0
          numOfHosts: 1
          priority: 0
          replicas: 1
          template:
            spec:
              containers:
              - env:
                - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
                image: none
                name: ray
      shutdownAfterJobFinishes: false
      submissionMode: HTTPMode
      suspend: false
      ttlSecondsAfterFinished: 0
    status:
      batchyard:
        attempts: 1
        head: {uid: 438cc144-d05d-4317-b7a2-06ca2e83e28c}
        spec:
          backoffLimit: 0
          concurrencyPolicy: Forbid
          entrypoint: sleep 600
          rayClusterSpec:
            headGroupSpec:
              template:
                spec:
                  containers:
                  - env:
                    - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
                    image: none
                    name: ray
            rayVersion: 2.61.0
            workerGroupSpecs:
            - groupName: small
              maxReplicas: 2147483647
              minReplicas: 0
              numOfHosts: 1
              priority: 0
              replicas: 1
              template:
                spec:
                  containers:
                  - env:
                    - {name: RAY_USAGE_STATS_ENABLED, value: '0'}
                    image: none
                    name: ray
          shutdownAfterJobFinishes: false
          submissionMode: HTTPMode
          suspend: false
          ttlSecondsAfterFinished: 0
      dashboardURL: train-zprvb-head-svc.ray-job.svc.cluster.local:8265
      jobDeploymentStatus: Running
      jobId: train-96gtb
      jobStatus: RUNNING
      message: Job is currently running.
      observedGeneration: 1
      rayClusterName: train-zprvb
      rayClusterStatus:
        availableWorkerReplicas: 1
        conditions:
        - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: HeadPodRunningAndReady, status: 'True', type: HeadPodReady}
        - {lastTransitionTime: '2026-12-29T02:39:52Z', message: '', reason: AllPodRunningAndReadyFirstTime, status: 'True', type: RayClusterProvisioned}
        desiredCPU: '0'
        desiredGPU: '0'
        desiredMemory: '0'
        desiredTPU: '0'
        desiredWorkerReplicas: 1
        endpoints: {client: '10001', dashboard: '8265', gcs-server: '6379', metrics: '8080', serve: '8000'}
        head: {podIP: 10.244.0.4, podName: train-zprvb-head-qw2z9, serviceIP: 10.244.0.4, serviceName: train-zprvb-head-svc}
        lastUpdateTime: '2026-12-29T02:39:52Z'
        maxWorkerReplicas: 2147483647
        observedGeneration: 1
        readyWorkerReplicas: 1
        state: ready
        stateTransitionTimes: {ready: '2026-12-29T02:39:52Z'}
      rayJobInfo: {startTime: '2026-12-29T02:39:55Z'}
      startTime: '2026-12-29T02:39:52Z'
  /registry/secrets/ray-cluster/ray:
    apiVersion: v1
    data: {auth_token: bm90LWEtc2VjcmV0}
    kind: Secret
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: ray}
      name: ray
      namespace: ray-cluster
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: ray, uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      resourceVersion: '608'
      uid: 01fda71f-309d-4688-9f6f-0a9241228b83
    type: Opaque
  /registry/secrets/ray-job/train-zprvb:
    apiVersion: v1
    data: {auth_token: bm90LWEtc2VjcmV0}
    kind: Secret
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train-zprvb}
      name: train-zprvb
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: train-zprvb, uid: 0de1218c-6355-4648-b13a-893eaaaeeb9c}
      resourceVersion: '652'
      uid: 2102d1c9-d087-4c53-a0bb-ea65ade7ead8
    type: Opaque
  /registry/serviceaccounts/assumed/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:58Z', name: default, namespace: assumed, resourceVersion: '736', uid: 012a6de4-cb9a-4c82-b32c-4f1d48e01fb4}
  /registry/serviceaccounts/batch/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:51Z', name: default, namespace: batch, resourceVersion: '552', uid: bb272598-e749-406d-b331-e9ae8d35ebd2}
  /registry/serviceaccounts/preempting/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', name: default, namespace: preempting, resourceVersion: '518', uid: 9fca31aa-a73e-4c05-adad-72a494695c0e}
  /registry/serviceaccounts/ray-cluster/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:52Z', name: default, namespace: ray-cluster, resourceVersion: '587', uid: 135fa42e-a37f-4562-9231-65fdac4a0557}
  /registry/serviceaccounts/ray-job/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:52Z', name: default, namespace: ray-job, resourceVersion: '624', uid: e98cff87-191b-4364-83f6-c54c0c42bfb5}
  /registry/serviceaccounts/restarting/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:50Z', name: default, namespace: restarting, resourceVersion: '487', uid: f6a8269e-c5b9-40b2-ad74-fdd518e04556}
  /registry/serviceaccounts/running/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:48Z', name: default, namespace: running, resourceVersion: '431', uid: 510f91d3-8842-4029-a974-f8d8f05b1ffe}
  /registry/serviceaccounts/schedule/default:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {creationTimestamp: '2026-12-29T02:39:55Z', name: default, namespace: schedule, resourceVersion: '699', uid: e6261d5c-14f5-4d84-b700-ff3e96e54237}
  /registry/services/specs/ray-cluster/ray-head-svc:
    apiVersion: v1
    kind: Service
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: ray, ray.io/identifier: ray-head, ray.io/node-type: head}
      name: ray-head-svc
      namespace: ray-cluster
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: ray, uid: 14c6defc-81f7-4c18-abe0-00c07bd5a451}
      resourceVersion: '596'
      uid: 8d85b1ee-13dd-48f7-9024-32b76bec7dec
    spec:
      clusterIP: None
      clusterIPs: [None]
      internalTrafficPolicy: Cluster
      ipFamilies: [IPv4]
      ipFamilyPolicy: SingleStack
      ports:
      - {appProtocol: tcp, name: client, port: 10001, protocol: TCP, targetPort: 10001}
      - {appProtocol: tcp, name: dashboard, port: 8265, protocol: TCP, targetPort: 8265}
      - {appProtocol: tcp, name: gcs-server, port: 6379, protocol: TCP, targetPort: 6379}
      - {appProtocol: tcp, name: metrics, port: 8080, protocol: TCP, targetPort: 8080}
      - {appProtocol: tcp, name: serve, port: 8000, protocol: TCP, targetPort: 8000}
      publishNotReadyAddresses: true
      selector: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: ray, ray.io/identifier: ray-head, ray.io/node-type: head}
      sessionAffinity: None
      type: ClusterIP
    status:
      loadBalancer: {}
  /registry/services/specs/ray-job/train-head-svc:
    apiVersion: v1
    kind: Service
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train-zprvb, ray.io/identifier: train-zprvb-head, ray.io/node-type: head, ray.io/originated-from-cr-name: train,
        ray.io/originated-from-crd: RayJob}
      name: train-head-svc
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayJob, name: train, uid: 2a530de5-7666-4b97-af81-88fa134fd86b}
      resourceVersion: '643'
      uid: 299d637a-0a94-4f29-900b-842cefba18b7
    spec:
      clusterIP: None
      clusterIPs: [None]
      internalTrafficPolicy: Cluster
      ipFamilies: [IPv4]
      ipFamilyPolicy: SingleStack
      ports:
      - {appProtocol: tcp, name: client, port: 10001, protocol: TCP, targetPort: 10001}
      - {appProtocol: tcp, name: dashboard, port: 8265, protocol: TCP, targetPort: 8265}
      - {appProtocol: tcp, name: gcs-server, port: 6379, protocol: TCP, targetPort: 6379}
      - {appProtocol: tcp, name: metrics, port: 8080, protocol: TCP, targetPort: 8080}
      - {appProtocol: tcp, name: serve, port: 8000, protocol: TCP, targetPort: 8000}
      publishNotReadyAddresses: true
      selector: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train-zprvb, ray.io/identifier: train-zprvb-head, ray.io/node-type: head}
      sessionAffinity: None
      type: ClusterIP
    status:
      loadBalancer: {}
  /registry/services/specs/ray-job/train-zprvb-head-svc:
    apiVersion: v1
    kind: Service
    metadata:
      creationTimestamp: '2026-12-29T02:39:52Z'
      labels: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train-zprvb, ray.io/identifier: train-zprvb-head, ray.io/node-type: head}
      name: train-zprvb-head-svc
      namespace: ray-job
      ownerReferences:
      - {apiVersion: ray.io/v1, blockOwnerDeletion: true, controller: true, kind: RayCluster, name: train-zprvb, uid: 0de1218c-6355-4648-b13a-893eaaaeeb9c}
      resourceVersion: '650'
      uid: 6686892a-3aba-4730-8827-b320e1fcbca9
    spec:
      clusterIP: None
      clusterIPs: [None]
      internalTrafficPolicy: Cluster
      ipFamilies: [IPv4]
      ipFamilyPolicy: SingleStack
      ports:
      - {appProtocol: tcp, name: client, port: 10001, protocol: TCP, targetPort: 10001}
      - {appProtocol: tcp, name: dashboard, port: 8265, protocol: TCP, targetPort: 8265}
      - {appProtocol: tcp, name: gcs-server, port: 6379, protocol: TCP, targetPort: 6379}
      - {appProtocol: tcp, name: metrics, port: 8080, protocol: TCP, targetPort: 8080}
      - {appProtocol: tcp, name: serve, port: 8000, protocol: TCP, targetPort: 8000}
      publishNotReadyAddresses: true
      selector: {app.kubernetes.io/created-by: kuberay-operator, app.kubernetes.io/name: kuberay, ray.io/cluster: train-zprvb, ray.io/identifier: train-zprvb-head, ray.io/node-type: head}
      sessionAffinity: None
      type: ClusterIP
    status:
      loadBalancer: {}
  /registry/services/specs/running/train:
    apiVersion: v1
    kind: Service
    metadata:
      creationTimestamp: '2026-12-29T02:39:49Z'
      name: train
      namespace: running
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: train, uid: 7a2c4fc0-6265-48d5-9ec0-a6b31a2e0c64}
      resourceVersion: '448'
      uid: 698e9a8f-2129-47b0-8b8e-61cafaa2c287
    spec:
      clusterIP: None
      clusterIPs: [None]
      internalTrafficPolicy: Cluster
      ipFamilies: [IPv4]
      ipFamilyPolicy: SingleStack
      selector: {volcano.sh/job-name: train, volcano.sh/job-namespace: running}
      sessionAffinity: None
      type: ClusterIP
    status:
      loadBalancer: {}
savedAt: 1798511999
