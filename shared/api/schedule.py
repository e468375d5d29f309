"""The fields that every kind with a schedule has."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import Column
from shared.api.model import Count, Model, Time

TRIGGER_ANNOTATION = "batchyard.io/trigger"
"""A time. Each new one asks for one run outside the schedule, at once."""
RERUN_ANNOTATION = "batchyard.io/rerun"
"""`NOW FROM/TO`. Each new one asks for the ticks from FROM to TO to run again."""
SCHEDULED_TIME_VARIABLE = "BATCHYARD_SCHEDULED_TIME"
LONGEST_RUN_SUFFIX = len("-1798200000")

ScheduleText = Annotated[str, Field(max_length=512)]


class Outcome(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    REPLACED = "Replaced"
    DELETED = "Deleted"
    MISSED = "Missed"


class Run(Model):
    """One run of a schedule."""

    name: str
    """Made from the scheduled time. Under a cron kind, it is the name of the run's job."""
    scheduled_time: Time
    """The tick, or the time of the trigger."""
    triggered: bool = False
    """Whether it was asked for outside the schedule."""
    rerun: bool = False
    """Whether it runs a past tick again."""
    outcome: Outcome
    """Pending until it is started, then Running until it has ended."""
    uid: str = ""
    """Under a cron kind, the uid of the run's job."""
    start_time: Time | None = None
    end_time: Time | None = None
    message: str = ""
    """Why it did not succeed."""

    @property
    def has_ended(self) -> bool:
        return self.outcome not in (Outcome.PENDING, Outcome.RUNNING)


class Reruns(Model):
    """The past ticks that were asked to run again."""

    request: str = ""
    """The latest request that was taken."""
    refusal: str = ""
    """Why the request in the annotation starts no run."""
    waiting: list[Time] = []
    """The ticks whose run has not been recorded yet, in the order of their turn."""
    failed: list[Time] = []
    """Those whose run did not succeed, since a request last found none waiting."""
    last_serial: Annotated[int, Field(ge=0)] = 0
    """The number in the name of the latest of these runs."""


class ScheduleRecords(Model):
    """What batchyard must remember of the schedule. Do not edit it."""

    runs: list[Run] = []
    """Those under way and the last ten that ended, oldest first."""
    problem: str = ""
    """Why no run can start."""
    last_missed_time: Time | None = None
    """The latest tick that was dropped for being past startingDeadlineSeconds."""
    last_trigger_time: Time | None = None
    """The latest trigger that became a run."""
    reruns: Reruns | None = None


class ScheduleStatus(Model):
    last_schedule_time: Time | None = None
    """The latest tick that became a run."""
    next_schedule_time: Time | None = None
    """The next tick. It is absent while the schedule is suspended or not valid."""
    batchyard: ScheduleRecords = ScheduleRecords()


class ScheduleSpec(Model):
    schedule: ScheduleText
    """When to run: five cron fields, a shorthand such as @daily, or `@every 1h30m`."""
    time_zone: Annotated[str, Field(max_length=64)] | None = None
    """The IANA zone of the schedule. The default is UTC."""
    starting_deadline_seconds: Annotated[int, Field(ge=0)] | None = None
    """A tick that cannot start within this long is dropped. Absent, none is too late."""
    concurrency_policy: Literal["Allow", "Forbid", "Replace"] = "Allow"
    """When a tick comes during a run: Allow starts another, Forbid waits for the run to end,
    and Replace stops it."""
    suspend: bool = False
    """Pauses the schedule. Runs under way go on."""


class CronSpec(ScheduleSpec):
    """For the kinds that make a job for each run."""

    successful_jobs_history_limit: Count = 3
    """How many jobs that succeeded are kept."""
    failed_jobs_history_limit: Count = 1
    """How many jobs that failed are kept."""


class ActiveJob(Model):
    """A reference to a job."""

    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""
    field_path: str = ""


class CronStatus(ScheduleStatus):
    """What the schedule is doing."""

    active: list[ActiveJob] = []
    """The jobs that have not ended."""
    last_successful_time: Time | None = None
    """When a job last succeeded."""


class JobMetadata(Model):
    """Metadata for each job."""

    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}


CRON_COLUMNS = (
    Column("Schedule", ".spec.schedule"),
    Column("Timezone", ".spec.timeZone"),
    Column("Suspend", ".spec.suspend", "boolean"),
    Column("Last schedule", ".status.lastScheduleTime", "date"),
    Column("Next schedule", ".status.nextScheduleTime"),
    Column("Problem", ".status.batchyard.problem", wide=True),
)
