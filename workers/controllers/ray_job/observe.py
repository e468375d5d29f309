"""Gathers what a decision needs: from the cache, and live where absence needs proof."""

from functools import partial

from shared.api.batch import BATCH_JOB
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER
from shared.api.ray.job import JOB_UID_LABEL, ORIGIN_KIND_LABEL, RAY_JOB, RayJob
from shared.api.ray.job_status import FINAL_STATES
from shared.api.resources import POD, Json, Resource
from shared.api.times import parse_time
from shared.settings import settings
from workers.controllers.ray_cluster.queues import queue_of
from workers.controllers.ray_job.children import (
    Cluster,
    Submitter,
    SubmitterPod,
    trim_cluster,
    trim_submitter,
    trim_submitter_pod,
)
from workers.controllers.ray_job.observation import Observation, Reply
from workers.controllers.ray_job.states import TEARING_DOWN, UNDER_WAY
from workers.jobframework.gate import quota_is_served
from workers.jobframework.watch import workload_watch
from workers.runtime.controller import ReconcileContext, Watch
from workers.runtime.objects import find_owned, key_of_owner, key_of_subject, trim_subject

NAME = "rayjobs"

_FROM_A_JOB = f"{ORIGIN_KIND_LABEL}={RAY_JOB.kind}"
_key_of_owner = partial(key_of_owner, NAME)

JOB_WATCH = Watch(f"{NAME}/jobs", RAY_JOB, trim_subject, partial(key_of_subject, NAME))
_CLUSTERS = Watch(f"{NAME}/clusters", RAY_CLUSTER, trim_cluster, _key_of_owner, _FROM_A_JOB)
_SUBMITTERS = Watch(f"{NAME}/submitters", BATCH_JOB, trim_submitter, _key_of_owner, _FROM_A_JOB)
_PODS = Watch(f"{NAME}/pods", POD, trim_submitter_pod, _key_of_owner, JOB_UID_LABEL)
WORKLOAD_WATCH = workload_watch(NAME, RAY_JOB)
WATCHES = (JOB_WATCH, _CLUSTERS, _SUBMITTERS, _PODS, WORKLOAD_WATCH)


def observe(ctx: ReconcileContext, subject: Json, job: RayJob, refusal: str) -> Observation:
    status, records = job.status, job.status.batchyard
    state, name = status.job_deployment_status, status.ray_cluster_name
    selects = name and name == (records.spec or {}).get("clusterSelector", {}).get(CLUSTER_LABEL)

    cached = map(Cluster.from_trimmed, ctx.members(_CLUSTERS).present)
    clusters = {cluster.name: cluster for cluster in cached}
    if name and not selects and _needs_proof(job, clusters.get(name)):
        clusters.pop(name, None)
        for found in _find(ctx, RAY_CLUSTER, name):
            clusters[name] = Cluster.from_trimmed(trim_cluster(found))
    selected = None
    if selects and (state in UNDER_WAY or records.head):
        selected = ctx.kube.get(RAY_CLUSTER, ctx.key.namespace, name)

    submitters = ctx.members(_SUBMITTERS).present
    if not submitters and state in TEARING_DOWN:
        submitters += map(trim_submitter, _find(ctx, BATCH_JOB, job.metadata.name))
    reply, deleted = ctx.reply(), subject["metadata"].get("deletionTimestamp")
    return Observation(
        job,
        subject["spec"],
        clusters=list(clusters.values()),
        selected=Cluster.from_trimmed(trim_cluster(selected)) if selected else None,
        submitter=next(map(Submitter.from_trimmed, submitters), None),
        submitter_pods=sorted(map(SubmitterPod.from_trimmed, ctx.members(_PODS).present)),
        reply=Reply.model_validate(reply) if reply else None,
        refusal=refusal,
        queue=queue_of(job.metadata.labels, settings().scope),
        quota_is_served=quota_is_served(),
        deleted_at=parse_time(deleted) if deleted else None,
    )


def _needs_proof(job: RayJob, cached: Cluster | None) -> bool:
    """The loss of its head fails an attempt, and that of its cluster frees quota."""
    if head := job.status.batchyard.head:
        return cached is None or cached.head != head
    return cached is None and job.status.job_deployment_status not in FINAL_STATES


def _find(ctx: ReconcileContext, resource: Resource, name: str) -> list[Json]:
    """If it has lost the label that the watch selects on, it gets it back."""
    found = find_owned(ctx, resource, name)
    if found and found["metadata"].get("labels", {}).get(ORIGIN_KIND_LABEL) != RAY_JOB.kind:
        ctx.kube.patch(resource, found, {"metadata": {"labels": {ORIGIN_KIND_LABEL: RAY_JOB.kind}}})
    return [found] if found else []
