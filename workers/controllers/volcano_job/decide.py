"""Decides, from one look at a job and its pods, what to record and what to do. It does no I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from shared.api.events import Event
from shared.api.resources import Json
from shared.api.times import parse_time
from shared.api.volcano.command import Command
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import FINAL_PHASES, JobStatus, Phase
from shared.errors import Problem
from workers.controllers.volcano_job import policies, seating
from workers.controllers.volcano_job.actions import RESUMABLE, UNDER_WAY, finish
from workers.controllers.volcano_job.census import Census
from workers.controllers.volcano_job.companions import Companion, claims, pod_group
from workers.controllers.volcano_job.dependencies import blocked_tasks, check_dependencies
from workers.controllers.volcano_job.phases import Phases
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.plugins.registry import plugins_of
from workers.controllers.volcano_job.pod_manifests import PodMaker
from workers.controllers.volcano_job.pod_states import LastLog, Pod
from workers.controllers.volcano_job.progress import Progress, TaskProgress
from workers.controllers.volcano_job.seating import GangTimeout, Seating
from workers.controllers.volcano_job.status import status_of
from workers.controllers.volcano_job.triggers import record_pods
from workers.jobframework.demand import Grant
from workers.jobframework.pods import BATCH

_CREATING = (Phase.PENDING, Phase.RUNNING)


@dataclass(frozen=True)
class Observation:
    job: Job
    pods: Sequence[Pod] = ()
    """In the order of their mail, which breaks ties between their failures."""
    gone: Sequence[Pod] = ()
    """The last states of deleted pods. A recorded pod that is in neither list is gone too."""
    commands: Sequence[Command] = ()
    """Oldest first."""
    arrival: Mapping[str, int] = field(default_factory=dict)
    """The place in the mail of each pod and Command that has any, by name."""
    being_created: Collection[str] = ()
    """The names of pods that we created, and that the cache does not show yet."""
    being_deleted: Collection[str] = ()
    """The uids of pods that we deleted, and that the cache still shows as they were."""
    refusal: tuple[str, str] | None = None
    """The reason and message of the last failure to create pods, or what they need."""
    grant: Grant | None = None
    """The pods that quota allows. None for a job that runs without quota."""
    uncharged: bool = False
    """Its pods run without a grant for now, and are to be charged to its queue."""
    gang_timeout: GangTimeout | None = None
    volcano_scheduler: bool = False


@dataclass(frozen=True)
class Plan:
    status: JobStatus
    urgent: bool
    """False if the new status may wait a moment, since the next decision would come to the same."""
    create: list[Json]
    delete: list[Pod]
    companions: list[Companion]
    """They must exist while the status has `activeSince`, and go when it no longer does."""
    events: list[Event]
    log_to_keep: LastLog | None
    """The log that should outlast this restart."""
    wake_at: float | None
    expires_at: float | None


def decide(seen: Observation, now: float) -> Plan:
    job, progress = seen.job, Progress.resume(seen.job, now)
    progress.uncharged = seen.uncharged
    progress.without_quota = seen.grant is None and not seen.uncharged
    plugins = _check_spec(progress)
    allowed = Seating.of(job, seen.grant)

    _answer_what_happened(progress, seen, allowed)
    blocked = blocked_tasks(progress, seen.pods) if progress.phase in UNDER_WAY else {}
    phases = Phases(
        progress, seen.pods, Census.take(progress, seen.pods), blocked, allowed.allows_any
    )
    phases.advance(more_to_come=bool(seen.being_created))
    if seen.gang_timeout and seen.grant is None:
        seating.enforce_gang_timeout(progress, seen.pods, seen.gang_timeout)

    missing = []
    if progress.phase in _CREATING:
        seating.explain_unseated(progress, allowed)
        missing = list(islice(_missing(progress, seen, allowed, blocked), BATCH))
    elif progress.phase in FINAL_PHASES or progress.phase is Phase.ABORTED:
        progress.active_since = None
    if missing and seen.refusal:
        progress.enter(progress.phase, *seen.refusal)

    status = status_of(progress, seen.pods, _controlled(progress, plugins))
    maker = PodMaker(job, status, list(plugins.values()), seen.volcano_scheduler)
    return Plan(
        status,
        # What a deleted pod showed is known in this turn only.
        urgent=bool(seen.gone or progress.events) or _headline(status) != _headline(job.status),
        create=[maker.pod(task.spec, index, task.attempt_of(index)) for task, index in missing],
        delete=list(islice(_outdated(progress, seen), BATCH)),
        companions=list(_companions(progress, plugins, seen.volcano_scheduler, blocked)),
        events=progress.events,
        log_to_keep=progress.log_to_keep,
        wake_at=progress.next_wake,
        expires_at=_expiry(job),
    )


def _check_spec(progress: Progress) -> dict[str, Plugin]:
    """What is wrong here cannot be edited, so the job fails instead of waiting for ever."""
    reason = "InvalidDependency"
    try:
        check_dependencies(progress.job)
        reason = "PluginError"
        plugins, progress.warnings = plugins_of(progress.job)
    except Problem as problem:
        if progress.phase not in FINAL_PHASES:
            finish(progress, Phase.FAILED, reason, str(problem))
        return {}
    return plugins


def _answer_what_happened(progress: Progress, seen: Observation, allowed: Seating) -> None:
    triggers = []
    if progress.phase in UNDER_WAY | RESUMABLE:
        seating.retire_surplus(progress, [*seen.pods, *seen.gone])
    if progress.phase not in UNDER_WAY:
        _stop_what_is_left(progress, seen.pods)
    if progress.phase in UNDER_WAY | RESUMABLE:
        triggers = record_pods(progress, seen.pods, seen.gone)
    policies.answer_in_order(progress, triggers, seen.commands, seen.arrival)
    seating.retire_unseated(progress, allowed)
    policies.answer_timeouts(progress, seen.pods)
    seating.enforce_deadline(progress, allowed)


def _stop_what_is_left(progress: Progress, pods: Sequence[Pod]) -> None:
    """Some clients, such as TorchX, cancel a job by writing its phase themselves."""
    for pod in filter(progress.is_current, pods):
        progress.tasks[pod.task].seen.add(pod.replica)
    for task in progress.tasks.values():
        task.retire(task.live())
    progress.delays = {}
    if progress.reason in ("MinAvailableReached", "WaitingForPods", "WaitingForQuota"):
        progress.enter(progress.phase, "PhaseWritten", "a client wrote this phase into the status")


def _missing(
    progress: Progress, seen: Observation, allowed: Seating, blocked: Collection[str]
) -> Iterator[tuple[TaskProgress, int]]:
    """The tasks take turns, so one whose pods are refused does not fill every batch."""
    taken = {pod.name for pod in seen.pods}.union(seen.being_created)
    job = seen.job.metadata.name

    def missing_from(name: str) -> Iterator[tuple[TaskProgress, int]]:
        task = progress.tasks[name]
        for index in task.indexes:
            wanted = index not in task.seen and allowed.allows(name, index)
            if wanted and pod_name(job, name, index) not in taken:
                yield task, index

    rounds = zip_longest(*(missing_from(name) for name in progress.tasks if name not in blocked))
    return filter(None, chain.from_iterable(rounds))


def _outdated(progress: Progress, seen: Observation) -> Iterator[Pod]:
    for pod in seen.pods:
        if not (progress.is_current(pod) or pod.deleting or pod.uid in seen.being_deleted):
            yield pod


def _companions(
    progress: Progress,
    plugins: dict[str, Plugin],
    volcano_scheduler: bool,
    blocked: Collection[str],
) -> Iterator[Companion]:
    yield from claims(progress.job)
    for plugin in plugins.values():
        yield from plugin.companions(progress.job)
    if volcano_scheduler:  # It may go by another name, and a task may name it for itself.
        # A pod that is not created yet must not count, or the rest would wait for it.
        sizes = {
            name: task.spec.replicas for name, task in progress.tasks.items() if name not in blocked
        }
        minimums = {
            name: task.min_available * (name in sizes) for name, task in progress.tasks.items()
        }
        yield pod_group(progress.job, min(progress.min_available, sum(sizes.values())), minimums)


def _controlled(progress: Progress, plugins: Collection[str]) -> dict[str, str]:
    of_claims = {f"volume-pvc-{claim.name}": claim.name for claim in claims(progress.job)}
    return of_claims | {f"plugin-{name}": name for name in plugins if progress.active_since}


def _headline(status: JobStatus) -> tuple[object, ...]:
    records = status.batchyard
    return status.state.phase, status.state.reason, records.active_since, records.delayed_actions


def _expiry(job: Job) -> float | None:
    state, ttl = job.status.state, job.spec.ttl_seconds_after_finished
    if ttl is None or state.phase not in FINAL_PHASES or not state.last_transition_time:
        return None
    return parse_time(state.last_transition_time) + ttl
