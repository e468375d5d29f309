"""Reads as few of a cluster's pods from the cache as its summary allows."""

from collections.abc import Mapping
from typing import NamedTuple

from shared.api.objects import full_name
from shared.api.ray.cluster import RayCluster
from shared.api.resources import Json
from workers.controllers.ray_cluster.pod_states import Pod
from workers.controllers.ray_cluster.pod_summary import PodSummary
from workers.controllers.ray_cluster.unread_workers import UnreadWorkers
from workers.controllers.ray_cluster.watches import POD_WATCH, PODS
from workers.jobframework.pod_ids import PodId
from workers.runtime.controller import ReconcileContext


class CachedPods(NamedTuple):
    present: list[Pod]
    left: list[Pod]
    unread: UnreadWorkers


def read_pods(ctx: ReconcileContext, cluster: RayCluster, summary: PodSummary | None) -> CachedPods:
    if summary and summary.holds_for(cluster):
        present, left = PODS.read_changed(ctx, summary.names_to_read(cluster, PODS.with_mail(ctx)))
        if unread := summary.unread(cluster, present, left, ctx.member_counts[POD_WATCH.stream]):
            return CachedPods(present, left, unread)
    return CachedPods(*PODS.read(ctx), UnreadWorkers())


def repeats_a_name(ctx: ReconcileContext, new_pods: Mapping[PodId, Json]) -> bool:
    """A name ends in five characters of a hash, which thousands of workers do repeat."""
    return bool(new_pods and ctx.look_up(POD_WATCH, list(map(full_name, new_pods.values()))))
