"""Decides, from one look at a job and its pods, what to record and what to do. It does no I/O."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from shared.api.events import Event
from shared.api.resources import Json
from shared.api.times import format_duration, format_time, parse_time
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import (
    FINAL_PHASES,
    JobRecords,
    JobStatus,
    Phase,
    PhaseEntry,
    State,
    TaskCount,
)
from shared.api.volcano.policy import PolicyEvent
from workers.gate.demand import Grant
from workers.jobs.actions import RESUMABLE, UNDER_WAY, answer
from workers.jobs.census import Census
from workers.jobs.phases import advance
from workers.jobs.pod_manifests import pod_manifest
from workers.jobs.pod_states import Pod
from workers.jobs.progress import Progress, TaskProgress
from workers.jobs.triggers import record_pods
from workers.pods import BATCH

_CREATING = (Phase.PENDING, Phase.RUNNING)


@dataclass(frozen=True)
class Observation:
    job: Job
    pods: Sequence[Pod] = ()
    """In the order of their mail, which breaks ties between their failures."""
    gone: Sequence[Pod] = ()
    """The last states of deleted pods. A recorded pod that is in neither list is gone too."""
    being_created: Collection[str] = ()
    """The names of pods that we created, and that the cache does not show yet."""
    being_deleted: Collection[str] = ()
    """The uids of pods that we deleted, and that the cache still shows as they were."""
    refusal: str = ""
    """Why the last attempt to create pods failed."""
    grant: Grant | None = None
    """The pods that quota allows. None for a job that runs without quota."""


@dataclass(frozen=True)
class Plan:
    status: JobStatus
    urgent: bool
    """False if the new status may wait a moment, since the next decision would come to the same."""
    create: list[Json] = field(default_factory=list)
    delete: list[Pod] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    expires_at: float | None = None


def decide(seen: Observation, now: float) -> Plan:
    progress = Progress.resume(seen.job)
    progress.without_quota = seen.grant is None
    if unserved := _unserved_features(seen.job):
        message = f"batchyard does not serve {', '.join(unserved)} yet, so no pod is created"
        progress.enter(Phase.PENDING, "UnsupportedFeature", message)
        return Plan(_status(progress, (), now), urgent=True)

    if progress.phase in UNDER_WAY | RESUMABLE:
        _retire_surplus(progress, [*seen.pods, *seen.gone])
        for trigger in record_pods(progress, seen.pods, seen.gone):
            answer(progress, trigger)
        _retire_unseated(progress, seen.grant)
    advance(progress, seen.pods, more_to_come=bool(seen.being_created))
    _explain_waiting(progress, seen.grant)

    missing = list(islice(_missing(progress, seen), BATCH)) if progress.phase in _CREATING else []
    if missing and seen.refusal:
        progress.enter(progress.phase, "FailedCreate", seen.refusal)
    status = _status(progress, seen.pods, now)
    outdated = (
        pod
        for pod in seen.pods
        if not (progress.is_current(pod) or pod.deleting or pod.uid in seen.being_deleted)
    )
    return Plan(
        status,
        # What a deleted pod showed is known in this turn only.
        urgent=bool(seen.gone or progress.events)
        or _headline(status) != _headline(seen.job.status),
        create=[
            pod_manifest(seen.job, status, task.spec, index, task.attempt_of(index))
            for task, index in missing
        ],
        delete=list(islice(outdated, BATCH)),
        events=progress.events,
        expires_at=_expiry(seen.job),
    )


def _unserved_features(job: Job) -> list[str]:
    """To run without these would waste the job's work, so it waits."""
    spec, policies = job.spec, job.spec.all_policies
    used = {
        "plugins": spec.plugins,
        "volumes": spec.volumes,
        "dependsOn": any(task.depends_on and task.depends_on.name for task in spec.tasks),
        "policy timeouts": any(policy.timeout for policy in policies),
        "the event Unknown": any(PolicyEvent.UNKNOWN in policy.all_events for policy in policies),
    }
    return [feature for feature, is_used in used.items() if is_used]


