"""A working copy of a job's status, which one decision changes step by step."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from shared.api.events import Event
from shared.api.indexes import format_indexes, parse_indexes
from shared.api.times import parse_time
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import Phase, TaskRecord
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.delays import Delays, read_delays
from workers.controllers.volcano_job.pod_states import ContainerLog, Pod
from workers.jobframework.pod_status import ENDED


@dataclass
class TaskProgress:
    spec: Task
    initial_replicas: int
    attempt: int
    later_attempts: dict[int, int]
    seen: set[int]
    succeeded: set[int]
    failed: set[int]
    completion_handled: bool

    @classmethod
    def resume(cls, spec: Task, record: TaskRecord | None) -> Self:
        record = record or TaskRecord(initial_replicas=spec.replicas)
        return cls(
            spec,
            record.initial_replicas,
            record.attempt,
            {
                index: int(attempt)
                for attempt, indexes in record.later_attempts.items()
                for index in parse_indexes(indexes)
            },
            parse_indexes(record.seen),
            parse_indexes(record.succeeded),
            parse_indexes(record.failed),
            record.completion_handled,
        )

    def record(self) -> TaskRecord:
        by_attempt = defaultdict(list)
        for index, attempt in self.later_attempts.items():
            by_attempt[str(attempt)].append(index)
        return TaskRecord(
            initial_replicas=self.initial_replicas,
            attempt=self.attempt,
            later_attempts={number: format_indexes(each) for number, each in by_attempt.items()},
            seen=format_indexes(self.seen),
            succeeded=format_indexes(self.succeeded),
            failed=format_indexes(self.failed),
            completion_handled=self.completion_handled,
        )

    @property
    def indexes(self) -> range:
        return range(self.spec.replicas)

    @property
    def min_available(self) -> int:
        partitions = self.spec.partition_policy
        if self.spec.min_available is not None:
            return self.spec.min_available
        if partitions and partitions.min_partitions:
            return partitions.min_partitions * partitions.partition_size
        return min(self.initial_replicas, self.spec.replicas)

    def attempt_of(self, index: int) -> int:
        return self.later_attempts.get(index, self.attempt)

    def has_ended(self, index: int) -> bool:
        return index in self.succeeded or index in self.failed

    def live(self) -> list[int]:
        return [index for index in self.seen if not self.has_ended(index)]

    def retire(self, indexes: Iterable[int]) -> None:
        """Forgets these pods and raises their attempt, so that nothing they do counts any more."""
        retired = set(indexes)
        if not retired:
            return
        for known in (self.seen, self.succeeded, self.failed):
            known -= retired
        if any(index in self.indexes for index in retired):
            self.completion_handled = False
        if retired.issuperset(self.indexes):
            self.attempt = max(self.later_attempts.values(), default=self.attempt) + 1
            self.later_attempts = {}
        else:
            self.later_attempts |= {index: self.attempt_of(index) + 1 for index in retired}


@dataclass
class Progress:
    job: Job
    now: float
    tasks: dict[str, TaskProgress]
    phase: Phase
    reason: str
    message: str
    retry_count: int
    version: int
    last_restart_cause: str
    active_since: float | None
    restart_at: float | None
    delays: Delays
    applied_commands: list[str]
    without_quota: bool = False
    uncharged: bool = False
    entered: list[Phase] = field(default_factory=list)
    """The phases that this decision has moved through."""
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    log_to_keep: ContainerLog | None = None
    next_wake: float | None = None

    @classmethod
    def resume(cls, job: Job, now: float) -> Self:
        status, records = job.status, job.status.batchyard
        return cls(
            job,
            now,
            {
                task.name: TaskProgress.resume(task, records.tasks.get(task.name))
                for task in job.spec.tasks
            },
            status.state.phase or Phase.PENDING,
            status.state.reason,
            status.state.message,
            status.retry_count,
            status.version,
            records.last_restart_cause,
            parse_time(records.active_since) if records.active_since else None,
            parse_time(records.restart_at) if records.restart_at else None,
            read_delays(records.delayed_actions),
            records.applied_commands,
            entered=[] if status.state.phase else [Phase.PENDING],
        )

    @property
    def total(self) -> int:
        return sum(task.spec.replicas for task in self.tasks.values())

    @property
    def task_minimums(self) -> int:
        return sum(task.min_available for task in self.tasks.values())

    @property
    def min_available(self) -> int:
        return self.job.spec.min_available or self.task_minimums

    def is_current(self, pod: Pod) -> bool:
        """Any other pod is removed, and is neither counted nor acted on."""
        task = self.tasks.get(pod.task)
        if task is None or pod.replica < 0 or pod.attempt != task.attempt_of(pod.replica):
            return False
        # A stalled worker's create can land after the pod has come, ended and gone.
        return pod.phase in ENDED or not task.has_ended(pod.replica)

    def enter(self, phase: Phase, reason: str, message: str) -> None:
        if phase != self.phase:
            self.entered.append(phase)
        self.phase, self.reason, self.message = phase, reason, message

    def announce(self) -> None:
        """Sends an Event for the phase that was just entered."""
        self.events.append(Event(self.phase, self.message, warning=self.phase != Phase.COMPLETED))

    def wake_at(self, time: float) -> None:
        self.next_wake = min(time, self.next_wake or time)
