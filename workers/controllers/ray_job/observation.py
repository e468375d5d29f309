"""What a decision about a RayJob is made from, and what it may ask of Ray."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from shared.api.ray.cluster_status import HeadProcess
from shared.api.ray.job import RayJob
from shared.api.ray.job_status import RayStatus
from shared.api.resources import Json
from workers.controllers.ray_cluster.queues import NO_QUEUE, Queue
from workers.controllers.ray_job.children import Cluster, Submitter, SubmitterPod
from workers.jobframework.job_workload import JobWorkload


class Query(BaseModel):
    """A call to a dashboard. It is made outside the turn, so its reply repeats it."""

    attempt: int
    job_id: str
    cluster: str
    head: HeadProcess
    head_pod: str
    addresses: tuple[str, ...] = ()
    """The dashboard's, which change when its Service does."""
    stop: bool = False
    known: RayStatus = RayStatus.UNKNOWN
    """The status that is on record. A reply that only repeats it is not delivered."""
    unsubmitted_is_final: bool = False
    """No one is left to submit the job."""
    needs_reply: bool = False
    """The reply is delivered even if nothing has changed."""


class Reply(BaseModel):
    query: Query
    sent_at: float
    status: RayStatus = RayStatus.UNKNOWN
    """UNKNOWN, without an error, means that Ray has no such job."""
    message: str = ""
    start_time: str | None = None
    end_time: str | None = None
    error: str = ""
    """Why there was no answer."""
    rejection: str = ""
    """Why Ray will not take the job."""


@dataclass(frozen=True)
class Observation:
    job: RayJob
    written_spec: Json
    """The job's spec as it is stored."""
    clusters: Sequence[Cluster] = ()
    """Those that the job owns. If the one in its status is not among them, it does not exist."""
    selected: Cluster | None = None
    """The one that its clusterSelector names."""
    submitter: Submitter | None = None
    submitter_pods: Sequence[SubmitterPod] = ()
    reply: Reply | None = None
    create_error: str = ""
    """Why the last attempt to create its cluster or submitter failed."""
    queue: Queue = NO_QUEUE
    quota_is_served: bool = True
    workloads: Sequence[JobWorkload] = ()
    queue_error: str = ""
    """Why the job cannot be queued."""
    stuck_pods: str = ""
    deleted_at: float | None = None
