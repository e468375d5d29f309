"""One turn of a queued pod, or of a group of them.

No object stands for a group, so this does for it what `jobframework/reconciler.py` does for a job.
"""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import cache

from shared.api.events import Event
from shared.api.kueue.workload import WORKLOAD
from shared.api.pods.groups import GroupId
from shared.api.pods.metadata import KUEUES_FINALIZER, Charge
from shared.api.pods.serving import queues_its_pods
from shared.api.resources import POD
from workers.controllers.pod import decide, events, writes
from workers.controllers.pod.children import Parents
from workers.controllers.pod.members import Member
from workers.controllers.pod.observe import (
    NAME,
    POD_WATCH,
    WORKLOAD_WATCH,
    list_pods,
    observe_group,
    read_members,
    runs_uncached_pod,
)
from workers.controllers.pod.pod_summary import PodSummary
from workers.controllers.pod.slots import Slots, assign
from workers.controllers.pod.templates import mark_templates
from workers.controllers.pod.workloads import GroupWorkloads
from workers.jobframework import namespaces, pacing
from workers.jobframework.decide import Action, changes
from workers.jobframework.live_pods import LivePods
from workers.jobframework.pod_ids import PodId
from workers.jobframework.request import MAX_PODS_PER_TURN, AdmittedPods, QuotaRequest
from workers.runtime.controller import Controller, ReconcileContext, Result


def reconcile(ctx: ReconcileContext) -> Result:
    pacing.postpone_if_paced(ctx, [POD_WATCH])
    workloads, saved = GroupWorkloads(ctx, WORKLOAD_WATCH, POD), ctx.memo.get("pods")
    result = _reconcile(ctx, workloads, PodSummary.model_validate(saved) if saved else None)
    if result.summary:  # It has written to pods, whose changes must bring the next turn at once.
        return result
    return replace(result, memo=result.memo | pacing.pace(ctx, [POD_WATCH], result))


def _reconcile(
    ctx: ReconcileContext, workloads: GroupWorkloads, known: PodSummary | None
) -> Result:
    id, parents = GroupId(ctx.key.name, ctx.key.uid), Parents(ctx)
    members = read_members(ctx, id, known if workloads.all else None)
    is_charged = workloads.all or any(pod.waits for pod in members)
    if members and not (is_charged or namespaces.is_managed(ctx, POD)):
        for pod in members if "unmanaged" not in ctx.memo else ():
            ctx.send_event(POD, pod.obj, Event("NotQueued", namespaces.NOT_MANAGED, warning=True))
        return Result(memo={"unmanaged": True})
    if summary := _hand_over(ctx, members, parents):
        return Result(summary)
    if (group := observe_group(ctx, id, members)) is None:
        workloads.delete_all(lambda _: not runs_uncached_pod(ctx, id, members))
        return Result(ctx.deletion_summary(POD_WATCH), timer=workloads.recheck_at)

    workloads.group = group
    slots = assign(group.members, workloads.all, group.size)
    request = decide.quota_request(group, slots, workloads.all)
    admitted = workloads.admitted(request)
    plan = decide.plan(slots, workloads.all, request, admitted)
    # Choosing a pod's node needs the nodes of all the others.
    if slots.unread and (plan.needs_all_pods or (plan.start and workloads.choose_nodes)):
        return _reconcile(ctx, workloads, None)
    summary = _stop(ctx, workloads, plan.stop) or _start(ctx, workloads, slots, plan, admitted)
    if not summary:  # Otherwise the pods' changes bring another turn.
        _delete_excess(ctx, plan.excess)
        _sync(ctx, workloads, members, slots, plan, request)
    reported = events.report(ctx, slots, workloads, request)

    live_pods = LivePods(ctx, group.resource, list_pods)
    live_pods.check_stuck(any(pod.deleting for pod in slots.running.values()))
    timer = min(filter(None, (workloads.recheck_at, live_pods.check_at)), default=None)
    memo = workloads.saved | live_pods.saved | reported
    if pods := PodSummary.of(members):
        memo["pods"] = pods.model_dump(mode="json")
    return Result(summary, memo | ({"parents": parents.saved} if parents.saved else {}), timer)


