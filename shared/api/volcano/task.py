"""A task of a Volcano Job: a number of pods made from one template."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.model import CelRule, Count, Model, PodTemplate, unchanged
from shared.api.volcano.policy import Policies

MAX_TASKS = 256
MAX_PODS = 10_000
DEFAULT_MAX_RETRY = 3

Replicas = Annotated[Count, Field(le=MAX_PODS)]
TaskName = Annotated[str, Field(max_length=63, pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$")]


class NetworkTopology(Model):
    """Keeps pods in one domain, on a flavor that has a Topology."""

    mode: Literal["hard", "soft"] = "hard"
    """Whether the limit is a requirement or a preference."""
    highest_tier_allowed: Annotated[int, Field(ge=0)] | None = None
    """The widest level that the pods may span: 0 is one node, and 1, the default, the next up."""
    highest_tier_name: str | None = None
    """The same level, by its node label."""

    rules = (
        CelRule(
            "!has(self.highestTierAllowed) || !has(self.highestTierName)",
            "give highestTierAllowed or highestTierName, not both",
        ),
    )


class DependsOn(Model):
    """Tasks that must be up before this one's pods are created."""

    name: Annotated[list[TaskName], Field(max_length=MAX_TASKS)] = []
    """Their names."""
    iteration: Literal["any", "all", ""] = ""
    """Whether one of them is enough. The default is all."""
    wait_for: Literal["Ready", "Completed"] = "Ready"
    """Ready: minAvailable of a task's pods are ready or have succeeded. Completed: all have ended,
    and minAvailable have succeeded."""


class PartitionPolicy(Model):
    """Divides the pods, by index, into equal groups that RestartPartition restarts together."""

    total_partitions: Annotated[Replicas, Field(ge=1)]
    """The number of groups."""
    partition_size: Annotated[Replicas, Field(ge=1)]
    """The pods in each group."""
    min_partitions: Replicas = 0
    """If positive, the task's minAvailable is this many groups."""
    network_topology: NetworkTopology | None = None


class Task(Model):
    """A number of pods made from one template."""

    name: TaskName = ""
    """Unique in the job. The default is `default` and the task's position, from 0."""
    replicas: Replicas = 0
    """The number of pods. Each is named JOB-TASK-INDEX. It can be changed while the job runs."""
    min_available: Replicas | None = None
    """How many of the pods must succeed. The default is the replicas at the job's creation."""
    max_retry: Count = DEFAULT_MAX_RETRY
    """The container restarts, over all live pods, at which TaskFailed fires. 0 means 3."""
    template: PodTemplate
    policies: Policies = []
    """Tried in order for this task's pods, before the job's policies."""
    depends_on: DependsOn | None = None
    topology_policy: Literal["none", "best-effort", "restricted", "single-numa-node"] | None = None
    """A NUMA policy, passed on in the annotation volcano.sh/numa-topology-policy."""
    partition_policy: PartitionPolicy | None = None

    rules = (
        CelRule(
            "!has(self.minAvailable) || self.minAvailable <= self.replicas",
            "must not be more than the task's replicas",
            ".minAvailable",
        ),
        CelRule(
            """!has(self.partitionPolicy) || self.replicas ==
                self.partitionPolicy.totalPartitions * self.partitionPolicy.partitionSize""",
            "must equal totalPartitions times partitionSize",
            ".replicas",
        ),
        CelRule(
            """!has(self.partitionPolicy) || self.partitionPolicy.minPartitions == 0 ||
                self.partitionPolicy.minPartitions <= self.partitionPolicy.totalPartitions &&
                (!has(self.minAvailable) || self.minAvailable ==
                    self.partitionPolicy.minPartitions * self.partitionPolicy.partitionSize)""",
            "must be at most totalPartitions, and times partitionSize must equal minAvailable",
            ".partitionPolicy.minPartitions",
        ),
    )


_IMMUTABLE = (
    "name",
    "maxRetry",
    "template",
    "policies",
    "dependsOn",
    "topologyPolicy",
    "partitionPolicy",
)


def _all_keep(*fields: str) -> str:
    return f"self.all(i, t, {' && '.join(unchanged(each, 't', 'oldSelf[i]') for each in fields)})"


def _cannot_change(field: str) -> str:
    return f"a task's {field} cannot be changed: only its replicas and minAvailable can"


Tasks = Annotated[
    list[Task],
    Field(min_length=1, max_length=MAX_TASKS),
    # Building a map fails on a repeated key, and is the only such check within the CEL budget.
    CelRule(
        "self.transformMapEntry(i, t, has(t.name) && t.name != '' ? {t.name: i} : {}).size() >= 0",
        "two tasks have the same name: rename one",
    ),
    CelRule(
        """self.all(t, !has(t.name) || !t.name.matches('^default(0|[1-9][0-9]{0,3})$') ||
            [int(t.name.substring(7))].all(i,
                i >= size(self) || has(self[i].name) && self[i].name != ''))""",
        "a task's name is the default name of a task that has none: rename it",
    ),
    CelRule(
        f"self.map(t, t.replicas).sum() <= {MAX_PODS}",
        f"the replicas add up to more than {MAX_PODS}: split the job",
    ),
    CelRule("size(self) == size(oldSelf)", "tasks cannot be added or removed"),
    # One rule stands for all the fields, so that a status write costs only the first comparison.
    CelRule(
        f"self == oldSelf || size(self) != size(oldSelf) || {_all_keep(*_IMMUTABLE)}",
        _cannot_change("other fields"),
        message_expression="".join(
            f'!{_all_keep(field)} ? "{_cannot_change(field)}" : ' for field in _IMMUTABLE
        )
        + "''",
    ),
]
