"""What a group of pods asks of quota, and which pods start and stop. It does no I/O."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from shared.api.conditions import find_condition
from shared.api.kueue.workload_status import EVICTED, FINISHED
from shared.api.pods.groups import GroupKind
from shared.api.pods.metadata import RETRIABLE_ANNOTATION
from shared.api.resources import Json
from workers.controllers.pod.group import Group
from workers.controllers.pod.members import Member
from workers.controllers.pod.slots import Slots, live
from workers.jobframework.job_workload import JobWorkload, pods_of
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.request import AdmittedPods, Completion, QuotaRequest, RankLabels

Workloads = Sequence[JobWorkload]

_SUCCESS = Completion(True, "all its pods have succeeded")


@dataclass(frozen=True)
class Plan:
    start: Mapping[PodId, Member] = field(default_factory=dict)
    """Gated pods that are admitted."""
    record: Mapping[PodId, Member] = field(default_factory=dict)
    """Pods that already run, and are now charged."""
    stop: Sequence[Member] = ()
    excess: Sequence[Member] = ()
    needs_all_pods: bool = False
    """It must be made again with no pod unread, since one of those may have to stop."""


def quota_request(group: Group, slots: Slots, workloads: Workloads) -> QuotaRequest:
    reserved = pods_of(each for each in live(workloads) if each.reserved)
    uncharged = any(slot not in reserved for slot in slots.uncharged)
    wanted = slots.all
    if uncharged:  # This Workload skips the queue, so the pods that wait need one of their own.
        wanted &= reserved | slots.held
    elif missing_pods(group, slots, workloads):
        wanted = PodIds()
    pods = slots.running | slots.waiting
    specs = [each["spec"] for each in (*(m.obj for m in group.members), *group.owners_templates)]
    return QuotaRequest(
        queue=group.queue or next((each.model.spec.queue_name for each in workloads), ""),
        templates=_templates(group, slots, workloads),
        wanted=wanted,
        held=slots.held,
        ready=(wanted & reserved) <= _ready(pods),
        completion=_completion(group, slots, workloads),
        active_deadline_seconds=_deadline(group),
        priority_class=next(filter(None, (spec.get("priorityClassName") for spec in specs)), ""),
        # Until a group has begun, a changed pod makes all of it queue again, so it starts whole.
        grows=bool(group.size.has_owner or slots.running or slots.succeeded or workloads[1:]),
        uncharged=uncharged,
        is_settled=not _may_change(group, slots),
        ranks={role: RankLabels(p.rank_label) for (role, _), p in pods.items() if p.rank_label},
    )


def missing_pods(group: Group, slots: Slots, workloads: Workloads) -> int:
    """How many more pods must exist before the group asks for quota."""
    if live(workloads) or slots.running:
        return 0
    return max(group.size.total - len(slots.all), 0)


def plan(slots: Slots, workloads: Workloads, request: QuotaRequest, admitted: AdmittedPods) -> Plan:
    if request.completion:
        return Plan()
    allowed = admitted.pods & request.wanted
    refused = pods_of(each for each in workloads if _has_refused(each)) - allowed
    stop = [pod for slot, pod in slots.charged.items() if slot not in allowed]
    stop += [pod for slot, pod in slots.uncharged.items() if slot in refused]
    # A pod that is on its way out will leave its slot to one that is too many now.
    leaving = sum(pod.deleting for pod in slots.running.values()) + len(stop)
    return Plan(
        start=_among(slots.waiting, allowed),
        record=_among(slots.uncharged, allowed),
        stop=[pod for pod in stop if not pod.deleting],
        excess=slots.surplus[leaving:],
        needs_all_pods=not slots.unread <= allowed
        or any(pod.peers.indexes for pod in slots.uncharged.values()),
    )


def why_stopped(workloads: Workloads) -> tuple[str, str]:
    """A reason in Kueue's words, and a message."""
    for each in workloads:
        if each.has(EVICTED) and (evicted := find_condition(each.model.status.conditions, EVICTED)):
            return (
                f"WorkloadEvictedDueTo{evicted.reason}",
                each.why_not_admitted() or evicted.message,
            )
        if each.deleting:
            return "WorkloadDeleted", each.why_not_admitted()
    return "NotAdmitted", "its admission no longer holds for its queue"


def _ready(pods: Mapping[PodId, Member]) -> PodIds:
    peers = (
        PodIds.of({role: pod.peers.indexes - pod.peers.unready})
        for (role, _), pod in pods.items()
        if pod.peers.indexes
    )
    return PodIds.union_of(peers) | (slot for slot, pod in pods.items() if pod.ready)


def _deadline(group: Group) -> int | None:
    """A replacement begins its deadline afresh, so only a single pod's bounds the quota."""
    is_single = group.id.kind is GroupKind.SINGLE
    return group.job["spec"].get("activeDeadlineSeconds") if is_single else None


def _among(pods: Mapping[PodId, Member], allowed: Set[PodId]) -> dict[PodId, Member]:
    return {slot: pods[slot] for slot in sorted(pods) if slot in allowed}


def _has_refused(workload: JobWorkload) -> bool:
    return workload.has(EVICTED) or not workload.model.spec.active


def _may_change(group: Group, slots: Slots) -> bool:
    """A gated pod can be edited. In a group that changes its role, but a single pod has none."""
    return group.id.kind is GroupKind.SINGLE and bool(slots.waiting)


def _templates(group: Group, slots: Slots, workloads: Workloads) -> dict[str, Json]:
    """Starting changes a pod's node selector, so a role keeps the spec that it was charged for."""
    templates = dict(group.templates)
    for (role, _), pod in reversed((slots.running | slots.waiting).items()):
        templates[role] = pod.obj
    if _may_change(group, slots):
        return templates
    for workload in reversed(live(workloads)):
        for pod_set in workload.model.spec.pod_sets:
            for role in workload.pods_by_set.get(pod_set.name, PodIds()).by_group:
                templates[role] = templates.get(role, {}) | {"spec": pod_set.template["spec"]}
    for member in group.members:
        templates.setdefault(member.role, member.obj)
    return {role: templates[role] for role in sorted(templates)}


def _completion(group: Group, slots: Slots, workloads: Workloads) -> Completion | None:
    members = group.members
    if group.size.serving or not members:
        return None
    was_adopted = any(each.is_already_running for each in workloads)
    if live(workloads) and not slots.all and not was_adopted:
        return _SUCCESS
    ended = [each for each in members if each.ended and not each.deleting]
    if not ended or slots.running or slots.waiting or slots.surplus:
        return None
    gets_no_replacement = (
        was_adopted
        or group.id.kind is GroupKind.SINGLE
        or any(each.annotations.get(RETRIABLE_ANNOTATION) == "false" for each in members)
    )
    if not gets_no_replacement and not any(each.has(FINISHED) for each in workloads):
        return None
    failed = next((each.name for each in ended if not each.succeeded), None)
    return Completion(False, f"the pod {failed} has failed") if failed else _SUCCESS
