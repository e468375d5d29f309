# Submit this, then `batchyard logs --follow plugins`. The clients wait for the server, reach it by
# the name that the svc plugin gave it, and print the number that the env plugin gave them.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: plugins
spec:
  plugins:
    env: []
    svc: [--publish-not-ready-addresses]
  tasks:
    - name: server
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
            - name: main
              image: docker.io/library/python:3.13-slim
              command: [python, -m, http.server, --directory, /etc/volcano, "8000"]
              readinessProbe: {tcpSocket: {port: 8000}, periodSeconds: 1}
    - name: client
      replicas: 2
      dependsOn: {name: [server]}
      policies:
        - event: TaskCompleted
          action: CompleteJob
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: docker.io/library/python:3.13-slim
              command:
                - python
                - -c
                - |
                  from urllib.request import urlopen
                  reply = urlopen("http://$(VC_SERVER_HOSTS):8000/client.host")
                  print("client $(VC_TASK_INDEX) is one of", reply.read().decode().split())
