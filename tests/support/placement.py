"""Builders for Topologies, and for the nodes and pods that placement counts."""

from shared.api.kueue.topology import HOSTNAME_LABEL, TOPOLOGY
from shared.api.kueue.topology_annotations import WORKLOAD_ANNOTATION
from shared.api.kueue.topology_assignment import read_assignment
from shared.api.resources import NODE, POD
from tests.support.queues import cluster_queue, flavor, group, pod_set, workload

GPU = "nvidia.com/gpu"
BLOCK, RACK, HOST = "example.com/block", "example.com/rack", HOSTNAME_LABEL


def topology(*levels, name="racks"):
    spec = {"levels": [{"nodeLabel": level} for level in levels or (BLOCK, RACK, HOST)]}
    return TOPOLOGY.manifest({"name": name}, spec=spec)


def pool(name="gpu", **spec):
    """A flavor with the Topology `racks`, for the nodes of that pool."""
    return flavor(name, **{"nodeLabels": {"pool": name}, "topologyName": "racks"} | spec)


def gpu_queue(name="q", gpus=1000, flavors=("gpu",), **spec):
    quotas = {each: {GPU: gpus, "cpu": 10**6} for each in flavors}
    return cluster_queue(name, group(**quotas), **spec)


def node(name, rack=None, block="b", gpus=8, pool="gpu", ready=True, labels=(), **spec):
    """Without `rack`, its name up to the dash is its rack."""
    place = {BLOCK: block, RACK: rack or name.partition("-")[0], HOST: name, "pool": pool}
    labels = {key: value for key, value in (place | dict(labels)).items() if value}
    status = {
        "allocatable": {GPU: str(gpus), "cpu": "64", "pods": "110"},
        "conditions": [{"type": "Ready", "status": str(ready)}],
    }
    return NODE.manifest({"name": name, "labels": labels}, spec=spec, status=status)


def racks(**sizes):
    """`racks(a=2)` has the nodes a-0 and a-1."""
    return [node(f"{rack}-{number}") for rack, size in sizes.items() for number in range(size)]


def bound_pod(name, node, gpus=0, cpu="1", workload=None, namespace="default"):
    metadata = {"name": name, "namespace": namespace}
    if workload:
        metadata["annotations"] = {WORKLOAD_ANNOTATION: workload}
    amounts = {GPU: str(gpus)} if gpus else {"cpu": cpu}
    container = {
        "name": "app",
        "image": "none",
        "resources": {"requests": amounts, "limits": amounts},
    }
    return POD.manifest(metadata, spec={"nodeName": node, "containers": [container]})


def pods(count, gpus=8, name="main", pod=None, min_count=None, slices=(), **request):
    """A pod set. `slices` are pairs of a level and a size."""
    if slices:
        layers = [{"topology": level, "size": size} for level, size in slices]
        request["podsetSliceRequiredTopologyConstraints"] = layers
    fields = {"topologyRequest": request, "minCount": min_count}
    given = {field: value for field, value in fields.items() if value}
    return pod_set({GPU: gpus} if gpus else {"cpu": 1}, count, name, pod, **given)


def gang(name, *pod_sets, queue="q", annotations=(), **fields):
    """Each annotation is given by what follows `batchyard.io/`, with `_` for a dash."""
    made = workload(name, queue, *pod_sets, **fields)
    made["metadata"]["annotations"] = {
        f"batchyard.io/{key.replace('_', '-')}": text for key, text in dict(annotations).items()
    }
    return made


def hosts_of(obj):
    """By pod set, the host of each rank. Empty for a Workload that has no nodes."""
    assignments = obj.get("status", {}).get("admission", {}).get("podSetAssignments", ())
    return {
        each["name"]: [
            values[-1]
            for values, count in read_assignment(each["topologyAssignment"]).domains
            for _ in range(count)
        ]
        for each in assignments
        if "topologyAssignment" in each
    }
