# The smallest job. With generateName, each `batchyard submit` starts a new run.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  generateName: hello-
spec:
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: busybox
              command: [echo, Hello from batchyard]
