"""The little that the cluster controller reads from a pod, and all that is cached of one."""

from typing import NamedTuple, Self

from shared.api.indexes import number_in
from shared.api.objects import is_being_deleted, owner_of, pick
from shared.api.ray.cluster import GROUP_LABEL, RAY_CLUSTER, SUBMITTER_CONTAINER
from shared.api.ray.groups import pod_set_name
from shared.api.resources import Json
from workers.jobframework.demand import Slot
from workers.jobframework.pods.trouble import container_statuses, describe_exit, trouble_of

REPLICA_LABEL = "ray.io/worker-group-replica-index"
REPLICA_NAME_LABEL = "ray.io/worker-group-replica-name"
HOST_LABEL = "ray.io/replica-host-index"
SERIES_ANNOTATION = "batchyard.io/pod-series"
INDEX_ANNOTATION = "batchyard.io/pod-index"


class Pod(NamedTuple):
    name: str
    uid: str
    group: str
    replica: int = 0
    host: int = 0
    position: int = 0
    series: int = 0
    unnumbered: bool = False
    """KubeRay made it, and it has not been given a place yet."""
    deleting: bool = False
    running: bool = False
    ready: bool = False
    ended: bool = False
    """Ray will not run in it again."""
    finished: bool = False
    """Nothing runs in it any more."""
    restarts: int = 0
    ip: str = ""
    trouble: str = ""
    """Why it ended, or why it has not started."""
    crash: str = ""
    """How Ray's container ended before its latest restart."""
    crashed_at: str = ""

    @classmethod
    def from_trimmed(cls, trimmed: Json) -> Self:
        metadata = trimmed["metadata"]
        deleting = is_being_deleted(trimmed)
        return cls(metadata["name"], metadata["uid"], deleting=deleting, **trimmed["state"])

    @property
    def slot(self) -> Slot:
        return pod_set_name(self.group), self.position


def trim_pod(pod: Json) -> Json:
    metadata, status = pod["metadata"], pod.get("status", {})
    marks = metadata.get("labels", {}) | metadata.get("annotations", {})
    containers = {each["name"]: each for each in container_statuses(pod)}
    name = pod["spec"]["containers"][0]["name"]
    ray, phase = containers.get(name, {}), status.get("phase")
    never_restarts = pod["spec"].get("restartPolicy") == "Never"
    end = ray.get("state", {}).get("terminated", {})
    crash = {} if never_restarts else end or ray.get("lastState", {}).get("terminated", {})
    conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
    # A sidecar submitter that has done its work must not count against the pod.
    ready = conditions.get("Ready") == "True" or (
        SUBMITTER_CONTAINER in containers and ray.get("ready")
    )
    optional = {
        "replica": number_in(marks.get(REPLICA_LABEL, "")),
        "host": number_in(marks.get(HOST_LABEL, "")),
        "position": number_in(marks.get(INDEX_ANNOTATION, "")),
        "finished": phase in ("Succeeded", "Failed"),
        "series": number_in(marks.get(SERIES_ANNOTATION, "")),
        "unnumbered": INDEX_ANNOTATION not in marks,
        "running": phase == "Running",
        "ready": phase == "Running" and ready,
        "ended": phase in ("Succeeded", "Failed") or bool(end and never_restarts),
        "restarts": ray.get("restartCount"),
        "ip": status.get("podIP"),
        "trouble": trouble_of(pod) or (end and describe_exit(name, end)),
        "crash": crash and describe_exit(name, crash),
        "crashed_at": crash.get("finishedAt"),
    }
    return {
        "metadata": pick(metadata, "name", "namespace", "uid", "deletionTimestamp"),
        "owner": owner_of(pod, RAY_CLUSTER),
        "state": {
            "group": marks.get(GROUP_LABEL, ""),
            **{name: value for name, value in optional.items() if value},
        },
    }
