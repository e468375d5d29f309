"""What the job controller reads from a pod."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from shared.api.indexes import index_in, number_in
from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.volcano.job import ATTEMPT_ANNOTATION, INDEX_LABEL, JOB, TASK_LABEL, Job, pod_name
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.pod_status import ENDED, CachedPod, container_statuses, trimmed_pod

_RETIRED = "volcano.sh/controller-out-of-sync"
"""Volcano puts it on a pod that it is about to delete."""
_NOT_OURS = -1


class ContainerLog(NamedTuple):
    """The log that says why a container failed."""

    pod: str
    container: str
    previous: bool
    """It is of the run before the container's current one."""


@dataclass(slots=True, kw_only=True)
class Pod(CachedPod):
    task: str = ""
    replica: int = 0
    attempt: int = 0
    interrupted: bool = False
    """Its deletion began before it ended, so how it ended says nothing about its work."""
    disrupted: bool = False
    """Kubernetes ended it, or is about to, for a reason that is not the pod's own."""
    unschedulable: bool = False
    created_at: str = ""
    failed_container: str = ""
    exit_codes: tuple[int, ...] = ()
    finished_at: str = ""

    @property
    def log(self) -> ContainerLog | None:
        found = ContainerLog(self.name, self.failed_container, previous=self.phase != "Failed")
        return found if self.failed_container else None

    @property
    def pod_id(self) -> PodId:
        return self.task, self.replica


def ids_in_names(job: Job, names: Iterable[str]) -> PodIds:
    """A name that the job would not give a pod has none."""
    ids = []
    for name in names:
        task, _, number = name.removeprefix(f"{job.metadata.name}-").rpartition("-")
        if name == pod_name(job.metadata.name, task, index := index_in(number)):
            ids.append((task, index))
    return PodIds(ids)


def trim_pod(pod: Json) -> Json:
    metadata, status = pod["metadata"], pod.get("status", {})
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    # An older Volcano gives the index in the name alone.
    index = marks.get(INDEX_LABEL, metadata["name"].rpartition("-")[2])
    attempt = marks.get(ATTEMPT_ANNOTATION, "" if _RETIRED in marks else "0")
    containers = container_statuses(pod)
    endings = [c["state"]["terminated"] for c in containers if "terminated" in c.get("state", {})]
    phase = status.get("phase", "Pending")
    conditions = {c["type"]: (c["status"], c.get("reason")) for c in status.get("conditions", ())}
    # A container that has been restarted shows its failure as its last state.
    state = "state" if phase == "Failed" else "lastState"
    failures = (c for c in containers if c.get(state, {}).get("terminated", {}).get("exitCode"))
    fields = {
        "task": marks.get(TASK_LABEL),
        "replica": index_in(index, _NOT_OURS),
        "attempt": number_in(attempt, _NOT_OURS),
        "disrupted": conditions.get("DisruptionTarget", "?")[0] == "True",
        "ready": phase == "Running"
        and all(c["ready"] for c in status.get("containerStatuses", ())),
        "unschedulable": conditions.get("PodScheduled") == ("False", "Unschedulable"),
        "created_at": metadata.get("creationTimestamp"),
        "failed_container": next((c["name"] for c in failures), ""),
        # The API server gives no grace to a pod that has ended.
        "interrupted": is_being_deleted(pod)
        and (phase not in ENDED or metadata.get("deletionGracePeriodSeconds", 0) > 0),
        "restarts": sum(container.get("restartCount", 0) for container in containers),
        "exit_codes": phase == "Failed" and [end["exitCode"] for end in endings if end["exitCode"]],
        "finished_at": phase in ENDED
        and max((end.get("finishedAt") or "" for end in endings), default=""),
    }
    return trimmed_pod(pod, JOB, fields)


def remember_interruption(earlier: Json, trimmed: Json) -> Json:
    """The kubelet's final delete makes an evicted pod look like one that was deleted after it
    ended. Only the state in which its deletion began tells them apart."""
    if earlier["state"].get("interrupted"):
        return trimmed | {"state": trimmed["state"] | {"interrupted": True}}
    return trimmed
