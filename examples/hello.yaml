# The smallest job. Run `batchyard submit --wait` on this file, and it completes.
# With generateName, each submission is a new run. `batchyard get` lists them.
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
              image: docker.io/library/busybox
              command: [echo, Hello from batchyard]
