"""Backfill: keeps room for the first Workload that does not fit, and lets others pass it safely.

The reservation is a second copy of the capacities, as they will be when that Workload can start,
with the Workload charged. Another may start only if it will have ended by then, or if it also fits
that copy. Nothing stores a reservation, as each call of `schedule` finds it again.

A reservation's time does not depend on the present time, even when a holder is overdue. So waiting
only ever makes passing harder, and backfill needs no timer.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.decisions import Decisions
from shared.admission.entries import Entry, Reservation
from shared.admission.flavors import Assignment, assign
from shared.admission.placement.room import NodeRoom
from shared.admission.quota import Allocation, QuotaUsage
from shared.admission.quota_request import QuotaRequest
from shared.admission.snapshot import Snapshot
from shared.admission.spare import BackfillReservation, Spare


class _Holder(NamedTuple):
    entry: Entry
    since: float
    end: float
    """Infinite without a time limit."""
    allocation: Allocation


class Backfill:
    """The reservations in one cohort tree. Each ClusterQueue that backfills has at most one."""

    def __init__(
        self,
        snapshot: Snapshot,
        queues: Sequence[ClusterQueueInfo],
        decisions: Decisions,
        now: float,
        nodes: NodeRoom | None,
        on_nodes: list[BackfillReservation],
    ) -> None:
        """`on_nodes` gathers the reservations that keep nodes, from all trees."""
        self._nodes = nodes
        self._on_nodes = on_nodes
        self._snapshot = snapshot
        self._queues = queues
        self._decisions = decisions
        self._now = now
        self.reservations: dict[ClusterQueueInfo, BackfillReservation] = {}

    def note_misfit(
        self, entry: Entry, request: QuotaRequest, spare: Spare | None
    ) -> Callable[[Entry], bool] | None:
        """For a Workload that cannot start. Returns a test for those of its equivalence class that
        may start all the same, as their time limits are shorter."""
        queue, delayed = request.queue, list(spare.refused_by) if spare else []
        latest = max([0, *(each.at or 0 for each in delayed)])
        if queue.backfills and queue not in self.reservations:
            self._reserve(entry, request, not_before=latest)
        if not delayed:
            return None
        assert entry.class_id
        self._decisions.held_back[entry.class_id] = delayed[0].entry.uid
        if latest <= self._now or queue.spec.check_rules:
            return None
        longest = latest - int(self._now)
        return lambda each: each.time_limit is not None and each.time_limit <= longest

    def _reserve(self, entry: Entry, request: QuotaRequest, not_before: float) -> None:
        """Does nothing for a Workload that would not fit even if nothing else ran. `not_before` is
        the time of another queue's reservation, if that is what it waits for."""
        future, decided = self._snapshot.capacities(self._queues), list(self._decided())
        future.charge(*(holder.allocation for holder in decided))
        # All that was decided, in any tree, is already charged to the nodes.
        future.nodes = self._nodes.narrowed() if self._nodes and request.placing else None
        departures = _Departures(request, future)
        holders = [*self._holders(), *decided, *(self._neighbours() if future.nodes else ())]
        at: float | None = None
        if found := departures.fewest(_by_end(holders)):
            at = max([not_before, *(holder.end for holder in departures.gone)])
        elif not (found := departures.fewest(_by_age(holders))):
            return
        future.charge(found.allocation)
        queue = request.queue
        hosts = found.allocation.hosts
        self.reservations[queue] = BackfillReservation(
            entry, queue, at, future, bool(found.level), hosts
        )
        self._decisions.reserved_for[entry.uid] = at
        if hosts:
            self._on_nodes.append(self.reservations[queue])

    def spare_for(self, entry: Entry, queue: ClusterQueueInfo, quota: QuotaUsage) -> Spare | None:
        if not (self.reservations or self._on_nodes):
            return None
        everyone = self.reservations.values()
        own = [each for each in everyone if each.queue is queue]
        others = [e for e in everyone if e.queue is not queue and self._goes_before(e, entry)]
        on_nodes = [each for each in self._on_nodes if each.entry.priority >= entry.priority]
        return Spare(own, others, on_nodes, self.end_of(entry, queue), quota)

    def end_of(self, entry: Entry, queue: ClusterQueueInfo) -> float | None:
        """If it got quota now. Admission checks may take any time before its limit counts."""
        return None if queue.spec.check_rules else entry.end_if_started(self._now)

    def charge(self, allocation: Allocation, end: float | None) -> None:
        """Takes what has just been given away out of each reservation's spare."""
        for reservation in self.reservations.values():
            if not reservation.is_after(end):
                reservation.future.charge(allocation)
        for reservation in self._on_nodes:
            if reservation.queue not in self.reservations and not reservation.is_after(end):
                reservation.future.charge(allocation._replace(usage={}))

    def _goes_before(self, reservation: BackfillReservation, borrower: Entry) -> bool:
        """This is the cohort's order. Shares at a later time are not known, so with fair sharing
        one borrower keeps nothing from another."""
        if not reservation.borrows:
            return True
        return not self._snapshot.settings.fair_sharing and reservation.entry.rank < borrower.rank

    def _holders(self) -> Iterator[_Holder]:
        for queue in self._queues:
            for entry in self._snapshot.holders.get(queue.name):
                if held := entry.reservation:
                    yield self._holder(entry, held, 0 if held.releasing else held.ends_at)

    def _neighbours(self) -> Iterator[_Holder]:
        """The Workloads of other trees that stand on nodes. They free no quota here."""
        ours = {queue.name for queue in self._queues}
        for entry in self._snapshot.placed.all():
            held = entry.reservation
            if held and held.queue not in ours and held.queue in self._snapshot.config.queues:
                holder = self._holder(entry, held, 0 if held.releasing else held.ends_at)
                yield holder._replace(allocation=holder.allocation._replace(usage={}))

    def _decided(self) -> Iterator[_Holder]:
        """What is charged beside the snapshot's holders: new admissions, and all nominations."""
        snapshot, decisions = self._snapshot, self._decisions
        nominated = (
            entry for queue in self._queues for entry in snapshot.nominated.get(queue.name)
        )
        decided = {e.uid: e.nomination for e in nominated} | decisions.nominations
        for uid, each in (decided | decisions.admissions).items():
            queue = snapshot.config.queues.get(each.reservation.queue) if each else None
            if each and queue and queue.node.root is self._queues[0].node.root:
                entry = snapshot.entries[uid]
                yield self._holder(entry, each.reservation, self.end_of(entry, queue))

    def _holder(self, entry: Entry, held: Reservation, end: float | None) -> _Holder:
        allocation = self._snapshot.allocation(entry, held)
        return _Holder(entry, held.since, math.inf if end is None else end, allocation)


