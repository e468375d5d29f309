"""Finds out which of a cluster's pods are on the quota of the RayJob that owns it.

The cluster's author can edit all that the cluster says of this, so the job and its Workload decide.
"""

from shared.api.objects import is_being_deleted, owner_of
from shared.api.ray.cluster import RayCluster
from shared.api.ray.job import RAY_JOB, RayJob, RayJobSpec
from shared.api.ray.job_status import FINAL_STATES
from shared.settings import settings
from workers.controllers.ray_cluster.observation import JobQuota
from workers.controllers.ray_cluster.queues import queue_of
from workers.controllers.ray_cluster.quota import pod_counts, templates_of
from workers.jobframework.pod_ids import pod_ids
from workers.jobframework.reconciler import JobContext


def read_job_quota(owner: JobContext, cluster: RayCluster) -> JobQuota:
    parent = owner_of(owner.obj, RAY_JOB)
    obj = owner.ctx.kube.get(RAY_JOB, cluster.metadata.namespace, parent["name"])
    if obj is None or obj["metadata"]["uid"] != parent["uid"] or is_being_deleted(obj):
        return JobQuota()
    job = RayJob.read(obj)
    records = job.status.batchyard
    spec = RayJobSpec.read(records.spec) if records.spec else job.spec
    queue = queue_of(records.queue_labels or job.metadata.labels, settings().scope)
    is_its_cluster = job.status.ray_cluster_name == cluster.metadata.name
    if not (is_its_cluster and queue.name and spec.ray_cluster_spec) or spec.selected_cluster:
        return JobQuota()

    counts = pod_counts(spec.ray_cluster_spec)
    awaits_adoption = not records.spec and job.status.job_deployment_status not in FINAL_STATES
    if awaits_adoption or records.uncharged:  # It has no admitted Workload yet, and still runs.
        return JobQuota(counts, pod_ids(counts))
    admitted = owner.workloads.admitted_with_parent(parent["uid"], templates_of(cluster))
    return JobQuota(counts, admitted.pods, admitted.pod_sets)
