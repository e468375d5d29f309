"""Reads Workloads into the entries that the scheduler works with."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from shared.admission.config import READ_ERRORS, has_finalizer
from shared.admission.entries import Entry, EquivalenceClass, Reservation, Shape
from shared.admission.placement.bookings import read_placements
from shared.admission.placement.records import ANYWHERE, Locality
from shared.admission.placement.requests import trim_locality, trim_request
from shared.admission.pods import trim_template
from shared.admission.quota import LARGEST_AMOUNT, flavor_resource, total
from shared.api.conditions import find_condition, is_true
from shared.api.events import MESSAGE_LIMIT
from shared.api.indexes import number_in
from shared.api.kueue.annotations import (
    ADOPTED_AT_ANNOTATION,
    PART_ANNOTATION,
    PODS_ANNOTATION,
    QUEUED_KINDS,
    RUNNING_ANNOTATION,
)
from shared.api.kueue.backfill import DEADLINE_ANNOTATION
from shared.api.kueue.common import GATED_BY_ANNOTATION, JOB_UID_LABEL
from shared.api.kueue.topology_annotations import EXTENDS
from shared.api.kueue.workload import Workload, WorkloadSpec
from shared.api.kueue.workload_status import (
    ADMITTED,
    DEACTIVATION_TARGET,
    EVICTED,
    QUOTA_RESERVED,
    REQUEUED,
    Admission,
    SchedulingStats,
    WorkloadStatus,
)
from shared.api.objects import controller_of, full_name, is_being_deleted, pick
from shared.api.quantities import parse_amount
from shared.api.resources import Json
from shared.api.times import parse_time

RESTART_REASONS = {
    "ClusterQueueStopped": "ClusterQueueRestarted",
    "LocalQueueStopped": "LocalQueueRestarted",
}
"""A Workload evicted for one of these is queued again at once, as its stopped queue holds it."""
BACKOFF_REASONS = ("PodsReadyTimeout", "AdmissionCheck")

_PREEMPTIONS_BEFORE_RESTRAINT = 3
"""Policies can form a cycle: A preempts B in their queue and borrows, C preempts A as a borrower,
and B reclaims from C. To end it, a Workload preempted this often no longer preempts to borrow."""

_METADATA = ("resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")


def trim_workload(obj: Json) -> Json:
    """Keeps the fields that admission reads. Of a finished Workload, that is only its name."""
    metadata = pick(obj["metadata"], "name", "namespace", "uid")
    status = obj.get("status", {})
    if _is_orphan(obj):  # Whatever its status says, all that is left to do is to let it go.
        metadata, status = metadata | pick(obj["metadata"], "finalizers"), {}
    conditions = status.get("conditions", ())
    if any((each["type"], each["status"]) == ("Finished", "True") for each in conditions):
        return {"metadata": metadata}
    spec = obj.get("spec", {})
    pod_sets = [_trim_pod_set(each) for each in spec.get("podSets", ())]
    owners = obj["metadata"].get("ownerReferences", ())
    return {
        "metadata": metadata | pick(obj["metadata"], *_METADATA),
        "owner": next(
            (pick(each, "kind", "name") for each in owners if each.get("controller")), {}
        ),
        "spec": spec | {"podSets": pod_sets},
        "status": status,
    } | _from_annotations(obj)


def _is_orphan(obj: Json) -> bool:
    """Another job controller gave it Kueue's finalizer, and has no job left to remove that for."""
    metadata = obj["metadata"]
    is_ours = PODS_ANNOTATION in metadata.get("annotations", {})
    is_held = is_being_deleted(obj) and has_finalizer(obj)
    return is_held and not is_ours and not metadata.get("ownerReferences")


def _from_annotations(obj: Json) -> Json:
    annotations = obj["metadata"].get("annotations", {})
    from_kueue = (
        PODS_ANNOTATION not in annotations
        and JOB_UID_LABEL in obj["metadata"].get("labels", {})
        and any(controller_of(obj, kind) for kind in QUEUED_KINDS)
    )
    marks = {
        "running": RUNNING_ANNOTATION in annotations,
        "hasPods": PODS_ANNOTATION in annotations and has_finalizer(obj),
        "awaitsAdoption": from_kueue,
        "job": _job_of(obj["metadata"]),
        "part": number_in(annotations.get(PART_ANNOTATION, "")),
        "locality": trim_locality(annotations),
        "adoptedAt": annotations.get(ADOPTED_AT_ANNOTATION),
        "activeDeadline": number_in(annotations.get(DEADLINE_ANNOTATION, "")),
        "gatedBy": annotations.get(GATED_BY_ANNOTATION, "")[:MESSAGE_LIMIT],
    }
    return {name: value for name, value in marks.items() if value}


