"""How a cluster's head is reached: its Service, its ports and its token."""

from typing import NamedTuple

from shared.api.ray.cluster import RayCluster, RayClusterSpec
from shared.api.resources import SECRET, Json

MODE_VARIABLE = "RAY_AUTH_MODE"
TOKEN_VARIABLE = "RAY_AUTH_TOKEN"
TOKEN_KEY = "auth_token"

_DEFAULT_PORTS = {"client": 10001, "gcs-server": 6379, "dashboard": 8265, "serve": 8000}
_PORT_PARAMS = {"gcs-server": "port", "dashboard": "dashboard-port"}
METRICS_PORT = 8080
DEFAULT_DOMAIN = "cluster.local"


class Auth(NamedTuple):
    env: list[Json]
    """For every container that talks to Ray."""
    generates_token: bool = False

    @property
    def token(self) -> Json:
        """The variable that holds the token, or nothing."""
        return next((each for each in self.env if each["name"] == TOKEN_VARIABLE), {})

    @property
    def secret(self) -> Json:
        """The `name` and `key` of the token's Secret, or nothing."""
        return dict(self.token.get("valueFrom", {}).get("secretKeyRef", {}))


def auth_of(cluster: RayCluster, default_mode: str) -> Auth:
    """The head's own variables come first, then authOptions, then the default."""
    options = cluster.spec.auth_options
    given = {e["name"]: e for e in cluster.spec.head_group_spec.ray_container.get("env") or []}
    if options and (options.mode or options.secret_name):
        default_mode = options.mode or "token"
    mode = given.get(MODE_VARIABLE, {"name": MODE_VARIABLE, "value": default_mode})
    if TOKEN_VARIABLE in given:
        return Auth([mode, given[TOKEN_VARIABLE]])
    if mode.get("value", "token").lower() != "token" or f"{TOKEN_VARIABLE}_PATH" in given:
        return Auth([mode])
    named = options.secret_name if options else ""
    secret = named or owned_name(cluster, SECRET.kind)
    source = {"secretKeyRef": {"name": secret, "key": TOKEN_KEY}}
    return Auth([mode, {"name": TOKEN_VARIABLE, "valueFrom": source}], generates_token=not named)


def owned_name(cluster: RayCluster, kind: str) -> str:
    """For its Secret, ServiceAccount, Role or RoleBinding: KubeRay's name, if that was free."""
    name = cluster.metadata.name[-50:]
    return cluster.status.batchyard.names.get(kind) or (
        name if name[0].isalpha() else f"r{name[1:]}"
    )


def head_service_name(cluster_name: str, spec: RayClusterSpec) -> str:
    metadata = (spec.head_group_spec.head_service or {}).get("metadata")
    given = metadata.get("name") if isinstance(metadata, dict) else None
    return given if given and isinstance(given, str) else f"{cluster_name}-head-svc"


def service_host(service: str, namespace: str, domain: str) -> str:
    return f"{service}.{namespace}.svc.{domain}"


def head_ports(spec: RayClusterSpec) -> dict[str, int]:
    """By name. `dashboard` is always among them, so that a job can reach the head."""
    head = spec.head_group_spec
    defaults = dict(_DEFAULT_PORTS)
    for name, param in _PORT_PARAMS.items():
        if head.ray_start_params.get(param, "").isdecimal():
            defaults[name] = int(head.ray_start_params[param])
    declared = {
        port.get("name") or f"{port['containerPort']}-port": port["containerPort"]
        for port in head.ray_container.get("ports") or []
    }
    ports = declared or defaults
    for name, number in (("dashboard", defaults["dashboard"]), ("metrics", METRICS_PORT)):
        if name not in ports and number not in ports.values():
            ports[name] = number
    return ports


def dashboard_port(spec: RayClusterSpec) -> int:
    param = spec.head_group_spec.ray_start_params.get("dashboard-port", "")
    default = int(param) if param.isdecimal() else _DEFAULT_PORTS["dashboard"]
    return head_ports(spec).get("dashboard", default)


def dashboard_service_port(spec: RayClusterSpec) -> int:
    given = ((spec.head_group_spec.head_service or {}).get("spec") or {}).get("ports") or []
    numbers = (port.get("port") for port in given if port.get("name") == "dashboard")
    return next(numbers, None) or dashboard_port(spec)


def dashboard_address(cluster: RayCluster) -> tuple[str, int]:
    """The head Service's address and port, or the pod's if the Service is headless."""
    head = cluster.status.head
    is_headless = head.service_ip == head.pod_ip
    return head.service_ip, (dashboard_port if is_headless else dashboard_service_port)(
        cluster.spec
    )
