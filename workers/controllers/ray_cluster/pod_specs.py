"""Turns a group's template into the spec of a pod that runs Ray."""

import shlex
from copy import deepcopy
from typing import NamedTuple

from shared.api.objects import pick
from shared.api.ray.access import (
    DEFAULT_DOMAIN,
    METRICS_PORT,
    dashboard_port,
    head_service_name,
    service_host,
)
from shared.api.ray.cluster import OVERWRITE_COMMAND_ANNOTATION, SUBMITTER_CONTAINER, RayCluster
from shared.api.ray.groups import Group, HeadGroup
from shared.api.ray.versions import ray_version
from shared.api.resources import Json
from workers.controllers.ray_cluster.autoscaler import (
    CLUSTER_VARIABLES,
    add_autoscaler,
    set_restart_policy,
)
from workers.controllers.ray_cluster.containers import (
    START_COMMAND_VARIABLE,
    add_env,
    add_volume,
    from_pod,
    resources_of,
    same_resources,
    variables,
)
from workers.controllers.ray_cluster.ray_start import gcs_port, start_command, start_params

_WAIT_CONTAINER = "wait-gcs-ready"
_SHELL = ["/bin/bash", "-c", "--"]
_RAISE_FILE_LIMIT = "ulimit -n ${RAY_START_ULIMIT_OPEN_FILES:-65536}"
_FIRST_WITH_HEALTHZ = (2, 53)


class PodSettings(NamedTuple):
    """What the installation decides for every cluster."""

    cluster_domain: str = DEFAULT_DOMAIN
    wait_for_head: bool = True


def pod_spec(
    cluster: RayCluster, group: Group, auth_env: list[Json], settings: PodSettings
) -> Json:
    spec, is_head = cluster.spec, isinstance(group, HeadGroup)
    pod = deepcopy(group.template.spec)
    ray = pod["containers"][0]
    service = head_service_name(cluster.metadata.name, spec)
    host = service_host(service, cluster.metadata.namespace, settings.cluster_domain)
    params = start_params(spec, group, host)
    command = start_command(group, params)

    add_env(ray, auth_env)
    if is_head:
        add_env(ray, variables(RAY_USAGE_STATS_EXTRA_TAGS="kuberay_crd=RayCluster"))
        _add_to_head(cluster, pod, auth_env)
    else:
        if settings.wait_for_head:
            _wait_for_head(pod, f"{host}:{gcs_port(spec)}")
        for container in (ray, *(pod.get("initContainers") or [])):
            add_env(container, variables(FQ_RAY_IP=host, RAY_IP=service))
    add_env(ray, _ray_variables("127.0.0.1" if is_head else host, gcs_port(spec), command))

    annotations = cluster.metadata.annotations | group.template.metadata.annotations
    if annotations.get(OVERWRITE_COMMAND_ANNOTATION, "").lower() != "true":
        _run_ray_start(ray, command)
    if "plasma-directory" not in params:
        _add_shared_memory(pod, ray)
    ports = ray["ports"] = ray.get("ports") or []
    if not any(p.get("name") == "metrics" or p["containerPort"] == METRICS_PORT for p in ports):
        ports.append({"name": "metrics", "containerPort": METRICS_PORT})
    _add_probes(cluster, ray, params["dashboard-agent-listen-port"], is_head)
    if spec.enable_in_tree_autoscaling:
        set_restart_policy(spec, group, pod)
    return pod


def _add_to_head(cluster: RayCluster, pod: Json, auth_env: list[Json]) -> None:
    for container in pod["containers"]:
        if container["name"] == SUBMITTER_CONTAINER:
            add_env(container, auth_env)
    if cluster.spec.enable_in_tree_autoscaling:
        add_autoscaler(cluster, pod, auth_env)


def _ray_variables(head: str, port: str, command: str) -> list[Json]:
    return [
        *CLUSTER_VARIABLES,
        *from_pod(
            RAY_CLOUD_INSTANCE_ID="metadata.name",
            RAY_NODE_TYPE_NAME="metadata.labels['ray.io/group']",
        ),
        {"name": START_COMMAND_VARIABLE, "value": command},
        *variables(
            RAY_PORT=port,
            RAY_ADDRESS=f"{head}:{port}",
            RAY_USAGE_STATS_KUBERAY_IN_USE="1",
            RAY_DASHBOARD_ENABLE_K8S_DISK_USAGE="1",
        ),
    ]


def _wait_for_head(pod: Json, address: str) -> None:
    own = pod.get("initContainers") or []
    if any(container["name"] == _WAIT_CONTAINER for container in own):
        return
    address = shlex.quote(address)
    script = (
        f"until ray health-check --address {address} >/dev/null 2>&1; do"
        f" echo Waiting for the head at {address}; sleep 5; done"
    )
    copied = ("image", "imagePullPolicy", "env", "envFrom", "volumeMounts", "securityContext")
    container = {
        "name": _WAIT_CONTAINER,
        "command": _SHELL,
        "args": [script],
        "resources": same_resources("200m", "256Mi"),
        **deepcopy(pick(pod["containers"][0], *copied)),
    }
    pod["initContainers"] = [*own, container]


def _run_ray_start(ray: Json, command: str) -> None:
    own = " ".join(map(str, [*(ray.get("command") or []), *(ray.get("args") or [])])).strip()
    if "ray start" not in own:
        script = f"{_RAISE_FILE_LIMIT}; {command}"
        ray |= {"command": _SHELL, "args": [f"{own} && {script}" if own else script]}


def _add_shared_memory(pod: Json, ray: Json) -> None:
    size = resources_of(ray, "limits").get("memory") or resources_of(ray, "requests").get("memory")
    memory = {"medium": "Memory"} | ({"sizeLimit": size} if size else {})
    add_volume(pod, ray, {"name": "shared-mem", "emptyDir": memory}, "/dev/shm")


def _add_probes(cluster: RayCluster, ray: Json, agent_port: str, is_head: bool) -> None:
    timeout = 5 if is_head else 2
    check: Json
    if ray_version(cluster.spec) >= _FIRST_WITH_HEALTHZ and agent_port.isdecimal():
        check = {"httpGet": {"path": "/api/healthz", "port": int(agent_port)}}
    else:
        paths = [f"{agent_port}/api/local_raylet_healthz"]
        if is_head:
            paths.append(f"{dashboard_port(cluster.spec)}/api/gcs_healthz")
        fetch = f"wget --tries 1 -T {timeout} -q -O- http://localhost:"
        script = " && ".join(f"{fetch}{path} | grep success" for path in paths)
        check = {"exec": {"command": ["bash", "-c", script]}}
    check |= {"periodSeconds": 5, "timeoutSeconds": timeout, "successThreshold": 1}
    for name, delay, failures in (("readinessProbe", 10, 10), ("livenessProbe", 30, 120)):
        if not ray.get(name):
            ray[name] = check | {"initialDelaySeconds": delay, "failureThreshold": failures}
