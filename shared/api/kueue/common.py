"""What several of Kueue's kinds have in common."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from shared.api.conditions import Conditions
from shared.api.crd import AGE, Column, Definition
from shared.api.model import CelRule, Count, Int64, Model, Time
from shared.api.quantities import Quantity
from shared.api.resources import Resource

GROUP = "kueue.x-k8s.io"
API_VERSION = f"{GROUP}/v1beta2"

IN_USE_FINALIZER = f"{GROUP}/resource-in-use"
QUEUE_LABEL = f"{GROUP}/queue-name"
PRIORITY_LABEL = f"{GROUP}/priority-class"
PREBUILT_NAME = f"{GROUP}/prebuilt-workload-name"
"""A job's annotation, or else its label."""
GATED_BY_ANNOTATION = f"{GROUP}/admission-gated-by"
JOB_UID_LABEL = f"{GROUP}/job-uid"

Name = Annotated[
    str,
    Field(
        max_length=253, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$"
    ),
]
ResourceName = Annotated[str, Field(min_length=1, max_length=317)]
StopPolicy = Literal["None", "Hold", "HoldAndDrain"]

ACTIVE = Column("Active", '.status.conditions[?(@.type=="Active")].status')


def define(
    resource: Resource, model: type[Model], short_names: Sequence[str], *columns: Column
) -> Definition:
    return Definition(resource, model, short_names, (*columns, AGE), older_versions=("v1beta1",))


class Toleration(Model):
    """Lets pods onto nodes that have a matching taint."""

    key: Annotated[str, Field(max_length=317)] = ""
    operator: Literal["Equal", "Exists", ""] | None = None
    value: Annotated[str, Field(max_length=63)] = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute", ""] = ""
    toleration_seconds: Int64 | None = None


class FairSharing(Model):
    """How this competes for borrowed quota, where fair sharing is on."""

    weight: Quantity = 1
    """A larger weight earns a larger share. With 0, anyone else's need comes first."""


class UsageHistory(Model):
    """A moving average of what a LocalQueue holds, where its ClusterQueue admits by usage."""

    consumed_resources: dict[str, Quantity]
    last_update: Time


class FairSharingStatus(Model):
    weighted_share: Int64
    """The largest fraction of a resource that is borrowed, in thousandths, over the weight."""
    admission_fair_sharing_status: UsageHistory | None = None


class ResourceUsage(Model):
    name: str
    total: Quantity | None = None
    borrowed: Quantity | None = None
    """The part of the total that is above the nominal quota."""


class FlavorUsage(Model):
    name: str
    resources: list[ResourceUsage]


class QueueStatus(Model):
    conditions: Conditions = []
    pending_workloads: Count | None = None
    reserving_workloads: Count | None = None
    """Workloads that hold quota, whether admitted or still being checked."""
    admitted_workloads: Count | None = None
    flavors_reservation: list[FlavorUsage] = []
    """What the reserving Workloads hold."""
    flavors_usage: list[FlavorUsage] = []
    """What the admitted Workloads hold."""
    fair_sharing: FairSharingStatus | None = None


class ResourceQuota(Model):
    """The quota for one resource in one flavor."""

    name: ResourceName
    nominal_quota: Quantity
    """What the owner can count on."""
    borrowing_limit: Quantity | None = None
    """How much more it may borrow from its cohort. Absent, there is no limit."""
    lending_limit: Quantity | None = None
    """How much of its unused quota others may borrow. Absent, all of it."""


class FlavorQuotas(Model):
    name: Name
    """A ResourceFlavor."""
    resources: Annotated[list[ResourceQuota], Field(min_length=1, max_length=64)]
    """One for each of coveredResources, in that order."""


class ResourceGroup(Model):
    """Resources that a pod set takes from one and the same flavor."""

    covered_resources: Annotated[list[ResourceName], Field(min_length=1, max_length=64)]
    """Such as cpu, memory, nvidia.com/gpu, or pods to limit their number."""
    flavors: Annotated[list[FlavorQuotas], Field(min_length=1, max_length=64)]
    """Tried in this order."""

    rules = (
        CelRule(
            """self.flavors.all(f, size(f.resources) == size(self.coveredResources)
                && f.resources.all(i, r, r.name == self.coveredResources[i]))""",
            "each flavor must list exactly the coveredResources, in the same order",
            ".flavors",
        ),
        CelRule(
            "self.flavors.all(f, self.flavors.exists_one(g, g.name == f.name))",
            "a flavor is listed twice",
            ".flavors",
        ),
    )


ResourceGroups = Annotated[list[ResourceGroup], Field(max_length=16)]


def limits_need(relative: str, has_one: str) -> CelRule:
    return CelRule(
        f"""{has_one} || !has(self.resourceGroups) || self.resourceGroups.all(g, g.flavors.all(f,
            f.resources.all(r, !has(r.borrowingLimit) && !has(r.lendingLimit))))""",
        f"borrowingLimit and lendingLimit need a {relative}",
        ".resourceGroups",
    )
