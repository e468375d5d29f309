"""The objects that a job needs beside its pods, such as claims, Services and Secrets."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from shared.api.resources import VOLUME_CLAIM, Json, Resource
from shared.api.unserved_metadata import VOLCANO_PREFIXES
from shared.api.volcano.job import Job, Volume
from shared.api.volcano.pod_group import POD_GROUP

_LONGEST_VOLUME_NAME = 63


@dataclass(frozen=True)
class OwnedResource:
    resource: Resource
    name: str
    fixed: Json = field(default_factory=dict)
    updated: Json = field(default_factory=dict)
    """Fields that follow the job as it is scaled."""
    generate: Callable[[], Json] = dict
    """Returns the random or secret fields. It is called only when the object is created."""
    must_exist: bool = False
    """The job does not own it, and waits for it to exist."""


def claim_name(job: Job, volume: Volume) -> str:
    seed = f"{job.metadata.uid} {volume.mount_path}"
    return volume.volume_claim_name or f"{job.metadata.name}-pvc-{_digest(seed)}"


def claims(job: Job) -> Iterator[OwnedResource]:
    for name, volume in {claim_name(job, each): each for each in job.spec.volumes}.items():
        spec = volume.volume_claim
        yield OwnedResource(VOLUME_CLAIM, name, {"spec": spec}, must_exist=spec is None)


def pod_group_name(job: Job) -> str:
    return f"{job.metadata.name}-{job.metadata.uid}"


def pod_group(job: Job, min_member: int, task_minimums: dict[str, int]) -> OwnedResource:
    spec: Json = {"minMember": min_member, "minTaskMember": task_minimums, "queue": job.spec.queue}
    if job.spec.priority_class_name:
        spec["priorityClassName"] = job.spec.priority_class_name
    if topology := job.spec.network_topology:
        spec["networkTopology"] = topology.model_dump(exclude_none=True)
    # The scheduler's plugins read a job's settings from its PodGroup.
    given = {"labels": job.metadata.labels, "annotations": job.metadata.annotations}
    metadata = {
        field: {key: value for key, value in keys.items() if key.startswith(VOLCANO_PREFIXES)}
        for field, keys in given.items()
    }
    return OwnedResource(POD_GROUP, pod_group_name(job), {"metadata": metadata}, {"spec": spec})


def volume_name(source: str) -> str:
    """A pod's volume is named for its source, unless that is not a DNS label."""
    fits = len(source) <= _LONGEST_VOLUME_NAME and "." not in source
    return source if fits else f"volume-{_digest(source)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
