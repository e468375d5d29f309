"""The log of a Ray job's driver, from its dashboard."""

import time
from collections.abc import Iterator

from batchyard.cli.logs.container import terminal_lines
from batchyard.client.connection import Connection
from batchyard.client.kinds import Job
from batchyard.client.text import note, show
from shared.api.ray.cluster import RAY_CLUSTER
from shared.api.ray.job import RAY_JOB, RayJob, SubmissionMode, submission_id_of_run
from shared.dashboard import Dashboard
from shared.errors import Problem

_POLL_SECONDS = 1


def has_submitter_pod(job: Job) -> bool:
    """That pod's log is the driver's, and outlasts the cluster."""
    return RayJob.read(job.obj).spec.submission_mode == SubmissionMode.K8S_JOB


def show_driver_log(connection: Connection, job: Job, *, following: bool) -> None:
    shown = False
    lines = follow_driver_log(connection, job) if following else _lines(_fetch(connection, job))
    for line in lines:
        show(line)
        shown = True
    if not shown:
        note(f"{job.title} has no log in Ray: it has not started, or its cluster is gone")


def follow_driver_log(connection: Connection, job: Job) -> Iterator[str]:
    """Through retries and scheduled runs, until the job has an outcome."""
    current, shown = None, 0
    while True:
        if (source := _source(job)) != current and source:
            current, shown = source, 0
        has_ended = job.summary().outcome is not None
        try:
            log = _fetch(connection, job)
        except Problem:  # The head is not up yet, or is on its way out.
            log = ""
        end = len(log) if has_ended else log.rfind("\n") + 1
        yield from _lines(log[shown:end])
        shown = max(shown, end)
        if has_ended:
            return
        time.sleep(_POLL_SECONDS)
        latest = connection.kube.get(RAY_JOB, job.namespace, job.name)
        if latest is None or latest["metadata"]["uid"] != job.uid:
            return
        job = Job(job.kind, latest)


def _fetch(connection: Connection, job: Job) -> str:
    if (source := _source(job)) is None:
        return ""
    cluster, submission_id = source
    if connection.kube.get(RAY_CLUSTER, job.namespace, cluster) is None:
        return ""
    return Dashboard.of(connection.kube, job.namespace, cluster).logs(submission_id) or ""


def _source(job: Job) -> tuple[str, str] | None:
    """The cluster and the submission id of the current attempt, or else of the latest run."""
    ray_job = RayJob.read(job.obj)
    status, spec = ray_job.status, ray_job.spec
    cluster = status.ray_cluster_name or spec.selected_cluster
    started = [run for run in status.batchyard.runs if run.start_time]
    submission_id = status.job_id or (started and submission_id_of_run(job.name, spec, started[-1]))
    return (cluster, submission_id) if cluster and submission_id else None


def _lines(text: str) -> Iterator[str]:
    for line in text.removesuffix("\n").split("\n") if text else ():
        yield from terminal_lines(line)
