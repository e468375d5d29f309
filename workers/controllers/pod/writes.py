"""The writes to a queued pod. Each one to a gated pod fails if the pod has changed meanwhile."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

from shared.api.events import Event
from shared.api.kueue.topology_annotations import TOPOLOGY_GATE
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from shared.api.pods.metadata import (
    ADMISSION_GATE,
    CHARGE_ANNOTATION,
    KUEUES_FINALIZER,
    TOTAL_COUNT_ANNOTATION,
    Charge,
    annotations_of,
    is_gated,
)
from shared.api.resources import POD, Json, Resource
from shared.api.times import format_time
from shared.kube.errors import Conflict, NotFound
from workers.controllers.pod.members import Member
from workers.jobframework.pod_ids import PodId
from workers.jobframework.pod_status import ENDED
from workers.runtime.controller import Outdated, ReconcileContext

_FENCE_ANNOTATION = "batchyard.io/fenced-at"
_WORKLOAD_FENCE_ANNOTATION = "batchyard.io/fenced-for"


def start(ctx: ReconcileContext, pod: Member, placed: Json, charge: Charge, message: str) -> None:
    """We have chosen its node ourselves, so a topology gate that it was born with goes too."""
    spec = pick(placed["spec"], "nodeSelector", "tolerations")
    spec |= _without_gates(pod, ADMISSION_GATE, TOPOLOGY_GATE)
    annotations = placed["metadata"]["annotations"] | _annotation(charge)
    metadata = {"labels": placed["metadata"]["labels"], "annotations": annotations}
    _patch(ctx, pod, metadata, spec=spec)
    ctx.send_event(POD, pod.obj, Event("Started", message))


def record(ctx: ReconcileContext, pod: Member, charge: Charge) -> None:
    """For a pod that runs already, or whose job has placed it."""
    spec = _without_gates(pod, ADMISSION_GATE) if is_gated(pod.obj) else {}
    _patch(ctx, pod, {"annotations": _annotation(charge)}, spec=spec)


def fence(ctx: ReconcileContext, pod: Member) -> None:
    """A stalled worker may be about to lift its gate. After this write, that one conflicts."""
    _patch(ctx, pod, {"annotations": {_FENCE_ANNOTATION: repr(ctx.now)}})


def fence_workload(ctx: ReconcileContext, workload: Json, pods: Mapping[PodId, Member]) -> None:
    """A write that timed out may yet take a slot off its list. After this one, that conflicts."""
    starting = sorted((slot, pod.uid) for slot, pod in pods.items())
    digest = hashlib.sha256(repr(starting).encode()).hexdigest()[:16]
    if annotations_of(workload).get(_WORKLOAD_FENCE_ANNOTATION) == digest:
        return  # Each write brings a turn, so a pod that cannot be started would make a loop.
    metadata = {"annotations": {_WORKLOAD_FENCE_ANNOTATION: digest}}
    _patch_if_latest(ctx, WORKLOAD, workload, metadata)


def stop(ctx: ReconcileContext, pod: Member, reason: str, message: str) -> None:
    """A pod cannot be suspended. Its condition tells whoever made it why it was deleted."""
    condition = {"type": "TerminationTarget", "status": "True", "reason": reason}
    condition |= {"message": message, "lastTransitionTime": format_time(ctx.now)}
    metadata = pick(pod.obj["metadata"], "uid")
    with suppress(Conflict, NotFound):
        live = ctx.kube.transport.request(
            "PATCH",
            POD.path(ctx.key.namespace, pod.name) + "/status",
            {"metadata": metadata, "status": {"conditions": [condition]}},
            content_type="application/strategic-merge-patch+json",
        )
        if _delete_unless_ended(ctx, live):
            ctx.send_event(POD, pod.obj, Event("Stopped", message))


def _delete_unless_ended(ctx: ReconcileContext, pod: Json) -> bool:
    """One that has just succeeded must stay, or whoever made it would never learn that.

    The second attempt is unconditional, so that editing a pod all the time does not keep it.
    """
    if pod["status"]["phase"] in ENDED:
        return False
    if ctx.kube.delete(POD, pod, if_unchanged=True):
        return True
    live = ctx.kube.get(POD, ctx.key.namespace, pod["metadata"]["name"])
    return bool(live and live["status"]["phase"] not in ENDED and ctx.kube.delete(POD, pod))


def delete_excess(ctx: ReconcileContext, pod: Member) -> None:
    fence(ctx, pod)  # It may have started since it was cached.
    message = f"its group has all the pods that {TOTAL_COUNT_ANNOTATION} asks for"
    if ctx.kube.delete(POD, pod.obj):
        ctx.send_event(POD, pod.obj, Event("ExcessPodDeleted", message, warning=True))


def remove_kueues_finalizer(ctx: ReconcileContext, pod: Member) -> None:
    """Kueue left it there before a take-over, and nothing else will remove it."""
    live = ctx.kube.get(POD, ctx.key.namespace, pod.name)
    if live and KUEUES_FINALIZER in (finalizers := live["metadata"].get("finalizers", ())):
        kept = [each for each in finalizers if each != KUEUES_FINALIZER]
        _patch(ctx, Member(live, pod.role), {"finalizers": kept})


def _annotation(charge: Charge) -> Json:
    return {CHARGE_ANNOTATION: charge.model_dump_json(by_alias=True, exclude_defaults=True)}


def _without_gates(pod: Member, *names: str) -> Json:
    gates = pod.obj["spec"]["schedulingGates"]
    return {"schedulingGates": [gate for gate in gates if gate["name"] not in names] or None}


def _patch(ctx: ReconcileContext, pod: Member, metadata: Json, **fields: Json) -> None:
    _patch_if_latest(ctx, POD, pod.obj, metadata, **fields)


def _patch_if_latest(
    ctx: ReconcileContext, resource: Resource, obj: Json, metadata: Json, **fields: Json
) -> None:
    metadata = metadata | pick(obj["metadata"], "resourceVersion")
    try:
        ctx.kube.patch(resource, obj, {"metadata": metadata, **fields})
    except (Conflict, NotFound):
        raise Outdated from None
