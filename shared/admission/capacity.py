"""What a Workload must fit into.

That is quota and, for a flavor with a Topology, room on nodes. The scheduler, preemption and
backfill ask whether something fits through `Capacities` alone, so they are written once for both.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from shared.admission.placement.demand import NodeRequest
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import Allocation, QuotaUsage


class Capacity(Protocol):
    def fits(self, allocation: Allocation) -> bool: ...

    def charge(self, allocation: Allocation) -> None: ...

    def release(self, allocation: Allocation) -> None: ...


class Capacities:
    """A working copy: one call of `schedule` charges it, and then throws it away."""

    def __init__(self, quota: QuotaUsage, *others: Capacity, nodes: NodeRoom | None = None) -> None:
        self.quota = quota
        self.nodes = nodes
        """All cohort trees share it. None if no flavor has a Topology."""
        self._others = others
        self._spare_nodes: Callable[[], list[NodeRoom]] = list

    def within(self, further: Capacity, spare_nodes: Callable[[], list[NodeRoom]]) -> "Capacities":
        """The same working copy, and one more capacity, which is asked only if the rest fit.
        `spare_nodes` gives the rooms into which that capacity needs a placement to fit."""
        capacities = Capacities(self.quota, *self._others, further, nodes=self.nodes)
        capacities._spare_nodes = spare_nodes
        return capacities

    @property
    def _all(self) -> tuple[Capacity, ...]:
        return (self.quota, *filter(None, [self.nodes]), *self._others)

    def fits(self, allocation: Allocation) -> bool:
        return self.place(allocation) is not None

    def place(self, allocation: Allocation) -> Allocation | None:
        """The allocation, with nodes chosen if it asks for any. None if it does not fit."""
        if not isinstance(request := allocation.nodes, NodeRequest):
            return allocation if all(each.fits(allocation) for each in self._all) else None
        if not (self.nodes and self.quota.fits(allocation)):
            return None
        if (booking := self.nodes.place(request)) is None:
            return None
        if placed := self._if_others_fit(allocation._replace(nodes=booking)):
            return placed
        spare = self._spare_nodes()
        booking = self.nodes.narrowed(*spare).place(request) if spare else None
        return self._if_others_fit(allocation._replace(nodes=booking)) if booking else None

    def _if_others_fit(self, allocation: Allocation) -> Allocation | None:
        return allocation if all(each.fits(allocation) for each in self._others) else None

    def charge(self, *allocations: Allocation) -> None:
        for allocation in allocations:
            for capacity in self._all:
                capacity.charge(allocation)

    def release(self, *allocations: Allocation) -> None:
        for allocation in allocations:
            for capacity in self._all:
                capacity.release(allocation)

    @contextmanager
    def charged(self, allocation: Allocation) -> Iterator[None]:
        self.charge(allocation)
        yield
        self.release(allocation)

    @contextmanager
    def released(self, allocations: Iterable[Allocation]) -> Iterator[None]:
        gone = list(allocations)
        self.release(*gone)
        yield
        self.charge(*gone)
