"""Connects a RayJob's turn to the gate."""

from collections.abc import Set

from shared.api.objects import owner_of
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import ORIGIN_NAME_LABEL, RAY_JOB
from shared.api.resources import POD, Json
from workers.controllers.ray_job.manifests import Placer
from workers.jobframework.demand import Demand, Slot
from workers.jobframework.gate import Gate
from workers.runtime.controller import ReconcileContext

_QUOTA_LABEL = "batchyard.io/quota-of"
"""On every pod that runs on a RayJob's quota, with its uid. It outlasts the pod's owners."""


def placer(ctx: ReconcileContext, gate: Gate, demand: Demand | None) -> Placer:
    if not (demand and demand.queue):
        return lambda template, _: template
    seats = gate.grant(demand).seats

    def place(template: Json, pod_set: str) -> Json:
        if not (seat := seats.get((pod_set, 0))):  # A group that starts empty.
            return template
        placed = gate.place(template, seat)
        placed["metadata"]["labels"][_QUOTA_LABEL] = ctx.key.uid
        return placed

    return place


def nothing_holds_quota(ctx: ReconcileContext, _: Set[Slot]) -> bool:
    """Asks the API server. The job's quota is given back whole, so any cluster or pod holds it."""
    key = ctx.key
    clusters = ctx.kube.list(RAY_CLUSTER, key.namespace, labels=f"{ORIGIN_NAME_LABEL}={key.name}")
    # An orphaned cluster has no job, and still runs.
    if any(owner_of(each, RAY_JOB).get("uid", key.uid) == key.uid for each in clusters):
        return False
    pods = ctx.kube.list(POD, key.namespace, labels=f"{_QUOTA_LABEL}={key.uid}")
    return all(pod["status"].get("phase") in ("Succeeded", "Failed") for pod in pods)
