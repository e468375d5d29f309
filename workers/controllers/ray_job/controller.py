"""One turn of a RayJob: observe, decide, record, act. Ray itself is queried after the turn."""

from contextlib import suppress
from functools import partial

from pydantic import BaseModel

from shared.api.batch import BATCH_JOB
from shared.api.kueue.common import PRIORITY_LABEL
from shared.api.objects import owner_of
from shared.api.pods.metadata import without_those_queued_alone
from shared.api.ray.cluster import CLUSTER_LABEL, MULTI_KUEUE, RAY_CLUSTER, RayCluster
from shared.api.ray.cluster_status import RayClusterStatus
from shared.api.ray.groups import SUBMITTER_POD_SET
from shared.api.ray.job import (
    FINALIZER,
    JOB_UID_LABEL,
    ORIGIN_NAME_LABEL,
    QUOTA_LABEL,
    RAY_JOB,
    RayJob,
)
from shared.api.ray.job_status import UNDER_WAY
from shared.api.resources import POD, SERVICE, Json
from shared.api.times import parse_time
from shared.cron.overdue import overdue_at
from shared.kube.errors import NotFound
from workers.controllers.ray_cluster.owned_resources import update_service
from workers.controllers.ray_job.children import Cluster
from workers.controllers.ray_job.dashboard_calls import head_is_there, query_dashboard
from workers.controllers.ray_job.decide import Plan, decide
from workers.controllers.ray_job.observation import Query
from workers.controllers.ray_job.observe import NAME, WATCHES, observe
from workers.jobframework.reconciler import JobContext, JobKind
from workers.jobframework.request import AdmittedPods, QuotaRequest
from workers.runtime.controller import Outdated, ReconcileContext, Result
from workers.runtime.owner import CACHE_LAG_SECONDS, CreateError
from workers.runtime.run_metrics import count_runs
from workers.runtime.summary import State

_POLL_SECONDS = 2
_SLOWEST_POLL_SECONDS = 10


class _LastQuery(BaseModel):
    query: Query | None = None
    sent_at: float = 0


def reconcile(owner: JobContext) -> tuple[Result, QuotaRequest | None]:
    ctx, job = owner.ctx, RayJob.read(owner.obj)
    if job.spec.managed_by == MULTI_KUEUE:
        return Result(), None
    finalizers = owner.obj["metadata"].get("finalizers", [])
    # Only a turn that begins in one of these states lets anything be submitted.
    if FINALIZER not in finalizers and job.status.job_deployment_status in UNDER_WAY:
        owner.patch({"metadata": {"finalizers": [*finalizers, FINALIZER]}})

    seen = observe(owner, job)
    plan = decide(seen, ctx.now)
    # A cluster's status may still name a head that is gone, and the attempt would fail unsubmitted.
    chooses_head = plan.status.batchyard.head != job.status.batchyard.head
    if chooses_head and plan.query and not head_is_there(ctx.kube, ctx.key, plan.query):
        raise Outdated
    _apply(owner, job, plan)
    for cluster in seen.clusters if seen.queue.name else ():
        _pass_on_priority(ctx, job, cluster)
    if owner.workloads.evicted and plan.request and not plan.request.held:
        # Somebody's finalizer may keep a deleted cluster or submitter running.
        owner.pods.evict(owner.workloads.all[0])
    if plan.release:
        owner.patch({"metadata": {"finalizers": [f for f in finalizers if f != FINALIZER]}})
        return Result(), None
    return _result(owner, job, plan), None if plan.delete_self else plan.request


def _apply(owner: JobContext, job: RayJob, plan: Plan) -> None:
    creates = owner.should_create(plan.creates)
    if plan.status != job.status:
        owner.write_status(plan.status.to_json())
        count_runs(NAME, job.status, plan.status)
    elif creates or plan.deletes:
        owner.confirm()
    owner.send_events(*plan.events)
    _delete(owner, plan)
    if creates:
        with owner.backing_off_on_error():
            _create(owner, plan)
    if plan.unsuspend and plan.status == job.status:
        owner.patch({"spec": {"suspend": False}})


def _delete(owner: JobContext, plan: Plan) -> None:
    """Deletes in the foreground, so that when an object is gone, its pods are too."""
    for cluster in plan.delete_clusters:
        owner.delete(RAY_CLUSTER, cluster.name, cluster.uid, "Foreground")
    if plan.delete_submitter:
        owner.delete(BATCH_JOB, owner.ctx.key.name, plan.delete_submitter.uid, "Foreground")
    if plan.suspend_workers:
        _suspend_workers(owner.ctx, plan.suspend_workers)
    if plan.delete_self:
        owner.ctx.kube.delete(RAY_JOB, owner.obj, propagation="Background")


