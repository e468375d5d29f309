"""One turn of a RayCluster: observe, decide, record, act."""

import secrets
from collections.abc import Set
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from shared.api.objects import controller_of, is_being_deleted, owner_of
from shared.api.ray.access import TOKEN_KEY
from shared.api.ray.cluster import CLUSTER_LABEL, GROUP_LABEL, MULTI_KUEUE, RAY_CLUSTER, RayCluster
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, SECRET, Json
from shared.kube.errors import Conflict, NotFound
from shared.settings import settings
from workers.controllers.ray_cluster.decide import Plan, decide
from workers.controllers.ray_cluster.manifests import slot_of
from workers.controllers.ray_cluster.numbering import number_pods
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import Pod, trim_pod
from workers.controllers.ray_cluster.queues import queue_of
from workers.controllers.ray_cluster.quota import held_by
from workers.controllers.ray_cluster.watches import (
    CLUSTER_WATCH,
    NAME,
    POD_WATCH,
    SERVICE_WATCH,
    WATCHES,
    WORKLOAD_WATCH,
)
from workers.jobframework.demand import Slot
from workers.jobframework.gate import Gate, quota_is_served
from workers.jobframework.pods import BATCH
from workers.jobframework.pods.live import live_pods
from workers.jobframework.pods.memo import PodExpectations
from workers.jobframework.pods.writer import PodWriter
from workers.runtime.controller import Controller, Outdated, ReconcileContext, Result
from workers.runtime.objects import Refused, create_owned, patch_subject, whole_subject
from workers.runtime.summary import State

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""
_COUNTERS = {"available_worker_replicas", "ready_worker_replicas", "last_update_time"}


class _Memo(PodExpectations):
    status_written_at: float = 0
    obstacle: str = ""


