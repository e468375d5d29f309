"""Finds what has happened to a job's pods, by comparing them with its records.

A trigger is a state, not a message. It stands until the status write that handles it, so no crash
loses one, and it is handled once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shared.api.indexes import Indexes
from shared.api.volcano.job import pod_name
from shared.api.volcano.job_status import Phase
from shared.api.volcano.policy import PolicyEvent
from shared.api.volcano.task import DEFAULT_MAX_RETRY
from workers.controllers.volcano_job.pod_states import ContainerLog, Pod
from workers.controllers.volcano_job.progress import Progress, TaskProgress
from workers.jobframework.pod_status import ENDED

COMMAND_ISSUED = "CommandIssued"


@dataclass(frozen=True)
class Trigger:
    event: str
    task: str
    index: int
    attempt: int
    cause: str
    exit_codes: Sequence[int] = ()
    log: ContainerLog | None = None
    disrupted: bool = False

    @classmethod
    def by(cls, pod: Pod, event: PolicyEvent, cause: str) -> "Trigger":
        return cls(event, pod.task, pod.replica, pod.attempt, cause, pod.exit_codes, pod.log)


def record_pods(progress: Progress, present: Sequence[Pod], gone: Sequence[Pod]) -> list[Trigger]:
    """Records what the current pods show, and returns the new triggers, earliest cause first."""
    present = [pod for pod in present if progress.is_current(pod)]
    failures = []
    current = [*filter(progress.is_current, gone), *present]
    # A drained pod's peers often fail before it has ended itself.
    disrupted = any(
        p.disrupted and not progress.tasks[p.task].has_ended(p.replica) for p in current
    )
    for pod in sorted(current, key=lambda pod: pod.finished_at):
        task = progress.tasks[pod.task]
        if _was_interrupted(pod) or task.has_ended(pod.replica):
            continue
        if pod.phase == "Succeeded":
            task.succeeded |= {pod.replica}
        elif pod.phase == "Failed":
            task.failed |= {pod.replica}
            failures.append(Trigger.by(pod, PolicyEvent.POD_FAILED, describe_failure(pod)))

    by_task, to_record = _by_task(progress, present), _by_task(progress, current)
    evictions: list[Trigger] = []
    of_tasks: list[Trigger] = []
    for name, task in progress.tasks.items():
        task.see(to_record[name])
        evictions += _evictions(progress, task, by_task[name], failures)
        of_tasks += [*_task_failure(task, by_task[name]), *_task_completion(task, by_task[name])]
    # When one pod of a gang is evicted, the others' failures follow from it.
    of_pods = [replace(each, disrupted=disrupted) for each in (*evictions, *failures)]
    return [*of_pods, *of_tasks, *_broken_gang(progress, present)]


def describe_failure(pod: Pod) -> str:
    return f"pod {pod.name} failed: {pod.problem}" if pod.problem else f"pod {pod.name} failed"


def _by_task(progress: Progress, pods: Sequence[Pod]) -> dict[str, list[Pod]]:
    by_task: dict[str, list[Pod]] = {name: [] for name in progress.tasks}
    for pod in pods:
        by_task[pod.task].append(pod)
    return by_task


def _evictions(
    progress: Progress, task: TaskProgress, pods: Sequence[Pod], failures: Sequence[Trigger]
) -> Iterator[Trigger]:
    name = task.spec.name
    standing = {pod.replica for pod in pods if not (_was_interrupted(pod) and pod.phase in ENDED)}
    absent = task.seen - task.succeeded - standing - progress.unread.live_in(name)
    just_failed = {failure.index for failure in failures if failure.task == name}
    for index in absent - just_failed:
        cause = f"pod {pod_name(progress.job.metadata.name, name, index)} was evicted or deleted"
        yield Trigger(PolicyEvent.POD_EVICTED, name, index, task.attempt_of(index), cause)


def _task_failure(task: TaskProgress, pods: Sequence[Pod]) -> Iterator[Trigger]:
    live = [pod for pod in pods if pod.phase not in ENDED and not pod.deleting]
    restarts = sum(pod.restarts for pod in live)
    if restarts >= (task.spec.max_retry or DEFAULT_MAX_RETRY):
        worst = max(live, key=lambda pod: pod.restarts)
        cause = f"the containers of task {worst.task} restarted {restarts} times"
        yield Trigger.by(worst, PolicyEvent.TASK_FAILED, f"{cause}, most in pod {worst.name}")


def _task_completion(task: TaskProgress, pods: Sequence[Pod]) -> Iterator[Trigger]:
    complete = bool(task.indexes) and Indexes(task.indexes) <= task.succeeded
    if complete and not task.completion_handled:
        last = max(pods, key=lambda pod: pod.finished_at).replica if pods else task.indexes[-1]
        cause = f"every pod of task {task.spec.name} succeeded"
        yield Trigger(
            PolicyEvent.TASK_COMPLETED, task.spec.name, last, task.attempt_of(last), cause
        )
    task.completion_handled = complete


def _broken_gang(progress: Progress, pods: Sequence[Pod]) -> Iterator[Trigger]:
    """Only a gang that was once whole: while one starts, its pods are scheduled one by one."""
    history = [entry.status for entry in progress.job.status.conditions]
    fell_back = progress.phase is Phase.PENDING and history[-2:] == [Phase.RUNNING, Phase.PENDING]
    stuck = next((pod for pod in pods if pod.unschedulable), None) if fell_back else None
    if stuck and any(pod.phase == "Running" and not pod.deleting for pod in pods):
        cause = f"pod {stuck.name} cannot be scheduled, while others run"
        yield Trigger.by(stuck, PolicyEvent.UNKNOWN, cause)


def _was_interrupted(pod: Pod) -> bool:
    return pod.interrupted or (pod.disrupted and pod.phase == "Failed")
