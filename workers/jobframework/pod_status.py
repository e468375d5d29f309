"""What every kind reads from a pod: its state, and what is wrong with it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from shared.api.events import shorten
from shared.api.objects import is_being_deleted, owner_of, pick
from shared.api.resources import Json, Resource
from workers.jobframework.pod_ids import PodId, PodIds

ENDED = ("Succeeded", "Failed")
STUCK_PODS = "still terminating long after the grace period: "
FEWEST_PODS_TO_SUMMARIZE = 100
"""Fewer cost no more to read than to summarize."""
_ROUTINE_WAITS = ("ContainerCreating", "PodInitializing")


@dataclass(slots=True, kw_only=True)
class CachedPod(ABC):
    """All that the cache holds of a pod. Each kind adds the fields that it reads."""

    name: str
    uid: str
    deleting: bool = False
    phase: str = "Pending"
    ready: bool = False
    restarts: int = 0
    problem: str = ""
    """Why it failed, or why it has not started."""
    node_selector: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        name, uid = trimmed["metadata"]["name"], trimmed["metadata"]["uid"]
        return cls(name=name, uid=uid, deleting=is_being_deleted(trimmed), **trimmed["state"])

    @property
    @abstractmethod
    def pod_id(self) -> PodId:
        """Its group and its index there, which each kind finds in its own labels."""


def trimmed_pod(pod: Json, owner: Resource, fields: Json) -> Json:
    """Empty fields are left out, so each must have an empty default in the kind's CachedPod."""
    state = {
        "phase": pod.get("status", {}).get("phase"),
        "problem": problem_of(pod),
        "node_selector": pod.get("spec", {}).get("nodeSelector"),
    } | fields
    return {
        "metadata": pick(pod["metadata"], "name", "namespace", "uid", "deletionTimestamp"),
        "owner": owner_of(pod, owner),
        "state": {name: value for name, value in state.items() if value},
    }


def unfinished_ids(pods: Iterable[CachedPod]) -> PodIds:
    """A pod without an index has -1, and no Workload covers it."""
    return PodIds(pod.pod_id for pod in pods if pod.phase not in ENDED and pod.pod_id[1] >= 0)


def is_worth_summarizing(pods: int) -> bool:
    """Whether a turn should leave a summary of so many pods, for the next to read instead."""
    return pods >= FEWEST_PODS_TO_SUMMARIZE


def with_stuck_pods(message: str, stuck: str) -> str:
    """Replaces what a status message says of stuck pods with what `check_stuck` says now."""
    if STUCK_PODS in message:
        message = message.partition(STUCK_PODS)[0].removesuffix("; ")
    return "; ".join(filter(None, (message, stuck)))


def problem_of(pod: Json) -> str:
    """Why the pod failed, or why it has not started. It is empty if all is well."""
    status, containers = pod.get("status", {}), container_statuses(pod)
    failed = status.get("phase") == "Failed"
    return shorten(_failure(status, containers) if failed else _wait(status, containers))


def container_statuses(pod: Json) -> list[Json]:
    """Sidecars come last: they are killed when a pod ends, so their codes are rarely the cause."""
    status = pod.get("status", {})
    inits = pod.get("spec", {}).get("initContainers", [])
    sidecars = {each["name"] for each in inits if each.get("restartPolicy") == "Always"}
    statuses = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    return sorted(statuses, key=lambda container: container["name"] in sidecars)


def describe_exit(container: str, end: Json) -> str:
    """`end` is a container's `terminated` state."""
    detail = _explain(end if end.get("reason") != "Error" else pick(end, "message"))
    exited = f"container {container} exited with code {end['exitCode']}"
    return shorten(f"{exited} ({detail})" if detail else exited)


def _failure(status: Json, containers: list[Json]) -> str:
    causes = [_explain(status)]
    for container in containers:
        end = container.get("state", {}).get("terminated", {})
        if end.get("exitCode"):
            causes.append(describe_exit(container["name"], end))
    return "; ".join(filter(None, causes))


def _wait(status: Json, containers: list[Json]) -> str:
    for condition in status.get("conditions", []):
        if condition["type"] == "PodScheduled" and condition["status"] == "False":
            return _explain(condition)
    for container in containers:
        waiting = container.get("state", {}).get("waiting")
        if waiting and waiting.get("reason") not in _ROUTINE_WAITS:
            return f"container {container['name']}: {_explain(waiting)}"
    return ""


def _explain(state: Json) -> str:
    parts = (state.get("reason"), " ".join(state.get("message", "").split()))
    return ": ".join(filter(None, parts))
