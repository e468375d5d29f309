"""One turn of a queued job of any described kind. Its write's watch event starts the next."""

from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from http import HTTPStatus

from shared.api.batch import BATCH_JOB
from shared.api.described import children
from shared.api.described.description import Description
from shared.api.described.fields import UnreadableJob, is_suspended
from shared.api.described.kinds import described_kinds
from shared.api.events import Event, name_some
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload_status import FINISHED
from shared.api.objects import is_being_deleted
from shared.api.resources import Json
from shared.api.scope import Scope
from shared.api.unserved_metadata import KUEUE_PREFIXES, VOLCANO_PREFIXES
from shared.kube.errors import ApiError
from shared.store.keys import Key
from workers.controllers.external import lookups, templates
from workers.controllers.external.decide import FORGET_PATCH, DescribedJob
from workers.jobframework.decide import has_admission_decided
from workers.jobframework.job_workload import pods_of
from workers.jobframework.pod_ids import PodId
from workers.jobframework.reconciler import JobContext, JobKind, controller_of_kinds
from workers.jobframework.request import QuotaRequest
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import trim_object

NAME = "batch"

_RELEASED_ANNOTATION = "batchyard.io/released-workload-version"
_RECHECK_SECONDS = 2
_RETRY_SECONDS = 10
_LINGERING_SECONDS = 60
_CLEANUP_SECONDS = 4
"""How long an operator gets to delete the pods of a job that has ended."""

Outcome = tuple[Result, QuotaRequest | None]

_trim = partial(
    trim_object, annotation_prefixes=(*KUEUE_PREFIXES, *VOLCANO_PREFIXES, "batchyard.io/")
)


def controller_in(scope: Scope) -> Controller:
    kinds = described_kinds(scope)
    return controller_of_kinds([_job_kind(kinds, kind) for kind in kinds])


def _job_kind(kinds: Sequence[Description], kind: Description) -> JobKind:
    resource, is_batch_job = kind.resource, kind.resource == BATCH_JOB
    watch = Watch(
        f"{NAME}/{'jobs' if is_batch_job else resource.name}",
        resource,
        _trim,
        lambda job: [Key.of(NAME, job, resource.name)],
        QUEUE_LABEL,
        optional=not is_batch_job,
    )
    return JobKind(
        NAME,
        [watch],
        partial(_reconcile, kinds, kind),
        partial(lookups.unfinished_pods, kind),
        partial(_highest_indexes_are_gone, kind) if is_batch_job else None,
        partial(_fence, kind),
    )


def _reconcile(kinds: Sequence[Description], kind: Description, job: JobContext) -> Outcome:
    if not job.is_managed:
        return Result(), None
    if outcome := _as_a_child(kinds, kind, job):
        return outcome
    described = lookups.read_job(job.ctx.kube, kind, job.obj)
    job.pods.check_stuck(described.is_terminating or job.workloads.evicted)
    try:
        request = described.quota_request()
    except UnreadableJob as error:
        if not described.completion:
            return _hold_back(job, described, str(error))
        request = described.bare_request()
    if request.completion:
        return _finish(job, request)
    if _is_uncharged(job, described) and not has_admission_decided(job.workloads.all, request):
        return Result(), replace(request, uncharged=True)
    step = _restore_or_start if described.is_suspended else _adopt_or_stop
    if (written := step(job, described, request)) is not None:
        return Result(written), None
    if problem := described.annotation_problem():
        job.warn("InvalidAnnotation", problem)
    # When all its replicas have succeeded, it keeps its Workload until it says how it ended.
    return Result(), None if request.ended and not request.wanted else request


def _finish(job: JobContext, request: QuotaRequest) -> Outcome:
    """An operator may leave pods running, such as parameter servers. They keep the quota."""
    end = request.completion
    assert end
    unfinished = [each for each in job.workloads.all if not each.has(FINISHED)]
    pods = job.pods.unfinished() if any(each.reserved for each in unfinished) else []
    if not pods:
        summary = f"Running to {'Complete' if end.succeeded else 'Failed'}: {end.message}"
        return Result(summary if unfinished else ""), replace(request, ended=pods_of(unfinished))
    left = [pod["metadata"]["name"] for pod in pods if not is_being_deleted(pod)]
    if job.workloads.evicted or unfinished[0].deleting:
        job.pods.evict(unfinished[0])
        left = []
    since = job.ctx.memo.get("ended_at", job.ctx.now)
    pause = _RETRY_SECONDS if job.ctx.now - since >= _LINGERING_SECONDS else _RECHECK_SECONDS
    memo = {"ended_at": since}
    if left and job.ctx.now - since >= _CLEANUP_SECONDS:
        memo["warned"] = True
        if "warned" not in job.ctx.memo:
            fix = "delete them, or have its operator do so, as cleanPodPolicy: Running does"
            held = f"pods still hold its quota ({name_some(left[:3], len(left))})"
            job.warn("PodsStillRunning", f"it has ended, but {held}: {fix}")
    return Result(memo=memo, timer=job.ctx.now + pause), None


