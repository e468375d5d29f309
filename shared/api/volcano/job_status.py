"""The status of a Volcano Job."""

from enum import StrEnum

from shared.api.model import Int32, Model, Time
from shared.api.volcano.policy import Action, PolicyEvent


class Phase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    RESTARTING = "Restarting"
    ABORTING = "Aborting"
    ABORTED = "Aborted"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    TERMINATING = "Terminating"
    TERMINATED = "Terminated"
    FAILED = "Failed"


FINAL_PHASES = frozenset({Phase.COMPLETED, Phase.TERMINATED, Phase.FAILED})


class State(Model):
    """Where the job is, and why."""

    phase: Phase | None = None
    """Completed, Failed and Terminated are final."""
    reason: str = ""
    """Why, in one word."""
    message: str = ""
    """Why, in a sentence. After a failure it names the pod, the container and the exit code."""
    last_transition_time: Time | None = None
    """When the job entered the phase."""


class PhaseEntry(Model):
    """A phase that the job has been in."""

    status: str
    """The phase."""
    last_transition_time: Time | None = None
    """When the job last entered it."""


class TaskCount(Model):
    """One task's pods."""

    phase: dict[str, Int32] = {}
    """Their number by pod phase."""


class TaskRecord(Model):
    """What is known of one task's pods. Sets of indexes are written like 0-3,7."""

    initial_replicas: Int32 = 0
    """The replicas when the job was first seen. The task's minAvailable defaults to it."""
    attempt: Int32 = 0
    """The attempt that the pods are on. A pod of any other attempt is removed."""
    later_attempts: dict[str, str] = {}
    """By attempt, the indexes that have moved on without the rest."""
    seen: str = ""
    """Indexes whose pod has existed. If it disappears, it was evicted."""
    last_creation_time: Time | None = None
    """When the newest of those pods was created. A later one at such an index is not the same."""
    succeeded: str = ""
    """Indexes whose pod succeeded. They do not run again in this attempt."""
    failed: str = ""
    """Indexes whose pod failed, and whose policy has been applied."""
    completion_handled: bool = False
    """Whether TaskCompleted has fired."""


class DelayedAction(Model):
    """An action that waits for its policy's timeout."""

    task: str
    indexes: str
    event: PolicyEvent
    action: Action
    cause: str
    due: Time


class JobRecords(Model):
    """What batchyard must remember of the job. Do not edit it."""

    tasks: dict[str, TaskRecord] = {}
    """A record for each task, by name."""
    without_quota: bool = False
    """No queue of ours limits the job."""
    queue_labels: dict[str, str] = {}
    """The label that names its queue. If that is removed, it is put back."""
    uncharged: bool = False
    """Its pods began under another operator, or while quota was disabled. They run on until a
    Workload accounts for them."""
    last_restart_cause: str = ""
    """What set off the latest restart."""
    active_since: Time | None = None
    """Since when the job's pods may run. Absent while it is suspended, queued or at rest."""
    restart_at: Time | None = None
    """When the restart that is under way may go on."""
    delayed_actions: list[DelayedAction] = []
    applied_commands: list[str] = []
    """The uids of Commands that have been applied, until they are deleted."""


class JobStatus(Model):
    """What the job is doing. Counters that are zero are left out."""

    state: State = State()
    conditions: list[PhaseEntry] = []
    """The phases so far, once each, latest last."""
    min_available: Int32 = 0
    """The minAvailable in effect."""
    pending: Int32 = 0
    """Pods that have not started."""
    running: Int32 = 0
    """Pods that are running."""
    succeeded: Int32 = 0
    """Pods that succeeded, even if they have since been deleted."""
    failed: Int32 = 0
    """Pods that failed and were not restarted."""
    unknown: Int32 = 0
    """Pods whose phase is Unknown."""
    terminating: Int32 = 0
    """Pods that are being removed. They are in no other count."""
    task_status_count: dict[str, TaskCount] = {}
    """The same counts by task."""
    retry_count: Int32 = 0
    """The restarts that policies have asked for."""
    version: Int32 = 0
    """How often all of the job's pods have been stopped."""
    running_duration: str = ""
    """The time from creation until the job was last stopped."""
    controlled_resources: dict[str, str] = {}
    """The plugins and volume claims that were set up for the job."""
    batchyard: JobRecords = JobRecords()
