"""Keeps the quota that a preemption frees for the preemptor.

A *claim* is charged to the tree beside its victims, so nobody else fits into the room that they
leave. Preemption is planned in the *future*: the tree as it will be once all who are leaving have
left. So no room is made twice.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property

from shared.api.kueue.workload_status import Admission
from workers.controllers.admission.demand import Judgement
from workers.controllers.admission.flavors import Eviction
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.preemption import Holder, Preemptor, Search, Victim
from workers.controllers.admission.queues import Queue
from workers.controllers.admission.records import Entry, Holding, Promise
from workers.controllers.admission.tree import Usage


class Claims:
    """The claims in one tree, and who could be preempted there."""

    def __init__(self, ledger: Ledger, queues: Sequence[Queue], fair: bool) -> None:
        self._ledger = ledger
        self._queues = {queue.name: queue for queue in queues}
        self._fair = fair
        self._holders: dict[Queue, list[Holder]] = {}
        self._standing: dict[str, Holder] = {}

    def renew(self, judgements: Mapping[str, Judgement]) -> Iterator[tuple[Entry, Promise]]:
        """Charges each claim that still holds, oldest first, and yields those that fit now."""
        claimants = [
            (entry, entry.claim)
            for entry in self._ledger.claimants()
            if entry.claim and entry.claim.holding.queue in self._queues
        ]
        for entry, claim in claimants:
            claim = claim.but(victims={u: r for u, r in claim.victims.items() if self._stays(u)})
            judgement = judgements.get(entry.line or "")
            demand = judgement and judgement.demand
            if not demand or not demand.allows(claim.admission):
                self._withdraw(entry.uid)
                continue
            node, usage = demand.queue.node, claim.holding.usage
            fits_now = node.fits(usage)
            doomed = {} if fits_now else self._as_holders(self._victims_of(claim))
            with self._without(self._leaving | doomed):
                fits_later = node.fits(usage)
            if not fits_later:  # The quota was lowered, or a victim is no longer to go.
                self._withdraw(entry.uid)
                continue
            self._leaving.update(doomed)
            self._ledger.update(entry.uid, promise=claim)
            self._stand(entry, claim.holding)
            if fits_now:
                yield entry, claim

    def fulfil(self, uid: str) -> None:
        """The claim's charge gives way to that of an assumption."""
        holder = self._standing.pop(uid)
        holder.queue.node.charge(holder.usage, -1)

    def ranks_in(self, queue: Queue) -> list[tuple[int, str]]:
        """Where the queue's claimants stand in its order."""
        entries = self._ledger.entries.get_many([each.uid for each in self._claims_in(queue)])
        return [(-entry.priority, entry.place) for entry in entries]

    def _claims_in(self, queue: Queue) -> list[Holder]:
        return [holder for holder in self._standing.values() if holder.queue is queue]

    def note_admitted(self, queue: Queue) -> None:
        self._holders.pop(queue, None)

    def make_room(self, preemptor: Preemptor, usage: Usage) -> Eviction | None:
        if not any(self._has_candidates(preemptor, queue) for queue in self._queues.values()):
            return None

        def candidates(queue: Queue) -> list[Holder]:
            if not self._has_candidates(preemptor, queue):
                return []
            everyone = (*self._holders_in(queue), *self._claims_in(queue))
            return [h for h in everyone if h.uid not in self._leaving and preemptor.outranks(h)]

        with self._without(self._leaving):
            victims = Search(preemptor, usage, self._fair).victims(
                list(self._queues.values()), candidates
            )
            if victims is None:
                return None
            if not victims and not any(map(preemptor.outranks, self._leaving.values())):
                return None  # It has no more right to that room than the others who wait.
            with self._without({victim.holder.uid: victim.holder for victim in victims}):
                return Eviction(victims, preemptor.queue.node.borrowing_level(usage))

    def make(
        self, entry: Entry, admission: Admission, holding: Holding, victims: Sequence[Victim]
    ) -> Promise:
        doomed: dict[str, str] = {}
        for holder, reason in victims:
            if holder.running:
                doomed[holder.uid] = reason
                self._leaving[holder.uid] = holder
                self._ledger.update(holder.uid, due=0)
                continue
            loser = self._ledger.entries.get(holder.uid)
            if loser and loser.claim:
                doomed |= loser.claim.victims  # The new claim counts on their leaving.
            self.fulfil(holder.uid)
            self._withdraw(holder.uid)
        claim = Promise(admission=admission, holding=holding, victims=doomed)
        self._ledger.update(entry.uid, promise=claim, due=0)
        self._stand(entry, holding)
        return claim

    def _stand(self, entry: Entry, holding: Holding) -> None:
        holder = self._standing[entry.uid] = self._as_holder(entry, holding, running=False)
        holder.queue.node.charge(holder.usage)

    def _withdraw(self, uid: str) -> None:
        self._ledger.update(uid, promise=None, untold=True)

    def _stays(self, uid: str) -> bool:
        entry = self._ledger.entries.get(uid)
        holding = entry and entry.holding
        return bool(holding and holding.queue in self._queues and not holding.leaving)

    def _victims_of(self, claim: Promise) -> list[Entry]:
        return self._ledger.entries.get_many(list(claim.victims))

    def _has_candidates(self, preemptor: Preemptor, queue: Queue) -> bool:
        """Spares reading the holders of a queue in which all are out of reach."""
        if (reach := preemptor.reach(queue)) is None:
            return False
        priorities = [*map(int, self._ledger.tally(queue.name).priorities)]
        priorities += [holder.priority for holder in self._claims_in(queue)]
        return any(priority <= reach for priority in priorities)

    def _holders_in(self, queue: Queue) -> list[Holder]:
        if queue not in self._holders:
            self._holders[queue] = list(self._as_holders(self._ledger.holders(queue.name)).values())
        return self._holders[queue]

    @cached_property
    def _leaving(self) -> dict[str, Holder]:
        return self._as_holders(self._ledger.leaving())

    def _as_holders(self, entries: Sequence[Entry]) -> dict[str, Holder]:
        return {
            entry.uid: self._as_holder(entry, entry.holding)
            for entry in entries
            if entry.holding and entry.holding.queue in self._queues and not entry.holding.outside
        }

    def _as_holder(self, entry: Entry, holding: Holding, *, running: bool = True) -> Holder:
        queue = self._queues[holding.queue]
        return Holder(
            entry.uid, queue, entry.priority, entry.queued_at, holding.since, holding.usage, running
        )

    @contextmanager
    def _without(self, holders: Mapping[str, Holder]) -> Iterator[None]:
        with ExitStack() as gone:
            for holder in holders.values():
                gone.enter_context(holder.queue.node.supposing(holder.usage, -1))
            yield