def _as_a_child(kinds: Sequence[Description], kind: Description, job: JobContext) -> Outcome | None:
    """None for a job that is charged by itself. A child is left to its parent's operator."""
    if (parent := children.parent_of(kinds, kind, job.obj)) is None:
        return None
    memo, uid = {"charged_to": parent[1]["uid"]}, job.ctx.key.uid
    is_child = memo.items() <= job.ctx.memo.items() or lookups.has_queued_ancestor(
        job.ctx, kinds, kind, job.obj
    )
    if is_child == children.is_marked_alone(job.obj):
        marks = {children.QUEUED_ALONE_ANNOTATION: None if is_child else uid}
        job.patch({"metadata": {"annotations": marks}})
        return Result(), None
    # It has Workloads if it was queued before its parent was. Its pods are now the parent's.
    return (Result(memo=memo), QuotaRequest(ended=pods_of(job.workloads.all))) if is_child else None


def _is_uncharged(job: JobContext, described: DescribedJob) -> bool:
    """Whether it began without us: before an upgrade, or where no policy could suspend it."""
    if described.is_suspended or described.has_annotation or not described.may_be_charged_running:
        return False
    if job.workloads.all:
        return job.workloads.all[0].is_already_running
    return described.is_active or not children.is_marked_alone(job.obj)


def _hold_back(job: JobContext, described: DescribedJob, why: str) -> Outcome:
    """For a job that cannot be charged. No mail announces that a missing runtime has come."""
    if why != job.ctx.memo.get("unreadable"):
        job.warn("CannotQueue", why)
    result = Result(memo={"unreadable": why}, timer=job.ctx.now + _RETRY_SECONDS)
    if described.is_suspended:
        if described.has_annotation and not described.is_active:
            _restore(job, described)
            return result, None
        return result, described.bare_request()
    if job.workloads.evicted or not _is_uncharged(job, described):
        return replace(result, summary=_stop(job, described, why)), None
    return result, None


def _adopt_or_stop(job: JobContext, described: DescribedJob, request: QuotaRequest) -> str | None:
    """Returns a summary if it has written to the job."""
    admitted = job.workloads.admitted(request)
    kueues = next((w for w in job.workloads.all if w.awaits_adoption and w.reserved), None)
    if kueues and not described.is_started:
        job.patch(described.adoption_patch(kueues.model.spec.pod_sets))
        return "adopted from Kueue"
    may_run = described.is_started or _is_uncharged(job, described)
    if may_run and described.is_covered(request, admitted):
        return None
    return _stop(job, described, admitted.waiting or "it has no quota")


def _stop(job: JobContext, described: DescribedJob, why: str) -> str:
    job.patch(described.suspend_patch())
    if described.kind.resource == BATCH_JOB or not job.workloads.evicted:  # Else `Evicted` says it.
        _send_event(job, "Stopped", why)
    return f"Running to Suspended: {why}"


def _restore_or_start(
    job: JobContext, described: DescribedJob, request: QuotaRequest
) -> str | None:
    if described.is_active:
        return None
    if patch := described.status_patch():
        job.patch(patch, "status")
        return ""
    if described.has_annotation:
        _restore(job, described)
        return ""
    if not (request.wanted and (admitted := job.workloads.admitted(request)).pods):
        return None
    placed = {
        group: _marked(job, described, job.workloads.place(request.templates[group], ref))
        for group, ref in admitted.by_group.items()
    }
    for patch in described.start_patches(placed, len(admitted.pods)):
        job.patch(patch)
    if described.kind.resource == BATCH_JOB:  # The others' Event `Admitted` is enough.
        _send_event(job, "Started", f"admitted to queue {request.queue}")
    return f"Suspended to Running: admitted to queue {request.queue}"


def _marked(job: JobContext, described: DescribedJob, template: Json) -> Json:
    if described.kind.job_uid_label:
        return template
    label = ("metadata", "labels", children.STARTED_FOR_LABEL)
    return dict(templates.replaced(template, label, job.ctx.key.uid))


def _restore(job: JobContext, described: DescribedJob) -> None:
    """An edited annotation may describe a spec that is refused, which must not hold up quota."""
    try:
        job.patch(described.restore_patch())
    except (ApiError, UnreadableJob) as error:
        if isinstance(error, ApiError) and error.code != HTTPStatus.UNPROCESSABLE_ENTITY:
            raise
        job.warn("FailedRestore", f"the job keeps the spec that it ran with: {error}")
        job.patch(FORGET_PATCH)


def _send_event(job: JobContext, reason: str, message: str) -> None:
    job.send_events(Event(reason, message, occasion=job.obj["metadata"]["resourceVersion"]))


def _highest_indexes_are_gone(kind: Description, ctx: ReconcileContext, pods: Set[PodId]) -> bool:
    """A batch/v1 Job's pods are interchangeable, so those that exist have the lowest indexes."""
    return len(lookups.unfinished_pods(kind, ctx)) <= min(index for _, index in pods)


def _fence(kind: Description, job: JobContext) -> None:
    """A stalled worker may be about to unsuspend the job. After this write, its own conflicts."""
    if is_suspended(kind, job.obj) and not DescribedJob(kind, job.obj).completion:
        version = job.workloads.all[0].obj["metadata"]["resourceVersion"]
        job.patch({"metadata": {"annotations": {_RELEASED_ANNOTATION: version}}})
