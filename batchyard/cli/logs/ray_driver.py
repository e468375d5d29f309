"""The log of a Ray job's driver, from its dashboard."""

import time
from collections import deque
from collections.abc import Iterator

from batchyard.cli.logs.container import terminal_lines
from batchyard.client.connection import Connection
from batchyard.client.kinds import Job
from batchyard.client.text import show
from shared.api.conditions import is_true
from shared.api.objects import is_being_deleted
from shared.api.ray.cluster import RAY_CLUSTER, RayCluster
from shared.api.ray.cluster_status import HEAD_READY
from shared.api.ray.job import RAY_JOB, RayJob, SubmissionMode, submission_id_of_run
from shared.api.ray.job_status import FINAL_STATES
from shared.dashboard import Dashboard
from shared.errors import Problem

_POLL_SECONDS = 1


def has_submitter_pod(job: Job) -> bool:
    """That pod's log is the driver's, and outlasts the cluster."""
    return RayJob.read(job.obj).spec.submission_mode == SubmissionMode.K8S_JOB


def show_driver_log(
    connection: Connection, job: Job, tail: int | None, *, following: bool, run_name: str = ""
) -> bool:
    """False if Ray has none. `run_name` chooses one run of a job that has a schedule."""
    if following:
        lines, found = follow_driver_log(connection, job, tail, run_name), tail == 0
    else:
        log = _fetch(connection, job, run_name)
        lines, found = _last_lines(log, tail), bool(log)
    for line in lines:
        show(line)
        found = True
    return found


def explain_no_log(connection: Connection, job: Job) -> Iterator[str]:
    ray_job = RayJob.read(connection.kube.get(RAY_JOB, job.namespace, job.name) or job.obj)
    status, no_log = ray_job.status, f"{job.title} has no log in Ray"
    runs = [run for run in status.batchyard.runs if run.has_ended]
    if status.job_deployment_status in FINAL_STATES:
        outcome, message = str(status.job_deployment_status), status.message
    elif runs and not status.job_id:
        outcome, message = f"run {runs[-1].name} {runs[-1].outcome}", runs[-1].message
    else:
        yield f"{no_log}: it has not started"
        yield from _lines(status.message)
        return
    cluster = status.ray_cluster_name or ray_job.spec.selected_cluster
    if cluster and _has_head(connection, job, cluster):
        yield f"{no_log}: the head of the RayCluster {cluster} does not know the job"
    else:
        yield f"{no_log}: its cluster is gone, and the driver's log with it"
        yield "to keep a log, set ttlSecondsAfterFinished, or use submissionMode K8sJobMode"
    yield f"what is left is its status: {outcome}"
    yield from _lines(message)


def follow_driver_log(
    connection: Connection, job: Job, tail: int | None = None, run_name: str = ""
) -> Iterator[str]:
    """Through retries and scheduled runs, until the job has an outcome or the named run ends."""
    current, shown = None, 0
    while True:
        if (source := _source(job, run_name)) != current and source:
            current, shown = source, 0
        has_ended = _has_ended(job, run_name)
        try:
            log = _fetch(connection, job, run_name)
        except Problem:  # The head is not up yet, or is on its way out.
            log = ""
        end = len(log) if has_ended else log.rfind("\n") + 1
        yield from _last_lines(log[shown:end], tail)
        shown, tail = max(shown, end), None
        if has_ended:
            return
        time.sleep(_POLL_SECONDS)
        latest = connection.kube.get(RAY_JOB, job.namespace, job.name)
        if latest is None or latest["metadata"]["uid"] != job.uid:
            return
        job = Job(job.kind, latest)


def _has_ended(job: Job, run_name: str) -> bool:
    if not run_name:
        return job.summary().outcome is not None
    return all(run.has_ended for run in job.schedule_status.batchyard.runs if run.name == run_name)


def _fetch(connection: Connection, job: Job, run_name: str) -> str:
    if (source := _source(job, run_name)) is None:
        return ""
    cluster, submission_id = source
    try:
        return Dashboard.of(connection.kube, job.namespace, cluster).logs(submission_id) or ""
    except Problem:
        # A cluster that is starting or being deleted may lack its Secret, Service or head.
        if _has_head(connection, job, cluster):
            raise
        return ""


def _has_head(connection: Connection, job: Job, name: str) -> bool:
    found = connection.kube.get(RAY_CLUSTER, job.namespace, name)
    if found is None or is_being_deleted(found):
        return False
    return is_true(RayCluster.read(found).status.conditions, HEAD_READY)


def _source(job: Job, run_name: str) -> tuple[str, str] | None:
    """The cluster and the submission id of the named run, the current attempt or the latest run."""
    ray_job = RayJob.read(job.obj)
    status, spec = ray_job.status, ray_job.spec
    cluster = status.ray_cluster_name or spec.selected_cluster
    runs = [run for run in status.batchyard.runs if run.start_time and run_name in ("", run.name)]
    # The spec that the current attempt began with may have been edited since.
    current = "" if run_name and all(run.has_ended for run in runs) else status.job_id
    submission_id = current or (runs and submission_id_of_run(job.name, spec, runs[-1]))
    return (cluster, submission_id) if cluster and submission_id else None


def _last_lines(text: str, tail: int | None) -> Iterator[str]:
    return iter(deque(_lines(text), maxlen=tail))


def _lines(text: str) -> Iterator[str]:
    for line in text.removesuffix("\n").split("\n") if text else ():
        yield from terminal_lines(line)
