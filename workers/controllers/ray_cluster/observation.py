"""What a decision about a cluster is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from shared.api.ray.cluster import RayCluster
from shared.api.resources import Json
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.queues import NO_QUEUE, Queue
from workers.jobframework.job_workload import JobWorkload


@dataclass(frozen=True)
class Observation:
    cluster: RayCluster
    pods: Sequence[Pod] = ()
    gone: Sequence[Pod] = ()
    """The last states of deleted pods."""
    services: Mapping[str, Json] = field(default_factory=dict)
    """Their specs, by name."""
    being_created: Collection[str] = ()
    """The names of pods that we created, and that the cache does not show yet."""
    being_deleted: Collection[str] = ()
    """The uids of pods that we deleted, and that the cache still shows as they were."""
    create_error: str = ""
    """Why the last attempt to create something failed."""
    default_auth_mode: str = "token"
    workloads: Sequence[JobWorkload] = ()
    queue_error: str = ""
    """Why the cluster cannot be queued."""
    belongs_to_job: bool = False
    queue: Queue = NO_QUEUE
    quota_is_served: bool = True