def _pass_on_priority(ctx: ReconcileContext, job: RayJob, cluster: Cluster) -> None:
    """The Workloads for what a cluster has grown by follow the cluster's own label."""
    wanted = job.metadata.labels.get(PRIORITY_LABEL)
    if cluster.priority_class != wanted and not cluster.deleting:
        metadata = {"namespace": ctx.key.namespace, "name": cluster.name, "uid": cluster.uid}
        patch = {"metadata": {"labels": {PRIORITY_LABEL: wanted}}}
        with suppress(NotFound):
            ctx.kube.patch(RAY_CLUSTER, {"metadata": metadata}, patch)


def _suspend_workers(ctx: ReconcileContext, cluster: Cluster) -> None:
    changes: list[Json] = [{"op": "test", "path": "/metadata/uid", "value": cluster.uid}]
    changes += [
        {"op": "add", "path": f"/spec/workerGroupSpecs/{position}/suspend", "value": True}
        for position in cluster.active_groups
    ]
    path = RAY_CLUSTER.path(ctx.key.namespace, cluster.name)
    ctx.kube.transport.request("PATCH", path, changes, content_type="application/json-patch+json")


def _create(owner: JobContext, plan: Plan) -> None:
    ctx, request = owner.ctx, plan.request
    admitted = owner.workloads.admitted(request) if request and request.queue else AdmittedPods()

    def place(template: Json, group: str) -> Json:
        # A group that starts empty has no pod set.
        pod_set = admitted.pod_set_of((group, 0))
        template = owner.workloads.place(template, pod_set, gated=group == SUBMITTER_POD_SET)
        if pod_set:
            template["metadata"]["labels"][QUOTA_LABEL] = ctx.key.uid
        return template

    if plan.create_cluster:
        if plan.service:
            _point_service(owner, plan.service)
        owner.create(RAY_CLUSTER, plan.create_cluster(place))
    elif plan.create_submitter and (
        cluster := ctx.kube.get(RAY_CLUSTER, ctx.key.namespace, plan.status.ray_cluster_name)
    ):
        owner.create(BATCH_JOB, plan.create_submitter(place, RayCluster.read(cluster)))


def _point_service(owner: JobContext, manifest: Json) -> None:
    """The job does not need this Service itself, so it runs even if the name is taken."""
    try:
        update_service(owner, owner.create(SERVICE, manifest), manifest)
    except CreateError as error:
        owner.warn(error.reason, str(error))


def _result(owner: JobContext, job: RayJob, plan: Plan) -> Result:
    ctx, last, background_call = owner.ctx, _LastQuery.model_validate(owner.ctx.memo), None
    times = [plan.timer, ctx.now + CACHE_LAG_SECONDS if plan.creates else None]
    if query := plan.query:
        interval = _poll_interval(plan, ctx.now)
        if query != last.query or ctx.now >= last.sent_at + interval:
            last = _LastQuery(query=query, sent_at=ctx.now)
            arguments = (ctx.kube, ctx.key, query, plan.submission, ctx.now)
            background_call = partial(query_dashboard, *arguments)
        times.append(last.sent_at + interval)
    created = job.metadata.creation_timestamp
    return Result(
        memo=last.model_dump(mode="json", exclude_defaults=True) if query else {},
        timer=min(filter(None, times), default=None),
        tick=plan.tick,
        overdue=overdue_at(created, job.spec, plan.status) if job.spec.schedule else None,
        background_call=background_call,
    )


def _poll_interval(plan: Plan, now: float) -> int:
    """A second longer for every ten that the dashboard has not answered."""
    since = plan.status.job_status_check_failure_start_time
    silence = max(now - parse_time(since), 0) if since else 0
    return min(_POLL_SECONDS + int(silence / 10), _SLOWEST_POLL_SECONDS)


def _list_pods(ctx: ReconcileContext) -> list[Json]:
    """The pods of a job without quota, and those that KubeRay made, lack the quota label."""
    key = ctx.key
    selectors = [f"{QUOTA_LABEL}={key.uid}", f"{JOB_UID_LABEL}={key.uid}"]
    for obj in ctx.kube.list(RAY_CLUSTER, key.namespace, labels=f"{ORIGIN_NAME_LABEL}={key.name}"):
        records = RayClusterStatus.read(obj.get("status", {})).batchyard
        has_own_quota = records.queue_labels and not records.pods_of_job
        if owner_of(obj, RAY_JOB).get("uid") == key.uid and not has_own_quota:
            selectors.append(f"{CLUSTER_LABEL}={obj['metadata']['name']}")
    lists = ctx.in_parallel(lambda each: ctx.kube.list(POD, key.namespace, labels=each), selectors)
    by_uid = {pod["metadata"]["uid"]: pod for pods in lists for pod in pods}
    return without_those_queued_alone(list(by_uid.values()))


def _states(status: Json) -> list[State]:
    return [State(status.get("jobDeploymentStatus", ""), status.get("message", ""))]


_KIND = JobKind(NAME, WATCHES, reconcile, _list_pods, finalizer=FINALIZER, states=_states)
RAY_JOBS = _KIND.controller()
