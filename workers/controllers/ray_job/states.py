"""One step for each jobDeploymentStatus. A turn takes one, so that clients see every state."""

from collections.abc import Callable

from shared.api.events import Event
from shared.api.ray.checks import job_problem
from shared.api.ray.cluster_status import ClusterSummary
from shared.api.ray.deletion import DeletionPolicy
from shared.api.ray.job import SubmissionMode
from shared.api.ray.job_status import FINAL_IN_RAY, FINAL_STATES, UNDER_WAY, RayStatus, State
from shared.api.times import parse_time
from workers.controllers.ray_job import attempts, quota, running
from workers.controllers.ray_job.cleanup import cleanup_of
from workers.controllers.ray_job.progress import Progress

TEARING_DOWN = frozenset({State.SUSPENDING, State.RETRYING, State.SCHEDULING})
_BETWEEN_RUNS = frozenset({State.NEW, State.VALIDATION_FAILED, State.SCHEDULED, State.SCHEDULING})


def advance(progress: Progress) -> None:
    is_first_sight = not progress.status.observed_generation
    if is_first_sight or progress.records.suspended_for_quota:
        is_held = progress.job.spec.suspend and progress.queue and not progress.history
        progress.record(suspended_for_quota=bool(is_held))
    since = progress.records.stopping_since
    if since and running.settle_stop(progress, parse_time(since)):
        progress.record(head=None, stopping_since=None)
    if progress.state in UNDER_WAY:  # Before a tick can replace a run that has just ended.
        _STEPS[progress.state](progress)
        _take_ticks(progress)
    else:
        _take_ticks(progress)
        _STEPS[progress.state](progress)
    if (cluster := progress.cluster) and (progress.own_cluster or progress.state in UNDER_WAY):
        fields = {name: getattr(cluster.status, name) for name in ClusterSummary.model_fields}
        progress.set(ray_cluster_status=ClusterSummary(**fields))


def keeps_cluster(progress: Progress) -> bool:
    """Whether the cluster that the job's status names is to go on existing."""
    if progress.state == State.SCHEDULING:
        cluster = progress.own_cluster
        return attempts.reuses_cluster(progress) and cluster is not None and cluster.takes_jobs
    is_due = cleanup_of(progress).due.severity >= DeletionPolicy.CLUSTER.severity
    ended_here = progress.state in FINAL_STATES and progress.records.spec is not None
    is_evicted = ended_here and quota.why_not_admitted(progress)
    return not (is_due or is_evicted or progress.state in TEARING_DOWN)


def _take_ticks(progress: Progress) -> None:
    if history := progress.history:
        history.advance(job_problem(progress.job.spec, repeats_in_place=True))
        progress.events += history.events
        if not progress.run and progress.state not in _BETWEEN_RUNS | FINAL_STATES:
            attempts.abandon(progress, State.SCHEDULING)  # Its run has been replaced.


def _idle(progress: Progress) -> None:
    if progress.history:
        if (progress.run or _begin_run(progress)) and not _waits_for_quota(progress):
            attempts.begin(progress)
    elif problem := job_problem(progress.job.spec):
        if problem != progress.status.message:
            progress.events.append(Event("ValidationFailed", problem, warning=True))
        progress.enter(State.VALIDATION_FAILED, "ValidationFailed", problem)
    elif progress.is_suspended_by_user:
        progress.enter(State.SUSPENDED)
    # One that was created suspended goes on once its spec has been changed.
    elif not _waits_for_quota(progress) and not progress.job.spec.suspend:
        progress.pin(progress.seen.written_spec)
        attempts.begin(progress)


def _waits_for_quota(progress: Progress) -> bool:
    if why := quota.why_not_admitted(progress):
        progress.enter(State.SUSPENDED, "WaitingForQuota", progress.seen.queue_error or why)
    return bool(why)


def _begin_run(progress: Progress) -> bool:
    history = progress.history
    assert history
    if progress.own_cluster is None:
        progress.set(ray_cluster_name="", ray_cluster_status=ClusterSummary())
    if history.problem:
        progress.enter(State.VALIDATION_FAILED, "ValidationFailed", history.problem)
        progress.set(job_status=RayStatus.UNKNOWN)
    elif history.pending is None:
        progress.enter(State.SCHEDULED)
        progress.set(job_status=RayStatus.SCHEDULED)
    else:
        history.start(history.pending)
        progress.pin(progress.seen.written_spec)
        progress.set(succeeded=0, failed=0, job_status=RayStatus.UNKNOWN)
        progress.record(last_retry_cause="")
    return progress.run is not None


