"""Sums up a cluster in its status."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from shared.api.conditions import Condition, find_condition, is_true, set_condition
from shared.api.events import shorten
from shared.api.model import INT32_MAX
from shared.api.quantities import format_amount, parse_amount
from shared.api.ray.access import head_service_name
from shared.api.ray.cluster import RayClusterSpec
from shared.api.ray.cluster_status import (
    HEAD_READY,
    PROVISIONED,
    REPLICA_FAILURE,
    SUSPENDED,
    SUSPENDING,
    ClusterRecords,
    HeadInfo,
    RayClusterStatus,
)
from shared.api.ray.groups import HEAD_GROUP, Group
from shared.api.resources import Json
from shared.api.times import format_time
from workers.controllers.ray_cluster.containers import resources_of
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.ray_start import is_gpu
from workers.jobframework.pod_status import with_stuck_pods


class Decision(NamedTuple):
    records: ClusterRecords
    kept: Sequence[Pod]
    halted: bool
    problem: str
    create_error: str
    waiting: str
    """Why quota keeps some pods from existing."""


def summarise(seen: Observation, decision: Decision, now: float) -> RayClusterStatus:
    cluster, old, records = seen.cluster, seen.cluster.status, decision.records
    groups = [group for group in cluster.spec.worker_group_specs if not group.suspend]
    head = next((pod for pod in decision.kept if pod.group == HEAD_GROUP), None)
    workers = [pod for pod in decision.kept if pod is not head]
    desired = sum(group.desired_pods for group in groups)
    ready = Counter(pod.group for pod in decision.kept if pod.ready)
    running = sum(pod.phase == "Running" for pod in workers)
    for unread, replicas in seen.unread.by_state.items():
        ready[unread.group] += len(replicas) * unread.ready
        running += len(replicas) * (unread.phase == "Running")

    state = ""
    if decision.halted and not (seen.pods or seen.being_created):
        state = "suspended"
    elif ready[HEAD_GROUP] and all(ready[g.group_name] >= g.desired_pods for g in groups):
        state, records = "ready", records.model_copy(update={"failures": 0})
    entered = {state: format_time(now)} if state and state != old.state else {}
    service_name = head_service_name(cluster.metadata.name, cluster.spec)
    service = seen.services.get(service_name, {}).get("spec", {})
    status = RayClusterStatus(
        state=state,
        reason=with_stuck_pods(shorten(_reason(decision, head)), seen.stuck_pods),
        conditions=_conditions(old.conditions, decision, head, state, now),
        head=_head_info(head, service_name, service),
        endpoints={
            port["name"]: str(port.get("nodePort") or port["targetPort"])
            for port in service.get("ports", [])
            if "name" in port
        },
        desired_worker_replicas=min(desired, INT32_MAX),
        min_worker_replicas=min(sum(g.min_replicas * g.num_of_hosts for g in groups), INT32_MAX),
        max_worker_replicas=min(sum(g.max_replicas * g.num_of_hosts for g in groups), INT32_MAX),
        available_worker_replicas=running,
        ready_worker_replicas=ready.total() - bool(head and head.ready),
        **({} if decision.problem else _desired_resources(cluster.spec)),
        state_transition_times=old.state_transition_times | entered,
        last_update_time=old.last_update_time,
        observed_generation=cluster.metadata.generation,
        batchyard=records,
    )
    return (
        old if status == old else status.model_copy(update={"last_update_time": format_time(now)})
    )


def _reason(decision: Decision, head: Pod | None) -> str:
    if decision.problem or decision.create_error:
        return decision.problem or decision.create_error
    if decision.records.head_lost:
        why = f"{head.name} ended: {head.problem or 'Ray exited'}" if head else "was deleted"
        return f"the head pod {why}"
    failing = (pod for pod in decision.kept if pod.problem and not pod.ready)
    if pod := min(failing, key=lambda pod: (pod is not head, pod.pod_id, pod.name), default=None):
        return f"pod {pod.name}: {pod.problem}"
    return decision.waiting


def _head_info(head: Pod | None, service_name: str, service: Json) -> HeadInfo:
    pod_ip, address = head.ip if head else "", service.get("clusterIP", "")
    return HeadInfo(
        pod_name=head.name if head else "",
        pod_ip=pod_ip,
        service_name=service_name if service else "",
        service_ip=pod_ip if address == "None" else address,
    )


def _conditions(
    conditions: list[Condition], decision: Decision, head: Pod | None, state: str, now: float
) -> list[Condition]:
    def put(type: str, status: bool, reason: str, message: str = "") -> None:
        nonlocal conditions
        conditions = set_condition(conditions, type, status, reason, message, now)

    if head is None:
        put(HEAD_READY, False, "HeadPodNotFound")
    elif head.ready:
        put(HEAD_READY, True, "HeadPodRunningAndReady")
    else:
        put(HEAD_READY, False, "ContainersNotReady", head.problem)
    if state == "ready" or (is_true(conditions, PROVISIONED) and not decision.halted):
        put(PROVISIONED, True, "AllPodRunningAndReadyFirstTime")
    else:
        put(PROVISIONED, False, "RayClusterPodsProvisioning")
    is_suspended = state == "suspended"
    for type, holds in (
        (SUSPENDING, decision.halted and not is_suspended),
        (SUSPENDED, is_suspended),
    ):
        if holds or find_condition(conditions, type):
            put(type, holds, type)
    if not decision.create_error:
        return [condition for condition in conditions if condition.type != REPLICA_FAILURE]
    put(
        REPLICA_FAILURE,
        True,
        f"FailedCreate{'Worker' if head else 'Head'}Pod",
        decision.create_error,
    )
    return conditions


def _desired_resources(spec: RayClusterSpec) -> Json:
    sizes: list[tuple[Group, int]] = [(spec.head_group_spec, 1)]
    sizes += [(group, group.desired_pods) for group in spec.worker_group_specs]
    totals: Counter[str] = Counter()
    for group, pods in sizes:
        for container in group.template.spec["containers"]:
            asked = resources_of(container, "limits") | resources_of(container, "requests")
            for name, quantity in asked.items():
                totals["gpu" if is_gpu(name) else name] += pods * parse_amount(name, quantity)
    fields = {"cpu": "cpu", "memory": "memory", "gpu": "gpu", "tpu": "google.com/tpu"}
    return {f"desired_{field}": format_amount(name, totals[name]) for field, name in fields.items()}
