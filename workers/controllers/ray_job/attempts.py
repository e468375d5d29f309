"""How an attempt begins and ends. A job, or each run of its schedule, is one or more attempts."""

import hashlib

import orjson

from shared.api.events import Event, keep_ends
from shared.api.ray.job import SubmissionMode, submission_id_of_run
from shared.api.ray.job_status import FINAL_IN_RAY, RayJobStatus, RayStatus, State
from shared.api.schedule import Outcome
from shared.api.times import format_time
from workers.controllers.ray_cluster.names import suffix
from workers.controllers.ray_job.progress import Progress

_NEVER_RETRIED = ("DeadlineExceeded", "JobStatusCheckTimeoutExceeded")
_OF_ONE_ATTEMPT = (
    "job_id",
    "job_status",
    "dashboard_url",
    "end_time",
    "ray_job_info",
    "ray_cluster_status",
    "job_status_check_failure_start_time",
)


def reuses_cluster(progress: Progress) -> bool:
    """A sidecar submits only once, and a job in a queue holds no quota between its runs."""
    spec = progress.spec
    return progress.history is not None and not (
        spec.shutdown_after_job_finishes
        or spec.deletion_strategy
        or spec.selected_cluster
        or progress.queue
        or spec.submission_mode == SubmissionMode.SIDECAR
    )


def begin(progress: Progress) -> None:
    """Every name is recorded before anything is made under it."""
    metadata, spec, attempt = progress.job.metadata, progress.spec, progress.records.attempts + 1
    written = orjson.dumps(progress.written_spec.get("rayClusterSpec"), option=orjson.OPT_SORT_KEYS)
    digest = hashlib.sha256(written).hexdigest()[:16] if reuses_cluster(progress) else ""
    is_reusable = digest and digest == progress.records.cluster_digest
    reused = progress.status.ray_cluster_name if is_reusable else ""
    fresh = f"{metadata.name}-{suffix(metadata.uid, 'cluster', attempt)}"
    clear(progress)
    progress.set(
        job_id=_submission_id(progress, attempt),
        ray_cluster_name=spec.selected_cluster or reused or fresh,
        start_time=format_time(progress.now),
    )
    progress.record(attempts=attempt, cluster_digest=digest)
    progress.enter(State.INITIALIZING)


def _submission_id(progress: Progress, attempt: int) -> str:
    """Ray takes an id only once in a cluster's life."""
    metadata, spec, run = progress.job.metadata, progress.spec, progress.run
    if spec.submission_mode == SubmissionMode.INTERACTIVE:
        return ""
    if run:
        return submission_id_of_run(metadata.name, spec, run)
    if spec.job_id and (attempt == 1 or not spec.selected_cluster):
        return spec.job_id
    return f"{spec.job_id or metadata.name}-{suffix(metadata.uid, 'job', attempt)}"


def clear(progress: Progress) -> None:
    progress.set(**{name: RayJobStatus.model_fields[name].default for name in _OF_ONE_ATTEMPT})
    progress.record(head=None, stopping_since=None, ended_in_ray_time=None)


def abandon(progress: Progress, state: State, reason: str = "", message: str = "") -> None:
    """Leaves the attempt. If it may still be running in Ray, it is to be stopped there."""
    if progress.status.job_status in FINAL_IN_RAY:
        progress.record(head=None)
    elif progress.records.head and not progress.records.stopping_since:
        progress.record(stopping_since=format_time(progress.now))
    progress.enter(state, reason, message)


def complete(progress: Progress) -> None:
    """Ray says that the job succeeded, or that someone stopped it."""
    succeeded = progress.status.job_status == RayStatus.SUCCEEDED
    message = progress.status.message if succeeded else "the job was stopped in Ray"
    abandon(progress, State.COMPLETE, message=message)
    progress.set(succeeded=progress.status.succeeded + succeeded)
    _conclude(progress, Outcome.SUCCEEDED if succeeded else Outcome.FAILED)


def fail(progress: Progress, reason: str, message: str) -> None:
    message, failed = keep_ends(_with_cause(progress, message)), progress.status.failed + 1
    progress.set(failed=failed)
    if failed <= progress.spec.backoff_limit and reason not in _NEVER_RETRIED:
        abandon(progress, State.RETRYING, reason, message)
        progress.record(last_retry_cause=message)
        _announce(progress, warning=True)
        return
    abandon(progress, State.FAILED, reason, message)
    if progress.status.job_status not in FINAL_IN_RAY:
        was_cut_short = reason == "DeadlineExceeded" and progress.records.head
        progress.set(job_status=RayStatus.STOPPED if was_cut_short else RayStatus.FAILED)
    _conclude(progress, Outcome.FAILED)


def _with_cause(progress: Progress, message: str) -> str:
    """Puts first the pod that failed during the attempt, or that has not started."""
    cluster, start = progress.cluster, progress.status.start_time or ""
    failure = cluster.status.batchyard.last_failure if cluster else None
    causes = (
        failure.message if failure and failure.time >= start else "",
        cluster.status.reason if cluster else "",
        "" if progress.status.job_status else progress.submitter_problem,
        progress.seen.create_error,
    )
    cause = next(filter(None, causes), "")
    return f"{cause}; {message}" if cause else message


def _conclude(progress: Progress, outcome: Outcome) -> None:
    progress.set(end_time=format_time(progress.now), job_status_check_failure_start_time=None)
    failed = outcome == Outcome.FAILED
    _announce(progress, warning=failed)
    if progress.history and progress.run:
        progress.history.end(progress.run, outcome, progress.status.message if failed else "")


def _announce(progress: Progress, *, warning: bool) -> None:
    status, occasion = progress.status, str(progress.records.attempts)
    message = status.message or f"the job is {progress.state}"
    progress.events.append(Event(str(progress.state), message, warning, occasion))
