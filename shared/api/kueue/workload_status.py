"""The status of Kueue's Workload."""

from typing import Annotated, Literal

from pydantic import Field

from shared.api.conditions import Conditions
from shared.api.kueue.common import Toleration
from shared.api.model import Count, Int32, Model, Time, keyed_by
from shared.api.quantities import Quantity
from shared.api.resources import Json

MAX_POD_SETS = 18

QUOTA_RESERVED = "QuotaReserved"
ADMITTED = "Admitted"
EVICTED = "Evicted"
PREEMPTED = "Preempted"
REQUEUED = "Requeued"
PODS_READY = "PodsReady"
FINISHED = "Finished"
DEACTIVATION_TARGET = "DeactivationTarget"


class PodSetAssignment(Model):
    name: str
    flavors: dict[str, str] = {}
    """The ResourceFlavor for each resource."""
    resource_usage: dict[str, Quantity] = {}
    """What all of the set's pods are charged together."""
    count: Count | None = None
    """How many pods are admitted. Under partial admission, fewer than were asked for."""
    topology_assignment: Json | None = None
    """The nodes of its pods, in the order of their ranks. It changes when a node is replaced."""
    delayed_topology_request: str | None = None


class Admission(Model):
    """The quota that the Workload holds. It is set or cleared, and only its nodes are edited."""

    cluster_queue: str
    pod_set_assignments: Annotated[list[PodSetAssignment], Field(max_length=MAX_POD_SETS)]

    @property
    def flavors(self) -> list[str]:
        return sorted({name for each in self.pod_set_assignments for name in each.flavors.values()})


class PodSetUpdate(Model):
    """What a check wants added to a pod set's pods."""

    name: str
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    node_selector: dict[str, str] = {}
    tolerations: list[Toleration] = []


class CheckState(Model):
    """The answer of an AdmissionCheck's controller."""

    name: str
    state: Literal["Pending", "Ready", "Retry", "Rejected"]
    """Retry evicts and requeues the Workload. Rejected deactivates it."""
    message: str
    last_transition_time: Time
    requeue_after_seconds: Count | None = None
    retry_count: Count | None = None
    pod_set_updates: list[PodSetUpdate] = []


class ReclaimablePods(Model):
    """Pods that have ended for good, and need no quota any more."""

    name: str
    count: Count


class RequeueState(Model):
    count: Count | None = None
    """How often the pods were not ready in time."""
    requeue_at: Time | None = None
    """When the Workload is queued again."""


class PodSetRequest(Model):
    name: str
    resources: dict[str, Quantity] = {}


class EvictionCount(Model):
    reason: str
    underlying_cause: str
    count: Count


class SchedulingStats(Model):
    evictions: list[EvictionCount] = []


class WorkloadRecords(Model):
    timed_out_flavors: list[str] = []
    """The flavors in which its pods were not ready in time. They are tried last, in this order."""


class WorkloadStatus(Model):
    conditions: Conditions = []
    admission: Admission | None = None
    admission_checks: Annotated[list[CheckState], keyed_by("name")] = []
    reclaimable_pods: Annotated[list[ReclaimablePods], keyed_by("name")] = []
    requeue_state: RequeueState | None = None
    resource_requests: list[PodSetRequest] = []
    """What each pod set asks for, while the Workload waits."""
    accumulated_past_execution_time_seconds: Int32 | None = None
    """Time spent admitted before the last eviction."""
    accumulated_past_exexcution_time_seconds: Int32 | None = None
    """v1beta1's spelling of accumulatedPastExecutionTimeSeconds."""
    scheduling_stats: SchedulingStats | None = None
    cluster_name: str | None = None
    nominated_cluster_names: list[str] = []
    preemption_gates: list[Json] = []
    unhealthy_nodes: list[Json] = []
    batchyard: WorkloadRecords | None = None

    @property
    def executed_seconds(self) -> int:
        """The time that it ran before this admission. The field has two spellings, and we keep
        both. A job controller built on Kueue adds to one of them again, so the lower is right."""
        spellings = (
            self.accumulated_past_execution_time_seconds,
            self.accumulated_past_exexcution_time_seconds,
        )
        return min((seconds for seconds in spellings if seconds is not None), default=0)
