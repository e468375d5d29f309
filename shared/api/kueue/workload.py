"""Kueue's Workload. It is written more often than any other kind, so its schema stays small."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import Column
from shared.api.kueue.common import API_VERSION, GROUP, define
from shared.api.kueue.workload_status import MAX_POD_SETS, WorkloadStatus
from shared.api.model import CelRule, Count, DnsSubdomain, Int32, Metadata, Model, unchanged
from shared.api.resources import Json, Resource

WORKLOAD = Resource(API_VERSION, "Workload", "workloads")


class PodSet(Model):
    """Pods of one shape."""

    name: Annotated[str, Field(max_length=63, pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$")] = "main"
    template: Json
    """A pod template. Its requests, node selector, node affinity and tolerations count."""
    count: Count = 1
    min_count: Annotated[Count, Field(ge=1)] | None = None
    """If count does not fit, the most pods that do are admitted, down to this many."""
    topology_request: Json | None = None
    """Where its pods must or should lie: required, preferred, unconstrained, slices or a group."""


class PriorityClassRef(Model):
    """Where the priority came from."""

    group: Literal["kueue.x-k8s.io", "scheduling.k8s.io"]
    kind: Literal["WorkloadPriorityClass", "PriorityClass"]
    name: DnsSubdomain


class WorkloadSpec(Model):
    """What is asked for, and from which queue."""

    pod_sets: Annotated[list[PodSet], Field(min_length=1, max_length=MAX_POD_SETS)]
    """Admitted all together, or not at all."""
    queue_name: DnsSubdomain = ""
    """A LocalQueue in the same namespace."""
    priority: Int32 | None = None
    """Higher goes first. Absent, it is 0."""
    priority_class_ref: PriorityClassRef | None = None
    priority_class_name: DnsSubdomain = ""
    """From v1beta1: the name in priorityClassRef."""
    priority_class_source: Literal[
        "", "kueue.x-k8s.io/workloadpriorityclass", "scheduling.k8s.io/priorityclass"
    ] = ""
    """From v1beta1: the kind in priorityClassRef."""
    active: bool = True
    """False evicts the Workload, and keeps it out of its queue."""
    maximum_execution_time_seconds: Annotated[Int32, Field(ge=1)] | None = None
    """The Workload is deactivated once it has been admitted for this long in all."""
    preemption_gates: list[Json] = []
    """Not served. A Workload that has any preempts nobody."""

    rules = (
        CelRule(
            "self.podSets.all(p, self.podSets.exists_one(q, q.name == p.name))",
            "two pod sets have the same name",
            ".podSets",
        ),
        CelRule(
            """self.podSets.all(p, !has(p.minCount)) || self.podSets.exists_one(p, has(p.minCount))
                && self.podSets.all(p, !has(p.minCount) || p.minCount <= p.count)""",
            "only one pod set may have a minCount, which must not be above its count",
            ".podSets",
        ),
        CelRule(
            "!has(self.priorityClassRef) || has(self.priority)",
            "is needed with a priorityClassRef",
            ".priority",
        ),
    )

    @property
    def workload_priority_class(self) -> str | None:
        if ref := self.priority_class_ref:
            return ref.name if ref.group == GROUP else None
        return self.priority_class_name if self.priority_class_source.startswith(GROUP) else None


_NOT_RESERVED = "!oldSelf.?status.?admission.hasValue() || !self.?status.?admission.hasValue()"
_GIVEN, _GIVEN_BEFORE = (f"{age}.status.admission.podSetAssignments" for age in ("self", "oldSelf"))
_SAME_QUOTA = " && ".join(
    unchanged(field, "a", f"{_GIVEN_BEFORE}[i]")
    for field in ("name", "count", "flavors", "resourceUsage")
)


class Workload(Model):
    """A job's request for quota."""

    metadata: Metadata
    spec: WorkloadSpec
    status: WorkloadStatus = WorkloadStatus()

    rules = (
        CelRule(
            f"""{_NOT_RESERVED} || {unchanged("queueName", "self.spec", "oldSelf.spec")}
                && {unchanged("maximumExecutionTimeSeconds", "self.spec", "oldSelf.spec")}
                && size(self.spec.podSets) == size(oldSelf.spec.podSets)
                && self.spec.podSets.all(i, p, p.name == oldSelf.spec.podSets[i].name
                    && p.count <= oldSelf.spec.podSets[i].count
                    && p.template == oldSelf.spec.podSets[i].template)""",
            "while quota is reserved, queueName, maximumExecutionTimeSeconds and podSets cannot be"
            " changed, except to lower a count",
            ".spec",
        ),
        CelRule(
            f"""{_NOT_RESERVED} || self.status.admission == oldSelf.status.admission
                || self.status.admission.clusterQueue == oldSelf.status.admission.clusterQueue
                && size({_GIVEN}) == size({_GIVEN_BEFORE})
                && {_GIVEN}.all(i, a, {_SAME_QUOTA})""",
            "can be set or cleared, but not changed, except for a topologyAssignment",
            ".status.admission",
        ),
    )


DEFINITION = define(
    WORKLOAD,
    Workload,
    ("kwl", "kueueworkload", "kueueworkloads"),
    Column("Queue", ".spec.queueName"),
    Column("Reserved in", ".status.admission.clusterQueue"),
    Column("Admitted", '.status.conditions[?(@.type=="Admitted")].status'),
    Column("Finished", '.status.conditions[?(@.type=="Finished")].status'),
    Column("Reason", '.status.conditions[?(@.type=="QuotaReserved")].reason', wide=True),
)
