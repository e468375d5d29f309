"""Ray's autoscaler: a container in the head pod, and the permissions that it needs."""

from collections.abc import Callable

from shared.api.objects import pick
from shared.api.ray.access import owned_name
from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.ray.groups import Group, WorkerGroup
from shared.api.ray.ignored import names_a_queue
from shared.api.ray.versions import AUTOSCALER_V2_VARIABLE, autoscaler_version, ray_version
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
    {"apiGroups": ["ray.io"], "resources": ["rayclusters"], "verbs": ["get", "patch"]},
]
_RESIZE = {"apiGroups": [""], "resources": ["pods/resize"], "verbs": ["patch"]}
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
    pod["serviceAccountName"] = _own_account(cluster) or owned_name(cluster, SERVICE_ACCOUNT.kind)
    is_v2 = autoscaler_version(cluster.spec) == "v2"
    # A rayVersion that is missing, or older than the image, is no reason to overrule Ray.
    if options.version or (is_v2 and ray_version(cluster.spec)):
        add_env(ray, [{"name": AUTOSCALER_V2_VARIABLE, "value": str(is_v2).lower()}])


def set_restart_policy(spec: RayClusterSpec, group: Group, pod: Json) -> None:
    """The autoscaler stops Ray in an idle worker, and the kubelet must not start it again."""
    if autoscaler_version(spec) == "v2" or (
        isinstance(group, WorkerGroup) and group.never_restarts
    ):
        pod["restartPolicy"] = "Never"


def autoscaler_permissions(
    cluster: RayCluster, named: Callable[[Resource], Json]
) -> list[tuple[Resource, Json]]:
    """`named` gives an object of that kind with only its metadata."""
    own = _own_account(cluster)
    name = own or owned_name(cluster, SERVICE_ACCOUNT.kind)
    account = {"kind": "ServiceAccount", "name": name, "namespace": cluster.metadata.namespace}
    role = {"apiGroup": ROLE.group, "kind": ROLE.kind, "name": owned_name(cluster, ROLE.kind)}
    rules = _RULES if names_a_queue(cluster.metadata) else [*_RULES, _RESIZE]
    return [
        *([] if own else [(SERVICE_ACCOUNT, named(SERVICE_ACCOUNT))]),
        (ROLE, named(ROLE) | {"rules": rules}),
        (ROLE_BINDING, named(ROLE_BINDING) | {"subjects": [account], "roleRef": role}),
    ]


def _own_account(cluster: RayCluster) -> str | None:
    return cluster.spec.head_group_spec.template.spec.get("serviceAccountName")
