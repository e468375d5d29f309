"""One turn of a RayJob: observe, decide, record, act. Ray itself is asked after the turn."""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from shared.api.batch import BATCH_JOB
from shared.api.events import Event
from shared.api.objects import is_being_deleted
from shared.api.ray.cluster import MULTI_KUEUE, RAY_CLUSTER, RayCluster
from shared.api.ray.job import FINALIZER, RAY_JOB, RayJob
from shared.api.resources import SERVICE, Json
from shared.api.times import parse_time
from shared.cron.overdue import overdue_at
from workers.controllers.ray_job.admission import nothing_holds_quota, placer
from workers.controllers.ray_job.asking import ask, head_is_there
from workers.controllers.ray_job.children import Cluster
from workers.controllers.ray_job.decide import Plan, decide
from workers.controllers.ray_job.manifests import Placer
from workers.controllers.ray_job.observation import Question
from workers.controllers.ray_job.observe import JOB_WATCH, NAME, WATCHES, WORKLOAD_WATCH, observe
from workers.controllers.ray_job.states import UNDER_WAY
from workers.jobframework.demand import Slot
from workers.jobframework.gate import Gate
from workers.jobframework.pods.memo import CACHE_LAG_SECONDS, Refusal
from workers.runtime.controller import Controller, Outdated, ReconcileContext, Result
from workers.runtime.objects import (
    Refused,
    create_owned,
    delete_owned,
    patch_subject,
    whole_subject,
)
from workers.runtime.run_metrics import count_runs
from workers.runtime.summary import State

_POLL_SECONDS = 2
_SLOWEST_POLL_SECONDS = 10


class _Memo(BaseModel):
    refusal: Refusal | None = None
    question: Question | None = None
    asked_at: float = 0
    obstacle: str = ""


def reconcile(ctx: ReconcileContext) -> Result:
    subject = ctx.cached_object(JOB_WATCH)
    gate = Gate(ctx, WORKLOAD_WATCH, RAY_JOB, subject)
    finalizers = subject["metadata"].get("finalizers", []) if subject else []
    if subject is None or (is_being_deleted(subject) and FINALIZER not in finalizers):
        # The garbage collector removes what it owns.
        if gate.tickets:
            gate.release(set(), partial(nothing_holds_quota, ctx))
        return Result(ctx.deletion_summary(JOB_WATCH), timer=gate.recheck_at)
    subject = whole_subject(ctx, RAY_JOB, subject)
    job, memo = RayJob.read(subject), _Memo.model_validate(ctx.memo)
    if job.spec.managed_by == MULTI_KUEUE:
        return Result()
    # Only a turn that begins in one of these states lets anything be submitted.
    if FINALIZER not in finalizers and job.status.job_deployment_status in UNDER_WAY:
        subject = _set_finalizers(ctx, subject, [*finalizers, FINALIZER])

    seen = observe(ctx, subject, job, memo.refusal.message if memo.refusal else "")
    plan = decide(replace(seen, tickets=gate.tickets, obstacle=memo.obstacle), ctx.now)
    # A cluster's status may still name a head that is gone, and the attempt would fail unsubmitted.
    chooses_head = plan.status.batchyard.head != job.status.batchyard.head
    if chooses_head and plan.question and not head_is_there(ctx.kube, ctx.key, plan.question):
        raise Outdated
    memo.refusal = memo.refusal if plan.creates else None
    if memo.refusal and ctx.now < memo.refusal.retry_at:
        plan = replace(plan, create_cluster=None, create_submitter=None)
    _apply(ctx, subject, job, plan, gate, memo)
    if plan.release:
        _set_finalizers(ctx, subject, [name for name in finalizers if name != FINALIZER])
        return Result()
    return _outcome(ctx, job, plan, gate, memo)


def _apply(
    ctx: ReconcileContext, subject: Json, job: RayJob, plan: Plan, gate: Gate, memo: _Memo
) -> None:
    has_changed = plan.status != job.status

    def pods_are_gone(freed: Set[Slot]) -> bool:
        if not has_changed:
            ctx.confirm(RAY_JOB, subject)
        return nothing_holds_quota(ctx, freed)

    if has_changed:
        ctx.write_status(RAY_JOB, subject, plan.status.to_json())
        count_runs(NAME, job.status, plan.status)
    elif plan.creates or plan.deletes:
        ctx.confirm(RAY_JOB, subject)
    for event in plan.events:
        ctx.send_event(RAY_JOB, subject, event)
    _delete(ctx, subject, plan)
    if plan.creates:
        _create(ctx, subject, plan, placer(ctx, gate, plan.demand), memo)
    if plan.demand and not plan.delete_self:
        gate.sync(plan.demand, pods_are_gone)
    if plan.unsuspend and not has_changed:
        patch_subject(ctx, RAY_JOB, subject, {"spec": {"suspend": False}})


