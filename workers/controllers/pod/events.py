"""Tells a group's pods, and their owner, where they stand. A pod's status has no place for that."""

from collections.abc import Iterator
from dataclasses import replace
from zlib import crc32

from shared.api.events import Event
from shared.api.kueue.workload_status import MAX_POD_SETS
from shared.api.objects import owner_of
from shared.api.pods.groups import GroupKind
from shared.api.pods.metadata import PARENT_ANNOTATION, annotations_of
from shared.api.pods.serving import DEPLOYMENT, REPLICA_SET
from shared.api.resources import POD, Json
from shared.api.unserved_metadata import unserved_events, unserved_on_pod
from workers.controllers.pod.decide import missing_pods
from workers.controllers.pod.group import Group
from workers.controllers.pod.members import Member
from workers.controllers.pod.slots import Slots
from workers.controllers.pod.workloads import GroupWorkloads
from workers.jobframework.events import queue_events
from workers.jobframework.request import QuotaRequest
from workers.runtime.controller import ReconcileContext


def report(
    ctx: ReconcileContext, slots: Slots, workloads: GroupWorkloads, request: QuotaRequest
) -> Json:
    """Returns what the memo must keep, so that later turns do not send the Events again."""
    group = workloads.group
    news, told = queue_events(workloads.all, ctx.memo.get("told", {}), ctx.now)
    due = {
        crc32(f"{pod.uid} {event.message}".encode()): (pod, event)
        for pod, event in _problems(slots, workloads, request)
    }
    unsent = [due[key] for key in due.keys() - set(ctx.memo.get("reported", ()))]
    ctx.in_parallel(lambda each: ctx.send_event(POD, each[0].obj, each[1]), unsent)
    if group.resource != POD:
        news += dict.fromkeys(event for _, event in unsent)
    for event in news:
        ctx.send_event(group.resource, group.job, event)
    if news and (deployment := _deployment_of(ctx, group)):
        for event in news:
            message = f"pod {group.job['metadata']['name']}: {event.message}"
            ctx.send_event(DEPLOYMENT, deployment, replace(event, message=message))
    return {name: kept for name, kept in (("told", told), ("reported", sorted(due))) if kept}


def _problems(
    slots: Slots, workloads: GroupWorkloads, request: QuotaRequest
) -> Iterator[tuple[Member, Event]]:
    group = workloads.group
    for pod, why in group.refused:
        yield pod, Event("CannotQueue", why, warning=True)
    for pod in group.members[:1]:
        yield from ((pod, each) for each in unserved_events(unserved_on_pod(pod.obj)))
    if event := _why_not_queued(slots, workloads, request):
        yield from ((pod, event) for pod in (slots.waiting | slots.uncharged).values())
    if slots.vacant and group.id.kind is GroupKind.PLAIN and not request.completion:
        message = f"the group {group.id.name} keeps its quota for a pod that replaces this one"
        failed = (pod for pod in group.members if pod.ended and not pod.succeeded and pod.charge)
        yield from ((pod, Event("WaitingForReplacementPods", message)) for pod in failed)


def _why_not_queued(slots: Slots, workloads: GroupWorkloads, request: QuotaRequest) -> Event | None:
    group = workloads.group
    if workloads.error:
        return Event("CannotQueue", workloads.error, warning=True)
    if missing_pods(group, slots, workloads.all):
        message = f"the group {group.id.name} waits until all its {group.size.total} pods exist"
        return Event("WaitingForPods", message)
    if not workloads.all and len({role for role, _ in request.wanted}) > MAX_POD_SETS:
        return Event("CannotQueue", workloads.admitted(request).waiting, warning=True)
    return None


def _deployment_of(ctx: ReconcileContext, group: Group) -> Json | None:
    name = owner_of(group.job, REPLICA_SET).get("name")
    if not name or PARENT_ANNOTATION not in annotations_of(group.job):
        return None
    replica_set = ctx.kube.get(REPLICA_SET, ctx.key.namespace, name)
    owner = owner_of(replica_set, DEPLOYMENT) if replica_set else {}
    return {"metadata": owner | {"namespace": ctx.key.namespace}} if owner else None