def _job_of(metadata: Json) -> str:
    owners = (each["uid"] for each in metadata.get("ownerReferences", ()) if each.get("controller"))
    extends = metadata.get("annotations", {}).get(EXTENDS, "")[:253]
    return str(extends or metadata.get("labels", {}).get(JOB_UID_LABEL) or next(owners, ""))


def trim_unserved(obj: Json) -> Json:
    """Outside batchyard's namespaces, a Workload is charged what it holds, and never written.

    Nobody may be left to remove its finalizer, so its deletion is its end.
    """
    trimmed = trim_workload(obj)
    if "admission" not in trimmed.get("status", {}) or is_being_deleted(obj):
        return {"metadata": pick(obj["metadata"], "name", "namespace", "uid")}
    trimmed["metadata"]["resourceVersion"] += " outside"  # So a change of namespaces is mailed.
    return trimmed | {"outside": True}


def _trim_pod_set(pod_set: Json) -> Json:
    trimmed = pod_set | {"template": trim_template(pod_set.get("template", {}))}
    if request := trim_request(trimmed.pop("topologyRequest", None) or {}):
        trimmed["topologyRequest"] = request
    return trimmed


def is_finished(trimmed: Json) -> bool:
    return "spec" not in trimmed


@dataclass(frozen=True)
class WorkloadInfo:
    """One version of an unfinished Workload."""

    obj: Json
    spec: WorkloadSpec
    status: WorkloadStatus

    @classmethod
    def read(cls, trimmed: Json) -> Self:
        workload = Workload.read(trimmed)
        return cls(trimmed, workload.spec, workload.status)

    @property
    def uid(self) -> str:
        return str(self.obj["metadata"]["uid"])

    @property
    def version(self) -> str:
        return str(self.obj["metadata"]["resourceVersion"])

    @property
    def is_outside(self) -> bool:
        return "outside" in self.obj

    @property
    def has_controller(self) -> bool:
        """The job framework also looks after a Workload whose job has orphaned its pods."""
        return bool(self.obj["owner"]) or "hasPods" in self.obj

    @property
    def is_running(self) -> bool:
        """Its pods were adopted, and so run before it is admitted."""
        return "running" in self.obj and not find_condition(self.status.conditions, EVICTED)

    @property
    def gated_by(self) -> str:
        """A gate cannot hold back pods that already run, and must not keep them uncharged."""
        return "" if self.is_running else str(self.obj.get("gatedBy", ""))

    @property
    def locality(self) -> Locality:
        return Locality(**self.obj["locality"]) if "locality" in self.obj else ANYWHERE

    @property
    def timed_out_flavors(self) -> list[str]:
        return self.status.batchyard.timed_out_flavors if self.status.batchyard else []

    @property
    def time_limit(self) -> int | None:
        """How long it may run from its admission: what is left of its maximum execution time, or
        its job's own deadline if that is shorter."""
        limits: list[int] = [self.obj["activeDeadline"]] if "activeDeadline" in self.obj else []
        if maximum := self.spec.maximum_execution_time_seconds:
            limits.append(max(0, maximum - self.status.executed_seconds))
        return min(limits, default=None)

    def since(self, type: str) -> float | None:
        """When a condition became true, if it is."""
        found = find_condition(self.status.conditions, type)
        return parse_time(found.last_transition_time) if found and found.status == "True" else None

    def reason(self, type: str, status: str) -> str | None:
        found = find_condition(self.status.conditions, type)
        return found.reason if found and found.status == status else None

    @property
    def is_pending(self) -> bool:
        return (
            self.status.admission is None
            and self.spec.active
            and not self.gated_by
            and not is_being_deleted(self.obj)
            and not is_true(self.status.conditions, DEACTIVATION_TARGET)
            and self.reason(QUOTA_RESERVED, "False") != "OnHold"
        )

    @property
    def is_queued(self) -> bool:
        return self.is_pending and self.reason(REQUEUED, "False") in (None, *RESTART_REASONS)


