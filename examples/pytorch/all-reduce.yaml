# Submit this, then `batchyard logs --follow all-reduce`. One of three PyTorch processes is killed,
# all start again, and each prints the sum 6. For the embedded cluster, `pip install torch` first.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: all-reduce
spec:
  plugins:
    pytorch: []
  policies:
    - events: [PodFailed, PodEvicted]
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      template: &trainer
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: docker.io/pytorch/pytorch
              env:
                - name: RETRIES
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.annotations['volcano.sh/job-retry-count']"}
              command:
                - python
                - -uc
                - |
                  import os, signal, torch
                  import torch.distributed as dist

                  dist.init_process_group("gloo")
                  if dist.get_rank() == 2 and os.environ["RETRIES"] == "0":
                      os.kill(os.getpid(), signal.SIGKILL)
                  total = torch.tensor(dist.get_rank() + 1)
                  dist.all_reduce(total)
                  print(f"rank {dist.get_rank()} of {dist.get_world_size()}: the sum is {total}")
                  dist.destroy_process_group()
    - name: worker
      replicas: 2
      template: *trainer
