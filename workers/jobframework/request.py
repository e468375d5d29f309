"""What a job asks of quota, and which of its pods are admitted."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from shared.api.resources import Json
from shared.api.volcano.queue import LONGEST_QUEUE_NAME
from workers.jobframework.pod_ids import PodId, PodIds

MAX_PODS_PER_TURN = 100
"""After so many creates or deletes, a job lets other keys run, and reads its own mail again."""


class Completion(NamedTuple):
    succeeded: bool
    message: str


class GangGroup(NamedTuple):
    minimum: int = 0
    partition_size: int = 1
    """Each run of so many pods is admitted whole."""
    stage: int = 0
    """Its pods may have to wait for those of lower stages, so those are admitted first."""


class Gang(NamedTuple):
    """The least that an elastic job can start with."""

    size: int
    groups: Mapping[str, GangGroup]
    """Every group, in the order in which they grow."""


class Ask(NamedTuple):
    """What one Workload asks for."""

    pods: Set[PodId]
    optional: Set[PodId] = frozenset()
    """Those of them that it may be admitted without. They are all of one pod set."""


class RankLabels(NamedTuple):
    """The labels from which a pod's rank is read, if another controller makes the pods."""

    pod_index: str
    subgroup_index: str = ""
    """For pods that are counted within equal parts, such as the Jobs of a JobSet."""
    subgroup_count: int = 1


@dataclass(frozen=True)
class QuotaRequest:
    """The job as it is now. The default wants nothing, and so gives back what is not `held`."""

    queue: str = ""
    """A LocalQueue in the job's namespace."""
    templates: Mapping[str, Json] = field(default_factory=dict)
    """The pod template of each group, in order. A group's name is a DNS label."""
    wanted: Set[PodId] = frozenset()
    """The pods that should run, now or once they are admitted."""
    held: Set[PodId] = frozenset()
    """The pods that may still be using resources. Their quota is never given back."""
    ended: Set[PodId] = frozenset()
    """The pods whose end the job's status records, so that nobody needs to look for them."""
    ready: bool = False
    """Whether enough pods are up that the pods-ready timeout should not evict the job."""
    completion: Completion | None = None
    active_deadline_seconds: int | None = None
    """The longest that the job holds quota after each start, if its own controller sees to that."""
    priority_class: str = ""
    """A PriorityClass that comes before those of the templates."""
    volcano_queue: bool = False
    """Whether a Volcano Queue of that name serves the job where there is no such LocalQueue."""
    min_count: int | None = None
    """For a job of one group that can run with fewer pods."""
    gang: Gang | None = None
    """For a job that starts with some of its pods, and adds the others as they are admitted."""
    grows: bool = True
    """Whether added pods get a Workload of their own. If not, the whole job queues again."""
    uncharged: bool = False
    """The pods already run without a Workload, so the new one skips the queue."""
    is_settled: bool = False
    """The templates were read from the Workloads, so no Workload can fail to match them."""
    ranks: Mapping[str, RankLabels] = field(default_factory=dict)
    """By group. Pods of consecutive ranks are placed next to each other."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """By group, its pods before any had finished. A slice of them is placed whole."""
    topology: Mapping[str, str] = field(default_factory=dict)
    """The Workload's annotations for a topology that the job asks for in fields of its own."""
    parent_uid: str = ""
    """Of a job that holds the quota of its first pods. The others must share their domain."""

    @property
    def volcano_queue_label(self) -> str | None:
        fits = len(self.queue) <= LONGEST_QUEUE_NAME
        return self.queue if self.volcano_queue and fits else None


class PodSetRef(NamedTuple):
    workload: str
    pod_set: str


@dataclass(frozen=True)
class AdmittedPods:
    pod_sets: Mapping[PodSetRef, PodIds] = field(default_factory=dict)
    """The pods that each pod set admits."""
    waiting: str = ""
    """Why the other pods are not admitted."""

    @cached_property
    def pods(self) -> PodIds:
        """Those that may exist. Any other must be stopped."""
        return PodIds.union_of(self.pod_sets.values())

    @property
    def by_group(self) -> dict[str, PodSetRef]:
        """For a job whose pods of one group are admitted together."""
        return {group: ref for ref, pods in self.pod_sets.items() for group in pods.by_group}

    def pod_set_of(self, pod: PodId) -> PodSetRef | None:
        return next((ref for ref, pods in self.pod_sets.items() if pod in pods), None)
