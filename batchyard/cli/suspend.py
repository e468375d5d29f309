"""Suspends and resumes jobs. Neither waits for the pods, and repeating either is harmless."""

import time
from collections.abc import Callable
from contextlib import suppress

from batchyard.cli.selection import Selection
from batchyard.client.connection import Connection
from batchyard.client.jobs import workload_uids
from batchyard.client.kinds import Job
from batchyard.client.text import note, show, show_error
from shared.api.kueue.common import JOB_UID_LABEL, QUEUE_LABEL
from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import controller_reference
from shared.api.pods.serving import DEPLOYMENT
from shared.api.ray.job import RAY_JOB
from shared.api.resources import POD, Json
from shared.api.volcano.command import COMMAND
from shared.api.volcano.job import JOB
from shared.api.volcano.job_status import Phase
from shared.api.volcano.policy import Action
from shared.errors import Problem, Unreachable
from shared.kube.errors import ApiError

_WORKLOAD_WAIT_SECONDS = 10


def change_all(
    connection: Connection, selection: Selection, change: Callable[[Connection, Job], str]
) -> bool:
    """False if any was not found, or could not be changed."""
    jobs = selection.find_to_change(connection)
    complete = len(jobs) >= len(selection.references)
    changed: set[str] = set()
    for job in jobs:
        if _has_ended(job) and not selection.references:
            note(f"{job.title} has ended, and is left alone")
            continue
        try:
            latest = _read_again(connection, job) if job.uid in changed else job
            show(f"{job.title} {change(connection, latest)}")
            changed.add(job.uid)
        except Unreachable:
            raise
        except Problem as problem:
            show_error(str(problem))
            complete = False
    return complete


def suspend(connection: Connection, job: Job) -> str:
    _refuse_if_ended(job)
    _refuse_a_deployment(job, "0")
    if _admission_owns_suspend(job):
        workloads = _wait_for_workloads(connection, job)
        if job.kind.resource == POD and any("admission" in w.get("status", {}) for w in workloads):
            raise Problem(
                f"{job.title} is admitted, and a pod cannot be paused: end it with"
                f" `batchyard delete -n {job.namespace} {job.title}`"
            )
        changed = _set_active(connection, workloads, False)
    else:
        changed = _set_suspend(connection, job, True)
    return "suspended" if changed else "was already suspended"


def resume(connection: Connection, job: Job) -> str:
    _refuse_if_ended(job)
    _refuse_a_deployment(job, "N")
    if _admission_owns_suspend(job):
        changed = _set_active(connection, _workloads(connection, job), True)
    else:
        changed = _set_suspend(connection, job, False)
        with suppress(ApiError):  # One who may edit the job need not have a right to Workloads.
            changed |= _set_active(connection, _workloads(connection, job), True)
    if _is_aborted(job):
        _send_command(connection, job, Action.RESUME_JOB)
        changed = True
    return "resumed" if changed else "was not suspended"


def _read_again(connection: Connection, job: Job) -> Job:
    """A job can be named twice."""
    return Job(job.kind, connection.kube.get(job.kind.resource, job.namespace, job.name) or job.obj)


def _has_ended(job: Job) -> bool:
    return job.summary().outcome is not None and not _is_aborted(job)


def _refuse_if_ended(job: Job) -> None:
    if _has_ended(job):
        phase = job.summary().phase
        raise Problem(f"{job.title} has ended ({phase}): submit it anew to run it again")


def _refuse_a_deployment(job: Job, replicas: str) -> None:
    if job.kind.resource == DEPLOYMENT:
        raise Problem(
            f"{job.title} has each pod queued for itself, and no Workload to hold back: run"
            f" `kubectl scale -n {job.namespace} {job.title} --replicas={replicas}`"
        )


def _is_aborted(job: Job) -> bool:
    return job.kind.resource == JOB and job.summary().phase in (Phase.ABORTING, Phase.ABORTED)


def _admission_owns_suspend(job: Job) -> bool:
    """True for a described kind, and for a RayJob created suspended in a queue, until admitted."""
    if job.kind.resource != RAY_JOB or job.obj["spec"].get("schedule"):
        return job.kind.suspended_by_admission
    if status := job.obj.get("status"):
        return bool(status.get("batchyard", {}).get("suspendedForQuota"))
    return QUEUE_LABEL in job.obj["metadata"].get("labels", {})


def _set_suspend(connection: Connection, job: Job, wanted: bool) -> bool:
    differs = bool(job.obj["spec"].get("suspend")) != wanted
    if differs:
        connection.kube.patch(job.kind.resource, job.obj, {"spec": {"suspend": wanted}})
    return differs


def _set_active(connection: Connection, workloads: list[Json], wanted: bool) -> bool:
    differing = [each for each in workloads if each["spec"].get("active", True) != wanted]
    for workload in differing:
        connection.kube.patch(WORKLOAD, workload, {"spec": {"active": wanted}})
    return bool(differing)


def _workloads(connection: Connection, job: Job) -> list[Json]:
    uids = ",".join(sorted(workload_uids(connection, job)))
    return connection.kube.list(WORKLOAD, job.namespace, labels=f"{JOB_UID_LABEL} in ({uids})")


def _wait_for_workloads(connection: Connection, job: Job) -> list[Json]:
    """A job that has just been submitted may not have its Workload yet."""
    deadline = time.monotonic() + _WORKLOAD_WAIT_SECONDS
    while not (found := _workloads(connection, job)):
        if time.monotonic() > deadline:
            raise Problem(
                f"{job.title} has no Workload to deactivate: check its Events, and that"
                " batchyard's workers run"
            )
        time.sleep(0.2)
    return found


def _send_command(connection: Connection, job: Job, action: Action) -> None:
    target = controller_reference(JOB, job.name, job.uid)
    metadata = {
        "generateName": f"{job.name}-{action.lower()}-",
        "namespace": job.namespace,
        # Blocking the owner's deletion takes a further right on some clusters.
        "ownerReferences": [target | {"blockOwnerDeletion": False}],
    }
    connection.kube.create(COMMAND, COMMAND.manifest(metadata, action=action, target=target))
