"""What a RayCluster asks of quota. Its pods are admitted together, and later ones as they come.

The cluster of a RayJob starts on that job's quota, and asks only for what it grows by.
"""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

import orjson

from shared.api.conditions import is_true
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.cluster_status import PROVISIONED, ClusterRecords
from shared.api.ray.groups import HEAD_GROUP, MAX_WORKERS, pod_set_name
from shared.api.resources import Json
from workers.controllers.ray_cluster.names import group_name
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_specs import pod_spec
from workers.jobframework.decide import admitted_pods, has_admission_decided
from workers.jobframework.job_workload import pods_of
from workers.jobframework.pod_status import unfinished_ids
from workers.jobframework.request import AdmittedPods, PodId, QuotaRequest, pod_ids

ADMITTED_PODS_ANNOTATION = "batchyard.io/admitted-pods"
"""On a RayJob's cluster: for each group, how many pods the job was admitted with."""
HEAD_ID = (pod_set_name(HEAD_GROUP), 0)


class QuotaDecision(NamedTuple):
    request: QuotaRequest | None = None
    """None leaves the cluster's Workloads as they are."""
    admitted: AdmittedPods = AdmittedPods()
    permitted: Set[PodId] | None = None
    """None if quota does not limit the cluster."""
    uncharged: bool = False

    def permits(self, pod_id: PodId) -> bool:
        return self.permitted is None or pod_id in self.permitted


def templates_of(cluster: RayCluster) -> dict[str, Json]:
    """With all that is added to the pods, since an autoscaler or a submitter has requests too."""
    groups = [cluster.spec.head_group_spec, *cluster.spec.worker_group_specs]
    return {
        pod_set_name(group_name(group)): {
            "metadata": group.template.metadata.to_json(),
            "spec": pod_spec(cluster, group, []),
        }
        for group in groups
    }


def pod_counts(spec: RayClusterSpec) -> dict[str, int]:
    """By pod set."""
    counts = {pod_set_name(each.group_name): each.desired_pods for each in spec.worker_group_specs}
    return {pod_set_name(HEAD_GROUP): 1} | counts


def decide_quota(
    seen: Observation, records: ClusterRecords, wanted: Set[PodId], *, is_valid: bool
) -> QuotaDecision:
    cluster, held = seen.cluster, unfinished_ids(seen.pods)
    if seen.being_created:
        held = held | pods_of(seen.workloads)
    if not seen.queue.name:
        return QuotaDecision(QuotaRequest(held=held), uncharged=not seen.quota_is_served)
    reserved = [workload for workload in seen.workloads if workload.reserved]
    if not is_valid and wanted and all(workload.is_admitted for workload in reserved):
        return QuotaDecision(uncharged=records.uncharged)  # An invalid edit stops no pod.

    admitted_with_job = _admitted_with_job(cluster, records) if seen.belongs_to_job else set()
    templates = templates_of(cluster) if is_valid else {}
    request = QuotaRequest(
        seen.queue.name,
        templates,
        volcano_queue=seen.queue.is_volcanos,
        wanted=wanted - admitted_with_job if is_valid else set(),
        held=held - admitted_with_job,
        ready=is_true(cluster.status.conditions, PROVISIONED),
    )
    if records.uncharged and held and not has_admission_decided(seen.workloads, request):
        return QuotaDecision(replace(request, uncharged=True), uncharged=True)
    admitted = admitted_pods(seen.workloads, request)
    return QuotaDecision(request, admitted, admitted_with_job | admitted.pod_sets.keys())


def _admitted_with_job(cluster: RayCluster, records: ClusterRecords) -> set[PodId]:
    try:
        written = cluster.metadata.annotations.get(ADMITTED_PODS_ANNOTATION)
        counts = records.pods_of_job if written is None else orjson.loads(written)
        return pod_ids({name: min(count, MAX_WORKERS) for name, count in counts.items()})
    except (ValueError, TypeError, AttributeError):  # Without it, the cluster queues for itself.
        return set()
