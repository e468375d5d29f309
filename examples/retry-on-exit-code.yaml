# Run `batchyard submit --wait` on this file. The first attempt exits with 75, for "try again",
# so the policy restarts that pod alone, and the second attempt completes.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: retry-on-exit-code
spec:
  maxRetry: 3
  policies:
    - exitCode: 75
      action: RestartPod
  tasks:
    - name: main
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c, 'echo "attempt $ATTEMPT"; [ "$ATTEMPT" -gt 0 ] || exit 75']
              env:
                - name: ATTEMPT
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.annotations['batchyard.io/attempt']"}
