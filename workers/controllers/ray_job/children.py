"""What the job controller reads of a cluster, a submitter and a submitter's pod."""

from typing import NamedTuple, Self

from shared.api.conditions import is_true
from shared.api.kueue.common import PRIORITY_LABEL
from shared.api.objects import is_being_deleted, owner_of, pick
from shared.api.ray.access import (
    DEFAULT_DOMAIN,
    dashboard_service_port,
    head_service_name,
    service_host,
)
from shared.api.ray.checks import cluster_problem
from shared.api.ray.cluster import SUBMITTER_CONTAINER, RayCluster
from shared.api.ray.cluster_status import HEAD_READY, PROVISIONED, HeadProcess, RayClusterStatus
from shared.api.ray.job import JOB_UID_LABEL, ORIGIN_NAME_LABEL, RAY_JOB
from shared.api.resources import Json
from workers.jobframework.pod_status import container_statuses, describe_exit, problem_of

ATTEMPT_ANNOTATION = "batchyard.io/attempt"
SUBMITTER_ANNOTATION = "batchyard.io/submitter-container"


class Cluster(NamedTuple):
    name: str
    uid: str
    status: RayClusterStatus
    dashboard_url: str = ""
    deleting: bool = False
    active_groups: tuple[int, ...] = ()
    """The positions of the worker groups that are not suspended."""
    priority_class: str | None = None

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        return cls(
            trimmed["metadata"]["name"],
            trimmed["metadata"]["uid"],
            RayClusterStatus.read(trimmed["status"]),
            trimmed["dashboard_url"],
            is_being_deleted(trimmed),
            tuple(trimmed["active_groups"]),
            trimmed.get("priority_class"),
        )

    @property
    def head(self) -> HeadProcess | None:
        """The head that it has now."""
        records = self.status.batchyard
        has_one = self.status.head.pod_name and not (records.head_lost or self.deleting)
        return records.head if has_one else None

    @property
    def takes_jobs(self) -> bool:
        conditions = self.status.conditions
        is_up = is_true(conditions, PROVISIONED) and is_true(conditions, HEAD_READY)
        return is_up and bool(self.head and self.dashboard_url)


class Submitter(NamedTuple):
    """The batch Job of K8sJobMode."""

    uid: str
    attempt: str
    ended: bool = False
    deleting: bool = False
    edited: bool = False

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        uid, deleting = trimmed["metadata"]["uid"], is_being_deleted(trimmed)
        return cls(uid, trimmed["attempt"], trimmed["ended"], deleting, trimmed["edited"])


class SubmitterPod(NamedTuple):
    """One of that Job's pods, or the head in SidecarMode."""

    attempt: str
    ended: bool = False
    """Its submitter has ended, and another container keeps the pod running."""
    problem: str = ""

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        return cls(trimmed["attempt"], trimmed["ended"], trimmed["problem"])


def trim_cluster(obj: Json) -> Json:
    cluster = RayCluster.read(obj)
    name, spec, url = cluster.metadata.name, cluster.spec, ""
    if not cluster_problem(spec):
        domain = cluster.status.batchyard.cluster_domain or DEFAULT_DOMAIN
        host = service_host(head_service_name(name, spec), cluster.metadata.namespace, domain)
        url = f"{host}:{dashboard_service_port(spec)}"
    return _child(obj) | {
        "status": obj.get("status", {}),
        "dashboard_url": url,
        "priority_class": cluster.metadata.labels.get(PRIORITY_LABEL),
        "active_groups": [i for i, g in enumerate(spec.worker_group_specs) if not g.suspend],
    }


def trim_submitter(job: Json) -> Json:
    conditions = job.get("status", {}).get("conditions", [])
    ended = any(c["type"] in ("Complete", "Failed") and c["status"] == "True" for c in conditions)
    child = _child(job)
    is_changed = job["metadata"].get("generation", 1) > 1 or not child["owner"]
    # A submitter that has lost its owner reference is still known by its pods' labels.
    labels = job["spec"]["template"].get("metadata", {}).get("labels", {})
    child["owner"] = child["owner"] or _labelled_owner(labels)
    attempt = _attempt(job)
    return child | {"attempt": attempt, "ended": ended, "edited": is_changed and attempt != "0"}


def trim_submitter_pod(pod: Json) -> Json:
    metadata = pod["metadata"]
    labels, name = metadata["labels"], metadata["name"]
    submitter = metadata.get("annotations", {}).get(SUBMITTER_ANNOTATION, SUBMITTER_CONTAINER)
    ends = {c["name"]: c.get("state", {}).get("terminated") for c in container_statuses(pod)}
    end = ends.get(submitter) or {}
    stays_up = not all(ends.get(each["name"]) for each in pod["spec"]["containers"])
    is_restarted = end.get("exitCode") and pod["spec"].get("restartPolicy") == "OnFailure"
    runs_again = is_restarted or is_being_deleted(pod)
    problem = describe_exit(submitter, end) if end.get("exitCode") else problem_of(pod)
    return {
        "metadata": pick(metadata, "name", "namespace", "uid"),
        "owner": _labelled_owner(labels),
        "attempt": _attempt(pod),
        "ended": bool(end and stays_up and not runs_again),
        "problem": problem and f"pod {name}: {problem}",
    }


def _labelled_owner(labels: dict[str, str]) -> Json:
    owner = {"name": labels.get(ORIGIN_NAME_LABEL), "uid": labels.get(JOB_UID_LABEL)}
    return owner if all(owner.values()) else {}


def _child(obj: Json) -> Json:
    return {
        "metadata": pick(obj["metadata"], "name", "namespace", "uid", "deletionTimestamp"),
        "owner": owner_of(obj, RAY_JOB),
    }


def _attempt(obj: Json) -> str:
    """What KubeRay made belongs to the attempt before our first."""
    return str(obj["metadata"].get("annotations", {}).get(ATTEMPT_ANNOTATION, "0"))
