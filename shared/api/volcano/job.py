"""Volcano's Job: `batch.volcano.sh/v1alpha1`."""

from typing import Annotated

from pydantic import Field, field_validator

from shared.api.crd import AGE, Column, Definition
from shared.api.model import CelRule, Count, DnsSubdomain, Duration, Metadata, Model, immutable
from shared.api.resources import Json, Resource
from shared.api.volcano.job_status import JobStatus
from shared.api.volcano.policy import Policies, Policy
from shared.api.volcano.task import DEFAULT_MAX_RETRY, NetworkTopology, Task, Tasks

JOB = Resource("batch.volcano.sh/v1alpha1", "Job", "jobs")
JOB_NAME_LABEL = "volcano.sh/job-name"
NAMESPACE_LABEL = "volcano.sh/job-namespace"
TASK_LABEL = "volcano.sh/task-spec"
INDEX_LABEL = "volcano.sh/task-index"
ATTEMPT_ANNOTATION = "batchyard.io/attempt"
CONFIG_MAPS_ANNOTATION = "batchyard.io/config-maps"
"""On a job: the names of the ConfigMaps that it adopts, so that they are deleted with it."""

_LONGEST_NAME = 63
_MAX_VOLUMES = 64


class Volume(Model):
    """A persistent volume, mounted in every regular container."""

    mount_path: Annotated[str, Field(max_length=1024, pattern=r"^[^:]+$")]
    """Where to mount it."""
    volume_claim_name: DnsSubdomain | None = None
    """An existing PersistentVolumeClaim."""
    volume_claim: Json | None = None
    """The spec of a claim to create for the job."""

    rules = (
        CelRule(
            "has(self.volumeClaimName) || has(self.volumeClaim)",
            "give volumeClaimName or volumeClaim",
        ),
    )


Volumes = Annotated[
    list[Volume],
    Field(max_length=_MAX_VOLUMES),
    CelRule(
        "self.transformMapEntry(i, v, {v.mountPath: i}).size() >= 0",
        "two volumes have the same mountPath",
    ),
]


_PLUGINS = ["env", "svc", "ssh", "pytorch", "tensorflow", "mpi", "ray", "hcclrank"]

Plugins = Annotated[
    dict[str, list[str]],
    Field(max_length=len(_PLUGINS)),
    CelRule(f"self.all(name, name in {_PLUGINS})", f"the plugins are: {', '.join(_PLUGINS)}"),
]


class JobSpec(Model):
    """What to run. Only the sizes, the priority, suspend and the time limits can be changed."""

    tasks: Tasks
    """The groups of pods that make up the job."""
    min_available: Count | None = None
    """How many pods must have started for the job to be Running, and must succeed for it to
    complete. Absent or 0, it is the sum of the tasks' minAvailable."""
    min_success: Annotated[Count, Field(ge=1)] | None = None
    """The job completes as soon as this many pods have succeeded, and fails if they do not."""
    max_retry: Count = DEFAULT_MAX_RETRY
    """The job fails when policies ask for this many restarts, so it counts runs. 0 means 3."""
    policies: Policies = []
    """Tried in order, after the task's own policies. The first match acts."""
    ttl_seconds_after_finished: Count | None = None
    """Deletes the job this long after it is Completed, Failed or Terminated."""
    suspend: bool = False
    """While true, the job is Pending and has no live pods and no quota. It spends no retry."""
    active_deadline_seconds: Annotated[Count, Field(ge=1)] | None = None
    """The job fails this long after it may first run. Suspension or eviction starts it afresh."""
    restart_delay_seconds: Annotated[Count, Field(le=86400)] = 1
    """The wait before the second restart. It doubles with each later one, up to 5 minutes."""
    queue: DnsSubdomain = "default"
    """The queue that the job belongs to."""
    scheduler_name: Annotated[str, Field(max_length=63)] = "volcano"
    """The scheduler for pods whose template names none. `volcano` means the default scheduler."""
    priority_class_name: DnsSubdomain = ""
    """The PriorityClass for pods whose template names none."""
    plugins: Plugins = {}
    """Plugins by name, each with its arguments."""
    volumes: Volumes = []
    """Persistent volumes for all pods."""
    running_estimate: Duration | None = None
    """How long the job is expected to run. batchyard does not act on it."""
    network_topology: NetworkTopology | None = None

    rules = (
        CelRule(
            "!has(self.minAvailable) || self.minAvailable <= self.tasks.map(t, t.replicas).sum()",
            "must not be more than the replicas of all tasks together",
            ".minAvailable",
        ),
        *immutable("minSuccess", "maxRetry", "policies", "ttlSecondsAfterFinished", "queue"),
        *immutable("schedulerName", "plugins", "volumes", "runningEstimate", "networkTopology"),
    )

    @property
    def all_policies(self) -> list[Policy]:
        return [*self.policies, *(policy for task in self.tasks for policy in task.policies)]

    @field_validator("queue")
    @classmethod
    def _name_queue(cls, queue: str) -> str:
        return queue or "default"

    @field_validator("tasks")
    @classmethod
    def _name_tasks(cls, tasks: list[Task]) -> list[Task]:
        """A default that depends on the position cannot be stated in a CRD."""
        return [
            task if task.name else task.model_copy(update={"name": f"default{position}"})
            for position, task in enumerate(tasks)
        ]


class Job(Model):
    """A batch job of several tasks, each a number of pods, with policies for their failures."""

    metadata: Metadata
    spec: JobSpec
    status: JobStatus = JobStatus()

    rules = (
        CelRule(
            f"""self.spec.tasks.all(i, t, t.replicas == 0 || size(self.metadata.name)
                + (has(t.name) && t.name != '' ? size(t.name) : 7 + size(string(i)))
                + size(string(t.replicas - 1)) + 2 <= {_LONGEST_NAME})""",
            f"a pod's name, JOB-TASK-INDEX, would be longer than {_LONGEST_NAME} characters:"
            " shorten metadata.name or the task's name",
            ".spec.tasks",
        ),
    )


def pod_name(job: str, task: str, index: int) -> str:
    return f"{job}-{task}-{index}"


DEFINITION = Definition(
    JOB,
    Job,
    short_names=("vcjob", "vj"),
    longest_name=_LONGEST_NAME,
    columns=(
        Column("Status", ".status.state.phase"),
        Column("minAvailable", ".status.minAvailable", "integer"),
        Column("Runnings", ".status.running", "integer"),
        AGE,
        Column("Queue", ".spec.queue", wide=True),
        Column("Reason", ".status.state.reason", wide=True),
    ),
)
