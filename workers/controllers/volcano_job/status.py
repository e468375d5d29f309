"""Turns a decision's working copy back into a status."""

from collections.abc import Sequence

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.times import format_duration, format_time, parse_time
from shared.api.volcano.job_status import JobRecords, JobStatus, Phase, PhaseEntry, State, TaskCount
from workers.controllers.volcano_job.delays import record_delays
from workers.controllers.volcano_job.pod_counts import PodCounts
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.progress import Progress


def status_of(progress: Progress, pods: Sequence[Pod], controlled: dict[str, str]) -> JobStatus:
    job, old, counts = progress.job, progress.job.status, PodCounts(progress, pods)
    now = format_time(progress.now)
    conditions = {entry.status: entry for entry in old.conditions}
    for phase in progress.entered:
        conditions.pop(phase, None)
        conditions[phase] = PhaseEntry(status=phase, last_transition_time=now)
    duration = old.running_duration
    if progress.entered and progress.phase not in (Phase.PENDING, Phase.RUNNING):
        duration = format_duration(progress.now - parse_time(job.metadata.creation_timestamp))
    queue = job.metadata.labels.get(QUEUE_LABEL)
    return JobStatus(
        state=State(
            phase=progress.phase,
            reason=progress.reason,
            message=progress.message,
            last_transition_time=now if progress.entered else old.state.last_transition_time,
        ),
        conditions=list(conditions.values()),
        min_available=progress.min_available,
        pending=counts.by_phase["Pending"],
        running=counts.by_phase["Running"],
        succeeded=counts.by_phase["Succeeded"],
        failed=counts.by_phase["Failed"],
        unknown=counts.by_phase["Unknown"],
        terminating=counts.terminating,
        task_status_count={
            name: TaskCount(phase=+phases) for name, phases in counts.by_task.items() if +phases
        },
        retry_count=progress.retry_count,
        version=progress.version,
        running_duration=duration,
        controlled_resources=controlled,
        batchyard=JobRecords(
            tasks={name: task.record() for name, task in progress.tasks.items()},
            without_quota=progress.without_quota,
            queue_labels={QUEUE_LABEL: queue} if queue else {},
            uncharged=progress.uncharged,
            active_since=_time(progress.active_since),
            last_restart_cause=progress.last_restart_cause,
            restart_at=_time(progress.restart_at),
            delayed_actions=record_delays(progress.delays),
            applied_commands=progress.applied_commands,
        ),
    )


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else format_time(seconds)
