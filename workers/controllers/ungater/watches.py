"""What the ungater watches. Its key is a Workload's name, which is all that pods know of it."""

from shared.api.kueue.annotations import PODS_ANNOTATION
from shared.api.kueue.topology_annotations import POD_SET_LABEL, RANKS
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.resources import POD, Json
from shared.store.keys import Key
from workers.controllers.ungater.pod_states import trim_pod
from workers.runtime.topologies import TopologyWatch

NAME = "ungater"


def _trim_workload(workload: Json) -> Json:
    metadata = pick(workload["metadata"], "name", "namespace", "uid")
    status = workload.get("status", {})
    assignments = status.get("admission", {}).get("podSetAssignments", ())
    if not any(each.get("topologyAssignment") for each in assignments):
        return {"metadata": metadata}
    annotations = pick(workload["metadata"].get("annotations", {}), PODS_ANNOTATION, RANKS)
    return {
        "metadata": metadata | {"annotations": annotations},
        "workload": metadata["name"],
        "spec": {"podSets": [each | {"template": {}} for each in workload["spec"]["podSets"]]},
        "status": pick(status, "admission", "conditions", "unhealthyNodes", "reclaimablePods"),
    }


def _keys(trimmed: Json) -> list[Key]:
    workload = trimmed.get("workload")
    return [Key(NAME, trimmed["metadata"]["namespace"], workload)] if workload else []


WORKLOAD_WATCH = TopologyWatch(f"{NAME}/workloads", WORKLOAD, _trim_workload, _keys)
POD_WATCH = TopologyWatch(f"{NAME}/pods", POD, trim_pod, _keys, labels=POD_SET_LABEL)
