"""One turn of a queued batch/v1 Job. It makes one write, whose watch event starts the next."""

from collections.abc import Set
from functools import partial
from http import HTTPStatus

from shared.api.batch import BATCH_JOB
from shared.api.events import Event
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload_status import FINISHED
from shared.api.resources import POD, Json
from shared.api.unserved_metadata import KUEUE_PREFIXES, VOLCANO_PREFIXES
from shared.kube.errors import ApiError
from workers.controllers.external import decide
from workers.jobframework.reconciler import JobContext, JobKind
from workers.jobframework.request import PodId, QuotaRequest
from workers.runtime.controller import ReconcileContext, Result, Watch
from workers.runtime.objects import key_of_object, trim_object

NAME = "batch"

_trim = partial(
    trim_object, annotation_prefixes=(*KUEUE_PREFIXES, *VOLCANO_PREFIXES, "batchyard.io/")
)
JOB_WATCH = Watch("batch/jobs", BATCH_JOB, _trim, partial(key_of_object, NAME), QUEUE_LABEL)


def reconcile(job: JobContext) -> tuple[Result, QuotaRequest | None]:
    request = decide.quota_request(job.obj)
    is_terminating = bool(job.obj.get("status", {}).get("terminating"))
    job.pods.check_stuck(is_terminating or job.workloads.evicted)
    if end := request.completion:
        is_new = not all(workload.has(FINISHED) for workload in job.workloads.all)
        summary = f"Running to {'Complete' if end.succeeded else 'Failed'}: {end.message}"
        return Result(summary if is_new else ""), request
    step = _restore_or_start if decide.is_suspended(job.obj) else _adopt_or_stop
    if (written := step(job, request)) is not None:
        return Result(written), None
    if problem := decide.annotation_problem(job.obj):
        job.warn("InvalidAnnotation", problem)
    return Result(), request


def _adopt_or_stop(job: JobContext, request: QuotaRequest) -> str | None:
    """Returns a summary if it has written to the Job."""
    admitted, is_started = job.workloads.admitted(request), decide.is_started(job.obj)
    kueues = next((w for w in job.workloads.all if w.awaits_adoption and w.reserved), None)
    if kueues and not is_started:
        job.patch(decide.adoption_patch(job.obj, kueues.model.spec.pod_sets[0]))
        return "adopted from Kueue"
    if is_started and decide.is_admitted(job.obj, len(admitted.pod_sets)):
        return None
    job.patch({"spec": {"suspend": True}})
    _send_event(job, "Stopped", admitted.waiting)
    return f"Running to Suspended: {admitted.waiting or 'it has no quota'}"


def _restore_or_start(job: JobContext, request: QuotaRequest) -> str | None:
    status = job.obj.get("status", {})
    if status.get("active") or status.get("terminating"):
        return None
    if "startTime" in status:  # Until it is cleared, the template cannot be changed.
        job.patch({"status": {"startTime": None}}, "status")
        return ""
    if decide.has_annotation(job.obj):
        _restore(job)
        return ""
    if not (request.wanted and (pod_sets := job.workloads.admitted(request).pod_sets)):
        return None
    template = job.workloads.place(job.obj["spec"]["template"], next(iter(pod_sets.values())))
    job.patch(decide.start_patch(job.obj, template, len(pod_sets), len(request.wanted)))
    _send_event(job, "Started", f"admitted to queue {request.queue}")
    return f"Suspended to Running: admitted to queue {request.queue}"


def _restore(job: JobContext) -> None:
    """An edited annotation may describe a spec that is refused, which must not hold up quota."""
    try:
        job.patch(decide.restore_patch(job.obj))
    except ApiError as error:
        if error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        job.warn("FailedRestore", f"the Job keeps the spec that it ran with: {error}")
        job.patch(decide.FORGET_PATCH)


def _send_event(job: JobContext, reason: str, message: str) -> None:
    job.send_events(Event(reason, message, occasion=job.obj["metadata"]["resourceVersion"]))


def _pods_are_gone(ctx: ReconcileContext, pods: Set[PodId]) -> bool:
    """The Job's pods are interchangeable, so those that exist have the lowest indexes."""
    return len(_unfinished_pods(ctx)) <= min(index for _, index in pods)


def _unfinished_pods(ctx: ReconcileContext) -> list[Json]:
    labels = f"{decide.JOB_UID_LABEL}={ctx.key.uid}"
    fields = "status.phase!=Succeeded,status.phase!=Failed"
    return ctx.kube.list(POD, ctx.key.namespace, labels=labels, fields=fields)


def _fence(job: JobContext) -> None:
    """A stalled worker may be about to unsuspend the Job. After this write, its own conflicts."""
    if decide.is_suspended(job.obj) and not decide.quota_request(job.obj).completion:
        version = job.workloads.all[0].obj["metadata"]["resourceVersion"]
        job.patch({"metadata": {"annotations": {decide.RELEASED_ANNOTATION: version}}})


BATCH = JobKind(NAME, [JOB_WATCH], reconcile, _unfinished_pods, _pods_are_gone, _fence).controller()
