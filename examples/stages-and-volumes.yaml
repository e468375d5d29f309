# Submit this, then `batchyard logs --follow stages`. The second stage waits for the first, and
# prints the two parts that it wrote. A real cluster needs a default ReadWriteMany StorageClass.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: stages
spec:
  plugins:
    env: []
  volumes:
    - mountPath: /data
      volumeClaim:
        accessModes: [ReadWriteMany]
        resources: {requests: {storage: 1Gi}}
  tasks:
    - name: produce
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, "echo part $VC_TASK_INDEX > /data/part-$VC_TASK_INDEX"]
    - name: combine
      replicas: 1
      dependsOn:
        name: [produce]
        waitFor: Completed
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [cat, /data/part-0, /data/part-1]
