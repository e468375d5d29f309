"""The one reconciler between a job and its Workloads, and what a kind of job must give it.

To add a kind, fill in a `JobKind` and register its `controller()`. The kind only starts and stops
pods. This module and `workloads.py` create, adopt, update, finish and delete its Workloads, also
after the job is gone. `controllers/external` is the shortest example.

A job's author can write all of the job but its status, and nothing of its Workloads. So whatever
lets pods run must be kept in one of those two places.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property, partial

from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload_status import EVICTED
from shared.api.managed import DEFAULT_QUEUE
from shared.api.objects import controller_of, is_being_deleted
from shared.api.ray.job import RAY_JOB
from shared.api.resources import Json, Resource
from workers.jobframework import namespaces, pacing
from workers.jobframework.events import queue_events
from workers.jobframework.live_pods import LivePods
from workers.jobframework.pod_ids import PodId
from workers.jobframework.request import QuotaRequest
from workers.jobframework.unserved import report_unserved_metadata
from workers.jobframework.watch import workload_watch
from workers.jobframework.workloads import WorkloadManager, quota_is_served
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import untrimmed
from workers.runtime.owner import Owner
from workers.runtime.summary import State


class JobContext(Owner):
    """One job, its Workloads and its pods, for the length of a turn."""

    def __init__(
        self,
        ctx: ReconcileContext,
        resource: Resource,
        obj: Json,
        workloads: WorkloadManager,
        pods: LivePods,
    ) -> None:
        super().__init__(ctx, resource, untrimmed(ctx, resource, obj))
        self.workloads, self.pods = workloads, pods

    @cached_property
    def is_managed(self) -> bool:
        """If not, its queue means nothing. A job that has a Workload stays managed to its end."""
        if not quota_is_served():
            return False
        # A job's child is queued whenever that job is.
        kind = RAY_JOB if controller_of(self.obj, RAY_JOB) else self.resource
        return bool(self.workloads.all) or namespaces.is_managed(self.ctx, kind)


@dataclass(frozen=True)
class JobKind:
    name: str
    """The name of its controller."""
    watches: Sequence[Watch]
    """The first is of the jobs themselves, and the others of what they own."""
    reconcile: Callable[[JobContext], tuple[Result, QuotaRequest | None]]
    """Stops the pods that `workloads.admitted` leaves out, starts the others as `workloads.place`
    returns them, and reports `pods.check_stuck`. Returns what the job needs of quota, or None to
    leave its Workloads alone. The request must follow from what Kubernetes stores by then."""
    list_pods: Callable[[ReconcileContext], list[Json]]
    """Asks the API server for the job's pods, orphans included. The job may be gone."""
    pods_are_gone: Callable[[ReconcileContext, Set[PodId]], bool] | None = None
    """For a kind that gives back quota pod by pod. Otherwise any unfinished pod holds it all."""
    fence: Callable[[JobContext], None] = JobContext.confirm
    """Makes sure, before quota is given back, that a stalled worker can no longer start pods."""
    finalizer: str = ""
    """A deleted job is still reconciled while it has this finalizer."""
    states: Callable[[Json], list[State]] = lambda _: []
    """Reads from a status the states whose changes Flower shows."""

    def controller(self, shared_watch: Watch | None = None) -> Controller:
        resource = self.watches[0].resource
        watch = shared_watch or workload_watch(self.name, resource)
        watches, reconcile = (*self.watches, watch), partial(_reconcile, self, watch)
        return Controller(self.name, resource, watches, reconcile, states=self.states)


def controller_of_kinds(kinds: Sequence[JobKind]) -> Controller:
    """For kinds of one name, whose keys name their resources. They share a stream of Workloads."""
    name, resources = kinds[0].name, [kind.watches[0].resource for kind in kinds]
    workloads = workload_watch(name, *resources, by_kind=True)
    watches = [*(watch for kind in kinds for watch in kind.watches), workloads]
    parts = {r.name: kind.controller(workloads) for r, kind in zip(resources, kinds, strict=True)}
    # Only the keys of a kind that is no longer served are left for it to reconcile.
    return Controller(name, resources[0], watches, lambda _: Result(), kinds=parts)


