"""Works out what the cluster's objects would be, once some more were applied. It only reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from batchyard.cli.plan.cluster import PlannedCluster
from batchyard.cli.plan.job_request import JobRequest, is_of
from batchyard.cli.plan.requests import requests_of
from batchyard.cli.plan.workloads import put_volcano_queue, workload_for
from batchyard.cli.queues.snapshot import RESOURCES, snapshot_of
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo
from shared.api.described.kinds import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME
from shared.api.kueue.common import PREBUILT_NAME
from shared.api.kueue.priority_class import WORKLOAD_PRIORITY_CLASS
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import full_name
from shared.api.pods.metadata import annotations_of, labels_of
from shared.api.resources import Json, Resource
from shared.api.times import format_time
from shared.api.volcano.queue import QUEUE
from shared.errors import Problem, Unreachable
from shared.kube.client import Kube
from workers.controllers.admission.workload_status import review
from workers.jobframework.job_labels import PRIORITY_CLASS

_READ_FOR_JOBS = (QUEUE, PRIORITY_CLASS, TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME)


class Unqueued(NamedTuple):
    """A job that would have no Workload."""

    title: str
    starts: bool
    why: str
    queue: str = ""


@dataclass
class Applied:
    snapshot: Snapshot
    new: list[str]
    """The uids of the planned Workloads, in the order of the manifests."""
    evicted: dict[str, str]
    """By uid, why a Workload that runs would be stopped at once."""
    unqueued: list[Unqueued]
    remarks: list[str]


def apply(
    kube: Kube, listed: Mapping[Resource, Sequence[Json]], objects: Sequence[Json], now: float
) -> Applied:
    """`objects` have their namespaces. One that is stored already has its resourceVersion."""
    applier = _Applier(PlannedCluster(kube, listed), now)
    objects = [applier.identified(obj, number) for number, obj in enumerate(objects)]
    settings = [o for o in objects if any(is_of(o, r) for r in (*RESOURCES, *_READ_FOR_JOBS))]
    for obj in settings:  # These come first, as a job may be written above its queue.
        applier.put(obj)
    for obj in objects:
        if not any(obj is each for each in settings):
            applier.add_job(obj, objects)
    after = {resource: applier.cluster.list(resource) for resource in listed}
    after[WORKLOAD] = _with_their_priorities(after)
    snapshot = snapshot_of(kube, after)
    return Applied(
        snapshot, applier.new, _evicted(snapshot, now), applier.unqueued, applier.remarks
    )


@dataclass
class _Applier:
    cluster: PlannedCluster
    now: float
    new: list[str] = field(default_factory=list)
    unqueued: list[Unqueued] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def identified(self, obj: Json, number: int) -> Json:
        if "resourceVersion" in (given := obj["metadata"]):
            return obj
        name = given.get("name") or f"{given['generateName']}{number}"
        made = {
            "name": name,
            "uid": f"planned-{number}",
            "creationTimestamp": format_time(self.now),
        }
        return {key: part for key, part in obj.items() if key != "status"} | {
            "metadata": given | made
        }

    def put(self, obj: Json) -> None:
        is_priority = is_of(obj, WORKLOAD_PRIORITY_CLASS) or is_of(obj, PRIORITY_CLASS)
        if is_priority and not isinstance(obj.get("value"), int):
            raise Problem(f"{obj['kind']} {full_name(obj)} needs a whole number as its value")
        if is_of(obj, WORKLOAD):
            obj = obj | {"metadata": {"resourceVersion": "planned"} | obj["metadata"]}
            self.new.append(obj["metadata"]["uid"])
        self.cluster.put(obj)
        if is_of(obj, QUEUE):
            put_volcano_queue(self.cluster, obj)

    def add_job(self, obj: Json, everything: Sequence[Json]) -> None:
        title = f"{obj['kind']} {full_name(obj)}"
        try:
            requests = requests_of(self.cluster, obj, everything)
            if requests is None:
                self.remarks.append(f"{title} has no part in the plan")
            elif "resourceVersion" in obj["metadata"]:
                self.remarks.append(f"{title} exists, and is planned as it stands")
            else:
                for each in requests:
                    self._add_workload(each, title)
        except Unreachable:
            raise
        except Problem as problem:
            self.unqueued.append(Unqueued(title, False, f"it cannot be queued, as {problem}"))
        except KeyError as missing:  # The API server may not have been able to check it.
            raise Problem(f"{title} lacks the field {missing}") from None

    def _add_workload(self, planned: JobRequest, title: str) -> None:
        job, queue, spec = planned.job, planned.request.queue, planned.job["spec"]
        is_held = not planned.request.wanted if queue else spec.get("suspend")
        if prebuilt := (labels_of(job) | annotations_of(job)).get(PREBUILT_NAME):
            self.remarks.append(f"{title} would run on its prebuilt Workload {prebuilt}")
        elif spec.get("schedule"):
            self.remarks.append(f"{title} has a schedule, and its runs have no part in the plan")
        elif is_held:
            why = "it is suspended" if spec.get("suspend") else "it has no pods"
            self.unqueued.append(Unqueued(title, False, why, queue))
        elif not queue:
            self.unqueued.append(Unqueued(title, True, "it is in no queue, so it needs no quota"))
        else:
            workload = workload_for(self.cluster, planned)
            made = {"uid": f"planned-workload-{len(self.new)}"}
            workload["metadata"] |= made | {"creationTimestamp": format_time(self.now)}
            self.put(workload)


def _with_their_priorities(listed: Mapping[Resource, Sequence[Json]]) -> list[Json]:
    """Admission makes each Workload follow the value of its WorkloadPriorityClass."""
    values = {full_name(each): each["value"] for each in listed.get(WORKLOAD_PRIORITY_CLASS, ())}

    def follow(workload: Json) -> Json:
        spec = workload.get("spec", {})
        reference = spec.get("priorityClassRef", {})
        if reference.get("kind") == WORKLOAD_PRIORITY_CLASS.kind and reference["name"] in values:
            return workload | {"spec": spec | {"priority": values[reference["name"]]}}
        return workload

    return list(map(follow, listed[WORKLOAD]))


def _evicted(snapshot: Snapshot, now: float) -> dict[str, str]:
    """Admission's own review says whom a change evicts, such as a queue that is drained."""
    evicted = {}
    for entry in snapshot.holders.all():
        if not (entry.version and entry.confirmed):  # It cannot be read, and is left as it is.
            continue
        workload = WorkloadInfo.read(snapshot.workloads[entry.uid])
        if cause := review(workload, entry, None, snapshot, now).evicted:
            evicted[entry.uid] = cause.message
    return evicted
