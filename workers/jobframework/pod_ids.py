"""Sets of a job's pods, by group and index."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, Self

from shared.api.indexes import Indexes

PodId = tuple[str, int]
"""A pod's group and its index there. A replacement pod has the id of the pod that it replaces."""

_NONE = Indexes()


class PodIds(Set[PodId]):
    """An immutable set that holds each group's `Indexes`, and so is as cheap to combine as they."""

    __slots__ = ("by_group",)

    def __init__(self, pods: Iterable[PodId] = ()) -> None:
        self.by_group: Mapping[str, Indexes] = _by_group(pods)
        """No group is empty."""

    @classmethod
    def of(cls, by_group: Mapping[str, Iterable[int]]) -> Self:
        pods = cls()
        pods.by_group = {g: found for g, each in by_group.items() if (found := Indexes(each))}
        return pods

    @classmethod
    def union_of(cls, sets: Iterable[Iterable[PodId]]) -> Self:
        parts = defaultdict(list)
        for each in sets:
            for group, indexes in _by_group(each).items():
                parts[group].append(indexes)
        return cls.of({group: Indexes.union_of(each) for group, each in parts.items()})

    def in_group(self, group: str) -> Indexes:
        return self.by_group.get(group, _NONE)

    def only(self, *groups: str) -> Self:
        return self.of({group: self.in_group(group) for group in groups})

    def isdisjoint(self, other: Iterable[Any]) -> bool:
        theirs = _by_group(other)
        return not any(each & theirs[g] for g, each in self.by_group.items() if g in theirs)

    def __iter__(self) -> Iterator[PodId]:
        return ((group, index) for group, each in self.by_group.items() for index in each)

    def __len__(self) -> int:
        return sum(map(len, self.by_group.values()))

    def __contains__(self, pod: object) -> bool:
        return isinstance(pod, tuple) and pod[1] in self.in_group(pod[0])

    def __le__(self, other: Set[Any]) -> bool:
        theirs = _by_group(other)
        return all(each <= theirs.get(g, _NONE) for g, each in self.by_group.items())

    def __or__(self, other: Iterable[PodId]) -> Self:  # type: ignore[override]
        return self.union_of((self, other))

    def __and__(self, other: Iterable[PodId]) -> Self:
        theirs = _by_group(other)
        return self.of({g: each & theirs[g] for g, each in self.by_group.items() if g in theirs})

    def __sub__(self, other: Iterable[PodId]) -> Self:
        theirs = _by_group(other)
        return self.of({g: each - theirs.get(g, _NONE) for g, each in self.by_group.items()})

    def __repr__(self) -> str:
        return f"PodIds({self.by_group})"

    __ror__, __rand__ = __or__, __and__


def pod_ids(counts: Mapping[str, int]) -> PodIds:
    return PodIds.of({group: range(count) for group, count in counts.items()})


def _by_group(pods: Iterable[PodId]) -> Mapping[str, Indexes]:
    if type(pods) is PodIds:
        return pods.by_group
    found = defaultdict(list)
    for group, index in pods:
        found[group].append(index)
    return {group: Indexes(indexes) for group, indexes in found.items()}
