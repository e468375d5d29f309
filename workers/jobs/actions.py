"""What each action does to a job. Pods go by being retired: the decision then removes them."""

from collections.abc import Sequence

from shared.api.events import Event
from shared.api.volcano.job_status import Phase
from shared.api.volcano.policy import Action, PolicyEvent
from shared.api.volcano.task import DEFAULT_MAX_RETRY
from workers.jobs.progress import Progress, TaskProgress
from workers.jobs.triggers import Trigger, policy_for

UNDER_WAY = frozenset({Phase.PENDING, Phase.RUNNING, Phase.RESTARTING})
RESUMABLE = frozenset({Phase.ABORTING, Phase.ABORTED})

_STOPS = {
    Action.ABORT_JOB: Phase.ABORTING,
    Action.TERMINATE_JOB: Phase.TERMINATING,
    Action.COMPLETE_JOB: Phase.COMPLETING,
}


def answer(progress: Progress, trigger: Trigger) -> None:
    task = progress.tasks[trigger.task]
    if task.attempt_of(trigger.index) != trigger.attempt:
        return  # An earlier answer has retired this pod.
    if policy := policy_for(progress, trigger):
        act(progress, policy.action, trigger)
    evicted = trigger.event is PolicyEvent.POD_EVICTED
    if evicted and task.attempt_of(trigger.index) == trigger.attempt:
        task.retire([trigger.index])  # It is replaced, and that spends no retry.


def act(progress: Progress, action: Action, trigger: Trigger) -> None:
    """An action that does not apply in the job's phase changes nothing."""
    message = f"{action}, because {trigger.cause}"
    if action is Action.RESUME_JOB:
        if progress.phase not in RESUMABLE:
            return
        progress.enter(Phase.RESTARTING, trigger.event, message)
    elif progress.phase not in UNDER_WAY:
        return
    elif action in _STOPS:
        stop(progress, _STOPS[action], trigger.event, message)
    elif targets := _restart_targets(progress, action, trigger):
        _restart(progress, action, trigger, targets)
    else:
        return
    warning = trigger.event is not PolicyEvent.TASK_COMPLETED
    progress.events.append(Event("ExecuteAction", message, warning))


def stop(progress: Progress, phase: Phase, reason: str, message: str) -> None:
    """Pods that have ended stay, for their logs."""
    for task in progress.tasks.values():
        task.retire(index for index in task.indexes if not task.has_ended(index))
    progress.version += 1
    progress.enter(phase, reason, message)


def _restart(
    progress: Progress,
    action: Action,
    trigger: Trigger,
    targets: Sequence[tuple[TaskProgress, Sequence[int]]],
) -> None:
    progress.retry_count += 1
    max_retry = progress.job.spec.max_retry or DEFAULT_MAX_RETRY
    if progress.retry_count >= max_retry:
        message = f"maxRetry ({max_retry}) was reached when {trigger.cause}"
        stop(progress, Phase.FAILED, "RetriesExhausted", message)
        return
    for task, indexes in targets:
        task.retire(indexes)
    progress.version += action is Action.RESTART_JOB
    progress.last_restart_cause = trigger.cause
    progress.enter(Phase.RESTARTING, trigger.event, f"{action}, because {trigger.cause}")


def _restart_targets(
    progress: Progress, action: Action, trigger: Trigger
) -> Sequence[tuple[TaskProgress, Sequence[int]]]:
    task = progress.tasks[trigger.task]
    match action:
        case Action.RESTART_JOB:
            return [(each, each.indexes) for each in progress.tasks.values()]
        case Action.RESTART_TASK:
            return [(task, task.indexes)]
        case Action.RESTART_POD:
            return [(task, [trigger.index])]
        case Action.RESTART_PARTITION if task.spec.partition_policy:
            size = task.spec.partition_policy.partition_size
            first = trigger.index - trigger.index % size
            return [(task, range(first, first + size))]
    return []
