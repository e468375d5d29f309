"""Decides, from one look at a job and its pods, what to record and what to do. It does no I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice, zip_longest

from shared.api.events import Event
from shared.api.resources import Json
from shared.api.times import parse_time
from shared.api.volcano.array import array_of
from shared.api.volcano.command import Command
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import FINAL_PHASES, JobStatus, Phase
from shared.api.volcano.task import Task
from shared.errors import Problem
from workers.controllers.volcano_job import allowed_pods, policies
from workers.controllers.volcano_job.actions import RESUMABLE, UNDER_WAY, finish
from workers.controllers.volcano_job.allowed_pods import GangTimeout
from workers.controllers.volcano_job.dependencies import blocked_tasks, check_dependencies
from workers.controllers.volcano_job.max_running import max_running, why_cap_is_ignored
from workers.controllers.volcano_job.owned_resources import OwnedResource, claims, pod_group
from workers.controllers.volcano_job.phases import Phases
from workers.controllers.volcano_job.plugins.base import Plugin
from workers.controllers.volcano_job.plugins.registry import plugins_of
from workers.controllers.volcano_job.pod_counts import PodCounts
from workers.controllers.volcano_job.pod_manifests import pod_manifest
from workers.controllers.volcano_job.pod_states import ContainerLog, Pod
from workers.controllers.volcano_job.progress import Progress
from workers.controllers.volcano_job.status import status_of
from workers.controllers.volcano_job.triggers import record_pods
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.jobframework.pod_ids import PodId
from workers.jobframework.pod_status import ENDED, with_stuck_pods
from workers.jobframework.request import MAX_PODS_PER_TURN, AdmittedPods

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
    create_error: tuple[str, str] | None = None
    """The reason and message of the last failure to create pods, or what they need."""
    admitted: AdmittedPods | None = None
    """The pods that quota allows. None for a job that runs without quota."""
    uncharged: bool = False
    """Its pods run without a Workload for now, and are to be charged to its queue."""
    out_of_time: bool = False
    """Admission has evicted it for running as long as its activeDeadlineSeconds, or longer."""
    stuck_pods: str = ""
    gang_timeout: GangTimeout | None = None
    volcano_scheduler: bool = False
    unread: UnreadPods = field(default_factory=UnreadPods)
    """The pods that exist besides `pods`."""


@dataclass(frozen=True)
class Plan:
    status: JobStatus
    urgent: bool
    """False if the new status may wait a moment, since the next decision would come to the same."""
    create: dict[PodId, Json]
    delete: list[Pod]
    owned_resources: list[OwnedResource]
    """They must exist while the status has `activeSince`, and go when it no longer does."""
    events: list[Event]
    log_to_keep: ContainerLog | None
    """The log that should outlast this restart."""
    wake_at: float | None
    expires_at: float | None


def decide(seen: Observation, now: float) -> Plan:
    job, progress = seen.job, Progress(seen.job, now, seen.admitted)
    progress.uncharged, progress.unread = seen.uncharged, seen.unread
    progress.without_quota = seen.admitted is None and not seen.uncharged
    plugins = _check_spec(progress)

    _handle_changes(progress, seen)
    blocked = blocked_tasks(progress, seen.pods) if progress.phase in UNDER_WAY else {}
    phases = Phases(progress, seen.pods, PodCounts(progress, seen.pods), blocked)
    phases.advance(more_to_come=bool(seen.being_created))
    if seen.gang_timeout and seen.admitted is None:
        allowed_pods.enforce_gang_timeout(progress, seen.pods, seen.gang_timeout)

    missing = []
    if progress.phase in _CREATING:
        allowed_pods.explain_disallowed(progress)
        missing = list(islice(_missing(progress, seen, blocked), _room(seen)))
    elif progress.phase in FINAL_PHASES or progress.phase is Phase.ABORTED:
        progress.active_since = None
    if missing and seen.create_error:
        progress.enter(progress.phase, *seen.create_error)
    progress.message = with_stuck_pods(progress.message, seen.stuck_pods)

    status = status_of(progress, seen.pods, _controlled(progress, plugins))
    manifest = partial(pod_manifest, progress, plugins.values(), seen.volcano_scheduler)
    return Plan(
        status,
        # Only this turn sees the last state of a deleted pod, so it must be recorded now.
        urgent=bool(seen.gone or progress.events)
        # The job's Workloads follow the recorded status, so its waiting pods wait for that too.
        or progress.reason == "WaitingForQuota"
        or _urgent_fields(status) != _urgent_fields(job.status),
        create={(task.name, index): manifest(task, index) for task, index in missing},
        delete=list(islice(_outdated(progress, seen), MAX_PODS_PER_TURN)),
        owned_resources=list(_owned_resources(progress, plugins, seen.volcano_scheduler, blocked)),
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
        reason = "InvalidArray"
        for task in progress.job.spec.tasks:
            array_of(task)
        reason = "PluginError"
        plugins, progress.warnings = plugins_of(progress.job)
    except Problem as problem:
        if progress.phase not in FINAL_PHASES:
            finish(progress, Phase.FAILED, reason, str(problem))
        return {}
    if warning := why_cap_is_ignored(progress.job):
        progress.warnings.append(warning)
    return plugins


def _handle_changes(progress: Progress, seen: Observation) -> None:
    triggers = []
    if progress.phase in UNDER_WAY | RESUMABLE:
        allowed_pods.retire_surplus(progress, [*seen.pods, *seen.gone])
    if progress.phase not in UNDER_WAY:
        _stop_what_is_left(progress, seen.pods)
    if progress.phase in UNDER_WAY | RESUMABLE:
        triggers = record_pods(progress, seen.pods, seen.gone)
    policies.apply_in_order(progress, triggers, seen.commands, seen.arrival)
    allowed_pods.retire_disallowed(progress)
    policies.apply_timeouts(progress, seen.pods)
    allowed_pods.enforce_deadline(progress, out_of_time=seen.out_of_time)


def _stop_what_is_left(progress: Progress, pods: Sequence[Pod]) -> None:
    """Some clients, such as TorchX, cancel a job by writing its phase themselves."""
    for pod in filter(progress.is_current, pods):
        progress.tasks[pod.task].seen |= {pod.replica}
    for task in progress.tasks.values():
        task.retire(task.live())
    progress.delays = {}
    if progress.reason in ("MinAvailableReached", "WaitingForPods", "WaitingForQuota"):
        progress.enter(progress.phase, "PhaseWritten", "a client wrote this phase into the status")


def _room(seen: Observation) -> int:
    """How many pods this turn may create. One that is still stopping counts towards the cap."""
    if (cap := max_running(seen.job)) is None:
        return MAX_PODS_PER_TURN
    unfinished = {pod.name for pod in seen.pods if pod.phase not in ENDED}
    cap -= sum(len(indexes) for _, indexes in seen.unread.live())
    return max(min(cap - len(unfinished.union(seen.being_created)), MAX_PODS_PER_TURN), 0)


def _missing(
    progress: Progress, seen: Observation, blocked: Collection[str]
) -> Iterator[tuple[Task, int]]:
    """The tasks take turns, so one whose pods are refused does not fill every batch."""
    taken = {pod.name for pod in seen.pods}.union(seen.being_created)
    job = seen.job.metadata.name

    def missing_from(name: str) -> Iterator[tuple[Task, int]]:
        task = progress.tasks[name]
        for index in progress.allowed_among(name, task.unseen()):
            if pod_name(job, name, index) not in taken:
                yield task.spec, index

    rounds = zip_longest(*(missing_from(name) for name in progress.tasks if name not in blocked))
    return filter(None, chain.from_iterable(rounds))


def _outdated(progress: Progress, seen: Observation) -> Iterator[Pod]:
    for pod in seen.pods:
        if not (progress.is_current(pod) or pod.deleting or pod.uid in seen.being_deleted):
            yield pod


def _owned_resources(
    progress: Progress,
    plugins: dict[str, Plugin],
    volcano_scheduler: bool,
    blocked: Collection[str],
) -> Iterator[OwnedResource]:
    yield from claims(progress.job)
    for plugin in plugins.values():
        yield from plugin.owned_resources(progress.job)
    # Any job may need a PodGroup: Volcano's scheduler can have another name, or be one task's.
    if volcano_scheduler:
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


def _urgent_fields(status: JobStatus) -> tuple[object, ...]:
    records = status.batchyard
    return status.state.phase, status.state.reason, records.active_since, records.delayed_actions


def _expiry(job: Job) -> float | None:
    state, ttl = job.status.state, job.spec.ttl_seconds_after_finished
    if ttl is None or state.phase not in FINAL_PHASES or not state.last_transition_time:
        return None
    return parse_time(state.last_transition_time) + ttl
