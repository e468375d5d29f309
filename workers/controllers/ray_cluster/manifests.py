"""Builds a cluster's pods, and the objects that they need."""

from collections.abc import Sequence
from typing import NamedTuple

from shared.api.objects import controller_reference
from shared.api.ray.access import Auth, head_service_name, owned_name
from shared.api.ray.cluster import CLUSTER_LABEL, RAY_CLUSTER, RayCluster
from shared.api.ray.groups import Group, WorkerGroup, pod_set_name
from shared.api.resources import SECRET, Json, Resource
from workers.controllers.ray_cluster.autoscaler import autoscaler_permissions
from workers.controllers.ray_cluster.containers import RAY_CONTAINER_ANNOTATION
from workers.controllers.ray_cluster.names import MADE_BY, group_name, pod_labels, suffix
from workers.controllers.ray_cluster.pod_specs import PodSettings, pod_spec
from workers.controllers.ray_cluster.pod_states import (
    HOST_LABEL,
    INDEX_ANNOTATION,
    REPLICA_LABEL,
    REPLICA_NAME_LABEL,
    SERIES_ANNOTATION,
)
from workers.controllers.ray_cluster.services import head_service, workers_service
from workers.jobframework.pod_ids import PodId


class PodPosition(NamedTuple):
    group: Group
    replica: int = 0
    host: int = 0

    @property
    def pod_id(self) -> PodId:
        hosts = self.group.num_of_hosts if isinstance(self.group, WorkerGroup) else 1
        return pod_set_name(group_name(self.group)), self.replica * hosts + self.host


def pod_name(cluster: RayCluster, position: PodPosition, series: int) -> str:
    name, group = cluster.metadata.name, group_name(position.group)
    ending = suffix(cluster.metadata.uid, group, position.replica, position.host, series)
    if not isinstance(position.group, WorkerGroup):
        return f"{name[:50]}-head-{ending}"
    prefix = f"{name}-{group}"[:50].lower().replace("_", "-").replace(".", "-")
    return f"{prefix}-worker-{ending}"


def pod_manifests(
    cluster: RayCluster,
    positions: Sequence[PodPosition],
    series: int,
    auth: Auth,
    settings: PodSettings,
) -> dict[PodId, Json]:
    groups = {group_name(position.group): position.group for position in positions}
    specs = {name: pod_spec(cluster, group, auth.env, settings) for name, group in groups.items()}
    return {
        position.pod_id: {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": _metadata(cluster, pod_name(cluster, position, series))
            | {
                "labels": _labels(cluster, position, series),
                "annotations": position.group.template.metadata.annotations
                | {
                    SERIES_ANNOTATION: str(series),
                    INDEX_ANNOTATION: str(position.pod_id[1]),
                    RAY_CONTAINER_ANNOTATION: position.group.ray_container["name"],
                },
            },
            "spec": specs[group_name(position.group)],
        }
        for position in positions
    }


def service_manifests(cluster: RayCluster) -> list[Json]:
    name, spec = cluster.metadata.name, cluster.spec
    services = [head_service(_metadata(cluster, head_service_name(name, spec)), name, spec)]
    if any(group.num_of_hosts > 1 for group in spec.worker_group_specs):
        services.append(workers_service(_metadata(cluster, f"{name}-headless"), name))
    return services


def resources_of_head(cluster: RayCluster, auth: Auth) -> list[tuple[Resource, Json]]:
    """The Secret comes without its token, which is drawn only when it is created."""

    def named(resource: Resource) -> Json:
        labels = MADE_BY | {CLUSTER_LABEL: cluster.metadata.name}
        return {
            "metadata": _metadata(cluster, owned_name(cluster, resource.kind)) | {"labels": labels}
        }

    needs = [(SECRET, named(SECRET))] if auth.generates_token else []
    if cluster.spec.enable_in_tree_autoscaling:
        needs += autoscaler_permissions(cluster, named)
    return needs


def _metadata(cluster: RayCluster, name: str) -> Json:
    own = cluster.metadata
    owner = controller_reference(RAY_CLUSTER, own.name, own.uid)
    return {"name": name, "namespace": own.namespace, "ownerReferences": [owner]}


def _labels(cluster: RayCluster, position: PodPosition, series: int) -> dict[str, str]:
    group, labels = position.group, pod_labels(cluster.metadata.name, position.group)
    if isinstance(group, WorkerGroup):
        labels[REPLICA_LABEL] = str(position.replica)
        if group.num_of_hosts > 1:
            ending = suffix(cluster.metadata.uid, group.group_name, position.replica, series)
            labels[REPLICA_NAME_LABEL] = f"{group.group_name[:57]}-{ending}"
            labels[HOST_LABEL] = str(position.host)
    return labels
