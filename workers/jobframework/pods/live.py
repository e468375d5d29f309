"""Asks the API server for an owner's pods, since the cache may not show the latest yet."""

from shared.api.objects import owner_of
from shared.api.resources import POD, Json, Resource
from workers.runtime.controller import ReconcileContext


def live_pods(ctx: ReconcileContext, owner: Resource, name_label: str) -> list[Json]:
    """With the orphaned ones, which have no owner and still run."""
    key = ctx.key
    pods = ctx.kube.list(POD, key.namespace, labels=f"{name_label}={key.name}")
    return [pod for pod in pods if owner_of(pod, owner).get("uid", key.uid) == key.uid]
