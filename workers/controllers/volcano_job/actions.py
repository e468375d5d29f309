"""What each action does to a job. An action retires pods, and `decide` then deletes them."""

from collections.abc import Sequence
from math import ceil

from shared.api.events import Event
from shared.api.volcano.job_status import Phase
from shared.api.volcano.policy import Action, PolicyEvent
from shared.api.volcano.task import DEFAULT_MAX_RETRY
from workers.controllers.volcano_job.progress import Progress, TaskProgress
from workers.controllers.volcano_job.triggers import COMMAND_ISSUED, Trigger

UNDER_WAY = frozenset({Phase.PENDING, Phase.RUNNING, Phase.RESTARTING})
RESUMABLE = frozenset({Phase.ABORTING, Phase.ABORTED})

_STOPS = {
    Action.ABORT_JOB: Phase.ABORTING,
    Action.TERMINATE_JOB: Phase.TERMINATING,
    Action.COMPLETE_JOB: Phase.COMPLETING,
}
_LONGEST_RESTART_DELAY = 300

Targets = Sequence[tuple[TaskProgress, Sequence[int]]]


def act(progress: Progress, action: Action, trigger: Trigger) -> bool:
    """An action that does not apply in the job's phase changes nothing, and returns False."""
    message = f"{action}, because {trigger.cause}"
    if action is Action.RESUME_JOB:
        if progress.phase not in RESUMABLE:
            return False
        progress.enter(Phase.RESTARTING, trigger.event, message)
    elif progress.phase not in UNDER_WAY:
        return False
    elif action in _STOPS:
        stop(progress, _STOPS[action], trigger.event, message)
    elif targets := _restart_targets(progress, action, trigger):
        if trigger.disrupted:
            message += "; a node was drained or lost, so no retry is spent"
        _restart(progress, action, trigger, targets, message)
    else:
        return False
    routine = trigger.event in (PolicyEvent.TASK_COMPLETED, COMMAND_ISSUED)
    progress.events.append(Event("ExecuteAction", message, warning=not routine))
    return True


def stop(progress: Progress, phase: Phase, reason: str, message: str) -> None:
    """Pods that have ended stay, for their logs."""
    for task in progress.tasks.values():
        task.retire(task.unfinished())
    progress.version += 1
    progress.delays, progress.restart_at = {}, None
    progress.enter(phase, reason, message)


def finish(progress: Progress, phase: Phase, reason: str, message: str) -> None:
    stop(progress, phase, reason, message)
    progress.announce()


def _restart(
    progress: Progress, action: Action, trigger: Trigger, targets: Targets, message: str
) -> None:
    if not trigger.disrupted:
        progress.retry_count += 1
        max_retry = progress.job.spec.max_retry or DEFAULT_MAX_RETRY
        if progress.retry_count >= max_retry:
            message = f"maxRetry ({max_retry}) was reached when {trigger.cause}"
            stop(progress, Phase.FAILED, "RetriesExhausted", message)
            return
        if delay := _restart_delay(progress):
            progress.restart_at = ceil(progress.now) + delay
            message += f"; waiting {delay}s first"
    for task, indexes in targets:
        task.retire(indexes)
        for index in indexes:
            progress.delays.pop((task.spec.name, index), None)
    if trigger.log and progress.log_to_keep is None:
        progress.log_to_keep = trigger.log
    progress.version += action is Action.RESTART_JOB
    progress.last_restart_cause = trigger.cause
    progress.enter(Phase.RESTARTING, trigger.event, message)


def _restart_delay(progress: Progress) -> int:
    """As with a crashing container, the first restart is immediate."""
    if progress.retry_count < 2:
        return 0
    first = progress.job.spec.restart_delay_seconds
    return min(first << min(progress.retry_count - 2, 16), max(first, _LONGEST_RESTART_DELAY))


def _restart_targets(progress: Progress, action: Action, trigger: Trigger) -> Targets:
    if action is Action.RESTART_JOB:
        return [(each, each.indexes) for each in progress.tasks.values()]
    task = progress.tasks.get(trigger.task)
    if task and action is Action.RESTART_TASK:
        return [(task, task.indexes)]
    if task and action is Action.RESTART_POD:
        return [(task, [trigger.index])]
    if task and task.spec.partition_policy:
        size = task.spec.partition_policy.partition_size
        first = trigger.index - trigger.index % size
        return [(task, range(first, first + size))]
    return []
