"""Gathers what a decision needs: from the cache, and live where the cache may lag."""

from functools import partial

from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER
from shared.api.ray.job import JOB_UID_LABEL, ORIGIN_KIND_LABEL, RAY_JOB, RayJob
from shared.api.ray.job_status import FINAL_STATES, UNDER_WAY
from shared.api.resources import POD
from shared.api.times import parse_time
from shared.settings import settings
from workers.controllers.ray_cluster.queues import NO_QUEUE, queue_of
from workers.controllers.ray_job.children import (
    Cluster,
    Submitter,
    SubmitterPod,
    trim_cluster,
    trim_submitter,
    trim_submitter_pod,
)
from workers.controllers.ray_job.observation import Observation, Reply
from workers.controllers.ray_job.states import TEARING_DOWN
from workers.jobframework.reconciler import JobContext
from workers.runtime.controller import Watch
from workers.runtime.objects import key_of_object, key_of_owner, trim_without_secrets

NAME = "rayjobs"

_WATCH_LABELS = {ORIGIN_KIND_LABEL: RAY_JOB.kind}
_FROM_A_JOB = f"{ORIGIN_KIND_LABEL}={RAY_JOB.kind}"
_key_of_owner = partial(key_of_owner, NAME)

JOB_WATCH = Watch(f"{NAME}/jobs", RAY_JOB, trim_without_secrets, partial(key_of_object, NAME))
_CLUSTERS = Watch(f"{NAME}/clusters", RAY_CLUSTER, trim_cluster, _key_of_owner, _FROM_A_JOB)
_SUBMITTERS = Watch(f"{NAME}/submitters", BATCH_JOB, trim_submitter, _key_of_owner, _FROM_A_JOB)
_PODS = Watch(f"{NAME}/pods", POD, trim_submitter_pod, _key_of_owner, JOB_UID_LABEL)
WATCHES = (JOB_WATCH, _CLUSTERS, _SUBMITTERS, _PODS)


def observe(owner: JobContext, job: RayJob) -> Observation:
    ctx, status, records = owner.ctx, job.status, job.status.batchyard
    state, name = status.job_deployment_status, status.ray_cluster_name
    selects = name and name == (records.spec or {}).get("clusterSelector", {}).get(CLUSTER_LABEL)

    cached = map(Cluster.from_trimmed, ctx.members(_CLUSTERS).present)
    clusters = {cluster.name: cluster for cluster in cached}
    if name and not selects and _needs_proof(job, clusters.get(name)):
        clusters.pop(name, None)
        if found := owner.find(RAY_CLUSTER, name, _WATCH_LABELS):
            clusters[name] = Cluster.from_trimmed(trim_cluster(found))
    selected = None
    if selects and (state in UNDER_WAY or records.head):
        selected = ctx.kube.get(RAY_CLUSTER, ctx.key.namespace, name)

    submitters, departed = ctx.members(_SUBMITTERS)
    if not submitters and (departed or state in TEARING_DOWN):
        found = owner.find(BATCH_JOB, job.metadata.name, _WATCH_LABELS)
        submitters = [trim_submitter(found)] if found else []
    reply, deleted = ctx.reply(), owner.obj["metadata"].get("deletionTimestamp")
    submitter = next(map(Submitter.from_trimmed, submitters), None)
    is_deleting = any(each and each.deleting for each in (*clusters.values(), submitter))
    return Observation(
        job,
        owner.obj["spec"],
        clusters=list(clusters.values()),
        selected=Cluster.from_trimmed(trim_cluster(selected)) if selected else None,
        submitter=submitter,
        submitter_pods=sorted(map(SubmitterPod.from_trimmed, ctx.members(_PODS).present)),
        reply=Reply.model_validate(reply) if reply else None,
        create_error=owner.backoff.message,
        workloads=owner.workloads.all,
        queue_error=owner.workloads.error,
        queue=queue_of(job.metadata.labels, settings().scope) if owner.is_managed else NO_QUEUE,
        quota_is_served=owner.is_managed,
        stuck_pods=owner.pods.check_stuck(is_deleting or owner.workloads.evicted),
        deleted_at=parse_time(deleted) if deleted else None,
    )


def _needs_proof(job: RayJob, cached: Cluster | None) -> bool:
    """A lost head fails the attempt and a lost cluster frees quota, so both are checked live."""
    if head := job.status.batchyard.head:
        return cached is None or cached.head != head
    return cached is None and job.status.job_deployment_status not in FINAL_STATES
