"""Gives each pod of a pod set its leaf: the node, or lowest domain, that it must run in. No I/O.

An assignment has one place for each pod, in the order of their ranks. Admission replaces a lost
node in its position, so that the other ranks keep their nodes.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain, islice, repeat
from typing import Self, TypeVar

from shared.api.kueue.topology_assignment import TopologyAssignment, read_assignment
from shared.api.kueue.workload_status import Admission

Selector = Mapping[str, str]
Leaf = tuple[str, ...]
Name = TypeVar("Name")

_MOST_PODS = 100_000


class Leaves:
    def __init__(self, assignment: TopologyAssignment) -> None:
        self._levels = assignment.levels
        places = chain.from_iterable(repeat(leaf, count) for leaf, count in assignment.domains)
        self._by_rank = list(islice(places, _MOST_PODS))
        self.sizes = Counter(self._by_rank)

    @classmethod
    def of(cls, admission: Admission | None, pod_set: str) -> Self | None:
        """None if the pod set was admitted by quota alone."""
        for each in admission.pod_set_assignments if admission else ():
            if each.name == pod_set and each.topology_assignment:
                return cls(read_assignment(each.topology_assignment))
        return None

    def leaf_of(self, selector: Selector) -> Leaf | None:
        """None if a pod with this node selector is not held to one leaf."""
        is_whole = all(level in selector for level in self._levels)
        return tuple(selector[level] for level in self._levels) if is_whole else None

    def assign(
        self, ranks: Mapping[Name, int | None], standing: Iterable[Selector]
    ) -> dict[Name, dict[str, str]]:
        """The node selector for each new pod, while the pods of `standing` stay where they are.

        A pod gets the leaf of its rank. If it has no rank, or that leaf is full, it gets the first
        that has room. A pod for which there is no room is left out.
        """
        room = self.sizes - Counter(filter(None, map(self.leaf_of, standing)))
        chosen: dict[Name, Leaf] = {}
        for name, rank in ranks.items():
            if rank is None or not 0 <= rank < len(self._by_rank):
                continue
            if room[leaf := self._by_rank[rank]]:
                chosen[name] = leaf
                room[leaf] -= 1
        chosen |= zip([name for name in ranks if name not in chosen], room.elements(), strict=False)
        return {name: dict(zip(self._levels, leaf, strict=True)) for name, leaf in chosen.items()}
