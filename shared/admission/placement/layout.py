"""The tree of domains that a Topology's levels make of the nodes."""

from collections.abc import Iterable
from typing import NamedTuple

from shared.admission.placement.demand import Levels
from shared.admission.placement.nodes import NodeInfo

Path = tuple[str, ...]
"""A domain's label values, from the widest level down to its own."""


class Domain(NamedTuple):
    depth: int
    number: int
    """Its place among the domains of its depth."""


CLUSTER = Domain(0, 0)


def path_of(node: NodeInfo | None, levels: Levels) -> Path | None:
    """None for a node that lacks a level's label."""
    if node is None or not all(map(node.labels.get, levels)):
        return None
    return tuple(map(node.labels.__getitem__, levels))


class Layout:
    """The domains of each depth are numbered in the order of their paths. So whatever lies within
    one domain is a range of numbers, and a slice of any list that is kept by depth."""

    def __init__(self, levels: Levels, nodes: Iterable[NodeInfo]) -> None:
        self.levels = levels
        self.depth = len(levels)
        """That of the hosts."""
        leaves = sorted(filter(None, (path_of(node, levels) for node in nodes)))
        self.hosts = [path[-1] for path in leaves]
        self.numbers = {host: number for number, host in enumerate(self.hosts)}
        self.paths: list[list[Path]] = [[()]]
        self.parents: list[list[int]] = [[]]
        self._first_children: list[list[int]] = []
        self._domains_of_hosts: dict[int, dict[str, Domain]] = {}
        for depth in range(1, self.depth + 1):
            self._add_depth(list(dict.fromkeys(path[:depth] for path in leaves)))

    def _add_depth(self, paths: list[Path]) -> None:
        above = {path: number for number, path in enumerate(self.paths[-1])}
        parents = [above[path[:-1]] for path in paths]
        first = [0] * len(above) + [len(paths)]
        for number in reversed(range(len(paths))):
            first[parents[number]] = number
        self.paths.append(paths)
        self.parents.append(parents)
        self._first_children.append(first)

    def children(self, depth: int, number: int) -> range:
        first = self._first_children[depth]
        return range(first[number], first[number + 1])

    def within(self, domain: Domain, depth: int) -> range:
        """The numbers of the domains at `depth`, which is not above the domain's own."""
        start, stop = domain.number, domain.number + 1
        for first in self._first_children[domain.depth : depth]:
            start, stop = first[start], first[stop]
        return range(start, stop)

    def hosts_in(self, domain: Domain) -> list[str]:
        numbers = self.within(domain, self.depth)
        return self.hosts[numbers.start : numbers.stop]

    def around(self, host: str, depth: int) -> Domain | None:
        """The domain at `depth` that holds a host."""
        if (number := self.numbers.get(host)) is None:
            return None
        for below in range(self.depth, depth, -1):
            number = self.parents[below][number]
        return Domain(depth, number)

    def domains_of_hosts(self, depth: int) -> dict[str, Domain]:
        if depth not in self._domains_of_hosts:
            domains = [Domain(depth, number) for number in range(len(self.paths[depth]))]
            self._domains_of_hosts[depth] = {
                h: each for each in domains for h in self.hosts_in(each)
            }
        return self._domains_of_hosts[depth]