def reconcile(ctx: ReconcileContext) -> Result:
    subject = ctx.cached_object(CLUSTER_WATCH)
    gate = Gate(ctx, WORKLOAD_WATCH, RAY_CLUSTER, subject)
    if subject is None or is_being_deleted(subject):
        # The garbage collector removes what it owns.
        if gate.tickets:
            held = held_by(map(Pod.from_trimmed, ctx.members(POD_WATCH).present))
            gate.release(held, partial(_no_pod_holds, ctx))
        return Result(ctx.deletion_summary(CLUSTER_WATCH), timer=gate.recheck_at)
    subject = whole_subject(ctx, RAY_CLUSTER, subject)
    cluster, memo = RayCluster.read(subject), _Memo.model_validate(ctx.memo)
    if cluster.spec.managed_by == MULTI_KUEUE:
        return Result()
    pods = PodWriter(ctx, RAY_CLUSTER, subject, memo, CLUSTER_LABEL, GROUP_LABEL)
    seen = replace(_observe(ctx, cluster, pods), tickets=gate.tickets, obstacle=memo.obstacle)
    if any(pod.unnumbered for pod in seen.pods):
        _number_pods(ctx, cluster)
        raise Outdated
    plan = decide(seen, ctx.now)

    refusal = memo.refusal = memo.refusal if plan.supports or plan.create else None
    if refusal and ctx.now < refusal.retry_at:
        plan = replace(plan, supports=[], create=[])
    if not (write_at := _record(ctx, cluster, plan, pods, memo)):
        _act(ctx, plan, pods, gate)
        _sync_quota(ctx, plan, pods, gate, is_confirmed=plan.status != cluster.status)
        memo.obstacle = gate.obstacle
    if plan.unsuspend and plan.status == cluster.status:
        patch_subject(ctx, RAY_CLUSTER, subject, {"spec": {"suspend": False}})
    times = (write_at, memo.next_look, plan.create_at, gate.recheck_at)
    return Result(
        pods.summary,
        memo=memo.model_dump(exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        again=len(plan.delete) == BATCH or memo.obstacle != seen.obstacle,
    )


def _observe(ctx: ReconcileContext, cluster: RayCluster, pods: PodWriter) -> Observation:
    memo = pods.memo
    present, departed = (list(map(Pod.from_trimmed, each)) for each in ctx.members(POD_WATCH))
    memo.forget_what_the_cache_shows(
        known={pod.uid for pod in (*present, *departed)},
        live={pod.uid for pod in present if not pod.deleting},
        now=ctx.now,
    )
    # A removed label looks like a deletion, and the loss of a head fails its jobs.
    unproven = {pod.name for pod in departed if not pod.deleting} | {cluster.status.head.pod_name}
    unproven -= {"", *(pod.name for pod in present)}
    live = filter(None, ctx.in_parallel(pods.find, unproven))
    found = [Pod.from_trimmed(trim_pod(pod)) for pod in live]
    found_uids = {pod.uid for pod in found}
    services = ctx.members(SERVICE_WATCH).present
    return Observation(
        cluster,
        pods=sorted([*present, *found]),
        gone=[pod for pod in departed if pod.uid not in found_uids],
        services={service["metadata"]["name"]: service["spec"] for service in services},
        being_created=memo.created,
        being_deleted=memo.deleted,
        refusal=memo.refusal.message if memo.refusal else "",
        default_auth_mode=settings().ray_auth_mode,
        queue=queue_of(cluster.metadata.labels, settings().scope),
        quota_is_served=quota_is_served(),
        belongs_to_job=controller_of(pods.owner, RAY_JOB) is not None,
    )


def _number_pods(ctx: ReconcileContext, cluster: RayCluster) -> None:
    """From a live list, since the cache may not show the numbers that were just given."""

    def patch(numbered: tuple[Json, Json]) -> None:
        with suppress(Conflict, NotFound):
            ctx.kube.patch(POD, numbered[0], {"metadata": numbered[1]})

    key = ctx.key
    pods = ctx.kube.list(POD, key.namespace, labels=f"{CLUSTER_LABEL}={key.name}")
    owned = [pod for pod in pods if owner_of(pod, RAY_CLUSTER).get("uid") == key.uid]
    ctx.in_parallel(patch, islice(number_pods(cluster, owned), BATCH))


def _record(
    ctx: ReconcileContext, cluster: RayCluster, plan: Plan, pods: PodWriter, memo: _Memo
) -> float | None:
    """Confirms the cluster before any action. If the write can wait, returns until when."""
    acts = plan.supports or plan.create or plan.delete
    if plan.status == cluster.status:
        if acts:
            ctx.confirm(RAY_CLUSTER, pods.owner)
        return None
    write_at = memo.status_written_at + _COUNTER_DELAY_SECONDS
    old, new = (status.model_dump(exclude=_COUNTERS) for status in (cluster.status, plan.status))
    if not acts and old == new and ctx.now < write_at:
        return write_at
    ctx.write_status(RAY_CLUSTER, pods.owner, plan.status.to_json())
    memo.status_written_at = ctx.now
    return None


def _act(ctx: ReconcileContext, plan: Plan, pods: PodWriter, gate: Gate) -> None:
    for event in plan.events:
        ctx.send_event(RAY_CLUSTER, pods.owner, event)
    pods.delete({pod.name: pod.uid for pod in plan.delete})
    if not (plan.supports or plan.create):
        return
    try:
        for resource, manifest in plan.supports:
            token = {"stringData": {TOKEN_KEY: secrets.token_hex(32)}} if resource == SECRET else {}
            create_owned(ctx, resource, manifest | token)
    except Refused as refused:
        pods.note_refusal(str(refused))
        return
    seats = (plan.allowance.grant.seats.get(slot_of(pod)) for pod in plan.create)
    seated = zip(plan.create, seats, strict=True)
    pods.create([gate.place(pod, seat) if seat else pod for pod, seat in seated])


def _sync_quota(
    ctx: ReconcileContext, plan: Plan, pods: PodWriter, gate: Gate, *, is_confirmed: bool
) -> None:
    def pods_are_gone(freed: Set[Slot]) -> bool:
        if not is_confirmed:
            ctx.confirm(RAY_CLUSTER, pods.owner)
        return _no_pod_holds(ctx, freed)

    if plan.allowance.demand:
        gate.sync(plan.allowance.demand, pods_are_gone)


def _no_pod_holds(ctx: ReconcileContext, slots: Set[Slot]) -> bool:
    pods = map(trim_pod, live_pods(ctx, RAY_CLUSTER, CLUSTER_LABEL))
    return slots.isdisjoint(held_by(map(Pod.from_trimmed, pods)))


def _states(status: Json) -> list[State]:
    failure = status.get("batchyard", {}).get("lastFailure")
    states = [State(status.get("state") or "not ready", status.get("reason", ""))] if status else []
    return states + ([State("", failure["message"], of="PodFailed")] if failure else [])


RAY_CLUSTERS = Controller(NAME, RAY_CLUSTER, WATCHES, reconcile, states=_states)
