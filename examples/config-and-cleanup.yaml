# A job and its settings in one file. Run `batchyard submit --wait` on it. The job completes and
# deletes itself, so the file can be edited and submitted again.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  EPOCHS: "3"
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: config-and-cleanup
spec:
  ttlSecondsAfterFinished: 0
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, 'for epoch in $(seq "$EPOCHS"); do echo "epoch $epoch"; done']
              envFrom:
                - configMapRef: {name: settings}
