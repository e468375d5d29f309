"""A backfill reservation, and what it leaves for other Workloads to use."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field

from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.entries import Entry
from shared.admission.flavors import Assignment
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import Allocation, QuotaUsage


@dataclass(frozen=True)
class BackfillReservation:
    entry: Entry
    queue: ClusterQueueInfo
    at: float | None
    """None if it waits for work that has no time limit."""
    future: Capacities
    borrows: bool
    hosts: Set[str]

    def is_after(self, end: float | None) -> bool:
        return end is not None and self.at is not None and end <= self.at


@dataclass
class Spare:
    """A further capacity for one Workload: what the reservations leave to it."""

    own: Sequence[BackfillReservation]
    others: Sequence[BackfillReservation]
    """Those of other queues. They never keep a queue from its own quota, only from borrowing."""
    on_nodes: Sequence[BackfillReservation]
    """These keep their nodes from every queue. Otherwise no rack might ever be empty."""
    end: float | None
    quota: QuotaUsage
    refused_by: list[BackfillReservation] = field(default_factory=list)

    def fits(self, allocation: Allocation) -> bool:
        level = self.quota.borrowing_level(allocation) if self.others else 0
        return self._allows(allocation, level, self.end)

    def fits_later(self, allocation: Allocation, level: int) -> bool:
        """For a preemptor. It starts when its victims have stopped, so its end is not known."""
        return self._allows(allocation, level, None)

    def rooms(self) -> list[NodeRoom]:
        kept = (each for each in (*self.own, *self.on_nodes) if not each.is_after(self.end))
        return [each.future.nodes for each in kept if each.future.nodes]

    def passes(self, assignment: Assignment) -> str:
        """The Workload that it would delay if it did not end in time."""
        delayed = self._delayed(assignment.allocation, assignment.level, None)
        return delayed.entry.title if delayed else ""

    def _allows(self, allocation: Allocation, level: int, end: float | None) -> bool:
        if delayed := self._delayed(allocation, level, end):
            self.refused_by.append(delayed)
        return delayed is None

    def _delayed(
        self, allocation: Allocation, level: int, end: float | None
    ) -> BackfillReservation | None:
        for each in (*self.own, *self.others) if level else self.own:
            if not (each.is_after(end) or each.future.fits(allocation)):
                return each
        for each in self.on_nodes:
            if each.is_after(end) or each.hosts.isdisjoint(allocation.hosts):
                continue
            if not each.future.fits(allocation._replace(usage={})):
                return each
        return None

    def charge(self, allocation: Allocation) -> None:
        """Only `Backfill.charge` changes the spare, once a decision is made."""

    release = charge
