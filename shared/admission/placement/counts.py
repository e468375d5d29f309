"""How many pods of one kind fit into each domain. Only hosts that have changed are recounted."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from typing import Self

from shared.admission.placement.amounts import Amounts
from shared.admission.placement.demand import PodKind
from shared.admission.placement.layout import Domain, Layout

FreeOn = Callable[[Sequence[str]], Sequence[Amounts]]
"""What the pods could use on each of some hosts."""


class Counts:
    def __init__(self, layout: Layout, kind: PodKind, column: Callable[[str], list[int]]) -> None:
        """`column` gives what is free of a resource on each host."""
        self.layout = layout
        self.kind = kind
        self.stale: set[str] = set()
        self._sizes = dict(kind.slices)
        self.by_depth = [[0] * len(paths) for paths in layout.paths]
        """At the depth of a kind's slices, a count is rounded down to whole slices."""
        fits = [[free // amount for free in column(name)] for name, amount in kind.requests]
        pods = list(map(min, zip(*fits, strict=True)))
        size = self._sizes.get(layout.depth)
        self.by_depth[-1] = [count - count % size for count in pods] if size else pods
        for depth in reversed(range(layout.depth)):
            self._sum(depth, range(len(layout.paths[depth])))

    def fork(self) -> Self:
        fork = copy(self)
        fork.by_depth, fork.stale = [[*counts] for counts in self.by_depth], set(self.stale)
        return fork

    def of(self, domain: Domain) -> int:
        return self.by_depth[domain.depth][domain.number]

    def refresh(self, free_on: FreeOn) -> Self:
        layout = self.layout
        if not (hosts := [host for host in self.stale if host in layout.numbers]):
            return self
        self.stale = set()
        free = free_on(hosts)
        columns = ([each.get(name, 0) // n for each in free] for name, n in self.kind.requests)
        changed = [layout.numbers[host] for host in hosts]
        leaves, size = self.by_depth[-1], self._sizes.get(layout.depth, 1)
        for number, count in zip(changed, map(min, zip(*columns, strict=True)), strict=True):
            leaves[number] = count - count % size if count > 0 else 0
        for depth in reversed(range(layout.depth)):
            changed = list(set(map(layout.parents[depth + 1].__getitem__, changed)))
            self._sum(depth, changed)
        return self

    def _sum(self, depth: int, numbers: Iterable[int]) -> None:
        below, size = self.by_depth[depth + 1], self._sizes.get(depth, 1)
        for number in numbers:
            children = self.layout.children(depth, number)
            count = sum(below[children.start : children.stop])
            self.by_depth[depth][number] = count - count % size

    def tightest(self, domain: Domain, depth: int, least: int) -> Iterator[int]:
        """The domains at `depth` that hold `least` pods, from the one with the least room. Among
        equals, those in a fuller rack come first, so that empty racks stay empty."""
        counts = self.by_depth[depth]
        if depth == domain.depth:
            yield from [domain.number] if counts[domain.number] >= least else []
            return
        parents = self.tightest(domain, depth - 1, least)
        families = [self.layout.children(depth - 1, parent) for parent in parents]
        if depth < self.layout.depth:
            enough = [each for family in families for each in family if counts[each] >= least]
            yield from sorted(enough, key=counts.__getitem__)
            return
        # There are too many hosts to sort, and the first few are nearly always enough.
        hosts = self.layout.within(domain, depth)
        for room in sorted(n for n in set(counts[hosts.start : hosts.stop]) if n >= least):
            for family in families:
                if room in counts[family.start : family.stop]:
                    yield from (number for number in family if counts[number] == room)

    def fill(self, depth: int, number: int, pods: int, taken: dict[int, int]) -> None:
        """Spreads pods over as few children as hold them, and so on down to the hosts. The last
        pods take the smallest child that is enough. It adds each host's share to `taken`."""
        if depth == self.layout.depth:
            taken[number] = pods
            return
        counts = self.by_depth[depth + 1]
        children = sorted(self.layout.children(depth, number), key=counts.__getitem__, reverse=True)
        for position, child in enumerate(children):
            if counts[child] >= pods:
                enough = (each for each in children[position:] if counts[each] >= pods)
                self.fill(depth + 1, min(enough, key=counts.__getitem__), pods, taken)
                return
            self.fill(depth + 1, child, counts[child], taken)
            pods -= counts[child]