def _reconcile(kind: JobKind, watch: Watch, ctx: ReconcileContext) -> Result:
    pacing.postpone_if_paced(ctx, kind.watches[1:])
    obj, resource = ctx.cached_object(kind.watches[0]), kind.watches[0].resource
    workloads, pods = WorkloadManager(ctx, watch, resource), LivePods(ctx, resource, kind.list_pods)

    def are_gone(ids: Set[PodId]) -> bool:
        return kind.pods_are_gone(ctx, ids) if kind.pods_are_gone else not pods.unfinished()

    finalizers = obj["metadata"].get("finalizers", ()) if obj else ()
    if obj and (kind.finalizer in finalizers or not is_being_deleted(obj)):
        result = _reconcile_job(kind, JobContext(ctx, resource, obj, workloads, pods), are_gone)
    else:
        # The garbage collector removes its pods, unless they are orphaned or a finalizer keeps it.
        if evicted := [each for each in workloads.all if each.has_finalizer and each.has(EVICTED)]:
            pods.evict(evicted[0])
        workloads.release(are_gone)
        pods.check_stuck(bool(workloads.recheck_at) or "foregroundDeletion" in finalizers)
        result = Result(ctx.deletion_summary(kind.watches[0]))
    times = (result.timer, workloads.recheck_at, pods.check_at)
    result = replace(result, timer=min(filter(None, times), default=None))
    paced = pacing.pace(ctx, kind.watches[1:], result)
    return replace(result, memo=result.memo | pods.saved | paced)


def _reconcile_job(
    kind: JobKind, job: JobContext, are_gone: Callable[[Set[PodId]], bool]
) -> Result:
    def may_free(ids: Set[PodId]) -> bool:
        if ids and not are_gone(ids):
            return False
        kind.fence(job)
        return True

    _restore_queue_label(job)
    _default_queue_label(job)
    workloads = job.workloads
    earlier_errors = job.backoff.message, workloads.error
    result, request = kind.reconcile(job)
    unserved = report_unserved_metadata(job) | _report_unmanaged(job)
    if request:
        workloads.sync(job.obj, request, lambda ids: may_free(ids - request.ended))
    if workloads.error not in ("", earlier_errors[1]):
        job.warn("CannotQueue", workloads.error)
    told = _send_queue_events(job, request)
    return replace(
        result,
        memo=result.memo
        | told
        | job.backoff.model_dump(exclude_defaults=True)
        | workloads.saved
        | unserved,
        timer=min(filter(None, (result.timer, job.backoff.retry_at)), default=None),
        # The next turn reports the change in the job's status.
        again=result.again or earlier_errors != (job.backoff.message, workloads.error),
    )


def _send_queue_events(job: JobContext, request: QuotaRequest | None) -> Json:
    """Returns what the memo must keep. A job that wants no pods has left its queue for now."""
    if request and not request.wanted:
        return {}
    events, told = queue_events(job.workloads.all, job.ctx.memo.get("told", {}), job.ctx.now)
    job.send_events(*events)
    return {"told": told} if told else {}


def _report_unmanaged(job: JobContext) -> Json:
    """Returns what the memo must keep."""
    if job.is_managed or not (
        quota_is_served() and namespaces.names_a_queue(job.resource, job.obj)
    ):
        return {}
    if "unmanaged" not in job.ctx.memo:
        job.warn("NotQueued", namespaces.NOT_MANAGED)
    return {"unmanaged": True}


def _default_queue_label(job: JobContext) -> None:
    """Only a new job gets one, as work that already runs must not be stopped."""
    is_new = quota_is_served() and not job.obj.get("status")
    if is_new and namespaces.gets_the_default_queue(job.ctx, job.resource, job.obj):
        _add_labels(job, {QUEUE_LABEL: DEFAULT_QUEUE})


def _add_labels(job: JobContext, labels: dict[str, str]) -> None:
    job.patch({"metadata": {"labels": labels}})
    job.obj["metadata"]["labels"] = job.obj["metadata"].get("labels", {}) | labels


def _restore_queue_label(job: JobContext) -> None:
    """A job can move to another queue, but without any it would run and grow uncharged."""
    labels = job.obj["metadata"].get("labels", {})
    recorded = job.obj.get("status", {}).get("batchyard", {}).get("queueLabels", {})
    lost = {name: queue for name, queue in recorded.items() if not labels.get(name)}
    if lost and not labels.get(QUEUE_LABEL) and job.is_managed:
        _add_labels(job, lost)
        cause = f"the label {min(lost)} was put back, as a job cannot leave its queue"
        job.warn("QueueLabelRestored", f"{cause}: name another queue, or create the job anew")
