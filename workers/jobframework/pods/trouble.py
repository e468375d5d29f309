"""Reads from a pod's status what is wrong with it."""

from shared.api.events import shorten
from shared.api.objects import pick
from shared.api.resources import Json

_ROUTINE_WAITS = ("ContainerCreating", "PodInitializing")


def trouble_of(pod: Json) -> str:
    """In words, why the pod failed or why it has not started. Empty if all is well."""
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