def _set_finalizers(ctx: ReconcileContext, subject: Json, finalizers: list[str]) -> Json:
    return patch_subject(ctx, RAY_JOB, subject, {"metadata": {"finalizers": finalizers}})


def _delete(ctx: ReconcileContext, subject: Json, plan: Plan) -> None:
    """In the foreground, so that when one is gone, its pods are too."""
    for cluster in plan.delete_clusters:
        delete_owned(ctx, RAY_CLUSTER, cluster.name, cluster.uid, "Foreground")
    if plan.delete_submitter:
        delete_owned(ctx, BATCH_JOB, ctx.key.name, plan.delete_submitter.uid, "Foreground")
    if plan.suspend_workers:
        _suspend_workers(ctx, plan.suspend_workers)
    if plan.delete_self:
        ctx.kube.delete(RAY_JOB, subject, propagation="Background")


def _suspend_workers(ctx: ReconcileContext, cluster: Cluster) -> None:
    changes: list[Json] = [{"op": "test", "path": "/metadata/uid", "value": cluster.uid}]
    changes += [
        {"op": "add", "path": f"/spec/workerGroupSpecs/{position}/suspend", "value": True}
        for position in cluster.active_groups
    ]
    path = RAY_CLUSTER.path(ctx.key.namespace, cluster.name)
    ctx.kube.transport.request("PATCH", path, changes, content_type="application/json-patch+json")


def _create(ctx: ReconcileContext, subject: Json, plan: Plan, place: Placer, memo: _Memo) -> None:
    earlier, memo.refusal = memo.refusal, None
    try:
        if plan.create_cluster:
            if plan.service:
                _point_service(ctx, subject, plan.service)
            create_owned(ctx, RAY_CLUSTER, plan.create_cluster(place))
        elif plan.create_submitter and (
            cluster := ctx.kube.get(RAY_CLUSTER, ctx.key.namespace, plan.status.ray_cluster_name)
        ):
            create_owned(ctx, BATCH_JOB, plan.create_submitter(place, RayCluster.read(cluster)))
    except Refused as refused:
        memo.refusal = Refusal.following(earlier, str(refused), ctx.now)
        if not earlier or earlier.message != str(refused):
            ctx.send_event(RAY_JOB, subject, Event("FailedCreate", str(refused), warning=True))


def _point_service(ctx: ReconcileContext, subject: Json, manifest: Json) -> None:
    """The job does not need this Service itself, so it runs even if the name is taken."""
    try:
        service = create_owned(ctx, SERVICE, manifest)
    except Refused as refused:
        ctx.send_event(RAY_JOB, subject, Event("FailedCreate", str(refused), warning=True))
        return
    if service["spec"]["selector"] != manifest["spec"]["selector"]:
        labels = {"labels": manifest["metadata"]["labels"]}
        ctx.kube.patch(SERVICE, service, {"metadata": labels, "spec": manifest["spec"]})


def _outcome(ctx: ReconcileContext, job: RayJob, plan: Plan, gate: Gate, memo: _Memo) -> Result:
    times, background_call = [plan.timer, gate.recheck_at], None
    has_news, memo.obstacle = memo.obstacle != gate.obstacle, gate.obstacle
    if memo.refusal or plan.creates:
        times.append(memo.refusal.retry_at if memo.refusal else ctx.now + CACHE_LAG_SECONDS)
    if plan.question is None:
        memo.question, memo.asked_at = None, 0
    else:
        interval = _poll_interval(plan, ctx.now)
        if plan.question != memo.question or ctx.now >= memo.asked_at + interval:
            memo.question, memo.asked_at = plan.question, ctx.now
            background_call = partial(ask, ctx.kube, ctx.key, plan.question, plan.request, ctx.now)
        times.append(memo.asked_at + interval)
    created = job.metadata.creation_timestamp
    return Result(
        memo=memo.model_dump(mode="json", exclude_defaults=True),
        timer=min(filter(None, times), default=None),
        tick=plan.tick,
        overdue=overdue_at(created, job.spec, plan.status) if job.spec.schedule else None,
        again=has_news,
        background_call=background_call,
    )


def _poll_interval(plan: Plan, now: float) -> int:
    """A second longer for every ten that the dashboard has not answered."""
    since = plan.status.job_status_check_failure_start_time
    silence = max(now - parse_time(since), 0) if since else 0
    return min(_POLL_SECONDS + int(silence / 10), _SLOWEST_POLL_SECONDS)


def _states(status: Json) -> list[State]:
    return [State(status.get("jobDeploymentStatus", ""), status.get("message", ""))]


RAY_JOBS = Controller(NAME, RAY_JOB, WATCHES, reconcile, states=_states)
