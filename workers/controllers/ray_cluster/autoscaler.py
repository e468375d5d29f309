"""Ray's autoscaler: a container in the head pod, and the permissions that it needs."""

from shared.api.objects import pick
from shared.api.ray.access import short_name
from shared.api.ray.cluster import RayCluster
from shared.api.resources import ROLE, ROLE_BINDING, SERVICE_ACCOUNT, Json, Resource
from workers.controllers.ray_cluster.containers import (
    add_env,
    add_volume,
    from_pod,
    same_resources,
    variables,
)

_COMMAND = (
    "ray kuberay-autoscaler --cluster-name $(RAY_CLUSTER_NAME)"
    " --cluster-namespace $(RAY_CLUSTER_NAMESPACE)"
)
_RULES = [
    {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list", "watch", "patch"]},
    {"apiGroups": [""], "resources": ["pods/resize"], "verbs": ["patch"]},
    {"apiGroups": ["ray.io"], "resources": ["rayclusters"], "verbs": ["get", "patch"]},
]
CLUSTER_VARIABLES = from_pod(
    RAY_CLUSTER_NAME="metadata.labels['ray.io/cluster']",
    RAY_CLUSTER_NAMESPACE="metadata.namespace",
)


def add_autoscaler(cluster: RayCluster, pod: Json, auth_env: list[Json]) -> None:
    options, ray = cluster.spec.autoscaler_options, pod["containers"][0]
    logs = add_volume(pod, ray, {"name": "ray-logs", "emptyDir": {}}, "/tmp/ray")
    given = options.to_json()
    container = {
        "name": "autoscaler",
        "image": ray.get("image"),
        "imagePullPolicy": "IfNotPresent",
        "command": ["/bin/bash", "-c", "--"],
        "args": [_COMMAND],
        "resources": same_resources("500m", "512Mi"),
        "env": [
            *CLUSTER_VARIABLES,
            *from_pod(RAY_HEAD_POD_NAME="metadata.name"),
            *variables(KUBERAY_CRD_VER="v1", KUBERAY_GEN_AUTOSCALER_START_CMD=_COMMAND),
            *options.env,
        ],
        "volumeMounts": [logs, *options.volume_mounts],
        **pick(given, "image", "imagePullPolicy", "command", "args", "resources"),
        **pick(given, "securityContext", "envFrom"),
    }
    add_env(container, auth_env)
    pod["containers"].append(container)
    pod["serviceAccountName"] = _own_account(cluster) or short_name(cluster.metadata.name)
    if options.version == "v2":
        add_env(ray, variables(RAY_enable_autoscaler_v2="true"))


def autoscaler_permissions(cluster: RayCluster, metadata: Json) -> list[tuple[Resource, Json]]:
    own, name = _own_account(cluster), metadata["name"]
    account = {"kind": "ServiceAccount", "name": own or name, "namespace": metadata["namespace"]}
    role = {"apiGroup": ROLE.group, "kind": ROLE.kind, "name": name}
    return [
        *([] if own else [(SERVICE_ACCOUNT, {"metadata": metadata})]),
        (ROLE, {"metadata": metadata, "rules": _RULES}),
        (ROLE_BINDING, {"metadata": metadata, "subjects": [account], "roleRef": role}),
    ]


def _own_account(cluster: RayCluster) -> str | None:
    return cluster.spec.head_group_spec.template.spec.get("serviceAccountName")
