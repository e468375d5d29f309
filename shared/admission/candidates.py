"""The Workloads that a preemptor could evict, and the order in which they are tried."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Self

from shared.admission.config import ClusterQueueInfo
from shared.admission.quota import Allocation, QuotaNode


@dataclass(frozen=True, eq=False)
class Candidate:
    uid: str
    queue: ClusterQueueInfo
    priority: int
    queued_at: int
    since: float
    allocation: Allocation
    running: bool = True
    """False for a nominee, which loses no work if its quota is taken away."""
    protected_until: float = 0
    """When its queue's min-runtime ends for it, if that is still to come."""
    used: float = 0
    """Its LocalQueue's score, where its queue admits by usage."""
    owner: str = ""
    part: int = 0

    @property
    def cost(self) -> tuple[float, bool, int, float, int, int, str]:
        """Of evicting it. Candidates are tried from the cheapest up."""
        age = -self.since, -self.queued_at, -self.part
        return self.protected_until, self.running, self.priority, *age, self.uid


@dataclass(frozen=True)
class Group:
    """Candidates in an order. Each queue's are read only as far as a search needs them."""

    nodes: Sequence[QuotaNode]
    read: Callable[[QuotaNode], Iterable[Candidate]]
    position: Callable[[Candidate], Any] = attrgetter("cost")
    spared: Set[Candidate] = frozenset()

    @classmethod
    def of(cls, ordered: Sequence[Candidate]) -> Self:
        by_node: dict[QuotaNode, list[Candidate]] = {}
        for each in ordered:
            by_node.setdefault(each.queue.node, []).append(each)
        positions = {each: position for position, each in enumerate(ordered)}
        return cls(list(by_node), by_node.__getitem__, positions.__getitem__)

    def at(self, node: QuotaNode) -> Iterator[Candidate]:
        return (each for each in self.read(node) if each not in self.spared)

    def merged(self, nodes: Iterable[QuotaNode]) -> Iterator[Candidate]:
        return heapq.merge(*map(self.at, nodes), key=self.position)


def cheapest_first(candidates: Sequence[Candidate]) -> list[Candidate]:
    """In a queue that admits by usage, the LocalQueue that has used most goes first. Scores do not
    compare between queues, so each queue keeps the places that its candidates have by cost."""
    by_cost = sorted(candidates, key=lambda each: each.cost)
    if not any(each.used for each in candidates):
        return by_cost
    by_queue: dict[ClusterQueueInfo, deque[Candidate]] = {}
    for each in sorted(by_cost, key=lambda each: (each.protected_until, each.running, -each.used)):
        by_queue.setdefault(each.queue, deque()).append(each)
    return [by_queue[each.queue].popleft() for each in by_cost]