class _Departures:
    """Lets holders leave a copy of the capacities, until a request fits there."""

    def __init__(self, request: QuotaRequest, future: Capacities) -> None:
        self._request = request
        self._future = future
        self._groups: Sequence[Sequence[_Holder]] = ()
        self._count = 0

    @property
    def gone(self) -> list[_Holder]:
        return [holder for group in self._groups[: self._count] for holder in group]

    def fewest(self, groups: Sequence[Sequence[_Holder]]) -> Assignment | None:
        """The groups leave in order. It bisects, as placing a gang on nodes is costly."""
        self._move_to(0)
        self._groups, counts = groups, range(len(groups) + 1)
        count = bisect_left(counts, True, key=lambda count: bool(self._assign_after(count)))
        return self._assign_after(count) if count in counts else None

    def _assign_after(self, count: int) -> Assignment | None:
        self._move_to(count)
        if not self._request.has_room(self._future.quota):
            return None
        return assign(self._request, self._future, lambda _: None)

    def _move_to(self, count: int) -> None:
        for group in self._groups[self._count : count]:
            self._future.release(*(holder.allocation for holder in group))
        for group in self._groups[count : self._count]:
            self._future.charge(*(holder.allocation for holder in group))
        self._count = count


def _by_end(holders: Sequence[_Holder]) -> list[list[_Holder]]:
    groups: dict[float, list[_Holder]] = {}
    for holder in holders:
        groups.setdefault(holder.end, []).append(holder)
    return [groups[end] for end in sorted(groups) if end < math.inf]


def _by_age(holders: Sequence[_Holder]) -> list[list[_Holder]]:
    """For a reservation without a date. Those who have passed it come last, whatever their limits,
    so they stay charged to its spare, and it never comes to wait for them."""
    return [[each] for each in sorted(holders, key=lambda h: (int(h.since), h.entry.rank))]
