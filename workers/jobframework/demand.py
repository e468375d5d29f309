"""What a job tells the gate, and what it is told."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from shared.api.resources import Json

Slot = tuple[str, int]
"""The place of one pod: its group's name, and its index. Interchangeable pods count from 0."""


def slots(group: str, count: int) -> set[Slot]:
    return {(group, index) for index in range(count)}


class Ending(NamedTuple):
    succeeded: bool
    message: str


@dataclass(frozen=True)
class Demand:
    queue: str
    """A LocalQueue in the job's namespace."""
    templates: Mapping[str, Json]
    """The pod template of each group, in order. A group's name is a DNS label."""
    priority_class: str = ""
    """The pods' PriorityClass. It counts unless the job's label names a WorkloadPriorityClass."""
    volcano_queue: bool = False
    """Whether a Volcano Queue of that name serves the job where there is no such LocalQueue."""
    min_count: int | None = None
    """For a job of one group that can make do with fewer pods."""
    grows: bool = True
    """Whether added pods ask for quota on their own. If not, the whole job queues again."""
    wanted: Set[Slot] = frozenset()
    """The pods that should run, now or once they are admitted."""
    held: Set[Slot] = frozenset()
    """The pods that may still be using resources. Their quota is never given back."""
    ready: bool = False
    """Whether enough pods are up that the pods-ready timeout should not evict the job."""
    ending: Ending | None = None
    uncharged: bool = False
    """The pods run already, so their Workload does not wait its turn."""


class Seat(NamedTuple):
    """Where a pod's quota comes from."""

    workload: str
    pod_set: str


@dataclass(frozen=True)
class Grant:
    seats: Mapping[Slot, Seat] = field(default_factory=dict)
    """The pods that may exist. Stop any other."""
    waiting: str = ""
    """Why other pods may not, in words."""
