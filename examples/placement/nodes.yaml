# Eight nodes with eight make-believe GPUs each: two in each rack, and two racks in each block.
# Run `batchyard up --detach --nodes examples/placement/nodes.yaml`, and then `batchyard nodes`.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-1
      labels: {example.com/pool: gpu, example.com/block: b1, example.com/rack: r1}
    status: &eight-gpus
      capacity: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-2
      labels: {example.com/pool: gpu, example.com/block: b1, example.com/rack: r1}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-3
      labels: {example.com/pool: gpu, example.com/block: b1, example.com/rack: r2}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-4
      labels: {example.com/pool: gpu, example.com/block: b1, example.com/rack: r2}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-5
      labels: {example.com/pool: gpu, example.com/block: b2, example.com/rack: r3}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-6
      labels: {example.com/pool: gpu, example.com/block: b2, example.com/rack: r3}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-7
      labels: {example.com/pool: gpu, example.com/block: b2, example.com/rack: r4}
    status: *eight-gpus
  - apiVersion: v1
    kind: Node
    metadata:
      name: gpu-8
      labels: {example.com/pool: gpu, example.com/block: b2, example.com/rack: r4}
    status: *eight-gpus
