"""Gathers what a decision needs: from the cache, and live where the cache may lag."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from shared.api.conditions import find_condition
from shared.api.indexes import parse_indexes
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.workload_status import EVICTED
from shared.api.volcano.command import Command, creation_order
from shared.api.volcano.job import Job, pod_name
from shared.api.volcano.job_status import Phase
from shared.api.volcano.queue import QUEUE
from shared.settings import settings
from workers.controllers.volcano_job.actions import RESUMABLE, UNDER_WAY
from workers.controllers.volcano_job.allowed_pods import GangTimeout
from workers.controllers.volcano_job.decide import Observation
from workers.controllers.volcano_job.pod_states import Pod
from workers.controllers.volcano_job.pod_summary import PodSummary
from workers.controllers.volcano_job.quota import quota_request
from workers.controllers.volcano_job.unread_pods import UnreadPods
from workers.controllers.volcano_job.watches import COMMAND_WATCH, PODS
from workers.jobframework.decide import has_admission_decided
from workers.jobframework.pod_status import ENDED
from workers.jobframework.pods import PodExpectations
from workers.jobframework.reconciler import JobContext
from workers.jobframework.request import AdmittedPods
from workers.runtime.controller import ReconcileContext

_OUT_OF_TIME = "DeactivatedDueToMaximumExecutionTimeExceeded"
_MOST_NAMESPACES = 1000


class CachedPods(NamedTuple):
    present: list[Pod]
    left: list[Pod]
    unread: UnreadPods


def read_pods(ctx: ReconcileContext, job: Job, summary: PodSummary | None) -> CachedPods:
    """With a summary, only the pods that have changed, and those that it says to read."""
    if summary and summary.holds_for(job):
        present, left = PODS.read_changed(ctx, summary.names_to_read(job, PODS.with_mail(ctx)))
        if unread := summary.unread(job, present, left, ctx.member_counts[PODS.watch.stream]):
            return CachedPods(present, left, unread)
    return CachedPods(*PODS.read(ctx), UnreadPods())


def observe(
    owner: JobContext, job: Job, cached: CachedPods, expected: PodExpectations
) -> Observation:
    ctx, backoff, recorded = owner.ctx, owner.backoff, _recorded_names(job, cached.unread)
    pods, gone = PODS.observe(owner, cached.present, cached.left, expected, recorded)
    arrival = {change.name.rpartition("/")[2]: change.sequence for change in ctx.mail}
    config = settings()
    timeout = GangTimeout(config.pods_ready_timeout_seconds, config.requeue_backoff_seconds)
    admitted = _admitted_pods(owner, job)
    uncharged = _is_uncharged(owner, job, pods, admitted)
    return Observation(
        job,
        pods=sorted(pods, key=lambda pod: (arrival.get(pod.name, 0), pod.pod_id, pod.name)),
        gone=gone,
        commands=[
            Command.read(c) for c in sorted(ctx.members(COMMAND_WATCH).present, key=creation_order)
        ],
        arrival=arrival,
        being_created=expected.created,
        being_deleted=expected.deleted,
        create_error=(backoff.reason, backoff.message) if backoff.message else None,
        admitted=None if uncharged else admitted,
        uncharged=uncharged,
        out_of_time=_is_out_of_time(owner, job),
        stuck_pods=owner.pods.check_stuck(any(pod.deleting for pod in pods)),
        gang_timeout=None if config.volcano_scheduler else timeout,
        volcano_scheduler=config.volcano_scheduler,
        unread=cached.unread,
    )


def _admitted_pods(owner: JobContext, job: Job) -> AdmittedPods | None:
    if not owner.is_managed:
        return None
    if QUEUE_LABEL not in job.metadata.labels:
        # A queue that is created later does not stop a job that has started without one.
        records = job.status.batchyard
        has_started = records.active_since or not _is_alive(job)
        if (records.without_quota and has_started) or not settings().scope.runs("volcano-queues"):
            return None
        may_start_freely = not any(each.reserved for each in owner.workloads.all) and _is_alive(job)
        names_no_queue = job.spec.queue == "default"
        if names_no_queue and may_start_freely and not _has_default_queue(owner.ctx, job):
            return None
    return owner.workloads.admitted(quota_request(job, job.status))


def _is_uncharged(
    owner: JobContext, job: Job, pods: Sequence[Pod], admitted: AdmittedPods | None
) -> bool:
    if not owner.is_managed:
        return _is_alive(job)
    records = job.status.batchyard
    began_under_volcano = job.status.state.phase and not records.tasks
    return (
        admitted is not None
        and bool(began_under_volcano or records.uncharged)
        and any(pod.phase not in ENDED and not pod.deleting for pod in pods)
        and not has_admission_decided(owner.workloads.all, quota_request(job, job.status))
    )


def _is_out_of_time(owner: JobContext, job: Job) -> bool:
    """Admission's clock starts first, and its eviction would otherwise reset the job's own."""
    deadline = job.spec.active_deadline_seconds
    return deadline is not None and any(
        deadline <= (each.model.spec.maximum_execution_time_seconds or 0)
        for each in owner.workloads.all
        if (evicted := find_condition(each.model.status.conditions, EVICTED))
        if (evicted.status, evicted.reason) == ("True", _OUT_OF_TIME)
    )


def _has_default_queue(ctx: ReconcileContext, job: Job) -> bool:
    """Read live, since a queue and its first job are often applied together.

    A job whose key was woken before an earlier turn's GETs existed before them too. So in a burst,
    one "no" serves all the new jobs that were waiting by then.
    """
    namespace, absent_at = ctx.key.namespace, ctx.memory.setdefault("no default queue", {})
    is_new = not job.status.state.phase
    if is_new and ctx.woken_at and ctx.woken_at < absent_at.get(namespace, 0) <= ctx.now:
        return False
    read = partial(ctx.kube.get, namespace=namespace, name="default")
    if any(ctx.in_parallel(read, (LOCAL_QUEUE, QUEUE))):
        absent_at.pop(namespace, None)
        return True
    if len(absent_at) > _MOST_NAMESPACES:
        absent_at.clear()
    absent_at[namespace] = ctx.now
    return False


def _is_alive(job: Job) -> bool:
    return (job.status.state.phase or Phase.PENDING) in UNDER_WAY | RESUMABLE


def _recorded_names(job: Job, unread: UnreadPods) -> set[str]:
    """The pods whose absence would be an eviction."""
    return {
        pod_name(job.metadata.name, task, index)
        for task, record in (job.status.batchyard.tasks.items() if _is_alive(job) else ())
        for index in parse_indexes(record.seen)
        - parse_indexes(record.succeeded)
        - unread.live_in(task)
    }
