"""Kueue's ClusterQueue."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from shared.api.crd import Column
from shared.api.kueue.common import (
    API_VERSION,
    FairSharing,
    Name,
    QueueStatus,
    ResourceGroups,
    StopPolicy,
    define,
    limits_need,
)
from shared.api.model import CelRule, DnsSubdomain, Int32, Metadata, Model
from shared.api.resources import Json, Resource

CLUSTER_QUEUE = Resource(API_VERSION, "ClusterQueue", "clusterqueues", namespaced=False)


class Requirement(Model):
    key: Annotated[str, Field(min_length=1, max_length=317)]
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: list[str] = []

    rules = (
        CelRule(
            "self.operator in ['In', 'NotIn'] == (has(self.values) && size(self.values) > 0)",
            "In and NotIn need values, and the other operators take none",
        ),
    )

    def is_met_by(self, labels: Mapping[str, str]) -> bool:
        has_it = labels.get(self.key) in self.values if self.values else self.key in labels
        return has_it == (self.operator in ("In", "Exists"))


class LabelSelector(Model):
    match_labels: dict[str, str] = {}
    match_expressions: Annotated[list[Requirement], Field(max_length=64)] = []

    def selects(self, labels: Mapping[str, str]) -> bool:
        is_met = all(each.is_met_by(labels) for each in self.match_expressions)
        return is_met and self.match_labels.items() <= labels.items()


class FlavorFungibility(Model):
    """When to settle for a flavor, and when to try the next."""

    when_can_borrow: Literal["MayStopSearch", "TryNextFlavor", "Borrow"] = "MayStopSearch"
    """For a flavor that fits by borrowing. Borrow is v1beta1's MayStopSearch."""
    when_can_preempt: Literal["MayStopSearch", "TryNextFlavor", "Preempt"] = "TryNextFlavor"
    """For a flavor that fits by preempting. Preempt is v1beta1's MayStopSearch."""
    preference: Literal["BorrowingOverPreemption", "PreemptionOverBorrowing"] | None = None
    """Which to choose once all flavors are tried. Absent, it is borrowing."""

    rules = (
        CelRule(
            """!has(self.preference)
                || self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor'
            """,
            "needs whenCanBorrow and whenCanPreempt to be TryNextFlavor",
            ".preference",
        ),
    )


class BorrowWithinCohort(Model):
    """Whether a Workload that must borrow may preempt other borrowers."""

    policy: Literal["Never", "LowerPriority"] = "Never"
    max_priority_threshold: Int32 | None = None
    """Workloads above this priority are spared."""


class Preemption(Model):
    """Whom this queue's pending Workloads may preempt."""

    within_cluster_queue: Literal["Never", "LowerPriority", "LowerOrNewerEqualPriority"] = "Never"
    """Among its own Workloads."""
    reclaim_within_cohort: Literal["Never", "LowerPriority", "Any"] = "Never"
    """Among those of queues that are borrowing."""
    borrow_within_cohort: BorrowWithinCohort = BorrowWithinCohort()
    reclaimable: bool = True
    """Not in Kueue. If false, no other queue preempts this one's Workloads, even if it borrows."""

    rules = (
        CelRule(
            """self.reclaimWithinCohort != 'Never' || !has(self.borrowWithinCohort)
                || self.borrowWithinCohort.policy == 'Never'""",
            "needs a reclaimWithinCohort other than Never",
            ".borrowWithinCohort",
        ),
    )


class CheckRule(Model):
    name: Name
    """An AdmissionCheck."""
    on_flavors: Annotated[list[Name], Field(max_length=64)] = []
    """The check applies to Workloads that use one of these. Empty, it applies to all."""


class AdmissionChecksStrategy(Model):
    """Checks that a Workload must pass once it has its quota."""

    admission_checks: Annotated[list[CheckRule], Field(max_length=64)] = []


class AdmissionScope(Model):
    """Usage-based fair sharing serves first the LocalQueue that has lately used least."""

    admission_mode: Literal["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"]


class ClusterQueueSpec(Model):
    """The quota, who may use it, and in what order."""

    resource_groups: ResourceGroups = []
    """The quota, by resource and flavor."""
    cohort_name: DnsSubdomain = ""
    """The cohort in which the queue lends and borrows."""
    cohort: DnsSubdomain = ""
    """v1beta1's name for cohortName."""
    namespace_selector: LabelSelector | None = None
    """The namespaces that may use the queue. {} selects all. Absent, it selects none."""
    queueing_strategy: Literal["BestEffortFIFO", "StrictFIFO"] = "BestEffortFIFO"
    """Under StrictFIFO, a Workload that does not fit holds up those behind it."""
    flavor_fungibility: FlavorFungibility = FlavorFungibility()
    preemption: Preemption = Preemption()
    stop_policy: StopPolicy = "None"
    """Hold admits nothing more. HoldAndDrain also evicts what is admitted."""
    fair_sharing: FairSharing | None = None
    admission_checks_strategy: AdmissionChecksStrategy | None = None
    admission_checks: Annotated[list[Name], Field(max_length=64)] = []
    """From v1beta1: checks for all Workloads."""
    admission_scope: AdmissionScope | None = None
    concurrent_admission_policy: Json | None = None
    """Not served, and the queue's status says so."""

    rules = (
        limits_need("cohortName", "has(self.cohortName) || has(self.cohort)"),
        CelRule(
            "!has(self.cohort) || !has(self.cohortName) || self.cohort == self.cohortName",
            "differs from cohortName, which is its newer name: remove one",
            ".cohort",
        ),
    )

    @property
    def parent_name(self) -> str | None:
        return self.cohort_name or self.cohort or None

    @property
    def check_rules(self) -> list[CheckRule]:
        strategy = self.admission_checks_strategy or AdmissionChecksStrategy()
        return [*strategy.admission_checks, *(CheckRule(name=n) for n in self.admission_checks)]


class ClusterQueueRecords(Model):
    namespaces: list[str] = []
    """The namespaces that batchyard serves, if it does not serve all."""
    settings: Json | None = None
    """The settings that admission decides by, where they are not the defaults."""


class ClusterQueueStatus(QueueStatus):
    pending_workloads_status: Json | None = None
    """From v1beta1. Not written."""
    batchyard: ClusterQueueRecords | None = None


class ClusterQueue(Model):
    """A pool of quota, and the Workloads that wait for it."""

    metadata: Metadata
    spec: ClusterQueueSpec = ClusterQueueSpec()
    status: ClusterQueueStatus = ClusterQueueStatus()


DEFINITION = define(
    CLUSTER_QUEUE,
    ClusterQueue,
    ("cq",),
    Column("Cohort", ".spec['cohortName','cohort']"),
    Column("Strategy", ".spec.queueingStrategy", wide=True),
    Column("Pending Workloads", ".status.pendingWorkloads", "integer"),
    Column("Admitted Workloads", ".status.admittedWorkloads", "integer"),
    Column("State", '.status.conditions[?(@.type=="Active")].reason'),
)
