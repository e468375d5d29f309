"""KubeRay's RayCluster."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import AGE, Column, Definition
from shared.api.model import CelRule, Count, DnsSubdomain, Metadata, Model, immutable
from shared.api.ray.cluster_status import RayClusterStatus
from shared.api.ray.groups import MAX_GROUPS, HeadGroup, WorkerGroup
from shared.api.resources import Json, Resource

RAY_CLUSTER = Resource("ray.io/v1", "RayCluster", "rayclusters")
CLUSTER_LABEL = "ray.io/cluster"
NODE_TYPE_LABEL = "ray.io/node-type"
GROUP_LABEL = "ray.io/group"
KEEP_HEAD_ANNOTATION = "ray.io/disable-provisioned-head-restart"
OVERWRITE_COMMAND_ANNOTATION = "ray.io/overwrite-container-cmd"
SUBMITTER_CONTAINER = "ray-job-submitter"
MULTI_KUEUE = "kueue.x-k8s.io/multikueue"

ManagedBy = Annotated[
    Literal["ray.io/kuberay-operator", "kueue.x-k8s.io/multikueue"] | None,
    Field(description=f"batchyard ignores an object that is managed by {MULTI_KUEUE}."),
]

NAME_RULE = CelRule(
    "self.metadata.name.matches('^[a-z][-a-z0-9]*$')",
    "metadata.name must start with a letter and have no dot, as Services are named after it",
)


class AuthOptions(Model):
    """Whether Ray asks its clients for a token."""

    mode: Literal["disabled", "token"] | None = None
    secret_name: DnsSubdomain = ""
    """A Secret whose key `auth_token` is the token. Without it, one is generated."""
    enable_k8s_token_auth: bool | None = Field(default=None, alias="enableK8sTokenAuth")
    """Not served."""


class AutoscalerOptions(Model):
    """Settings for the autoscaler, and for its container in the head pod."""

    version: Literal["v1", "v2"] | None = None
    upscaling_mode: Literal["Default", "Aggressive", "Conservative"] | None = None
    idle_timeout_seconds: Count | None = None
    """How long a worker may idle."""
    image: str | None = None
    """The default is the head's."""
    image_pull_policy: str | None = None
    command: list[str] | None = None
    args: list[str] | None = None
    resources: Json | None = None
    security_context: Json | None = None
    env: list[Json] = []
    env_from: list[Json] = []
    volume_mounts: list[Json] = []


class RayClusterSpec(Model):
    """The cluster's pods. An edit to a template reaches only the pods made after it."""

    head_group_spec: HeadGroup
    worker_group_specs: Annotated[list[WorkerGroup], Field(max_length=MAX_GROUPS)] = []
    ray_version: Annotated[str, Field(max_length=64)] = ""
    """The version of Ray in the images. It decides the probes, and the autoscaler's version."""
    auth_options: AuthOptions | None = None
    enable_in_tree_autoscaling: bool | None = None
    """Adds Ray's autoscaler to the head pod. It then decides which workers are deleted."""
    autoscaler_options: AutoscalerOptions = AutoscalerOptions()
    head_service_annotations: dict[str, str] = {}
    suspend: bool | None = None
    """Deletes all pods, and keeps the Services."""
    managed_by: ManagedBy = None
    gcs_fault_tolerance_options: Json | None = None
    """Not served."""
    history_server_options: Json | None = None
    """Not served."""
    network_policy: Json | None = None
    """Not served."""
    tls_options: Json | None = None
    """Not served."""
    upgrade_strategy: Json | None = None
    """Not served."""

    rules = immutable("managedBy")


class RayCluster(Model):
    """A Ray head and its workers."""

    metadata: Metadata
    spec: RayClusterSpec
    status: RayClusterStatus = RayClusterStatus()

    rules = (NAME_RULE,)


DEFINITION = Definition(
    RAY_CLUSTER,
    RayCluster,
    longest_name=53,
    columns=(
        Column("Desired workers", ".status.desiredWorkerReplicas", "integer"),
        Column("Available workers", ".status.availableWorkerReplicas", "integer"),
        Column("CPUs", ".status.desiredCPU"),
        Column("Memory", ".status.desiredMemory"),
        Column("GPUs", ".status.desiredGPU"),
        Column("Status", ".status.state"),
        AGE,
        Column("Head pod IP", ".status.head.podIP", wide=True),
        Column("Reason", ".status.reason", wide=True),
    ),
)
