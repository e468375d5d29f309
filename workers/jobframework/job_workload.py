"""A Workload, and which of its job's pods it covers.

A job has one, and another for each time that it grew while admitted, as an elastic job does.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import orjson

from shared.api.conditions import find_condition, is_true
from shared.api.indexes import format_indexes, parse_indexes
from shared.api.kueue.annotations import (
    ADOPTED_SHAPES_ANNOTATION,
    PART_ANNOTATION,
    PODS_ANNOTATION,
    RUNNING_ANNOTATION,
)
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.workload import Workload
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED, QUOTA_RESERVED
from shared.api.objects import is_being_deleted
from shared.api.resources import Json, Resource
from workers.jobframework.pod_ids import PodId, PodIds, pod_ids
from workers.jobframework.pod_sets import shape_of
from workers.jobframework.request import PodSetRef

_MANY_WORKLOADS = 8
_MOST_KEPT = 2000


@dataclass(frozen=True)
class JobWorkload:
    obj: Json
    model: Workload
    part: int
    pods_by_set: dict[str, PodIds]
    """The pods that each pod set covers."""

    @classmethod
    def read(cls, obj: Json) -> Self:
        workload = Workload.read(obj)
        annotations = workload.metadata.annotations
        pods_by_set = parse_pods(annotations.get(PODS_ANNOTATION, "{}"))
        if PODS_ANNOTATION not in annotations:  # Kueue names its pod sets as we name the groups.
            pods_by_set = {s.name: pod_ids({s.name: s.count}) for s in workload.spec.pod_sets}
        return cls(obj, workload, int(annotations.get(PART_ANNOTATION, 0)), pods_by_set)

    @property
    def name(self) -> str:
        return self.model.metadata.name

    @cached_property
    def pods(self) -> PodIds:
        return PodIds.union_of(self.pods_by_set.values())

    @property
    def awaits_adoption(self) -> bool:
        """Kueue made it, and it has not been adopted yet."""
        return PODS_ANNOTATION not in self.model.metadata.annotations

    @cached_property
    def adopted_shapes(self) -> dict[str, str]:
        annotations = self.model.metadata.annotations
        return dict(orjson.loads(annotations.get(ADOPTED_SHAPES_ANNOTATION, "{}")))

    @property
    def is_already_running(self) -> bool:
        return RUNNING_ANNOTATION in self.model.metadata.annotations

    @property
    def reserved(self) -> bool:
        return self.model.status.admission is not None

    @property
    def deleting(self) -> bool:
        return is_being_deleted(self.obj)

    @property
    def has_finalizer(self) -> bool:
        return IN_USE_FINALIZER in self.obj["metadata"].get("finalizers", ())

    def has(self, condition: str) -> bool:
        return is_true(self.model.status.conditions, condition)

    @cached_property
    def shapes(self) -> dict[str, bytes]:
        """By pod set."""
        return {each.name: shape_of(each.template) for each in self.model.spec.pod_sets}

    @cached_property
    def is_admitted(self) -> bool:
        ended = self.has(EVICTED) or self.has(FINISHED) or self.deleting
        return self.reserved and self.has(ADMITTED) and not ended

    @property
    def admitted_counts(self) -> dict[str, int]:
        admission = self.model.status.admission
        assignments = admission.pod_set_assignments if admission else ()
        return {each.name: each.count for each in assignments if each.count is not None}

    @cached_property
    def covers_more_than_admitted(self) -> bool:
        return any(len(self.pods_by_set.get(s, ())) > n for s, n in self.admitted_counts.items())

    def admitted_pods(self) -> dict[PodSetRef, PodIds]:
        """Under partial admission, only the lowest indexes are admitted."""
        admission = self.model.status.admission
        pod_sets = {}
        for assignment in admission.pod_set_assignments if admission else ():
            pods, count = self.pods_by_set.get(assignment.name, PodIds()), assignment.count
            admitted = pods if count is None or len(pods) <= count else sorted(pods)[:count]
            pod_sets[PodSetRef(self.name, assignment.name)] = PodIds(admitted)
        return pod_sets

    @property
    def has_topology_assignment(self) -> bool:
        admission = self.model.status.admission
        return (
            any(a.topology_assignment for a in admission.pod_set_assignments)
            if admission
            else False
        )

    def why_not_admitted(self) -> str:
        conditions = self.model.status.conditions
        if self.deleting:
            return f"its Workload {self.name} is being deleted"
        if self.reserved and (evicted := find_condition(conditions, EVICTED)) and self.has(EVICTED):
            return f"evicted ({evicted.reason}): {evicted.message}"
        awaited = find_condition(conditions, ADMITTED if self.reserved else QUOTA_RESERVED)
        return awaited.message if awaited and awaited.status == "False" else ""


def read_workloads(objects: Sequence[Json], kept: dict[str, JobWorkload]) -> list[JobWorkload]:
    """In the order of their parts. A wide sweep has hundreds, of which a turn finds few changed, so
    those are `kept` by uid from one turn to the next."""
    if len(objects) < _MANY_WORKLOADS:
        kept = {}
    elif len(kept) > max(_MOST_KEPT, 2 * len(objects)):
        kept.clear()

    def read(obj: Json) -> JobWorkload:
        uid = obj["metadata"]["uid"]
        if (workload := kept.get(uid)) is None or workload.obj != obj:
            workload = kept[uid] = JobWorkload.read(obj)
        return workload

    return sorted(map(read, objects), key=lambda workload: workload.part)


def pods_of(workloads: Iterable[JobWorkload]) -> PodIds:
    return PodIds.union_of(workload.pods for workload in workloads)


def parse_pods(text: str) -> dict[str, PodIds]:
    return {
        name: PodIds.of({group: parse_indexes(indexes) for group, indexes in groups.items()})
        for name, groups in orjson.loads(text).items()
    }


def format_pods(pods_by_set: Mapping[str, Set[PodId]]) -> str:
    def ranges(members: Set[PodId]) -> dict[str, str]:
        return {group: format_indexes(each) for group, each in PodIds(members).by_group.items()}

    described = {name: ranges(members) for name, members in pods_by_set.items()}
    return orjson.dumps(described, option=orjson.OPT_SORT_KEYS).decode()


def workload_name(resource: Resource, name: str, uid: str, part: int = 0) -> str:
    """The first part has the name that Kueue would give it."""
    identity = [resource.kind, resource.group, name, uid, *([str(part)] if part else [])]
    digest = hashlib.sha1("\n".join(identity).encode(), usedforsecurity=False).hexdigest()
    return f"{resource.kind.lower()}-{name}"[:247] + f"-{digest[:5]}"
