"""One turn of a Workload that has a topology assignment: its gated pods get their nodes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from pydantic import BaseModel

from shared.api.conditions import is_true
from shared.api.events import Event
from shared.api.kueue.topology_annotations import (
    POD_SET_LABEL,
    POD_SET_UNCONSTRAINED,
    TOPOLOGY_GATE,
)
from shared.api.kueue.workload import WORKLOAD, Workload
from shared.api.kueue.workload_status import FINISHED
from shared.api.objects import pick
from shared.api.resources import POD
from shared.api.times import format_time
from shared.kube.errors import ApiError, Conflict, NotFound
from workers.controllers.ungater.decide import Plan, decide
from workers.controllers.ungater.pod_states import Pod, trim_pod
from workers.controllers.ungater.unused_places import without_unused_places
from workers.controllers.ungater.watches import NAME, POD_WATCH, WORKLOAD_WATCH
from workers.jobframework.request import MAX_PODS_PER_TURN
from workers.runtime.controller import Controller, ReconcileContext, Result

_RECHECK_SECONDS = 30
"""Also how long a job has to remove the gated pods of a Workload that is gone."""
_LIST_SECONDS = 5
"""While a large job's pods finish one by one, they are listed at most this often."""


class _Saved(BaseModel):
    ungated: dict[str, dict[str, str]] = {}
    """By uid, the node selectors of the pods that the cache still shows as gated."""
    refused: dict[str, str] = {}
    """By uid, the version of each pod that could not be given its leaf."""
    abandoned_at: float | None = None
    listed_at: float = 0


def reconcile(ctx: ReconcileContext) -> Result:
    saved = _Saved.model_validate(ctx.memo)
    pods = _observe(ctx, saved)
    cached = next(map(Workload.read, ctx.members(WORKLOAD_WATCH).present), None)
    plan, timer = _plan(ctx, cached, pods, saved)
    if cached and (pod_sets := without_unused_places(cached, pods)):
        if ctx.now >= saved.listed_at + _LIST_SECONDS:
            _give_back_places(ctx, pod_sets)
            saved.listed_at = ctx.now
        timer = saved.listed_at + _LIST_SECONDS
    elif not cached:
        saved.listed_at = 0
    displace = plan.displace[:MAX_PODS_PER_TURN]
    wanted = [each for each in plan.ungate if each[0].uid not in saved.refused]
    ungate = wanted[:MAX_PODS_PER_TURN]
    ctx.in_parallel(partial(_displace, ctx), displace)
    ctx.in_parallel(lambda each: _ungate(ctx, saved, *each), ungate)
    done = (("ungated", len(ungate)), ("took from lost nodes", len(displace)))
    summary = ", ".join(f"{verb} {n} pod{'s' * (n > 1)}" for verb, n in done if n)
    memo = saved.model_dump(exclude_defaults=True)
    return Result(summary, memo, timer, again=len(wanted) > len(ungate))


def _observe(ctx: ReconcileContext, saved: _Saved) -> list[Pod]:
    pods = list(map(Pod.from_trimmed, ctx.members(POD_WATCH).present))
    gated = {pod.uid: pod.metadata["resourceVersion"] for pod in pods if pod.is_gated}
    saved.ungated = {uid: selector for uid, selector in saved.ungated.items() if uid in gated}
    saved.refused = dict(saved.refused.items() & gated.items())
    return [
        replace(pod, gates=[], node_selector=saved.ungated[pod.uid])
        if pod.uid in saved.ungated
        else pod
        for pod in pods
    ]


