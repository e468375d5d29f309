"""Asks the API server for an owner's pods, since the cache may not show the latest yet."""

from shared.api.objects import owner_of
from shared.api.resources import POD, Json, Resource
from workers.controller import Turn


def live_pods(turn: Turn, owner: Resource, name_label: str) -> list[Json]:
    """With the orphaned ones, which have no owner and still run."""
    key = turn.key
    pods = turn.kube.list(POD, key.namespace, labels=f"{name_label}={key.name}")
    return [pod for pod in pods if owner_of(pod, owner).get("uid", key.uid) == key.uid]
