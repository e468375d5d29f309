# The svc plugin gives each pod a name and lists the names, and the env plugin numbers the pods.
# dependsOn holds the clients back until the server is ready.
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
              image: python:3.13-slim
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
              image: python:3.13-slim
              command:
                - python
                - -c
                - |
                  from urllib.request import urlopen
                  reply = urlopen("http://$(VC_SERVER_HOSTS):8000/client.host")
                  print("client $(VC_TASK_INDEX) is one of", reply.read().decode().split())