def _plan(
    ctx: ReconcileContext, cached: Workload | None, pods: list[Pod], saved: _Saved
) -> tuple[Plan, float | None]:
    """What is done is decided on the live Workload. Returns also when to look again."""
    abandoned_at, saved.abandoned_at = saved.abandoned_at, None
    gated = [pod for pod in pods if pod.is_gated]
    plan = decide(cached, pods) if cached else Plan()
    is_finished = cached and is_true(cached.status.conditions, FINISHED)
    if not (plan.ungate or plan.displace or (gated and (is_finished or not cached))):
        return plan, None
    # No mail comes of a Workload that has no assignment.
    timer = ctx.now + _RECHECK_SECONDS if gated else None
    live = ctx.kube.get(WORKLOAD, ctx.key.namespace, ctx.key.name)
    if live and not is_true((workload := Workload.read(live)).status.conditions, FINISHED):
        return decide(workload, pods), timer
    # Nothing will give these pods a place any more, and a gate must not hold them for ever.
    saved.abandoned_at = (abandoned_at or ctx.now) if gated else None
    is_due = abandoned_at and ctx.now >= abandoned_at + _RECHECK_SECONDS
    return Plan([(pod, {}) for pod in gated if is_due]), timer


def _give_back_places(ctx: ReconcileContext, pod_sets: Iterable[str]) -> None:
    """The pods are listed live, as one that the cache does not show yet would lose its place."""
    if (live := ctx.kube.get(WORKLOAD, ctx.key.namespace, ctx.key.name)) is None:
        return
    labels = f"{POD_SET_LABEL} in ({','.join(pod_sets)})"
    listed = map(trim_pod, ctx.kube.list(POD, ctx.key.namespace, labels=labels))
    pods = [Pod.from_trimmed(pod) for pod in listed if pod.get("workload") == ctx.key.name]
    if smaller := without_unused_places(Workload.read(live), pods):
        for each in live["status"]["admission"]["podSetAssignments"]:
            if each["name"] in smaller:
                each["topologyAssignment"] = smaller[each["name"]]
        with suppress(Conflict, NotFound):
            ctx.kube.replace_status(WORKLOAD, live, live["status"])


def _ungate(ctx: ReconcileContext, saved: _Saved, pod: Pod, selector: dict[str, str]) -> None:
    metadata = pick(pod.metadata, "resourceVersion")
    if selector and not pod.asks_for_topology:
        metadata["annotations"] = {POD_SET_UNCONSTRAINED: "true"}
    gates = [{"name": name} for name in pod.gates if name != TOPOLOGY_GATE]
    spec = {"schedulingGates": gates or None} | ({"nodeSelector": selector} if selector else {})
    obj = {"metadata": pod.metadata}
    try:
        ctx.kube.patch(POD, obj, {"metadata": metadata, "spec": spec})
        saved.ungated[pod.uid] = pod.node_selector | selector
    except (Conflict, NotFound):
        pass  # The newer version is on its way, as mail.
    except ApiError as error:
        if error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        saved.refused[pod.uid] = pod.metadata["resourceVersion"]
        message = f"the pod cannot be sent to the nodes of the Workload {ctx.key.name}: {error}"
        ctx.send_event(POD, obj, Event("FailedPlacement", message, warning=True))


def _displace(ctx: ReconcileContext, pod: Pod) -> None:
    """The condition tells its job that the pod was not at fault, as it does when a node drains."""
    message = f"the Workload {ctx.key.name} no longer has a place for the pod on its node"
    condition = {"type": "DisruptionTarget", "status": "True", "reason": "NodesReplaced"}
    condition |= {"message": message, "lastTransitionTime": format_time(ctx.now)}
    obj = {"metadata": pod.metadata}
    with suppress(Conflict, NotFound):
        ctx.kube.transport.request(
            "PATCH",
            POD.path(ctx.key.namespace, pod.metadata["name"]) + "/status",
            {"metadata": {"uid": pod.uid}, "status": {"conditions": [condition]}},
            content_type="application/strategic-merge-patch+json",
        )
    if ctx.kube.delete(POD, obj):
        ctx.send_event(POD, obj, Event("NodesReplaced", message, warning=True))


UNGATER = Controller(NAME, WORKLOAD, (WORKLOAD_WATCH, POD_WATCH), reconcile)
