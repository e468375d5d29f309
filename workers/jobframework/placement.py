"""Sends pods to the nodes of the flavors, and the leaves, that they were admitted to."""

from collections.abc import Iterable, Mapping

from shared.api.kueue.resource_flavor import ResourceFlavor
from shared.api.kueue.topology_annotations import (
    POD_SET_LABEL,
    POD_SET_UNCONSTRAINED,
    TOPOLOGY_GATE,
    WORKLOAD_ANNOTATION,
)
from shared.api.kueue.workload import Workload
from shared.api.resources import Json
from shared.errors import Problem
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.leaves import Leaves, Selector
from workers.jobframework.pod_ids import PodId
from workers.jobframework.ranks import ranked_by_set
from workers.jobframework.topology_requests import asked_by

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
        POD_SET_LABEL: pod_set,
        "kueue.x-k8s.io/local-queue-name": workload.spec.queue_name,
        "kueue.x-k8s.io/cluster-queue-name": workload.status.admission.cluster_queue,
    }
    metadata, spec = dict(pod.get("metadata", {})), dict(pod["spec"])

    _add(metadata, "labels", [update.labels for update in updates])
    _add(metadata, "annotations", [update.annotations for update in updates])
    _add(spec, "nodeSelector", [f.node_labels for f in chosen] + [u.node_selector for u in updates])
    own_labels = {key: value for key, value in queues.items() if len(value) <= _LONGEST_LABEL}
    metadata["labels"] = metadata.get("labels", {}) | own_labels
    own_annotations = {WORKLOAD_ANNOTATION: workload.metadata.name}
    metadata["annotations"] = metadata.get("annotations", {}) | own_annotations

    added = [t for f in chosen for t in f.tolerations] + [t for u in updates for t in u.tolerations]
    for toleration in (each.to_json() for each in added):
        if toleration not in (spec.get("tolerations") or ()):
            spec["tolerations"] = [*(spec.get("tolerations") or ()), toleration]
    return pod | {"metadata": metadata, "spec": spec}


def with_gate(template: Json, workload: Workload, pod_set: str) -> Json:
    """Its pods are alike, so each must wait at a gate for the node selector of its own leaf."""
    gates, gate = template["spec"].get("schedulingGates") or [], {"name": TOPOLOGY_GATE}
    if gate in gates or Leaves.of(workload.status.admission, pod_set) is None:
        return template
    return template | {"spec": template["spec"] | {"schedulingGates": [*gates, gate]}}


def on_leaves(
    pods: Mapping[PodId, Json], workload: JobWorkload, pod_set: str, standing: Iterable[Selector]
) -> dict[PodId, Json]:
    """Takes new pods of one pod set. `standing` has the node selectors of its other pods."""
    if (leaves := Leaves.of(workload.model.status.admission, pod_set)) is None:
        return dict(pods)
    ranked = sorted(ranked_by_set(workload).get(pod_set, ()))
    ranks = {pod: rank for rank, pod in enumerate(ranked)}
    selectors = leaves.assign({pod_id: ranks.get(pod_id) for pod_id in sorted(pods)}, standing)
    if len(selectors) < len(pods):
        raise PlacementConflict(
            f"the topologyAssignment of the Workload {workload.name} has too few places for the"
            f" pods of {pod_set}: delete the Workload, to have it admitted again"
        )
    return {pod_id: on_leaf(pod, selectors[pod_id]) for pod_id, pod in pods.items()}


def on_leaf(pod: Json, selector: dict[str, str]) -> Json:
    metadata, spec = dict(pod["metadata"]), dict(pod["spec"])
    _add(spec, "nodeSelector", [selector])
    if not asked_by(pod):  # Kueue tells the pods that it has placed from others by an annotation.
        _add(metadata, "annotations", [{POD_SET_UNCONSTRAINED: "true"}])
    return pod | {"metadata": metadata, "spec": spec}


def unmarked(pod: Json) -> Json:
    """Where a queue is required, the annotation lets a pod pass, so no author may supply it."""
    metadata = pod.get("metadata") or {}
    if WORKLOAD_ANNOTATION not in (annotations := metadata.get("annotations") or {}):
        return pod
    others = {name: text for name, text in annotations.items() if name != WORKLOAD_ANNOTATION}
    return pod | {"metadata": metadata | {"annotations": others}}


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
