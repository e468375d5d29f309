"""Says a job's networkTopology, and its partitions', in the terms of Kueue's Topology."""

from shared.api.kueue.topology import TIER_PREFIX
from shared.api.kueue.topology_annotations import (
    JOB_PREFERRED,
    JOB_REQUIRED,
    POD_SET_PREFERRED,
    SLICE_REQUIRED,
    SLICE_SIZE,
    TOPOLOGY_OPTIONAL,
)
from shared.api.resources import Json
from shared.api.volcano.job import Job
from shared.api.volcano.task import NetworkTopology, Task
from workers.jobframework.topology_requests import asked_by

_FOR_THE_WHOLE_TASK = {"required", "preferred", "unconstrained"}


def workload_annotations(job: Job) -> dict[str, str]:
    """On a flavor without a Topology, these fields are left to Volcano's scheduler, if any."""
    annotations, tasks = {}, job.spec.tasks
    if topology := job.spec.network_topology:
        annotations[JOB_REQUIRED if topology.mode == "hard" else JOB_PREFERRED] = _level(topology)
    if (topology or any(map(_of_partitions, tasks))) and not any(map(_insists, tasks)):
        annotations[TOPOLOGY_OPTIONAL] = "true"
    return annotations


def template_of(task: Task) -> Json:
    """With the annotations that stand for its partitions, unless it has such annotations itself."""
    template = task.template.to_json()
    if not (added := _of_partitions(task)) or _has_own_request(template, added):
        return template
    annotations = task.template.metadata.annotations | added
    return template | {"metadata": template.get("metadata", {}) | {"annotations": annotations}}


def _of_partitions(task: Task) -> dict[str, str]:
    partitions = task.partition_policy
    if not (partitions and (topology := partitions.network_topology)):
        return {}
    if (
        topology.mode == "soft"
    ):  # No slice is soft. Pods that are packed keep most partitions whole.
        return {POD_SET_PREFERRED: _level(topology)}
    return {SLICE_REQUIRED: _level(topology), SLICE_SIZE: str(partitions.partition_size)}


def _has_own_request(template: Json, added: dict[str, str]) -> bool:
    """A domain for the whole task goes well with slices, but not with a preference."""
    asked = asked_by(template).keys()
    return bool(asked if POD_SET_PREFERRED in added else asked - _FOR_THE_WHOLE_TASK)


def _insists(task: Task) -> bool:
    own = task.template.model_dump(include={"metadata"})
    return bool(asked_by(own).keys() - {"preferred", "unconstrained", "podSetGroupName"})


def _level(topology: NetworkTopology) -> str:
    tier = 1 if topology.highest_tier_allowed is None else topology.highest_tier_allowed
    return topology.highest_tier_name or f"{TIER_PREFIX}{tier}"
