"""Which of a job's pods may exist now, and the deadlines that count while any may."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from shared.api.events import Event
from shared.api.times import parse_time
from shared.api.volcano.job_status import Phase
from shared.api.volcano.policy import PolicyEvent
from workers.controllers.volcano_job.actions import UNDER_WAY, finish
from workers.controllers.volcano_job.max_running import beyond_cap
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress
from workers.jobframework.pod_ids import PodIds


class GangTimeout(NamedTuple):
    seconds: int
    backoff_seconds: int


def retire_surplus(progress: Progress, pods: Sequence[Pod]) -> None:
    """Retires the pods that scaling down removes, so that their deletion is not an eviction."""
    current = PodIds(pod.pod_id for pod in pods if progress.is_current(pod))
    for name, task in progress.tasks.items():
        task.retire((task.seen | current.in_group(name)) - task.indexes)
    progress.delays = {
        (name, index): delay
        for (name, index), delay in progress.delays.items()
        if index in progress.tasks[name].indexes
    }


def retire_disallowed(progress: Progress) -> None:
    """We stop these pods ourselves, so it sets off no policy and spends no retry."""
    if progress.allowed is None:
        return
    stopped = 0
    for name, task in progress.tasks.items():
        disallowed = task.live() - progress.allowed.pods.in_group(name)
        task.retire(disallowed)
        stopped += len(disallowed)
    progress.delays = {
        pod_id: delay
        for pod_id, delay in progress.delays.items()
        if progress.allows(*pod_id) or delay.event is not PolicyEvent.POD_EVICTED
    }
    if stopped:
        message = f"stopping {stopped} pods: {progress.allowed.waiting}"
        progress.events.append(Event("Stopped", message))


def explain_disallowed(progress: Progress) -> None:
    if progress.allowed is None:
        return
    not_due = beyond_cap(progress.job, {name: t.record() for name, t in progress.tasks.items()})
    # A recorded pod has ended or is allowed, since any other has been retired.
    unseen = PodIds.of({name: task.unseen() for name, task in progress.tasks.items()})
    if unseen - progress.allowed.pods - not_due:
        reason = "Suspended" if progress.job.spec.suspend else "WaitingForQuota"
        progress.enter(progress.phase, reason, progress.allowed.waiting)


def enforce_deadline(progress: Progress, *, out_of_time: bool) -> None:
    if progress.phase not in UNDER_WAY:
        return
    progress.active_since = (
        (progress.active_since or int(progress.now)) if progress.may_run else None
    )
    limit = progress.job.spec.active_deadline_seconds
    due = progress.active_since + limit if limit and progress.active_since else None
    if due and progress.now < due:
        progress.wake_at(due)
    elif due or out_of_time:
        message = f"the job was active for longer than its activeDeadlineSeconds ({limit})"
        finish(progress, Phase.FAILED, "DeadlineExceeded", message)


def enforce_gang_timeout(progress: Progress, pods: Sequence[Pod], timeout: GangTimeout) -> None:
    """For a job without quota, so that two half-started gangs do not block each other for ever."""
    since = progress.job.status.state.last_transition_time
    stuck = progress.phase is Phase.PENDING and not progress.entered
    if not (stuck and since and progress.active_since and timeout.seconds):
        return
    if not any(pod.phase == "Running" and progress.is_current(pod) for pod in pods):
        return  # It holds no resources that another job could use.
    due = max(parse_time(since), progress.active_since) + timeout.seconds
    if progress.now < due:
        progress.wake_at(due)
        return
    for task in progress.tasks.values():
        task.retire(task.live())
    progress.restart_at = ceil(progress.now) + timeout.backoff_seconds
    progress.wake_at(progress.restart_at)
    message = f"too few pods started within {timeout.seconds}s, so all give way; no retry is spent"
    progress.enter(Phase.RESTARTING, "PodsReadyTimeout", message)
    progress.announce()