def _hand_over(ctx: ReconcileContext, members: Sequence[Member], parents: Parents) -> str:
    """Lets go of the pods that are charged with a job. Returns a summary if there were any."""
    for pod in members:
        if KUEUES_FINALIZER in pod.obj["metadata"].get("finalizers", ()):
            writes.remove_kueues_finalizer(ctx, pod)
    unknown = (pod for pod in members if not pod.charge and (pod.waits or pod.runs))
    children = [(pod, parent) for pod in unknown if (parent := parents.of(pod.obj))]
    ctx.in_parallel(
        lambda each: writes.record(ctx, each[0], Charge(pod=each[0].uid, parent=each[1])),
        children[:MAX_PODS_PER_TURN],
    )
    return f"charged with {children[0][1]}" if children else ""


def _stop(ctx: ReconcileContext, workloads: GroupWorkloads, pods: Sequence[Member]) -> str:
    if not pods:
        return ""
    for workload in workloads.all:  # Otherwise a stale cache could stop a later admission's pods.
        ctx.confirm(WORKLOAD, workload.obj)
    group = workloads.group
    if group.resource != POD and not queues_its_pods(group.resource, group.job):
        mark_templates(ctx, group.resource, group.job)  # Their replacements must wait.
    reason, message = decide.why_stopped(workloads.all)
    ctx.in_parallel(lambda pod: writes.stop(ctx, pod, reason, message), pods[:MAX_PODS_PER_TURN])
    return f"Stopped: {message}"


def _start(
    ctx: ReconcileContext,
    workloads: GroupWorkloads,
    slots: Slots,
    plan: decide.Plan,
    admitted: AdmittedPods,
) -> str:
    group = workloads.group
    uids = {each.name: each.obj["metadata"]["uid"] for each in workloads.all}

    def workload_of(slot: PodId) -> str:
        pod_set = admitted.pod_set_of(slot)
        assert pod_set
        return pod_set.workload

    def charge(slot: PodId, pod: Member) -> Charge:
        return Charge(
            pod=pod.uid,
            group=group.id.name,
            group_uid=group.id.uid,
            workload_uid=uids[workload_of(slot)],
            role=slot[0],
            index=slot[1],
        )

    if recorded := list(plan.record.items())[:MAX_PODS_PER_TURN]:
        ctx.in_parallel(lambda each: writes.record(ctx, each[1], charge(*each)), recorded)
        return f"charged as it stands to queue {group.queue}"
    if not (pods := dict(list(plan.start.items())[:MAX_PODS_PER_TURN])):
        return ""
    standing = {slot: pod.node_selector for slot, pod in slots.running.items()}
    placed = workloads.place_pods({slot: pod.obj for slot, pod in pods.items()}, admitted, standing)
    # An earlier turn may have given a slot to one of these, which the cache does not show yet.
    ctx.in_parallel(lambda pod: writes.fence(ctx, pod), slots.surplus)
    if any(pod.charge for pod in group.members):  # A slot may be that of a pod that succeeded.
        names = set(map(workload_of, pods))
        for each in workloads.all:
            if each.name in names:
                writes.fence_workload(ctx, each.obj, pods)
    message = f"admitted to queue {group.queue}"
    ctx.in_parallel(
        lambda s: writes.start(ctx, pods[s], placed[s], charge(s, pods[s]), message), pods
    )
    return f"Started: {message}"


def _delete_excess(ctx: ReconcileContext, pods: Sequence[Member]) -> None:
    ctx.in_parallel(lambda pod: writes.delete_excess(ctx, pod), pods[:MAX_PODS_PER_TURN])


def _sync(
    ctx: ReconcileContext,
    workloads: GroupWorkloads,
    members: Sequence[Member],
    slots: Slots,
    plan: decide.Plan,
    request: QuotaRequest,
) -> None:
    group = workloads.group

    @cache
    def fence() -> None:
        """After this, no pod that the cache shows as gated has started, or can start unnoticed."""
        gated = (*slots.waiting.values(), *(p for p in slots.surplus if p not in plan.excess))
        ctx.in_parallel(lambda pod: writes.fence(ctx, pod), gated)

    def may_free(ids: Set[PodId]) -> bool:
        if not ids.isdisjoint(request.held):
            return False
        fence()
        return ids <= slots.succeeded or not runs_uncached_pod(ctx, group.id, members)

    # A cache that Redis has rolled back may show pods as gated that have long since run. They would
    # seem to outgrow their Workload, and deleting that forgets which of them have succeeded.
    if any(each.action is Action.DELETE for each in changes(workloads.all, request)):
        fence()
    workloads.sync(group.job, request, may_free)


PODS = Controller(NAME, POD, [POD_WATCH, WORKLOAD_WATCH], reconcile)
