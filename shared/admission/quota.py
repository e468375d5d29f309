"""The arithmetic of lending and borrowing, over trees of cohorts and ClusterQueues.

For each flavor and resource, a node's *subtree quota* is its own quota plus what its children
lend. Its *guaranteed* quota is the part that its lending limit keeps from its parent. Only usage
above that part counts as the parent's usage.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from shared.admission.placement.demand import Booking, NodeRequest

LARGEST_AMOUNT = 2**63 - 1

FlavorResource = str
"""The pair of a flavor and a resource, as `flavor/resource`."""
Usage = Mapping[FlavorResource, int]


def flavor_resource(flavor: str, resource: str) -> FlavorResource:
    return f"{flavor}/{resource}"


def split_flavor_resource(pair: FlavorResource) -> tuple[str, str]:
    flavor, _, resource = pair.partition("/")
    return flavor, resource


def total(*usages: Usage) -> dict[FlavorResource, int]:
    """The sum, without the amounts that come to zero."""
    summed: dict[FlavorResource, int] = {}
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
class QuotaNode:
    """A ClusterQueue or a cohort. Its answers are cached, so link all nodes before asking."""

    name: str
    quotas: Mapping[FlavorResource, Quota] = field(default_factory=dict)
    weight: float = 1
    parent: "QuotaNode | None" = field(default=None, repr=False)
    children: list["QuotaNode"] = field(default_factory=list, repr=False)

    def join(self, parent: "QuotaNode") -> None:
        self.parent = parent
        parent.children.append(self)

    @cached_property
    def path(self) -> list["QuotaNode"]:
        """From this node up to the root."""
        return [self, *self.parent.path] if self.parent else [self]

    @property
    def root(self) -> "QuotaNode":
        return self.path[-1]

    @cached_property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    @cached_property
    def subtree_quota(self) -> Counter[FlavorResource]:
        amounts = Counter({pair: quota.nominal for pair, quota in self.quotas.items()})
        for child in self.children:
            for pair, amount in child.subtree_quota.items():
                amounts[pair] += amount - child.guaranteed[pair]
        return amounts

    @cached_property
    def guaranteed(self) -> Counter[FlavorResource]:
        return Counter(
            {
                pair: max(0, self.subtree_quota[pair] - quota.lending_limit)
                for pair, quota in self.quotas.items()
                if quota.lending_limit is not None
            }
        )

    def ceiling(self, pair: FlavorResource) -> int:
        """What would be available if nothing were used."""
        return _NOTHING_USED.available(self, pair)

    @cached_property
    def ceiling_by_resource(self) -> Counter[str]:
        ceilings: Counter[str] = Counter()
        for pair in self.root.subtree_quota:
            ceilings[split_flavor_resource(pair)[1]] += self.ceiling(pair)
        return ceilings


class Allocation(NamedTuple):
    """What one Workload takes, and from which ClusterQueue."""

    node: QuotaNode
    usage: Usage
    nodes: NodeRequest | Booking | None = None
    """The nodes that it asks for, or those that were chosen for it."""

    @property
    def hosts(self) -> set[str]:
        parts = self.nodes.parts if isinstance(self.nodes, Booking) else ()
        return {host for part in parts for host in part.hosts}


class QuotaUsage:
    """How much of its quota each node uses."""

    def __init__(self) -> None:
        self._used: dict[QuotaNode, Counter[FlavorResource]] = defaultdict(Counter)

    def fits(self, allocation: Allocation) -> bool:
        node, usage, _ = allocation
        return all(amount <= self.available(node, pair) for pair, amount in usage.items())

    def charge(self, allocation: Allocation) -> None:
        self._add(allocation, 1)

    def release(self, allocation: Allocation) -> None:
        self._add(allocation, -1)

    def _add(self, allocation: Allocation, sign: int) -> None:
        for pair, amount in allocation.usage.items():
            change = sign * amount
            for node in allocation.node.path:
                before, guaranteed = self._used[node][pair], node.guaranteed[pair]
                self._used[node][pair] = before + change
                change = max(0, before + change - guaranteed) - max(0, before - guaranteed)

    def _of(self, node: QuotaNode, pair: FlavorResource) -> int:
        return self._used[node][pair] if node in self._used else 0

    def unused(self, node: QuotaNode, pair: FlavorResource) -> int:
        """What is left of the subtree's own quota. It is negative for a node that borrows."""
        return node.subtree_quota[pair] - self._of(node, pair)

    def available(self, node: QuotaNode, pair: FlavorResource) -> int:
        if node.parent is None:
            return max(0, self.unused(node, pair))
        room = max(0, node.guaranteed[pair] - self._of(node, pair))
        room += self.available(node.parent, pair)
        limit = node.quotas.get(pair, _NO_QUOTA).borrowing_limit
        return room if limit is None else max(0, min(room, self.unused(node, pair) + limit))

    def borrowed(self, node: QuotaNode, pair: FlavorResource) -> int:
        return max(0, -self.unused(node, pair)) if node.parent else 0

    def borrows(self, node: QuotaNode, pairs: Iterable[FlavorResource]) -> bool:
        return any(self.borrowed(node, pair) for pair in pairs)

    def borrows_any(self, node: QuotaNode) -> bool:
        return self.borrows(node, self._used.get(node, ()))

    def borrowing_level(self, allocation: Allocation) -> int:
        """0 within the nominal quota, else the height of the lowest cohort that has enough."""
        home, usage, _ = allocation
        if home.parent is None:
            return 0
        self.charge(allocation)
        level = next(node.height for node in home.path if not self.borrows(node, usage))
        self.release(allocation)
        return level

    def share(self, node: QuotaNode) -> float:
        """The largest borrowed fraction of any resource, in thousandths, over the weight."""
        borrowed: Counter[str] = Counter()
        for pair in self._used[node]:
            if amount := self.borrowed(node, pair):
                borrowed[split_flavor_resource(pair)[1]] += amount
        if node.parent is None or not borrowed:
            return 0
        lendable = node.parent.ceiling_by_resource
        ratios = (
            1000 * amount / lendable[name] for name, amount in borrowed.items() if lendable[name]
        )
        return max(ratios, default=0) / node.weight if node.weight else math.inf

    def reported_share(self, node: QuotaNode) -> int:
        return int(min(self.share(node), LARGEST_AMOUNT))


_NOTHING_USED = QuotaUsage()
