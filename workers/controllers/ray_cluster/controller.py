"""One turn of a RayCluster: observe, decide, record, act."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from shared.api.objects import controller_of, owner_of
from shared.api.ray.access import DEFAULT_DOMAIN
from shared.api.ray.cluster import CLUSTER_LABEL, MULTI_KUEUE, RayCluster
from shared.api.ray.job import QUOTA_LABEL, RAY_JOB
from shared.api.resources import POD, Json
from shared.kube.errors import Conflict, NotFound
from shared.settings import settings
from workers.controllers.ray_cluster.cached_pods import CachedPods, read_pods, repeats_a_name
from workers.controllers.ray_cluster.decide import Plan, decide
from workers.controllers.ray_cluster.dns import own_domain
from workers.controllers.ray_cluster.job_quota import read_job_quota
from workers.controllers.ray_cluster.numbering import number_pods
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.owned_resources import create_owned, update_service
from workers.controllers.ray_cluster.pod_specs import PodSettings
from workers.controllers.ray_cluster.pod_summary import PodSummary
from workers.controllers.ray_cluster.queues import NO_QUEUE, queue_of
from workers.controllers.ray_cluster.watches import NAME, PODS, SERVICE_WATCH, WATCHES
from workers.jobframework.pods import PodExpectations
from workers.jobframework.reconciler import JobContext, JobKind
from workers.jobframework.request import MAX_PODS_PER_TURN, QuotaRequest
from workers.runtime.controller import Outdated, Result
from workers.runtime.summary import State

_COUNTER_DELAY_SECONDS = 1
"""A status whose counters alone have changed is written at most this often."""
_COUNTERS = {"available_worker_replicas", "ready_worker_replicas", "last_update_time"}


class _Saved(PodExpectations):
    status_written_at: float = 0
    taken_names: dict[str, str] = {}
    pods: PodSummary | None = None


def reconcile(owner: JobContext) -> tuple[Result, QuotaRequest | None]:
    cluster, saved = RayCluster.read(owner.obj), _Saved.model_validate(owner.ctx.memo)
    if cluster.spec.managed_by == MULTI_KUEUE:
        return Result(), None
    cached, seen, plan = _observe_and_decide(owner, cluster, saved)
    saved.taken_names = {}

    creates = owner.should_create(bool(plan.owned_resources or plan.create or plan.update_services))
    if not (write_at := _record(owner, cluster, plan, saved, acts=creates or bool(plan.delete))):
        owner.send_events(*plan.events)
        PODS.delete(owner, saved, plan.delete)
        if creates:
            _create(owner, seen, plan, saved)
    if plan.unsuspend and plan.status == cluster.status:
        owner.patch({"spec": {"suspend": False}})
    saved.pods = PodSummary.of(cluster, cached.present, cached.unread, saved.deleted)
    result = Result(
        saved.summary(owner.ctx.now),
        memo=saved.model_dump(mode="json", exclude_defaults=True),
        timer=min(filter(None, (write_at, saved.expire_at, plan.create_at)), default=None),
        again=len(plan.delete) == MAX_PODS_PER_TURN or bool(saved.taken_names),
    )
    return result, None if write_at else plan.quota.request


def _observe_and_decide(
    owner: JobContext, cluster: RayCluster, saved: _Saved
) -> tuple[CachedPods, Observation, Plan]:
    cached = read_pods(owner.ctx, cluster, saved.pods)
    seen = _observe(owner, cluster, cached, saved)
    if any(pod.unnumbered for pod in seen.pods):
        _number_pods(owner, cluster)
        raise Outdated
    plan = _decide(owner, seen)
    if plan.needs_all_pods or (cached.unread.ids and repeats_a_name(owner.ctx, plan.create)):
        saved.pods = None
        return _observe_and_decide(owner, cluster, saved)
    return cached, seen, plan


def _observe(
    owner: JobContext, cluster: RayCluster, cached: CachedPods, saved: _Saved
) -> Observation:
    # The loss of a head fails its jobs, so the cache alone must not prove it.
    recorded = {cluster.status.head.pod_name} - {""}
    pods, gone = PODS.observe(owner, cached.present, cached.left, saved, recorded)
    services = owner.ctx.members(SERVICE_WATCH).present
    return Observation(
        cluster,
        pods=sorted(pods, key=lambda pod: pod.name),
        gone=gone,
        services={service["metadata"]["name"]: service for service in services},
        taken_names=saved.taken_names,
        pod_settings=_pod_settings(owner),
        being_created=saved.created,
        being_deleted=saved.deleted,
        create_error=owner.backoff.message,
        default_auth_mode=settings().ray_auth_mode,
        workloads=owner.workloads.all,
        queue_error=owner.workloads.error,
        stuck_pods=owner.pods.check_stuck(any(pod.deleting for pod in pods)),
        queue=queue_of(cluster.metadata.labels, settings().scope) if owner.is_managed else NO_QUEUE,
        quota_is_served=owner.is_managed,
        belongs_to_job=controller_of(owner.obj, RAY_JOB) is not None,
        unread=cached.unread,
    )


def _pod_settings(owner: JobContext) -> PodSettings:
    in_cluster = owner.ctx.kube.transport.in_cluster
    domain = settings().cluster_domain or (own_domain() if in_cluster else DEFAULT_DOMAIN)
    return PodSettings(domain, settings().ray_wait_for_head)


def _decide(owner: JobContext, seen: Observation) -> Plan:
    plan = decide(seen, owner.ctx.now)
    if plan.quota.needs_job_quota:
        plan = decide(replace(seen, job_quota=read_job_quota(owner, seen.cluster)), owner.ctx.now)
    # The label keeps the job's quota until the pod is gone, so the template has no say in it.
    job_uid = plan.status.batchyard.pods_of_job and owner_of(owner.obj, RAY_JOB)["uid"]
    for pod in plan.create.values():
        pod["metadata"]["labels"].pop(QUOTA_LABEL, None)
        pod["metadata"]["labels"] |= {QUOTA_LABEL: job_uid} if job_uid else {}
    if job_uid and (request := plan.quota.request):
        return replace(
            plan, quota=plan.quota._replace(request=replace(request, parent_uid=job_uid))
        )
    return plan


def _number_pods(owner: JobContext, cluster: RayCluster) -> None:
    """Lists the pods live, since the cache may not show the numbers that were just given."""
    ctx = owner.ctx

    def patch(numbered: tuple[Json, Json]) -> None:
        with suppress(Conflict, NotFound):
            ctx.kube.patch(POD, numbered[0], {"metadata": numbered[1]})

    pods = ctx.kube.list(POD, ctx.key.namespace, labels=f"{CLUSTER_LABEL}={ctx.key.name}")
    numbered = number_pods(cluster, list(filter(owner.owns, pods)))
    ctx.in_parallel(patch, islice(numbered, MAX_PODS_PER_TURN))


def _record(
    owner: JobContext, cluster: RayCluster, plan: Plan, saved: _Saved, *, acts: bool
) -> float | None:
    """Confirms the cluster before any action. If the write can wait, returns until when."""
    if plan.status == cluster.status:
        if acts:
            owner.confirm()
        return None
    write_at = saved.status_written_at + _COUNTER_DELAY_SECONDS
    old, new = (status.model_dump(exclude=_COUNTERS) for status in (cluster.status, plan.status))
    if not acts and old == new and owner.ctx.now < write_at:
        return write_at
    owner.write_status(plan.status.to_json())
    saved.status_written_at = owner.ctx.now
    return None


def _create(owner: JobContext, seen: Observation, plan: Plan, saved: _Saved) -> None:
    """Services are updated last, so that an edit which one refuses keeps no pod from starting."""
    with owner.backing_off_on_error():
        for resource, manifest in plan.owned_resources:
            if not create_owned(owner, resource, manifest):
                # What follows may refer to this object, and must not be given another's.
                saved.taken_names = {resource.kind: manifest["metadata"]["name"]}
                return
        PODS.create(owner, saved, plan.create, plan.quota.admitted)
        for manifest in plan.update_services:
            update_service(owner, seen.services[manifest["metadata"]["name"]], manifest)


def _states(status: Json) -> list[State]:
    failure = status.get("batchyard", {}).get("lastFailure")
    states = [State(status.get("state") or "not ready", status.get("reason", ""))] if status else []
    return states + ([State("", failure["message"], of="PodFailed")] if failure else [])


_KIND = JobKind(NAME, WATCHES, reconcile, PODS.list_live, PODS.are_gone, states=_states)
RAY_CLUSTERS = _KIND.controller()
