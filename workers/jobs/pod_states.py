"""The little that the job controller reads from a pod. It is all that the cache holds of one."""

from typing import NamedTuple, Self

from shared.api.events import shorten
from shared.api.objects import controller_of, is_being_deleted, pick
from shared.api.resources import Json
from shared.api.volcano.job import ATTEMPT_ANNOTATION, INDEX_LABEL, JOB, TASK_LABEL

ENDED = ("Succeeded", "Failed")

_ROUTINE_WAITS = ("ContainerCreating", "PodInitializing")


class Pod(NamedTuple):
    name: str
    uid: str
    task: str
    replica: int
    attempt: int
    phase: str = "Pending"
    deleting: bool = False
    interrupted: bool = False
    """Its deletion began before it ended, so how it ended says nothing about its work."""
    restarts: int = 0
    exit_codes: tuple[int, ...] = ()
    finished_at: str = ""
    trouble: str = ""
    """Why it failed, or why it has not started."""

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        metadata = trimmed["metadata"]
        deleting = is_being_deleted(trimmed)
        return cls(metadata["name"], metadata["uid"], deleting=deleting, **trimmed["state"])


def trim_pod(pod: Json) -> Json:
    metadata, status = pod["metadata"], pod.get("status", {})
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    containers = _containers(pod)
    endings = [c["state"]["terminated"] for c in containers if "terminated" in c.get("state", {})]
    phase = status.get("phase", "Pending")
    failed = phase == "Failed"
    optional = {
        # The API server gives no grace to a pod that has ended.
        "interrupted": is_being_deleted(pod)
        and (phase not in ENDED or metadata.get("deletionGracePeriodSeconds", 0) > 0),
        "restarts": sum(container.get("restartCount", 0) for container in containers),
        "exit_codes": failed and [end["exitCode"] for end in endings if end["exitCode"]],
        "finished_at": phase in ENDED
        and max((end.get("finishedAt") or "" for end in endings), default=""),
        "trouble": shorten(_failure(status, containers) if failed else _wait(status, containers)),
    }
    return {
        "metadata": pick(metadata, "name", "namespace", "uid", "deletionTimestamp"),
        "job": pick(controller_of(pod, JOB) or {}, "name", "uid"),
        "state": {
            "task": marks.get(TASK_LABEL, ""),
            "replica": _number(marks.get(INDEX_LABEL, "")),
            "attempt": _number(marks.get(ATTEMPT_ANNOTATION, "0")),
            "phase": phase,
            **{name: value for name, value in optional.items() if value},
        },
    }


def remember_interruption(earlier: Json, trimmed: Json) -> Json:
    """The kubelet's final delete makes an evicted pod look like one that was deleted after it
    ended. Only the state in which its deletion began tells them apart."""
    if earlier["state"].get("interrupted"):
        return trimmed | {"state": trimmed["state"] | {"interrupted": True}}
    return trimmed


def _containers(pod: Json) -> list[Json]:
    """Sidecars come last: they are killed when a pod ends, so their codes are rarely the cause."""
    status = pod.get("status", {})
    inits = pod.get("spec", {}).get("initContainers", [])
    sidecars = {each["name"] for each in inits if each.get("restartPolicy") == "Always"}
    statuses = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    return sorted(statuses, key=lambda container: container["name"] in sidecars)


def _failure(status: Json, containers: list[Json]) -> str:
    causes = [_explain(status)]
    for container in containers:
        end = container.get("state", {}).get("terminated", {})
        if end.get("exitCode"):
            detail = _explain(end if end.get("reason") != "Error" else pick(end, "message"))
            exited = f"container {container['name']} exited with code {end['exitCode']}"
            causes.append(f"{exited} ({detail})" if detail else exited)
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


def _number(text: str) -> int:
    """Anything that is not ours becomes -1, which is no pod's index or attempt."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else -1
