"""The arithmetic of lending and borrowing, over one tree of cohorts and ClusterQueues.

Per flavor and resource, a node's *pool* is its own quota plus what its children lend. Its
*private* part is what its lending limit keeps from its parent. Only usage above that part counts
as the parent's usage.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

Pair = str
"""A flavor and a resource, as `flavor/resource`."""
Usage = Mapping[Pair, int]


def pair_of(flavor: str, resource: str) -> Pair:
    return f"{flavor}/{resource}"


def split_pair(pair: Pair) -> tuple[str, str]:
    flavor, _, resource = pair.partition("/")
    return flavor, resource


def total(*usages: Usage) -> dict[Pair, int]:
    """Leaves out what comes to zero."""
    summed: dict[Pair, int] = {}
    for usage in usages:
        for pair, amount in usage.items():
            summed[pair] = summed.get(pair, 0) + amount
    return {pair: amount for pair, amount in summed.items() if amount}


class Quota(NamedTuple):
    nominal: int = 0
    borrowing_limit: int | None = None
    lending_limit: int | None = None


_NO_QUOTA = Quota()


@dataclass(eq=False)
class Node:
    """A ClusterQueue or a cohort. Link all nodes before asking anything of one."""

    name: str
    quotas: Mapping[Pair, Quota] = field(default_factory=dict)
    weight: float = 1
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    usage: Counter[Pair] = field(default_factory=Counter)

    def join(self, parent: "Node") -> None:
        self.parent = parent
        parent.children.append(self)

    @cached_property
    def path(self) -> list["Node"]:
        """From this node up to the root."""
        return [self, *self.parent.path] if self.parent else [self]

    @property
    def root(self) -> "Node":
        return self.path[-1]

    @cached_property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    @cached_property
    def pool(self) -> Counter[Pair]:
        pool = Counter({pair: quota.nominal for pair, quota in self.quotas.items()})
        for child in self.children:
            for pair, amount in child.pool.items():
                pool[pair] += amount - child.private[pair]
        return pool

    @cached_property
    def private(self) -> Counter[Pair]:
        return Counter(
            {
                pair: max(0, self.pool[pair] - quota.lending_limit)
                for pair, quota in self.quotas.items()
                if quota.lending_limit is not None
            }
        )

    def charge(self, usage: Usage, sign: int = 1) -> None:
        for pair, amount in usage.items():
            change = sign * amount
            for node in self.path:
                before, private = node.usage[pair], node.private[pair]
                node.usage[pair] = before + change
                change = max(0, before + change - private) - max(0, before - private)

    @contextmanager
    def supposing(self, usage: Usage, sign: int = 1) -> Iterator[None]:
        self.charge(usage, sign)
        try:
            yield
        finally:
            self.charge(usage, -sign)

    def available(self, pair: Pair) -> int:
        return self._room(pair, counting_usage=True)

    def ceiling(self, pair: Pair) -> int:
        """What would be available if nothing were used."""
        return self._room(pair, counting_usage=False)

    def _room(self, pair: Pair, *, counting_usage: bool) -> int:
        used = self.usage[pair] if counting_usage else 0
        if self.parent is None:
            return max(0, self.pool[pair] - used)
        room = max(0, self.private[pair] - used)
        room += self.parent._room(pair, counting_usage=counting_usage)
        limit = self.quotas.get(pair, _NO_QUOTA).borrowing_limit
        return room if limit is None else max(0, min(room, self.pool[pair] + limit - used))

    def fits(self, usage: Usage) -> bool:
        return all(amount <= self.available(pair) for pair, amount in usage.items())

    def borrowed(self, pair: Pair) -> int:
        return max(0, self.usage[pair] - self.pool[pair]) if self.parent else 0

    def borrows(self, pairs: Iterable[Pair]) -> bool:
        return any(self.borrowed(pair) for pair in pairs)

    def borrowing_level(self, usage: Usage) -> int:
        """0 within the nominal quota, else the height of the lowest cohort that has enough."""
        if self.parent is None:
            return 0
        with self.supposing(usage):
            return next(node.height for node in self.path if not node.borrows(usage))

    def share(self) -> float:
        """The largest borrowed fraction of any resource, in thousandths, over the weight."""
        borrowed: Counter[str] = Counter()
        for pair in self.usage:
            if amount := self.borrowed(pair):
                borrowed[split_pair(pair)[1]] += amount
        if self.parent is None or not borrowed:
            return 0
        lendable = self.parent._ceiling_by_resource
        ratios = (
            1000 * amount / lendable[name] for name, amount in borrowed.items() if lendable[name]
        )
        return max(ratios, default=0) / self.weight if self.weight else math.inf

    @cached_property
    def _ceiling_by_resource(self) -> Counter[str]:
        ceilings: Counter[str] = Counter()
        for pair in self.root.pool:
            ceilings[split_pair(pair)[1]] += self.ceiling(pair)
        return ceilings
