"""What a Workload asks of nodes, and what it holds of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shared.admission.placement.amounts import Amounts
from shared.admission.pods import Pod
from shared.api.kueue.resource_flavor import ResourceFlavorSpec

Levels = tuple[str, ...]
"""Node labels, the widest first. The last is always the host's."""


class Slices(NamedTuple):
    """Each run of `size` pods lies in one domain at `depth`."""

    depth: int
    size: int


@dataclass(frozen=True)
class NodeFilter:
    """Which nodes a pod may run on, once it has its flavors."""

    key: str
    """Equal for filters that let the same nodes pass."""
    pod: Pod = field(compare=False)
    flavors: Mapping[str, ResourceFlavorSpec] = field(compare=False)


@dataclass(frozen=True)
class PodKind:
    """Pods of one kind fit the same domains equally often, so they share their counts."""

    levels: Levels
    requests: tuple[tuple[str, int], ...]
    filter: NodeFilter
    slices: tuple[Slices, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Demand:
    """One pod set, or several that must share a domain.

    A level is given as its depth. Depth 0 is the whole cluster, and 1 the Topology's first level.
    """

    name: str = ""
    required: int = 0
    preferred: int = 0
    members: tuple["Demand", ...] = ()
    kind: PodKind | None = None
    count: int = 0
    close: bool = True
    """False for pods that may lie anywhere, and so fill the gaps that others have left."""

    @property
    def pod_sets(self) -> Iterator[tuple["Demand", PodKind]]:
        if self.kind:
            yield self, self.kind
        for member in self.members:
            yield from member.pod_sets

    @property
    def main(self) -> tuple["Demand", PodKind]:
        """The pod set that is likely to be the hardest to place."""
        return max(self.pod_sets, key=lambda each: each[0].weight)

    @property
    def weight(self) -> tuple[int, int]:
        """GPUs and other devices weigh most, and then the number of pods."""
        devices = sum(
            each.count * amount
            for each, kind in self.pod_sets
            for name, amount in kind.requests
            if "/" in name
        )
        return devices, sum(each.count for each, _ in self.pod_sets)


class NodeRequest(NamedTuple):
    """A Workload's pods, before nodes are chosen for them."""

    demand: Demand
    workload: str = ""
    job: str = ""
    """The Workloads of one job share the domain that is asked for the whole job."""
    extends: bool = False
    """Its pod sets also share the domains of those of the same name that the job has already."""


class Part(NamedTuple):
    """One pod set's nodes, in the order of its pods' ranks."""

    name: str
    requests: Amounts
    hosts: Sequence[str]
    counts: Sequence[int]


class Booking(NamedTuple):
    """A Workload's pods, with their nodes."""

    workload: str
    parts: Sequence[Part] = ()
    job: str = ""
    is_held: bool = False
    """The snapshot counts it already, together with the pods that run under it."""