def entry_of(workload: WorkloadInfo) -> tuple[Entry, EquivalenceClass | None]:
    metadata, owner = workload.obj["metadata"], workload.obj["owner"]
    local_queue = f"{metadata['namespace']}/{workload.spec.queue_name}"
    created_at = parse_time(metadata["creationTimestamp"])
    backed_off_at = workload.reason(EVICTED, "True") in BACKOFF_REASONS and workload.since(EVICTED)
    shape = _shape(workload) if workload.is_queued else None
    entry = Entry(
        uid=workload.uid,
        name=full_name(workload.obj),
        owner=f"{owner['kind']} {metadata['namespace']}/{owner['name']}" if owner else "",
        job=f"{metadata['namespace']}/{workload.obj['job']}" if "job" in workload.obj else "",
        part=workload.obj.get("part", 0),
        locality=workload.locality,
        version=workload.version,
        local_queue=local_queue,
        priority=workload.spec.priority or 0,
        priority_class=workload.spec.workload_priority_class,
        queued_at=int(backed_off_at or created_at),
        time_limit=workload.time_limit,
        pending=workload.is_pending,
        class_id=_digest(local_queue, shape) if shape else None,
        confirmed=_reservation(workload, created_at),
    )
    return entry, EquivalenceClass(local_queue=local_queue, shape=shape) if shape else None


def entry_of_unreadable(trimmed: Json, old: Entry | None) -> Entry | None:
    """A Workload that cannot be read keeps what it may hold, and gets nothing more."""
    if old and old.reservation:
        kept = Entry(uid=old.uid, name=old.name, local_queue=old.local_queue, priority=old.priority)
        return kept.but(confirmed=old.reservation)
    with suppress(*READ_ERRORS):  # After a loss of data, only its admission says what it holds.
        return _entry_of_admission(trimmed)
    return None


def _entry_of_admission(trimmed: Json) -> Entry:
    metadata, spec = trimmed["metadata"], trimmed["spec"]
    admission = Admission.read(trimmed["status"].get("admission", {}))
    since = parse_time(metadata["creationTimestamp"])
    return Entry(
        uid=metadata["uid"],
        name=full_name(trimmed),
        local_queue=f"{metadata['namespace']}/{spec.get('queueName', '')}",
        priority=spec.get("priority", 0),
        confirmed=Reservation(
            queue=admission.cluster_queue, usage=usage_of(admission), since=since
        ),
    )


def usage_of(admission: Admission, still_needed: dict[str, int] | None = None) -> dict[str, int]:
    """`still_needed` counts the pods of each set that are neither reclaimed nor scaled away."""
    parts = []
    for each in admission.pod_set_assignments:
        count = each.count or 1
        needed = min(count, (still_needed or {}).get(each.name, count)) if each.count else 1
        for resource, quantity in each.resource_usage.items():
            amount = min(parse_amount(resource, quantity), LARGEST_AMOUNT)
            pair = flavor_resource(each.flavors.get(resource, ""), resource)
            parts.append({pair: -(-amount * needed // count)})
    return total(*parts)


def _still_needed(workload: WorkloadInfo) -> dict[str, int]:
    reclaimed = {each.name: each.count for each in workload.status.reclaimable_pods}
    return {
        each.name: max(0, each.count - reclaimed.get(each.name, 0))
        for each in workload.spec.pod_sets
    }


def _reservation(workload: WorkloadInfo, created_at: float) -> Reservation | None:
    admission, conditions = workload.status.admission, workload.status.conditions
    if admission is None:
        return None
    is_releasing = is_true(conditions, EVICTED) or is_being_deleted(workload.obj)
    # Nobody enforces a limit outside batchyard's namespaces.
    started, limit = workload.since(ADMITTED), None if workload.is_outside else workload.time_limit
    return Reservation(
        queue=admission.cluster_queue,
        ends_at=None if started is None or limit is None else started + limit,
        usage=usage_of(admission, needed := _still_needed(workload)),
        nodes=list(read_placements(admission, workload.spec.pod_sets, needed)),
        since=workload.since(QUOTA_RESERVED) or created_at,
        admitted=is_true(conditions, ADMITTED),
        admitted_at=started,
        releasing=is_releasing and not workload.is_outside,
        outside=workload.is_outside,
    )


def _shape(workload: WorkloadInfo) -> Shape:
    needed, stats = _still_needed(workload), workload.status.scheduling_stats or SchedulingStats()
    preemptions = sum(each.count for each in stats.evictions if each.reason == "Preempted")
    return Shape(
        priority=workload.spec.priority or 0,
        pod_sets=[
            each.model_copy(update={"count": needed[each.name]}) for each in workload.spec.pod_sets
        ],
        partly_ended=[s.name for s in workload.spec.pod_sets if needed[s.name] != s.count],
        locality=workload.locality,
        is_running=workload.is_running,
        timed_out_flavors=workload.timed_out_flavors,
        may_preempt=not workload.spec.preemption_gates,
        may_preempt_to_borrow=preemptions < _PREEMPTIONS_BEFORE_RESTRAINT,
    )


def _digest(local_queue: str, shape: Shape) -> str:
    return hashlib.sha256(f"{local_queue} {shape.model_dump_json()}".encode()).hexdigest()[:32]
