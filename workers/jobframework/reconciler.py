"""The one reconciler between a job and its Workloads, and what a kind of job must give it.

To add a kind, fill in a `JobKind` and register its `controller()`. The kind only starts and stops
pods. This module and `workloads.py` create, adopt, update, finish and delete its Workloads, also
after the job is gone. `controllers/external` is the shortest example.
"""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

from shared.api.objects import is_being_deleted
from shared.api.resources import Json, Resource
from workers.jobframework.request import PodId, QuotaRequest
from workers.jobframework.watch import workload_watch
from workers.jobframework.workloads import WorkloadManager
from workers.runtime.controller import Controller, ReconcileContext, Result, Watch
from workers.runtime.objects import untrimmed
from workers.runtime.owner import Owner
from workers.runtime.summary import State


class JobContext(Owner):
    """One job and its Workloads, for the length of a turn."""

    def __init__(
        self, ctx: ReconcileContext, resource: Resource, obj: Json, workloads: WorkloadManager
    ) -> None:
        super().__init__(ctx, resource, obj)
        self.workloads = workloads


@dataclass(frozen=True)
class JobKind:
    name: str
    """The name of its controller."""
    watches: Sequence[Watch]
    """The first is of the jobs themselves, and the others of what they own."""
    reconcile: Callable[[JobContext], tuple[Result, QuotaRequest | None]]
    """Stops the pods that `workloads.admitted` leaves out, and starts the others as
    `workloads.place` returns them. Returns what the job needs of quota, or None to leave its
    Workloads alone. The request must follow from what is stored in Kubernetes by then."""
    pods_are_gone: Callable[[ReconcileContext, Set[PodId]], bool]
    """Asks the API server, before the quota of these pods is given back. The job may be gone."""
    fence: Callable[[JobContext], None] = JobContext.confirm
    """Makes sure, at that same moment, that a stalled worker can no longer start those pods."""
    finalizer: str = ""
    """A deleted job is still reconciled while it has this finalizer."""
    states: Callable[[Json], list[State]] = lambda _: []
    """Reads from a status the states whose changes Flower shows."""

    def controller(self) -> Controller:
        resource = self.watches[0].resource
        watch = workload_watch(self.name, resource)
        watches, reconcile = (*self.watches, watch), partial(_reconcile, self, watch)
        return Controller(self.name, resource, watches, reconcile, states=self.states)


def _reconcile(kind: JobKind, watch: Watch, ctx: ReconcileContext) -> Result:
    obj, resource = ctx.cached_object(kind.watches[0]), kind.watches[0].resource
    workloads = WorkloadManager(ctx, watch, resource)
    finalizers = obj["metadata"].get("finalizers", ()) if obj else ()
    if obj is None or (is_being_deleted(obj) and kind.finalizer not in finalizers):
        # The garbage collector removes what the job owns.
        workloads.release(lambda pods: kind.pods_are_gone(ctx, pods))
        return Result(ctx.deletion_summary(kind.watches[0]), timer=workloads.recheck_at)

    job = JobContext(ctx, resource, untrimmed(ctx, resource, obj), workloads)
    earlier_errors = job.backoff.message, workloads.error
    result, request = kind.reconcile(job)
    if request:
        workloads.sync(job.obj, request, lambda pods: _may_free(kind, job, pods - request.ended))
    saved = job.backoff.model_dump(exclude_defaults=True) | workloads.saved
    times = (result.timer, job.backoff.retry_at, workloads.recheck_at)
    return replace(
        result,
        memo=result.memo | saved,
        timer=min(filter(None, times), default=None),
        # The next turn reports the change in the job's status.
        again=result.again or earlier_errors != (job.backoff.message, workloads.error),
    )


def _may_free(kind: JobKind, job: JobContext, pods: Set[PodId]) -> bool:
    if pods and not kind.pods_are_gone(job.ctx, pods):
        return False
    kind.fence(job)
    return True
