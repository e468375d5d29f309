"""Keeps the quota that a preemption frees for the preemptor.

A nomination is charged beside its victims, so nobody else fits into the room that they leave.
Preemption is planned as if all who are already stopping had gone, so no room is made twice.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from operator import attrgetter

from shared.admission.candidates import Candidate
from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.consumption import Consumptions
from shared.admission.decisions import Decisions
from shared.admission.entries import Entry, Nomination, Rank, Reservation
from shared.admission.node_preemption import NodeSearch
from shared.admission.placement.demand import Booking
from shared.admission.placement.renewal import placed_again, standing_on, without_pods_of
from shared.admission.preemption import Preemption, Preemptor, Search, Victim
from shared.admission.quota import Allocation
from shared.admission.snapshot import Snapshot
from shared.api.kueue.workload_status import Admission


class Nominator:
    """The nominations in one cohort tree, and who could be preempted there."""

    def __init__(
        self,
        snapshot: Snapshot,
        queues: Sequence[ClusterQueueInfo],
        capacities: Capacities,
        decisions: Decisions,
        now: float,
    ) -> None:
        self._now = now
        self.consumptions = {
            queue: found for queue in queues if (found := Consumptions.of(snapshot, queue, now))
        }
        self._snapshot = snapshot
        self._queues = {queue.name: queue for queue in queues}
        self._capacities = capacities
        self._decisions = decisions
        self._nominees: dict[str, Candidate] = {}
        self._nominees_in: dict[ClusterQueueInfo, list[Candidate]] = defaultdict(list)
        self._earlier_holders: dict[str, Candidate] = {}
        self._new_holders: dict[ClusterQueueInfo, list[Candidate]] = defaultdict(list)
        self._stopping = self._holders(e for n in self._queues for e in snapshot.releasing.get(n))

    def __contains__(self, uid: str) -> bool:
        return uid in self._nominees

    def renew(self) -> Iterator[tuple[Entry, Nomination]]:
        """Charges each nomination that still holds, oldest first, and yields those that fit now."""
        nominated = [
            (entry, entry.nomination)
            for name in self._queues
            for entry in self._snapshot.nominated.get(name)
            if entry.nomination
        ]
        nominated.sort(key=lambda each: (each[1].reservation.since, each[0].uid))
        for entry, old in nominated:
            if (renewed := self._renewed(entry, old)) is None:
                self._decisions.nominations[entry.uid] = None
                continue
            new, fits_now = renewed
            if new != old:
                self._decisions.nominations[entry.uid] = new
            self._add_nominee(self._candidate(entry, new.reservation, running=False))
            if fits_now:
                yield entry, new

    def _renewed(self, entry: Entry, old: Nomination) -> tuple[Nomination, bool] | None:
        """With whether it fits now. None if it would not fit even with its victims gone."""
        snapshot, capacities = self._snapshot, self._capacities
        kept = snapshot.allocation(entry, old.reservation)
        if capacities.nodes:  # The snapshot counts its nodes, so that other trees leave them alone.
            capacities.nodes.release(kept)
        request = snapshot.evaluation(entry.class_id).request if entry.class_id else None
        if not (request and (chosen := request.choice_in(old.admission))):
            return None
        if (asked := request.of(entry).allocation(*chosen)) is None:
            return None
        reasons = {uid: reason for uid, reason in old.victims.items() if self._runs(uid)}
        victims = self._holders(map(snapshot.entries.get, reasons))
        if asked.nodes and not snapshot.knows_nodes:
            self._stopping |= victims
            return old, False
        placed = now = placed_again(capacities, kept, asked)
        if now is None:
            leaving = self._stopping | victims
            left = set(old.awaits).difference(snapshot.entries[uid].name for uid in leaving)
            with (
                capacities.released(_allocations(leaving.values())),
                without_pods_of(capacities.nodes, left),
            ):
                placed = placed_again(capacities, kept, asked)
        if placed is None:
            return None
        self._stopping |= {} if now else victims
        new = old.but(victims=reasons)
        if placed.nodes != kept.nodes:
            reservation = old.reservation.but(nodes=request.placements(chosen[0], placed))
            new = new.but(
                reservation=reservation, awaits=sorted({*old.awaits, *self._awaited(placed)})
            )
        return new, now is not None

    def _awaited(self, placed: Allocation) -> list[str]:
        room, booking = self._capacities.nodes, placed.nodes
        if not (room and isinstance(booking, Booking)):
            return []
        return standing_on(room, booking, _allocations(self._stopping.values()))

    def may_find_victims(self, queue: ClusterQueueInfo, priority: int) -> bool:
        """False only if `plan` would find nothing for this priority, nor for any lower."""
        preemptor, quota = Preemptor(queue, priority, 0, may_borrow=True), self._capacities.quota
        return any(
            self._in_reach(preemptor, each)
            and (self._stopping or each is queue or quota.borrows_any(each.node))
            for each in self._queues.values()
        )

    def plan(self, preemptor: Preemptor, allocation: Allocation) -> Preemption | None:
        queues = [queue for queue in self._queues.values() if self._in_reach(preemptor, queue)]
        if not queues:
            return None

        def candidates(queue: ClusterQueueInfo) -> Iterator[Candidate]:
            everyone = self._cheapest_first(queue, preemptor.reach(queue) or 0)
            exposed = (c for c in everyone if preemptor.may_wait or not c.protected_until)
            return (c for c in exposed if c.uid not in self._stopping and preemptor.outranks(c))

        capacities, settings = self._capacities, self._snapshot.settings
        fair = settings.preemption_strategies if settings.fair_sharing else ()
        with capacities.released(_allocations(self._stopping.values())):
            # Where only quota is lacking, it does not matter where the victims run.
            with_room = capacities.nodes and capacities.nodes.placed(allocation)
            if allocation.nodes and not with_room:
                search: Search = NodeSearch(preemptor, allocation, capacities, fair)
            else:
                search = Search(preemptor, allocation._replace(nodes=None), capacities, fair)
            victims = search.victims(queues, candidates)
            if victims is None:
                return None
            if not victims and not any(map(preemptor.outranks, self._stopping.values())):
                return None  # It has no more right to the room they leave than others who wait.
            with capacities.released(victim.candidate.allocation for victim in victims):
                placed = capacities.place(allocation) or with_room or allocation
                return Preemption(victims, capacities.quota.borrowing_level(allocation), placed)

    def protection_ends(self, preemptor: Preemptor) -> float | None:
        """The next time at which a min-runtime ends for a Workload that it outranks."""
        ends = (
            holder.protected_until
            for queue in self._queues.values()
            if queue.min_runtime and self._in_reach(preemptor, queue)
            for holder in self._cheapest_first(queue, preemptor.reach(queue) or 0)
            if holder.protected_until and preemptor.outranks(holder)
        )
        return min(ends, default=None)

    def nominate(
        self,
        entry: Entry,
        admission: Admission,
        reservation: Reservation,
        victims: Sequence[Victim],
    ) -> Nomination:
        reasons: dict[str, str] = {}
        inherited: list[str] = []
        nominations = self._decisions.nominations
        for victim, reason in victims:
            if victim.running:
                reasons[victim.uid] = reason
                self._stopping[victim.uid] = victim
                continue
            # A nominee loses its nomination, and the new one counts on the same victims.
            lost = nominations.get(victim.uid) or self._snapshot.entries[victim.uid].nomination
            reasons |= lost.victims if lost else {}
            inherited += lost.awaits if lost else []
            nominations[victim.uid] = None
            self.end(victim.uid)
        nominee = self._candidate(entry, reservation, running=False)
        awaits = sorted({*inherited, *self._awaited(nominee.allocation)})
        nomination = Nomination(
            admission=admission, reservation=reservation, victims=reasons, awaits=awaits
        )
        nominations[entry.uid] = nomination
        self._add_nominee(nominee)
        return nomination

    def end(self, uid: str) -> None:
        nominee = self._nominees.pop(uid)
        self._nominees_in[nominee.queue].remove(nominee)
        self._capacities.release(nominee.allocation)

    def add_holder(self, entry: Entry, reservation: Reservation) -> None:
        """Charges a Workload that was just admitted. A later decision may still preempt it."""
        holder = self._candidate(entry, reservation)
        self._new_holders[holder.queue].append(holder)
        self._capacities.charge(holder.allocation)

    def has_one_ahead(self, queue: ClusterQueueInfo, rank: Rank) -> bool:
        entries = self._snapshot.entries
        return any(entries[nominee.uid].rank < rank for nominee in self._nominees_in[queue])

    def _add_nominee(self, nominee: Candidate) -> None:
        self._nominees[nominee.uid] = nominee
        self._nominees_in[nominee.queue].append(nominee)
        self._capacities.charge(nominee.allocation)

    def _runs(self, uid: str) -> bool:
        entry = self._snapshot.entries.get(uid)
        reservation = entry and entry.reservation
        return bool(reservation and reservation.queue in self._queues and not reservation.releasing)

    def _in_reach(self, preemptor: Preemptor, queue: ClusterQueueInfo) -> bool:
        """A quick test that saves going through the holders of a queue in which all are safe."""
        if (reach := preemptor.reach(queue)) is None:
            return False
        if (lowest := self._snapshot.holders.last(queue.name)) and lowest.priority <= reach:
            return True
        others = self._new_holders[queue] + self._nominees_in[queue]
        return any(each.priority <= reach for each in others)

    def _cheapest_first(self, queue: ClusterQueueInfo, reach: float) -> Iterator[Candidate]:
        """Its holders and nominees. It reads the earlier holders only as far as it is asked to, and
        none above the priority `reach`."""
        holders = self._snapshot.cheapest_holders.each(queue.name)
        earlier = self._as_candidates(takewhile(lambda entry: entry.priority <= reach, holders))
        cost = attrgetter("cost")
        others = sorted(self._new_holders[queue] + self._nominees_in[queue], key=cost)
        in_order = sorted(earlier, key=cost) if queue.min_runtime else earlier
        return heapq.merge(in_order, others, key=cost)

    def _as_candidates(self, holders: Iterable[Entry]) -> Iterator[Candidate]:
        """A search tells candidates apart by identity, so each is made only once."""
        made = self._earlier_holders
        for entry in holders:
            if entry.uid not in made:
                made.update(self._holders([entry]))
            if entry.uid in made:
                yield made[entry.uid]

    def _holders(self, entries: Iterable[Entry | None]) -> dict[str, Candidate]:
        return {
            entry.uid: self._candidate(entry, entry.reservation)
            for entry in entries
            if entry and entry.reservation and not entry.reservation.outside
        }

    def _candidate(self, entry: Entry, held: Reservation, *, running: bool = True) -> Candidate:
        queue = self._queues[held.queue]
        allocation = self._snapshot.allocation(entry, held)
        ends = (held.admitted_at or held.since) + queue.min_runtime
        consumptions = self.consumptions.get(queue)
        return Candidate(
            *(entry.uid, queue, entry.priority, entry.queued_at, held.since, allocation, running),
            protected_until=ends if running and queue.min_runtime and ends > self._now else 0,
            used=consumptions.score(entry.local_queue) if consumptions else 0,
            owner=entry.owner,
            part=entry.part,
        )


def _allocations(candidates: Iterable[Candidate]) -> Iterator[Allocation]:
    return (candidate.allocation for candidate in candidates)
