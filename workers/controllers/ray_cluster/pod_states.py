"""What the cluster controller reads from a pod."""

from dataclasses import dataclass

from shared.api.indexes import index_in, number_in
from shared.api.ray.cluster import GROUP_LABEL, RAY_CLUSTER, SUBMITTER_CONTAINER
from shared.api.ray.groups import pod_set_name
from shared.api.resources import Json
from workers.controllers.ray_cluster.containers import ray_container_name
from workers.jobframework.pod_ids import PodId
from workers.jobframework.pod_status import (
    ENDED,
    CachedPod,
    container_statuses,
    describe_exit,
    problem_of,
    trimmed_pod,
)

REPLICA_LABEL = "ray.io/worker-group-replica-index"
REPLICA_NAME_LABEL = "ray.io/worker-group-replica-name"
HOST_LABEL = "ray.io/replica-host-index"
SERIES_ANNOTATION = "batchyard.io/pod-series"
INDEX_ANNOTATION = "batchyard.io/pod-index"


@dataclass(slots=True, kw_only=True)
class Pod(CachedPod):
    group: str = ""
    replica: int = 0
    host: int = 0
    position: int = 0
    series: int = 0
    unnumbered: bool = False
    """KubeRay made it, and it has not been given a position yet."""
    ended: bool = False
    """Ray will not run in it again."""
    ip: str = ""
    crash: str = ""
    """How Ray's container ended before its latest restart."""
    crashed_at: str = ""

    @property
    def pod_id(self) -> PodId:
        return pod_set_name(self.group), self.position


def trim_pod(pod: Json) -> Json:
    metadata, status = pod["metadata"], pod.get("status", {})
    labels, annotations = metadata.get("labels", {}), metadata.get("annotations", {})
    containers = {each["name"]: each for each in container_statuses(pod)}
    name = ray_container_name(pod)
    ray, phase = containers.get(name, {}), status.get("phase")
    never_restarts = pod["spec"].get("restartPolicy") == "Never"
    end = ray.get("state", {}).get("terminated", {})
    crash = {} if never_restarts else end or ray.get("lastState", {}).get("terminated", {})
    conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
    # A sidecar submitter that has done its work must not count against the pod.
    ready = conditions.get("Ready") == "True" or (
        SUBMITTER_CONTAINER in containers and ray.get("ready")
    )
    fields = {
        "group": labels.get(GROUP_LABEL),
        "replica": index_in(labels.get(REPLICA_LABEL, "")),
        "host": index_in(labels.get(HOST_LABEL, "")),
        "position": index_in(annotations.get(INDEX_ANNOTATION, "")),
        "series": number_in(annotations.get(SERIES_ANNOTATION, "")),
        "unnumbered": INDEX_ANNOTATION not in annotations,
        "ready": phase == "Running" and ready,
        "ended": phase in ENDED or bool(end and never_restarts),
        "restarts": ray.get("restartCount"),
        "ip": status.get("podIP"),
        "problem": problem_of(pod) or (end and describe_exit(name, end)),
        "crash": crash and describe_exit(name, crash),
        "crashed_at": crash.get("finishedAt"),
    }
    return trimmed_pod(pod, RAY_CLUSTER, fields)
