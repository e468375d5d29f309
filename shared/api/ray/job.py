"""KubeRay's RayJob, with a schedule of its own."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import AGE, Column, Definition
from shared.api.model import CelRule, Count, Metadata, Model, PodTemplate, immutable
from shared.api.ray.cluster import CLUSTER_LABEL, NAME_RULE, ManagedBy, RayClusterSpec
from shared.api.ray.deletion import DeletionStrategy
from shared.api.ray.job_status import RayJobStatus
from shared.api.resources import Resource
from shared.api.schedule import Run, ScheduleSpec, ScheduleText

RAY_JOB = Resource("ray.io/v1", "RayJob", "rayjobs")
FINALIZER = "ray.io/rayjob-finalizer"
ORIGIN_NAME_LABEL = "ray.io/originated-from-cr-name"
ORIGIN_KIND_LABEL = "ray.io/originated-from-crd"
SUBMISSION_MODE_LABEL = "ray.io/job-submission-mode"
QUOTA_LABEL = "batchyard.io/quota-of"
"""On every pod that runs on a RayJob's quota, with its uid. It outlasts the pod's owners."""
JOB_UID_LABEL = "batchyard.io/rayjob-uid"
"""On the pods that submit the job."""
SCHEDULED_ANNOTATION = "ray.io/cronjob-scheduled-timestamp"

Seconds = Annotated[Count, Field(ge=1)]


class SubmissionMode(StrEnum):
    K8S_JOB = "K8sJobMode"
    HTTP = "HTTPMode"
    INTERACTIVE = "InteractiveMode"
    SIDECAR = "SidecarMode"


class SubmitterConfig(Model):
    """Settings for the submitter's Job."""

    backoff_limit: Count = 2
    """How often its pod is tried again."""


_SELECTS = "has(self.clusterSelector) && size(self.clusterSelector) > 0"
_SIDECAR = "self.submissionMode == 'SidecarMode'"
_SCHEDULED = "(has({0}.schedule) && {0}.schedule != '')"


class RunSpec(Model):
    """What to run, and on what."""

    entrypoint: str = ""
    """The driver's shell command. It reaches Ray exactly as written."""
    runtime_env_yaml: str = Field(default="", alias="runtimeEnvYAML")
    """Ray's runtime environment, as YAML."""
    metadata: dict[str, str] = {}
    """Metadata for the job in Ray."""
    entrypoint_num_cpus: Annotated[float, Field(ge=0)] | None = None
    entrypoint_num_gpus: Annotated[float, Field(ge=0)] | None = None
    entrypoint_resources: str = ""
    """Custom resources for the driver, as a JSON object."""
    job_id: Annotated[str, Field(max_length=200, pattern=r"^([^/.\s][^/\s]*)?$")] = ""
    """The submission id. The default is made from the job's name. With a schedule, it is the
    prefix of each run's id."""
    submission_mode: SubmissionMode = SubmissionMode.K8S_JOB
    """Who submits: a Job's pod, batchyard, the user, or a container in the head pod."""
    ray_cluster_spec: RayClusterSpec | None = None
    cluster_selector: dict[str, str] = {}
    """The key ray.io/cluster names an existing RayCluster to run on."""
    submitter_pod_template: PodTemplate | None = None
    submitter_config: SubmitterConfig | None = None
    backoff_limit: Count = 0
    """Further attempts after a failure, each on a new cluster."""
    active_deadline_seconds: Seconds | None = None
    """How long an attempt may take, its cluster's start included."""
    pre_running_deadline_seconds: Seconds | None = None
    """How long an attempt may take to reach Running."""
    suspend: bool = False
    """Stops the job and deletes its cluster. When unset again, the job starts afresh."""
    shutdown_after_job_finishes: bool = False
    """Deletes the cluster after the job. With a schedule, each run then gets a new one."""
    ttl_seconds_after_finished: Count = 0
    """How long after the job the cluster is deleted."""
    deletion_strategy: DeletionStrategy | None = None
    managed_by: ManagedBy = None

    rules = (
        CelRule(
            f"{_SELECTS} ? '{CLUSTER_LABEL}' in self.clusterSelector"
            f" && self.clusterSelector['{CLUSTER_LABEL}'] != '' : has(self.rayClusterSpec)",
            f"give rayClusterSpec, or a clusterSelector with the key {CLUSTER_LABEL}",
        ),
        CelRule(
            f"self.backoffLimit == 0 || !({_SELECTS}) && self.submissionMode != 'InteractiveMode'",
            "must be 0 with a clusterSelector and in InteractiveMode",
            ".backoffLimit",
        ),
        CelRule(
            f"""!({_SIDECAR}) || !({_SELECTS}) &&
                !has(self.submitterPodTemplate) && !has(self.submitterConfig)""",
            "SidecarMode takes no clusterSelector, submitterPodTemplate or submitterConfig",
            ".submissionMode",
        ),
        CelRule(
            """self.ttlSecondsAfterFinished == 0 || self.shutdownAfterJobFinishes ||
                has(self.deletionStrategy) && has(self.deletionStrategy.onSuccess)""",
            "has no effect unless shutdownAfterJobFinishes is true",
            ".ttlSecondsAfterFinished",
        ),
        CelRule(
            """!self.shutdownAfterJobFinishes || !has(self.deletionStrategy) ||
                has(self.deletionStrategy.onSuccess)""",
            "give deletionRules or shutdownAfterJobFinishes, not both",
            ".deletionStrategy",
        ),
        *immutable("managedBy"),
    )

    @property
    def selected_cluster(self) -> str:
        return self.cluster_selector.get(CLUSTER_LABEL, "")


class RayJobSpec(ScheduleSpec, RunSpec):
    """What to run, on what, and when."""

    schedule: ScheduleText = ""
    """Runs the job at each tick: five cron fields, a shorthand such as @daily, or `@every 1h`."""
    concurrency_policy: Literal["Forbid", "Replace"] = "Forbid"
    """When a tick comes during a run: Forbid waits for the run to end, and Replace stops it."""
    suspend: bool = False
    """Stops the job and deletes its cluster; when unset again, the job starts afresh. With a
    schedule, it only pauses the schedule."""

    rules = (
        *RunSpec.rules,
        CelRule(
            f"{_SCHEDULED.format('self')} == {_SCHEDULED.format('oldSelf')}",
            "cannot be added or removed: create another RayJob, or pause this one with suspend",
            ".schedule",
        ),
    )


class RayJob(Model):
    """A job on a Ray cluster, run once or on a schedule."""

    metadata: Metadata
    spec: RayJobSpec
    status: RayJobStatus = RayJobStatus()

    rules = (NAME_RULE,)


def submission_id_of_run(job_name: str, spec: RunSpec, run: Run) -> str:
    return (spec.job_id or job_name) + run.name.removeprefix(job_name)


DEFINITION = Definition(
    RAY_JOB,
    RayJob,
    longest_name=47,
    columns=(
        Column("Job status", ".status.jobStatus"),
        Column("Deployment status", ".status.jobDeploymentStatus"),
        Column("Ray cluster name", ".status.rayClusterName"),
        Column("Start time", ".status.startTime"),
        Column("End time", ".status.endTime"),
        AGE,
        Column("Schedule", ".spec.schedule", wide=True),
        Column("Next schedule", ".status.nextScheduleTime", wide=True),
        Column("Reason", ".status.reason", wide=True),
    ),
)
