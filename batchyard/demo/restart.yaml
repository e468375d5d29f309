apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: sum
spec:
  policies:
    - exitCode: 42
      action: RestartJob
  tasks:
    - name: leader
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c]
              args:
                - |
                  trap 'echo "told to stop"; exit 143' TERM
                  echo "attempt $((ATTEMPT + 1)): waiting for both workers"
                  until [ -s "part-$ATTEMPT-0" ] && [ -s "part-$ATTEMPT-1" ]; do sleep 0.2; done
                  echo "the total is $(( $(cat "part-$ATTEMPT-0") + $(cat "part-$ATTEMPT-1") ))"
              env:
                - &attempt
                  name: ATTEMPT
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.annotations['batchyard.io/attempt']"}
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/library/busybox
              command: [sh, -c]
              args:
                - |
                  first=$((INDEX * 50 + 1)) last=$((INDEX * 50 + 50)) sum=0
                  echo "attempt $((ATTEMPT + 1)): adding $first to $last"
                  # A restart deletes the pods and their logs, so wait until those are being read.
                  until [ -e watched ]; do sleep 0.2; done
                  sleep 1
                  if [ "$ATTEMPT $INDEX" = "0 1" ]; then
                    echo "crashing with exit code 42" >&2
                    sleep 0.5
                    exit 42
                  fi
                  for number in $(seq "$first" "$last"); do sum=$((sum + number)); done
                  echo "my part is $sum"
                  echo "$sum" > "part-$ATTEMPT-$INDEX"
              env:
                - *attempt
                - name: INDEX
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.annotations['volcano.sh/task-index']"}
