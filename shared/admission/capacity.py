"""What a Workload must fit into.

Quota is the only capacity so far, and nodes will stand beside it. The scheduler and preemption ask
whether something fits through `Capacities` alone, so they are written once for all of them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

from shared.admission.quota import Allocation, QuotaUsage


class Capacity(Protocol):
    def fits(self, allocation: Allocation) -> bool: ...

    def charge(self, allocation: Allocation) -> None: ...

    def release(self, allocation: Allocation) -> None: ...


class Capacities:
    """A working copy: one call of `schedule` charges it, and then throws it away."""

    def __init__(self, quota: QuotaUsage, *others: Capacity) -> None:
        self.quota = quota
        self._all = (quota, *others)

    def within(self, further: Capacity) -> "Capacities":
        """The same working copy, and one more capacity, which is asked only if the rest fit."""
        return Capacities(self.quota, *self._all[1:], further)

    def fits(self, allocation: Allocation) -> bool:
        return all(capacity.fits(allocation) for capacity in self._all)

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
