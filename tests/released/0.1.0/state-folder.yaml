etcd: '3.4'
files:
  format: |
    1
  keys/ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBqTCCAVCgAwIBAgIUJ0dL9MN4ojk5keyJTv9ub0eIqckwCgYIKoZIzj0EAwIw
    IDEeMBwGA1UEAwwVYmF0Y2h5YXJkLWVtYmVkZGVkLWNhMCAXDTI2MTIyODAyNDAw
    MFoYDzIxMjYxMjA1MDI0MDAwWjAgMR4wHAYDVQQDDBViYXRjaHlhcmQtZW1iZWRk
    ZWQtY2EwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAR809umDkDHa6F4Wm3lfvvh
    +2dVnKRI4u/cqQd9hXK15CIf8wf1C6qltMAlunaq12p+vFlg7abLIG7b+Yt9wTc8
    o2YwZDAdBgNVHQ4EFgQUhhanZXt0kgrNFSYvPQfo4OuMoWkwHwYDVR0jBBgwFoAU
    hhanZXt0kgrNFSYvPQfo4OuMoWkwEgYDVR0TAQH/BAgwBgEB/wIBADAOBgNVHQ8B
    Af8EBAMCAQYwCgYIKoZIzj0EAwIDRwAwRAIgasUXRFz9AUeHt6CpMuhtD9PvXw7k
    B0IpLwaicOIJnNYCIEqjAaKkcm/h3N5MVbtnLRj0pQYTK1OXSInZ3kjcL7pp
    -----END CERTIFICATE-----
  pods/503be215-64a7-4d82-acc1-455188d69883/logs/app/0.log: |
    2026-12-29T02:40:10.493462000Z F logged
  volumes/pvc-530e721d-31fc-4017-b93b-903282c4fa09/result: |
    kept
