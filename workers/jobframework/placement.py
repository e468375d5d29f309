"""Sends pods to the nodes of the flavors that they were admitted to."""

from collections.abc import Mapping

from shared.api.kueue.resource_flavor import ResourceFlavor
from shared.api.kueue.workload import Workload
from shared.api.resources import Json
from shared.errors import Problem

_LONGEST_LABEL = 63


class PlacementConflict(Problem):
    """The pod asks for something else than its admission does."""


def flavors_of(workload: Workload, pod_set: str) -> list[str]:
    admission = workload.status.admission
    assignments = admission.pod_set_assignments if admission else ()
    return sorted(
        {f for each in assignments if each.name == pod_set for f in each.flavors.values()}
    )


def place(
    pod: Json, workload: Workload, pod_set: str, flavors: Mapping[str, ResourceFlavor]
) -> Json:
    """Takes a pod or a pod template, and returns a changed copy."""
    assert workload.status.admission
    chosen = [flavors[name].spec for name in flavors_of(workload, pod_set)]
    updates = [
        update
        for check in workload.status.admission_checks
        for update in check.pod_set_updates
        if update.name == pod_set
    ]
    queues = {
        "kueue.x-k8s.io/podset": pod_set,
        "kueue.x-k8s.io/local-queue-name": workload.spec.queue_name,
        "kueue.x-k8s.io/cluster-queue-name": workload.status.admission.cluster_queue,
    }
    metadata, spec = dict(pod.get("metadata", {})), dict(pod["spec"])

    _add(metadata, "labels", [update.labels for update in updates])
    _add(metadata, "annotations", [update.annotations for update in updates])
    _add(spec, "nodeSelector", [f.node_labels for f in chosen] + [u.node_selector for u in updates])
    own_labels = {key: value for key, value in queues.items() if len(value) <= _LONGEST_LABEL}
    metadata["labels"] = metadata.get("labels", {}) | own_labels
    own_annotations = {"kueue.x-k8s.io/workload": workload.metadata.name}
    metadata["annotations"] = metadata.get("annotations", {}) | own_annotations

    added = [t for f in chosen for t in f.tolerations] + [t for u in updates for t in u.tolerations]
    for toleration in (each.to_json() for each in added):
        if toleration not in (spec.get("tolerations") or ()):
            spec["tolerations"] = [*(spec.get("tolerations") or ()), toleration]
    return pod | {"metadata": metadata, "spec": spec}


def _add(parent: Json, field: str, additions: list[dict[str, str]]) -> None:
    for addition in filter(None, additions):
        present = parent.get(field) or {}
        for key, value in addition.items():
            if present.get(key, value) != value:
                raise PlacementConflict(
                    f"its admission needs {key}={value} in the pods' {field},"
                    f" which has {key}={present[key]}: remove one of them"
                )
        parent[field] = present | addition
