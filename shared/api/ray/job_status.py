"""The status of a RayJob."""

from enum import StrEnum

from pydantic import Field

from shared.api.model import Int32, Int64, Model, Time
from shared.api.ray.cluster_status import ClusterSummary, HeadProcess
from shared.api.resources import Json
from shared.api.schedule import ScheduleRecords, ScheduleStatus


class State(StrEnum):
    NEW = ""
    VALIDATION_FAILED = "ValidationFailed"
    INITIALIZING = "Initializing"
    WAITING = "Waiting"
    RUNNING = "Running"
    COMPLETE = "Complete"
    FAILED = "Failed"
    RETRYING = "Retrying"
    SUSPENDING = "Suspending"
    SUSPENDED = "Suspended"
    SCHEDULING = "Scheduling"
    SCHEDULED = "Scheduled"


class RayStatus(StrEnum):
    UNKNOWN = ""
    SCHEDULED = "SCHEDULED"
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    STOPPED = "STOPPED"


UNDER_WAY = frozenset({State.INITIALIZING, State.WAITING, State.RUNNING})
FINAL_STATES = frozenset({State.COMPLETE, State.FAILED})
FINAL_IN_RAY = frozenset({RayStatus.SUCCEEDED, RayStatus.FAILED, RayStatus.STOPPED})


class RayJobInfo(Model):
    """The times that Ray reports."""

    start_time: Time | None = None
    end_time: Time | None = None


class JobRecords(ScheduleRecords):
    """What batchyard must remember of the job. Do not edit it."""

    attempts: Int32 = 0
    """How many have begun, over all runs. Names are made from it."""
    spec: Json | None = None
    """The spec as it was when the run began. Edits wait for the next."""
    cluster_digest: str = ""
    """A hash of the spec that the cluster was made from."""
    head: HeadProcess | None = None
    """The head that the attempt may have been submitted to, until it is known to be over."""
    stopping_since: Time | None = None
    """When batchyard began asking that head to stop it."""
    ended_in_ray_time: Time | None = None
    """When batchyard saw the job end. The submitter then has a while to finish its log."""
    last_retry_cause: str = ""
    """Why the attempt before this one failed."""
    ignored_fields: list[str] = []
    """The fields, labels and annotations that have no effect here."""
    suspended_for_quota: bool = False
    """It was created suspended in a queue, so its first admission unsuspends it."""
    queue_labels: dict[str, str] = {}
    """The label that names its queue. If that is removed, it is put back."""
    uncharged: bool = False
    """Its pods began under another operator, or while quota was disabled. They run on until a
    Workload accounts for them."""


class RayJobStatus(ScheduleStatus):
    """What the job is doing. With a schedule, it describes the current run."""

    job_deployment_status: State = State.NEW
    """Where batchyard is with the job. Without a schedule, Complete and Failed are final."""
    job_status: RayStatus = RayStatus.UNKNOWN
    """What Ray says of the job, or SCHEDULED between runs."""
    reason: str = ""
    """Why it failed or waits, in one word."""
    message: str = ""
    """The same in full: the end of the driver's log, or the pod that is at fault."""
    job_id: str = ""
    """The attempt's submission id."""
    ray_cluster_name: str = ""
    dashboard_url: str = Field(default="", alias="dashboardURL")
    """The dashboard's host and port inside the cluster."""
    start_time: Time | None = None
    """When the attempt began. Both deadlines count from it."""
    end_time: Time | None = None
    succeeded: Int32 = 0
    failed: Int32 = 0
    """The attempts that failed."""
    ray_job_info: RayJobInfo = RayJobInfo()
    ray_cluster_status: ClusterSummary = ClusterSummary()
    job_status_check_failure_start_time: Time | None = None
    """Since when the dashboard has not answered."""
    observed_generation: Int64 = 0
    batchyard: JobRecords = JobRecords()