def _retire_surplus(progress: Progress, pods: Sequence[Pod]) -> None:
    """After scaling down. As retired pods, they are not taken for evicted when they go."""
    surplus = {name: set(task.seen) for name, task in progress.tasks.items()}
    for pod in filter(progress.is_current, pods):
        surplus[pod.task].add(pod.replica)
    for name, task in progress.tasks.items():
        task.retire(index for index in surplus[name] if index >= task.spec.replicas)


def _retire_unseated(progress: Progress, grant: Grant | None) -> None:
    """An eviction by quota is our own doing, so it sets off no policy and spends no retry."""
    if grant is None:
        return
    stopped = 0
    for name, task in progress.tasks.items():
        live = (index for index in task.seen if not task.has_ended(index))
        unseated = [index for index in live if (name, index) not in grant.seats]
        task.retire(unseated)
        stopped += len(unseated)
    if stopped:
        message = f"stopping {stopped} pods: {grant.waiting}"
        progress.events.append(Event("Stopped", message, warning=True))


def _explain_waiting(progress: Progress, grant: Grant | None) -> None:
    if grant is None or progress.phase not in _CREATING:
        return
    if any(
        (name, index) not in grant.seats and not task.has_ended(index)
        for name, task in progress.tasks.items()
        for index in task.indexes
    ):
        progress.enter(progress.phase, "WaitingForQuota", grant.waiting)


def _missing(progress: Progress, seen: Observation) -> Iterator[tuple[TaskProgress, int]]:
    """The tasks take turns, so one whose pods are refused does not fill every batch."""
    taken = {pod.name for pod in seen.pods}.union(seen.being_created)
    job = seen.job.metadata.name

    def missing_from(task: TaskProgress) -> Iterator[tuple[TaskProgress, int]]:
        for index in task.indexes:
            seated = seen.grant is None or (task.spec.name, index) in seen.grant.seats
            name = pod_name(job, task.spec.name, index)
            if seated and index not in task.seen and name not in taken:
                yield task, index

    rounds = zip_longest(*map(missing_from, progress.tasks.values()))
    return filter(None, chain.from_iterable(rounds))


def _status(progress: Progress, pods: Sequence[Pod], now: float) -> JobStatus:
    job, old, census = progress.job, progress.job.status, Census.take(progress, pods)
    conditions = {entry.status: entry for entry in old.conditions}
    for phase in progress.entered:
        conditions.pop(phase, None)
        conditions[phase] = PhaseEntry(status=phase, last_transition_time=format_time(now))
    duration = old.running_duration
    if progress.entered and progress.phase not in _CREATING:
        duration = format_duration(now - parse_time(job.metadata.creation_timestamp))
    since = format_time(now) if progress.entered else old.state.last_transition_time
    return JobStatus(
        state=State(
            phase=progress.phase,
            reason=progress.reason,
            message=progress.message,
            last_transition_time=since,
        ),
        conditions=list(conditions.values()),
        min_available=progress.min_available,
        pending=census.by_phase["Pending"],
        running=census.by_phase["Running"],
        succeeded=census.by_phase["Succeeded"],
        failed=census.by_phase["Failed"],
        unknown=census.by_phase["Unknown"],
        terminating=census.terminating,
        task_status_count={
            name: TaskCount(phase=+counts) for name, counts in census.by_task.items() if +counts
        },
        retry_count=progress.retry_count,
        version=progress.version,
        running_duration=duration,
        controlled_resources=old.controlled_resources,
        batchyard=JobRecords(
            tasks={name: task.record() for name, task in progress.tasks.items()},
            without_quota=progress.without_quota,
            last_restart_cause=progress.last_restart_cause,
        ),
    )


def _headline(status: JobStatus) -> tuple[Phase | None, str]:
    return status.state.phase, status.state.reason


def _expiry(job: Job) -> float | None:
    state, ttl = job.status.state, job.spec.ttl_seconds_after_finished
    if ttl is None or state.phase not in FINAL_PHASES or not state.last_transition_time:
        return None
    return parse_time(state.last_transition_time) + ttl
