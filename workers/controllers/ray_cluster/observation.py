"""What a decision about a cluster is made from."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field

from shared.api.ray.cluster import RayCluster
from shared.api.resources import Json
from workers.controllers.ray_cluster.pod_specs import PodSettings
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.queues import NO_QUEUE, Queue
from workers.controllers.ray_cluster.unread_workers import UnreadWorkers
from workers.jobframework.job_workload import JobWorkload
from workers.jobframework.pod_ids import PodId, PodIds
from workers.jobframework.request import PodSetRef


@dataclass(frozen=True)
class JobQuota:
    """What the RayJob that owns a cluster has been charged for."""

    counts: Mapping[str, int] = field(default_factory=dict)
    """The pods that the job starts with, by group."""
    may_create: Set[PodId] = frozenset()
    """Those that are admitted right now, and whose template has not been changed."""
    pod_sets: Mapping[PodSetRef, PodIds] = field(default_factory=dict)


@dataclass(frozen=True)
class Observation:
    cluster: RayCluster
    pods: Sequence[Pod] = ()
    gone: Sequence[Pod] = ()
    """The last states of deleted pods."""
    services: Mapping[str, Json] = field(default_factory=dict)
    """By name."""
    taken_names: Mapping[str, str] = field(default_factory=dict)
    """By kind, the names that the last turn found in use by other objects."""
    pod_settings: PodSettings = field(default_factory=PodSettings)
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
    job_quota: JobQuota | None = None
    """It is read live, and so only for a decision that has said that it needs it."""
    stuck_pods: str = ""
    queue: Queue = NO_QUEUE
    quota_is_served: bool = True
    unread: UnreadWorkers = field(default_factory=UnreadWorkers)
    """The pods that exist besides `pods`."""