def _initializing(progress: Progress) -> None:
    cluster, mode = progress.cluster, progress.spec.submission_mode
    if cluster and mode == SubmissionMode.SIDECAR and not progress.records.head:
        progress.record(head=cluster.head)  # A sidecar submits as soon as the head is up.
    # The sidecar's job may need no worker, and end before they are ready, or without them.
    has_run = mode == SubmissionMode.SIDECAR and progress.submitter_has_ended
    if has_run and cluster and cluster.head:
        progress.set(dashboard_url=cluster.dashboard_url)
        _run(progress)
    elif _suspends(progress) or _is_too_late_to_run(progress):
        return
    elif cluster and cluster.status.batchyard.head_lost:
        attempts.fail(progress, "AppFailed", "the cluster did not start")
    elif cluster and cluster.takes_jobs:
        progress.set(dashboard_url=cluster.dashboard_url)
        if mode == SubmissionMode.INTERACTIVE:
            progress.enter(State.WAITING)
        else:
            _run(progress)
    else:
        progress.set(message=_why_not_started(progress))


def _why_not_started(progress: Progress) -> str:
    if cluster := progress.cluster:
        records = cluster.status.batchyard
        failure = records.last_failure if records.failures else None
        return cluster.status.reason or (failure.message if failure else "")
    if name := progress.spec.selected_cluster:
        return f"waiting for the RayCluster {name}, which does not exist"
    return progress.seen.create_error


def _waiting(progress: Progress) -> None:
    cluster = progress.cluster
    if _suspends(progress) or _is_too_late_to_run(progress):
        return
    if cluster is None or cluster.deleting:
        attempts.fail(progress, "AppFailed", "the job's RayCluster was deleted")
    elif progress.spec.job_id and cluster.takes_jobs:
        progress.set(job_id=progress.spec.job_id)
        _run(progress)


def _run(progress: Progress) -> None:
    """The head is recorded before anything is submitted to it."""
    assert progress.cluster
    progress.record(head=progress.cluster.head)
    progress.enter(State.RUNNING)


def _running(progress: Progress) -> None:
    running.follow(progress)
    if progress.state == State.RUNNING and progress.status.job_status not in FINAL_IN_RAY:
        _suspends(progress)


def _suspends(progress: Progress) -> bool:
    if progress.is_suspended_by_user:
        attempts.abandon(progress, State.SUSPENDING)
    elif why := quota.why_not_admitted(progress):
        attempts.abandon(progress, State.SUSPENDING, "Evicted", why)
    return progress.state == State.SUSPENDING


def _is_too_late_to_run(progress: Progress) -> bool:
    active = progress.deadline(progress.spec.active_deadline_seconds)
    limit = progress.spec.pre_running_deadline_seconds
    pre_running = progress.deadline(limit)
    if active and progress.now >= active:
        attempts.fail(progress, "DeadlineExceeded", running.overdue_message(progress))
    elif pre_running and progress.now >= pre_running:
        message = f"the job was not running after preRunningDeadlineSeconds ({limit})"
        attempts.fail(progress, "PreRunningDeadlineExceeded", message)
    return progress.state not in UNDER_WAY


def _tearing_down(progress: Progress) -> None:
    """It is finished whatever changes meanwhile, so two attempts never run at once."""
    kept = progress.own_cluster if keeps_cluster(progress) else None
    submitter, between_runs = progress.seen.submitter, progress.state == State.SCHEDULING
    if (
        progress.records.stopping_since
        or any(cluster is not kept for cluster in progress.seen.clusters)
        or (submitter and not (between_runs and submitter.ended))
        or (between_runs and progress.seen.workloads)  # The next run takes its turn in the queue.
    ):
        return
    attempts.clear(progress)
    progress.set(ray_cluster_name=kept.name if kept else "")
    if not progress.run:
        progress.pin(None)
    if between_runs:
        progress.enter(State.SCHEDULED)
        progress.set(job_status=RayStatus.SCHEDULED, start_time=None, succeeded=0, failed=0)
    else:
        progress.enter(State.NEW if progress.state == State.RETRYING else State.SUSPENDED)


def _ended(progress: Progress) -> None:
    """A schedule lingers here while a cluster awaits its deletion, but makes no run wait."""
    if progress.history is None:
        if not (progress.records.stopping_since or (progress.queue and progress.seen.clusters)):
            progress.pin(None)
        return
    lingers = progress.own_cluster and keeps_cluster(progress) and cleanup_of(progress).next_at
    if progress.history.pending or not lingers:
        attempts.abandon(progress, State.SCHEDULING)


_STEPS: dict[State, Callable[[Progress], None]] = {
    State.NEW: _idle,
    State.VALIDATION_FAILED: _idle,
    State.SUSPENDED: _idle,
    State.SCHEDULED: _idle,
    State.INITIALIZING: _initializing,
    State.WAITING: _waiting,
    State.RUNNING: _running,
    State.SUSPENDING: _tearing_down,
    State.RETRYING: _tearing_down,
    State.SCHEDULING: _tearing_down,
    State.COMPLETE: _ended,
    State.FAILED: _ended,
}
