"""A working copy of a job's status, which one decision changes step by step."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from shared.api.events import Event
from shared.api.indexes import Indexes, format_indexes, parse_indexes
from shared.api.times import parse_time
from shared.api.volcano.job import Job
from shared.api.volcano.job_status import Phase, TaskRecord
from shared.api.volcano.task import Task
from workers.controllers.volcano_job.delays import read_delays
from workers.controllers.volcano_job.pod_states import ContainerLog, Pod
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.jobframework.pod_status import ENDED
from workers.jobframework.request import AdmittedPods

_SUSPENDED = AdmittedPods(waiting="the job is suspended")


def task_minimum(spec: Task, record: TaskRecord | None) -> int:
    """The task's minAvailable. Adding replicas does not raise its default."""
    partitions = spec.partition_policy
    if spec.min_available is not None:
        return spec.min_available
    if partitions and partitions.min_partitions:
        return partitions.min_partitions * partitions.partition_size
    return min(record.initial_replicas, spec.replicas) if record else spec.replicas


class TaskProgress:
    def __init__(self, spec: Task, record: TaskRecord | None) -> None:
        record = record or TaskRecord(initial_replicas=spec.replicas)
        self.spec = spec
        self.indexes = range(spec.replicas)
        self.initial_replicas = record.initial_replicas
        self.min_available = task_minimum(spec, record)
        self.attempt = record.attempt
        self.later_attempts = {
            index: int(attempt)
            for attempt, indexes in record.later_attempts.items()
            for index in parse_indexes(indexes)
        }
        self.seen = parse_indexes(record.seen)
        self.last_creation_time = record.last_creation_time
        self.succeeded = parse_indexes(record.succeeded)
        self.failed = parse_indexes(record.failed)
        self.completion_handled = record.completion_handled

    def record(self) -> TaskRecord:
        by_attempt = defaultdict(list)
        for index, attempt in self.later_attempts.items():
            by_attempt[str(attempt)].append(index)
        return TaskRecord(
            initial_replicas=self.initial_replicas,
            attempt=self.attempt,
            later_attempts={number: format_indexes(each) for number, each in by_attempt.items()},
            seen=format_indexes(self.seen),
            last_creation_time=self.last_creation_time,
            succeeded=format_indexes(self.succeeded),
            failed=format_indexes(self.failed),
            completion_handled=self.completion_handled,
        )

    def attempt_of(self, index: int) -> int:
        return self.later_attempts.get(index, self.attempt)

    def has_ended(self, index: int) -> bool:
        return index in self.succeeded or index in self.failed

    def see(self, pods: Sequence[Pod]) -> None:
        """Takes all of the task's current pods that were read."""
        if new := Indexes(pod.replica for pod in pods) - self.seen:
            self.seen |= new
            newest = max(pod.created_at for pod in pods)
            self.last_creation_time = max(newest, self.last_creation_time or "")

    def is_second_copy(self, pod: Pod) -> bool:
        """Its index is recorded, but for a pod that was created earlier."""
        last = self.last_creation_time
        return last is not None and pod.created_at > last and pod.replica in self.seen

    def live(self) -> Indexes:
        return self.seen - self.succeeded - self.failed

    def unfinished(self) -> Indexes:
        return Indexes(self.indexes) - self.succeeded - self.failed

    def unseen(self) -> Indexes:
        return Indexes(self.indexes) - self.seen

    def retire(self, indexes: Iterable[int]) -> None:
        """Forgets these pods and raises their attempt, so that nothing they do counts any more."""
        retired = Indexes(indexes)
        if not retired:
            return
        self.seen -= retired
        self.succeeded -= retired
        self.failed -= retired
        if retired & self.indexes:
            self.completion_handled = False
        if Indexes(self.indexes) <= retired:
            self.attempt = max(self.later_attempts.values(), default=self.attempt) + 1
            self.later_attempts = {}
        else:
            self.later_attempts |= {index: self.attempt_of(index) + 1 for index in retired}


class Progress:
    def __init__(self, job: Job, now: float, admitted: AdmittedPods | None = None) -> None:
        status, records = job.status, job.status.batchyard
        self.job = job
        self.now = now
        self.allowed = _SUSPENDED if job.spec.suspend else admitted
        """The pods that may exist now. None allows every pod."""
        self.tasks = {t.name: TaskProgress(t, records.tasks.get(t.name)) for t in job.spec.tasks}
        self.total = sum(task.replicas for task in job.spec.tasks)
        self.task_minimums = sum(task.min_available for task in self.tasks.values())
        self.min_available = job.spec.min_available or self.task_minimums

        self.phase = status.state.phase or Phase.PENDING
        self.reason = status.state.reason
        self.message = status.state.message
        self.retry_count = status.retry_count
        self.version = status.version
        self.last_restart_cause = records.last_restart_cause
        self.active_since = parse_time(records.active_since) if records.active_since else None
        self.restart_at = parse_time(records.restart_at) if records.restart_at else None
        self.delays = read_delays(records.delayed_actions)
        self.applied_commands = records.applied_commands
        self.without_quota = False
        self.uncharged = False
        self.unread = UnreadPods()

        self.entered = [] if status.state.phase else [Phase.PENDING]
        """The phases that this decision has moved through."""
        self.events: list[Event] = []
        self.warnings: list[str] = []
        self.log_to_keep: ContainerLog | None = None
        self.next_wake: float | None = None

    @property
    def may_run(self) -> bool:
        """False while the job is suspended, or waits for its gang's quota.

        Ended pods count towards the gang. So a sweep that waits for its next pod's quota stays
        Running, keeps its Services and its deadline, and does not begin again with each pod.
        """
        if self.allowed is None or self.allowed.pods:
            return True
        ended = sum(len(task.succeeded) + len(task.failed) for task in self.tasks.values())
        was_active = self.active_since is not None and not self.job.spec.suspend
        return was_active and ended >= max(1, self.min_available)

    def allows(self, task: str, index: int) -> bool:
        return self.allowed is None or (task, index) in self.allowed.pods

    def allowed_among(self, task: str, indexes: Indexes) -> Indexes:
        return indexes if self.allowed is None else indexes & self.allowed.pods.in_group(task)

    def is_current(self, pod: Pod) -> bool:
        """Any other pod is removed, and is neither counted nor acted on."""
        task = self.tasks.get(pod.task)
        if task is None or pod.replica < 0 or pod.attempt != task.attempt_of(pod.replica):
            return False
        # A stalled worker's create can land after the pod has come and gone.
        has_ended_before = task.has_ended(pod.replica) and pod.phase not in ENDED
        return not (has_ended_before or task.is_second_copy(pod))

    def enter(self, phase: Phase, reason: str, message: str) -> None:
        if phase != self.phase:
            self.entered.append(phase)
        self.phase, self.reason, self.message = phase, reason, message

    def announce(self) -> None:
        """Sends an Event for the phase that was just entered."""
        self.events.append(Event(self.phase, self.message, warning=self.phase != Phase.COMPLETED))

    def wake_at(self, time: float) -> None:
        self.next_wake = min(time, self.next_wake or time)
