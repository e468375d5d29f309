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
from workers.controller import Controller, Outcome, Outdated, Turn
from workers.gate.demand import Slot
from workers.gate.gate import Gate, quota_is_served
from workers.pods import BATCH
from workers.pods.live import live_pods
from workers.pods.memo import PodMemo
from workers.pods.writer import PodWriter
from workers.ray.clusters.decide import Plan, decide
from workers.ray.clusters.manifests import slot_of
from workers.ray.clusters.numbering import number_pods
from workers.ray.clusters.observation import Observation
from workers.ray.clusters.pod_states import Pod, trim_pod
from workers.ray.clusters.quota import held_by
from workers.ray.clusters.watches import (
    CLUSTER_WATCH,
    NAME,
    POD_WATCH,
    SERVICE_WATCH,
    WATCHES,
    WORKLOAD_WATCH,
)
from workers.ray.queues import queue_of
from workers.subjects import Refused, create_owned, patch_subject, whole_subject

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""
_COUNTERS = {"available_worker_replicas", "ready_worker_replicas", "last_update_time"}


class _Memo(PodMemo):
    status_written_at: float = 0
    obstacle: str = ""


def handle(turn: Turn) -> Outcome:
    subject = turn.subject(CLUSTER_WATCH)
    gate = Gate(turn, WORKLOAD_WATCH, RAY_CLUSTER, subject)
    if subject is None or is_being_deleted(subject):
        # The garbage collector removes what it owns.
        if gate.tickets:
            held = held_by(map(Pod.from_trimmed, turn.members(POD_WATCH).present))
            gate.release(held, partial(_no_pod_holds, turn))
        return Outcome("no cluster", timer=gate.recheck_at)
    subject = whole_subject(turn, RAY_CLUSTER, subject)
    cluster, memo = RayCluster.read(subject), _Memo.model_validate(turn.memo)
    if cluster.spec.managed_by == MULTI_KUEUE:
        return Outcome("managed by another controller")
    pods = PodWriter(turn, RAY_CLUSTER, subject, memo, CLUSTER_LABEL, GROUP_LABEL)
    seen = replace(_observe(turn, cluster, pods), tickets=gate.tickets, obstacle=memo.obstacle)
    if any(pod.unnumbered for pod in seen.pods):
        _number_pods(turn, cluster)
        raise Outdated
    plan = decide(seen, turn.now)

    refusal = memo.refusal = memo.refusal if plan.supports or plan.create else None
    if refusal and turn.now < refusal.retry_at:
        plan = replace(plan, supports=[], create=[])
    if not (write_at := _record(turn, cluster, plan, pods, memo)):
        _act(turn, plan, pods, gate)
        _sync_quota(turn, plan, pods, gate, is_confirmed=plan.status != cluster.status)
        memo.obstacle = gate.obstacle
    if plan.unsuspend and plan.status == cluster.status:
        patch_subject(turn, RAY_CLUSTER, subject, {"spec": {"suspend": False}})
    times = (write_at, memo.next_look, plan.create_at, gate.recheck_at)
    return Outcome(
        plan.status.state or f"{len(plan.create)} to create, {len(plan.delete)} to delete",
        memo=memo.model_dump(exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        again=len(plan.delete) == BATCH or memo.obstacle != seen.obstacle,
    )


def _observe(turn: Turn, cluster: RayCluster, pods: PodWriter) -> Observation:
    memo = pods.memo
    present, departed = (list(map(Pod.from_trimmed, each)) for each in turn.members(POD_WATCH))
    memo.forget_what_the_cache_shows(
        known={pod.uid for pod in (*present, *departed)},
        live={pod.uid for pod in present if not pod.deleting},
        now=turn.now,
    )
    # A removed label looks like a deletion, and the loss of a head fails its jobs.
    unproven = {pod.name for pod in departed if not pod.deleting} | {cluster.status.head.pod_name}
    unproven -= {"", *(pod.name for pod in present)}
    live = filter(None, turn.in_parallel(pods.find, unproven))
    found = [Pod.from_trimmed(trim_pod(pod)) for pod in live]
    found_uids = {pod.uid for pod in found}
    services = turn.members(SERVICE_WATCH).present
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


def _number_pods(turn: Turn, cluster: RayCluster) -> None:
    """From a live list, since the cache may not show the numbers that were just given."""

    def patch(numbered: tuple[Json, Json]) -> None:
        with suppress(Conflict, NotFound):
            turn.kube.patch(POD, numbered[0], {"metadata": numbered[1]})

    key = turn.key
    pods = turn.kube.list(POD, key.namespace, labels=f"{CLUSTER_LABEL}={key.name}")
    owned = [pod for pod in pods if owner_of(pod, RAY_CLUSTER).get("uid") == key.uid]
    turn.in_parallel(patch, islice(number_pods(cluster, owned), BATCH))


def _record(
    turn: Turn, cluster: RayCluster, plan: Plan, pods: PodWriter, memo: _Memo
) -> float | None:
    """Confirms the cluster before any action. If the write can wait, returns until when."""
    acts = plan.supports or plan.create or plan.delete
    if plan.status == cluster.status:
        if acts:
            turn.confirm(RAY_CLUSTER, pods.owner)
        return None
    write_at = memo.status_written_at + _COUNTER_DELAY_SECONDS
    old, new = (status.model_dump(exclude=_COUNTERS) for status in (cluster.status, plan.status))
    if not acts and old == new and turn.now < write_at:
        return write_at
    turn.write_status(RAY_CLUSTER, pods.owner, plan.status.to_json())
    memo.status_written_at = turn.now
    return None


def _act(turn: Turn, plan: Plan, pods: PodWriter, gate: Gate) -> None:
    for event in plan.events:
        turn.send_event(RAY_CLUSTER, pods.owner, event)
    pods.delete({pod.name: pod.uid for pod in plan.delete})
    if not (plan.supports or plan.create):
        return
    try:
        for resource, manifest in plan.supports:
            token = {"stringData": {TOKEN_KEY: secrets.token_hex(32)}} if resource == SECRET else {}
            create_owned(turn, resource, manifest | token)
    except Refused as refused:
        pods.note_refusal(str(refused))
        return
    seats = (plan.allowance.grant.seats.get(slot_of(pod)) for pod in plan.create)
    seated = zip(plan.create, seats, strict=True)
    pods.create([gate.place(pod, seat) if seat else pod for pod, seat in seated])


def _sync_quota(turn: Turn, plan: Plan, pods: PodWriter, gate: Gate, *, is_confirmed: bool) -> None:
    def pods_are_gone(freed: Set[Slot]) -> bool:
        if not is_confirmed:
            turn.confirm(RAY_CLUSTER, pods.owner)
        return _no_pod_holds(turn, freed)

    if plan.allowance.demand:
        gate.sync(plan.allowance.demand, pods_are_gone)


def _no_pod_holds(turn: Turn, slots: Set[Slot]) -> bool:
    pods = map(trim_pod, live_pods(turn, RAY_CLUSTER, CLUSTER_LABEL))
    return slots.isdisjoint(held_by(map(Pod.from_trimmed, pods)))


RAY_CLUSTERS = Controller(NAME, RAY_CLUSTER, WATCHES, handle)
