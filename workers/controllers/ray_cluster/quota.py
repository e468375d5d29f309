"""What a RayCluster asks of quota. Its pods are admitted together, and later ones as they come.

The cluster of a RayJob starts on that job's quota, and asks only for what it grows by.
"""

from collections.abc import Iterable, Set
from dataclasses import replace
from typing import NamedTuple

import orjson

from shared.api.conditions import is_true
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.cluster_status import PROVISIONED, ClusterRecords
from shared.api.ray.groups import HEAD_GROUP, MAX_WORKERS, pod_set_name
from shared.api.resources import Json
from workers.controllers.ray_cluster.names import group_name
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_specs import pod_spec
from workers.controllers.ray_cluster.pod_states import Pod
from workers.jobframework.decide import grant, is_settled
from workers.jobframework.demand import Demand, Grant, Slot, slots

PREPAID_ANNOTATION = "batchyard.io/admitted-pods"
"""On a RayJob's cluster: for each group, how many pods the job was admitted with."""
HEAD_SLOT = (pod_set_name(HEAD_GROUP), 0)


class Allowance(NamedTuple):
    demand: Demand | None = None
    """None leaves the cluster's Workloads as they are."""
    grant: Grant = Grant()
    permitted: Set[Slot] | None = None
    """None if quota does not limit the cluster."""
    uncharged: bool = False

    def permits(self, slot: Slot) -> bool:
        return self.permitted is None or slot in self.permitted


def templates_of(cluster: RayCluster) -> dict[str, Json]:
    """With all that is added to the pods, since an autoscaler or a submitter has requests too."""
    groups = [cluster.spec.head_group_spec, *cluster.spec.worker_group_specs]
    return {
        pod_set_name(group_name(group)): {
            "metadata": group.template.metadata.to_json(),
            "spec": pod_spec(cluster, group, []),
        }
        for group in groups
    }


def pod_counts(spec: RayClusterSpec) -> dict[str, int]:
    """By pod set."""
    counts = {pod_set_name(each.group_name): each.desired_pods for each in spec.worker_group_specs}
    return {pod_set_name(HEAD_GROUP): 1} | counts


def priority_class_of(templates: dict[str, Json]) -> str:
    names = (template["spec"].get("priorityClassName") for template in templates.values())
    return str(next(filter(None, names), ""))


def held_by(pods: Iterable[Pod]) -> set[Slot]:
    return {pod.slot for pod in pods if not pod.finished}


def allowance_of(
    seen: Observation, records: ClusterRecords, wanted: Set[Slot], *, is_valid: bool
) -> Allowance:
    cluster, held = seen.cluster, held_by(seen.pods)
    if seen.being_created:
        held = held.union(*(ticket.covered for ticket in seen.tickets))
    if not seen.queue.name:
        leftover = Demand("", {}, held=held) if seen.tickets else None
        return Allowance(leftover, uncharged=not seen.quota_is_served)
    reserved = [ticket for ticket in seen.tickets if ticket.reserved]
    if not is_valid and wanted and all(ticket.is_admitted for ticket in reserved):
        return Allowance(uncharged=records.uncharged)  # A bad edit stops nothing.

    prepaid = _prepaid(cluster, records) if seen.belongs_to_job else set()
    templates = templates_of(cluster) if is_valid else {}
    demand = Demand(
        seen.queue.name,
        templates,
        priority_class_of(templates),
        volcano_queue=seen.queue.is_volcanos,
        wanted=wanted - prepaid if is_valid else set(),
        held=held - prepaid,
        ready=is_true(cluster.status.conditions, PROVISIONED),
    )
    if records.uncharged and held and not is_settled(seen.tickets, demand):
        return Allowance(replace(demand, uncharged=True), uncharged=True)
    granted = grant(seen.tickets, demand)
    return Allowance(demand, granted, prepaid | granted.seats.keys())


def _prepaid(cluster: RayCluster, records: ClusterRecords) -> set[Slot]:
    try:
        written = cluster.metadata.annotations.get(PREPAID_ANNOTATION)
        counts = records.pods_of_job if written is None else orjson.loads(written)
        return set().union(*(slots(name, min(n, MAX_WORKERS)) for name, n in counts.items()))
    except (ValueError, TypeError, AttributeError):  # Without it, the cluster queues for itself.
        return set()
