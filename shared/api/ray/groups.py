"""The groups of a RayCluster: one head, and any number of groups of workers."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.model import INT32_MAX, CelRule, Count, Int32, Model, PodTemplate
from shared.api.resources import Json

HEAD_GROUP = "headgroup"
SUBMITTER_POD_SET = "submitter"
MAX_GROUPS = 256
MAX_WORKERS = 10_000


class Group(Model):
    template: PodTemplate
    ray_start_params: dict[str, str] = {}
    """Flags for `ray start`, without their dashes. The pod's shell reads the values."""
    resources: dict[str, str] = {}
    """What each Ray node offers, in place of what follows from its container's limits."""
    labels: dict[str, str] = {}
    """Labels for each pod, and for its Ray node."""

    @property
    def ray_container(self) -> Json:
        container: Json = self.template.spec["containers"][0]
        return container

    @property
    def never_restarts(self) -> bool:
        """Whether its template allows restartPolicy Never."""
        return self.template.spec.get("restartPolicy") in (None, "", "Never")


class HeadGroup(Group):
    """The head pod. Its first container runs Ray."""

    service_type: Literal["", "ClusterIP", "NodePort", "LoadBalancer"] = ""
    """The type of the head's Service. The default is a headless one."""
    head_service: Json | None = None
    """A Service to start from. Its selector is replaced, and the head's ports are added."""
    enable_ingress: bool | None = None
    """Not served."""
    ingress_options: Json | None = None
    """Not served."""


class ScaleStrategy(Model):
    """Which workers go first."""

    workers_to_delete: list[str] = []
    """The names of pods to delete. Unless replicas is lowered too, they are replaced."""


class WorkerGroup(Group):
    """Workers made from one template, whose first container runs Ray."""

    group_name: Annotated[
        str, Field(max_length=63, pattern=r"^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$")
    ]
    """Unique in the cluster."""
    replicas: Count = 0
    """How many are wanted. It is held between minReplicas and maxReplicas."""
    min_replicas: Count = 0
    max_replicas: Count = INT32_MAX
    num_of_hosts: Annotated[Count, Field(le=MAX_WORKERS)] = 1
    """The pods of each replica. They are created and deleted together."""
    suspend: bool | None = None
    """Deletes the group's pods."""
    scale_strategy: ScaleStrategy = ScaleStrategy()
    idle_timeout_seconds: Count | None = None
    """For the autoscaler, version v2: how long a worker of this group may idle."""
    priority: Int32 = 0
    """For the autoscaler: among groups that fit, the highest is scaled up first."""

    rules = (
        CelRule(
            "self.minReplicas <= self.maxReplicas",
            "must not be more than maxReplicas",
            ".minReplicas",
        ),
    )

    @property
    def desired_replicas(self) -> int:
        if self.suspend or not self.num_of_hosts:
            return 0
        return max(self.min_replicas, min(self.replicas, self.max_replicas))

    @property
    def desired_pods(self) -> int:
        return self.desired_replicas * self.num_of_hosts


def pod_set_name(group: str) -> str:
    """A group's name in a Workload, where it must be a DNS label."""
    if group == HEAD_GROUP:
        return "head"
    name = group.lower().replace("_", "-").replace(".", "-")
    return f"{name}-workers" if name in ("head", SUBMITTER_POD_SET) else name