keys: [keys/ca.key, keys/service-account.key]
objects:
  /registry/batch.volcano.sh/jobs/default/writer:
    apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: {creationTimestamp: '2026-12-29T02:40:09Z', generation: 1, name: writer, namespace: default, resourceVersion: '299', uid: 3356e111-a22b-4bcd-88cf-0c832899cbc0}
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
            automountServiceAccountToken: false
            containers:
            - command: [sh, -c, echo logged; echo kept > /data/result]
              image: none
              name: app
            restartPolicy: Never
      volumes:
      - mountPath: /data
        volumeClaim:
          accessModes: [ReadWriteOnce]
          resources:
            requests: {storage: 1Mi}
    status:
      batchyard:
        tasks:
          main: {completionHandled: true, initialReplicas: 1, seen: '0', succeeded: '0'}
        withoutQuota: true
      conditions:
      - {lastTransitionTime: '2026-12-29T02:40:10Z', status: Pending}
      - {lastTransitionTime: '2026-12-29T02:40:10Z', status: Running}
      - {lastTransitionTime: '2026-12-29T02:40:10Z', status: Completed}
      controlledResources: {volume-pvc-writer-pvc-cb6ef7729c0e: writer-pvc-cb6ef7729c0e}
      minAvailable: 1
      runningDuration: 1s
      state: {lastTransitionTime: '2026-12-29T02:40:10Z', message: 1 of 1 pods succeeded, phase: Completed, reason: PodsSucceeded}
      succeeded: 1
      taskStatusCount:
        main:
          phase: {Succeeded: 1}
      version: 1
  /registry/persistentvolumeclaims/default/writer-pvc-cb6ef7729c0e:
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      annotations: {pv.kubernetes.io/bind-completed: 'yes', pv.kubernetes.io/bound-by-controller: 'yes', volume.beta.kubernetes.io/storage-provisioner: batchyard.io/embedded, volume.kubernetes.io/storage-provisioner: batchyard.io/embedded}
      creationTimestamp: '2026-12-29T02:40:10Z'
      finalizers: [kubernetes.io/pvc-protection]
      name: writer-pvc-cb6ef7729c0e
      namespace: default
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: writer, uid: 3356e111-a22b-4bcd-88cf-0c832899cbc0}
      resourceVersion: '291'
      uid: 530e721d-31fc-4017-b93b-903282c4fa09
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Mi}
      storageClassName: standard
      volumeMode: Filesystem
      volumeName: pvc-530e721d-31fc-4017-b93b-903282c4fa09
    status:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Mi}
      phase: Bound
  /registry/persistentvolumes/pvc-530e721d-31fc-4017-b93b-903282c4fa09:
    apiVersion: v1
    kind: PersistentVolume
    metadata:
      annotations: {pv.kubernetes.io/provisioned-by: batchyard.io/embedded}
      creationTimestamp: '2026-12-29T02:40:10Z'
      finalizers: [kubernetes.io/pv-protection]
      name: pvc-530e721d-31fc-4017-b93b-903282c4fa09
      resourceVersion: '287'
      uid: 8c391a93-91a6-4a14-a835-8c71b78b6c6f
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Mi}
      claimRef: {name: writer-pvc-cb6ef7729c0e, namespace: default, uid: 530e721d-31fc-4017-b93b-903282c4fa09}
      hostPath: {path: /BATCHYARD_HOME/volumes/pvc-530e721d-31fc-4017-b93b-903282c4fa09, type: ''}
      persistentVolumeReclaimPolicy: Delete
      storageClassName: standard
      volumeMode: Filesystem
    status: {lastPhaseTransitionTime: '2026-12-29T02:40:10Z', phase: Bound}
  /registry/pods/default/writer-main-0:
    apiVersion: v1
    kind: Pod
    metadata:
      annotations: {batchyard.io/attempt: '0', scheduling.k8s.io/group-name: writer-3356e111-a22b-4bcd-88cf-0c832899cbc0, volcano.sh/job-name: writer, volcano.sh/job-retry-count: '0', volcano.sh/job-version: '0',
        volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main, volcano.sh/template-uid: writer-main}
      creationTimestamp: '2026-12-29T02:40:10Z'
      generation: 1
      labels: {volcano.sh/job-name: writer, volcano.sh/job-namespace: default, volcano.sh/queue-name: default, volcano.sh/task-index: '0', volcano.sh/task-spec: main}
      name: writer-main-0
      namespace: default
      ownerReferences:
      - {apiVersion: batch.volcano.sh/v1alpha1, blockOwnerDeletion: true, controller: true, kind: Job, name: writer, uid: 3356e111-a22b-4bcd-88cf-0c832899cbc0}
      resourceVersion: '298'
      uid: 503be215-64a7-4d82-acc1-455188d69883
    spec:
      automountServiceAccountToken: false
      containers:
      - command: [sh, -c, echo logged; echo kept > /data/result]
        image: none
        imagePullPolicy: Always
        name: app
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
        volumeMounts:
        - {mountPath: /data, name: writer-pvc-cb6ef7729c0e}
      dnsPolicy: ClusterFirst
      enableServiceLinks: true
      nodeName: embedded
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
      - name: writer-pvc-cb6ef7729c0e
        persistentVolumeClaim: {claimName: writer-pvc-cb6ef7729c0e}
    status:
      conditions:
      - {lastProbeTime: null, lastTransitionTime: '2026-12-29T02:40:10Z', status: 'True', type: PodScheduled}
      - {lastProbeTime: null, lastTransitionTime: '2026-12-29T02:40:10Z', status: 'True', type: Initialized}
      - {lastProbeTime: null, lastTransitionTime: '2026-12-29T02:40:10Z', reason: PodCompleted, status: 'False', type: ContainersReady}
      - {lastProbeTime: null, lastTransitionTime: '2026-12-29T02:40:10Z', reason: PodCompleted, status: 'False', type: Ready}
      containerStatuses:
      - image: none
        imageID: ''
        lastState: {}
        name: app
        ready: false
        restartCount: 0
        started: false
        state:
          terminated: {exitCode: 0, finishedAt: '2026-12-29T02:40:10Z', reason: Completed, startedAt: '2026-12-29T02:40:10Z'}
      hostIP: 10.244.0.1
      hostIPs:
      - {ip: 10.244.0.1}
      phase: Succeeded
      podIP: 10.244.0.2
      podIPs:
      - {ip: 10.244.0.2}
      qosClass: BestEffort
      startTime: '2026-12-29T02:40:10Z'
savedAt: 1798512011
