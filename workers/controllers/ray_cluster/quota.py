"""What a RayCluster asks of quota. Its pods are admitted together, and later ones as they come.

The cluster of a RayJob starts on that job's quota, and asks only for what it grows by.
"""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from shared.api.conditions import is_true
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.cluster_status import PROVISIONED, ClusterRecords
from shared.api.ray.groups import HEAD_GROUP, pod_set_name
from shared.api.resources import Json
from workers.controllers.ray_cluster.names import group_name
from workers.controllers.ray_cluster.observation import Observation
from workers.controllers.ray_cluster.pod_specs import PodSettings, pod_spec
from workers.jobframework.decide import admitted_pods, has_admission_decided
from workers.jobframework.job_workload import pods_of
from workers.jobframework.pod_ids import PodId, PodIds, pod_ids
from workers.jobframework.pod_status import unfinished_ids
from workers.jobframework.request import AdmittedPods, QuotaRequest

HEAD_ID = (pod_set_name(HEAD_GROUP), 0)


class QuotaDecision(NamedTuple):
    request: QuotaRequest | None = None
    """None leaves the cluster's Workloads as they are."""
    admitted: AdmittedPods = AdmittedPods()
    permitted: Set[PodId] | None = None
    """None if quota does not limit the cluster."""
    uncharged: bool = False
    needs_job_quota: bool = False
    """The decision must be made again, with the observation's `job_quota`."""

    def permits(self, pod_id: PodId) -> bool:
        return self.permitted is None or pod_id in self.permitted

    def permits_all(self, pods: PodIds) -> bool:
        return self.permitted is None or pods <= self.permitted


def templates_of(cluster: RayCluster) -> dict[str, Json]:
    """With all that is added to the pods, since an autoscaler or a submitter has requests too.

    The settings are left at their defaults, so that changing one evicts no cluster.
    """
    groups = [cluster.spec.head_group_spec, *cluster.spec.worker_group_specs]
    return {
        pod_set_name(group_name(group)): {
            "metadata": group.template.metadata.to_json(),
            "spec": pod_spec(cluster, group, [], PodSettings()),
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
    cluster, held = seen.cluster, unfinished_ids(seen.pods) | seen.unread.ids
    if seen.being_created:
        held = held | pods_of(seen.workloads)
    if not seen.queue.name:
        return QuotaDecision(QuotaRequest(held=held), uncharged=not seen.quota_is_served)
    reserved = [workload for workload in seen.workloads if workload.reserved]
    if not is_valid and wanted and all(workload.is_admitted for workload in reserved):
        return QuotaDecision(uncharged=records.uncharged)  # An invalid edit stops no pod.

    of_job, needs_job_quota = _on_job_quota(seen, records, wanted)
    request = QuotaRequest(
        seen.queue.name,
        templates_of(cluster) if is_valid else {},
        volcano_queue=seen.queue.is_volcanos,
        wanted=wanted - of_job if is_valid else set(),
        held=held - of_job,
        ready=is_true(cluster.status.conditions, PROVISIONED),
    )
    decision = QuotaDecision(request, needs_job_quota=needs_job_quota and is_valid)
    if records.uncharged and held and not has_admission_decided(seen.workloads, request):
        return decision._replace(request=replace(request, uncharged=True), uncharged=True)
    admitted = admitted_pods(seen.workloads, request)
    permitted = of_job | admitted.pods
    if seen.job_quota:
        inherited = {ref: pods - admitted.pods for ref, pods in seen.job_quota.pod_sets.items()}
        admitted = replace(admitted, pod_sets={**admitted.pod_sets, **inherited})
    return decision._replace(admitted=admitted, permitted=permitted)


def pods_of_job(seen: Observation, records: ClusterRecords) -> dict[str, int]:
    """What to record. It is recorded once, and lost when the job no longer owns the cluster."""
    if not (seen.belongs_to_job and seen.queue.name):
        return {}
    if seen.job_quota is None:
        return records.pods_of_job
    return (records.pods_of_job or dict(seen.job_quota.counts)) if seen.job_quota.counts else {}


def _on_job_quota(
    seen: Observation, records: ClusterRecords, wanted: Set[PodId]
) -> tuple[PodIds, bool]:
    """The pods that the cluster need not ask for, and whether there might be more of them.

    A pod that runs goes on doing so, whatever is edited. Only the job's Workload admits a new one.
    """
    if not seen.belongs_to_job:
        return PodIds(), False
    recorded = pod_ids(records.pods_of_job) - pods_of(w for w in seen.workloads if w.reserved)
    leaving = {pod.uid for pod in seen.pods if pod.deleting or pod.ended}.union(seen.being_deleted)
    allowed = seen.unread.ids | (pod.pod_id for pod in seen.pods if pod.uid not in leaving)
    if seen.job_quota:
        return recorded & (allowed | seen.job_quota.may_create), False
    return recorded & allowed, not records.pods_of_job or not recorded & wanted <= allowed
