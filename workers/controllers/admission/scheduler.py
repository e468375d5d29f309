"""Hands out one tree's quota: to claims first, then to the queues' heads, one at a time."""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from shared.api.kueue.workload_status import Admission
from workers.controllers.admission.claims import Claims
from workers.controllers.admission.demand import Demand, Judgement
from workers.controllers.admission.flavors import Assignment, Eviction, assign
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.preemption import Preemptor
from workers.controllers.admission.queues import Queue, has_finalizer
from workers.controllers.admission.records import Entry, Holding, Promise
from workers.controllers.admission.tree import Node, Pair, Usage

Rank = tuple[int, str]
"""Lower goes first: the priority negated, then the place."""


@dataclass
class Allowance:
    """How much more this turn may promise. All promises must fit into one ConfigMap."""

    count: int
    assumed_bytes: int = 300_000
    claimed_bytes: int = 300_000

    def deduct(self, promise: Promise) -> None:
        size = len(promise.admission.model_dump_json(exclude_defaults=True)) + 500
        if promise.version:
            self.assumed_bytes -= size
        else:
            self.claimed_bytes -= size

    @property
    def is_spent(self) -> bool:
        return self.count <= 0 or self.assumed_bytes <= 0


@dataclass(frozen=True)
class _Offer:
    """What the first Workload in a queue that can be served would get."""

    line: str
    rank: Rank
    demand: Demand
    assignment: Assignment


class Scheduler:
    def __init__(
        self,
        ledger: Ledger,
        lines: Mapping[Queue, Mapping[str, Judgement]],
        allowance: Allowance,
        *,
        fair: bool,
        now: float,
    ) -> None:
        """`lines` has every queue of the tree."""
        self._ledger = ledger
        self._allowance = allowance
        self._fair = fair
        self._now = now
        self._queues = {queue.name: queue for queue in lines}
        self._judgements = {
            line: each for judged in lines.values() for line, each in judged.items()
        }
        self._lines = lines
        self._claims = Claims(ledger, list(lines), fair)
        self._heads: dict[Queue, list[tuple[Rank, str]]] = {}
        self._withheld: list[tuple[Node, Usage]] = []
        self._unfinished = False

    def run(self) -> bool:
        """Records its promises in the ledger. False if it had to stop before it was done."""
        for queue in self._lines:
            queue.node.charge(self._ledger.tally(queue.name).reserved)
        for entry, claim in self._claims.renew(self._judgements):
            if self._allowance.is_spent or not has_finalizer(self._queues[claim.holding.queue].obj):
                self._unfinished = True
                continue
            self._claims.fulfil(entry.uid)
            self._assume(entry, claim.admission, claim.holding.but(since=self._now))
        self._ledger.load_heads(list(self._judgements))
        for queue, judged in self._lines.items():
            # Without its finalizer, a queue could vanish under what it admits.
            if has_finalizer(queue.obj):
                self._heads[queue] = []
                for line, judgement in judged.items():
                    if judgement.demand and judgement.demand.shape.is_running:
                        self._charge_running(line, judgement.demand)
                    else:
                        self._line_up(queue, line)
        self._serve_heads()
        return not self._unfinished

    def _charge_running(self, line: str, demand: Demand) -> None:
        """These pods use what they use. Beyond the quota, the queue admits nothing for a while."""
        queue, counts = demand.queue, demand.counts
        while self._ledger.head(line):
            if self._allowance.is_spent:
                self._unfinished = True
                return
            fitting = demand.search(counts, queue.node.available)
            choice = fitting or [slot.flavors[0] for slot in demand.slots]
            holding = Holding(queue=queue.name, usage=demand.usage(choice, counts), since=self._now)
            self._assume(self._ledger.first_in(line), demand.admission(choice, counts), holding)

    def _serve_heads(self) -> None:
        # Each promise may spoil the other offers, so one that wins when stale is made again.
        offers = {queue: offer for queue in self._heads if (offer := self._offer(queue))}
        fresh = set(offers)
        while offers:
            best = self._first(list(offers.values()))
            queue = best.demand.queue
            if queue in fresh:
                if self._allowance.is_spent:
                    self._unfinished = True
                    return
                if best.assignment.level and self._withheld:
                    self._charge_withheld()
                else:
                    self._accept(best)
                fresh.clear()
            del offers[queue]
            if offer := self._offer(queue):
                offers[queue] = offer
            fresh.add(queue)

    def _line_up(self, queue: Queue, line: str) -> None:
        judgement = self._judgements[line]
        if judgement.keeps_its_place and (place := self._ledger.head(line)):
            heapq.heappush(self._heads[queue], ((-judgement.priority, place), line))

    def _offer(self, queue: Queue) -> _Offer | None:
        """Drops the lines that cannot be served: nothing in this turn frees quota for them."""
        heads, strict = self._heads[queue], queue.spec.queueing_strategy == "StrictFIFO"
        while heads:
            rank, line = heads[0]
            if strict and any(ahead < rank for ahead in self._claims.ranks_in(queue)):
                break
            demand = self._judgements[line].demand
            if demand and (assignment := self._assign(demand, rank)):
                return _Offer(line, rank, demand, assignment)
            if strict:
                self._withhold(demand)
                break
            heapq.heappop(heads)
        heads.clear()
        return None

    def _assign(self, demand: Demand, rank: Rank) -> Assignment | None:
        shape, queued_at = demand.shape, int(rank[1].partition(" ")[0])
        preemptor = Preemptor(demand.queue, shape.priority, queued_at, shape.may_preempt_to_borrow)

        @cache
        def make_room(usage: frozenset[tuple[Pair, int]]) -> Eviction | None:
            if not shape.may_preempt:
                return None
            eviction = self._claims.make_room(preemptor, dict(sorted(usage)))
            if eviction and self._allowance.claimed_bytes <= 0:
                self._unfinished = True
                return None
            return eviction

        return assign(demand, lambda usage: make_room(frozenset(usage.items())))

    def _withhold(self, demand: Demand | None) -> None:
        """A strict head that waits for its own quota, and could not take it back, must not see it
        lent out bit by bit."""
        if demand is None or demand.queue.spec.preemption.reclaim_within_cohort == "Any":
            return
        node, counts = demand.queue.node, demand.least_counts
        if (choice := demand.search(counts, node.pool.__getitem__)) is not None:
            usage = demand.usage(choice, counts)
            unused = {pair: max(0, node.pool[pair] - node.usage[pair]) for pair in usage}
            self._withheld.append((node, {p: min(usage[p], unused[p]) for p in usage}))

    def _charge_withheld(self) -> None:
        while self._withheld:
            node, usage = self._withheld.pop()
            node.charge(usage)

    def _first(self, offers: Sequence[_Offer]) -> _Offer:
        if not self._fair:
            return min(offers, key=lambda offer: (offer.assignment.level, offer.rank))
        root = offers[0].demand.queue.node.root
        winner = _fairest(root, {offer.demand.queue.node: offer for offer in offers})
        assert winner is not None
        return winner

    def _accept(self, offer: _Offer) -> None:
        queue, assignment = offer.demand.queue, offer.assignment
        entry = self._ledger.first_in(offer.line)
        admission = offer.demand.admission(assignment.choice, assignment.counts)
        holding = Holding(queue=queue.name, usage=dict(assignment.usage), since=self._now)
        if assignment.victims is None:
            self._assume(entry, admission, holding)
        else:
            self._allowance.count -= 1
            self._allowance.deduct(self._claims.make(entry, admission, holding, assignment.victims))
            if not all(victim.holder.running for victim in assignment.victims):
                # Those who lost their claims are back in line, so the order must be read again.
                self._unfinished, self._allowance.count = True, 0
        heapq.heappop(self._heads[queue])
        self._line_up(queue, offer.line)

    def _assume(self, entry: Entry, admission: Admission, holding: Holding) -> None:
        queue = self._queues[holding.queue]
        promise = Promise(admission=admission, holding=holding, version=entry.version)
        self._ledger.update(entry.uid, promise=promise, due=0, untold=False)
        self._allowance.count -= 1
        self._allowance.deduct(promise)
        self._claims.note_admitted(queue)
        queue.node.charge(holding.usage)


def _fairest(node: Node, offers: Mapping[Node, _Offer]) -> _Offer | None:
    """A tournament: at each level, the child wins whose share would be the lowest."""

    def standing(child: Node, offer: _Offer) -> tuple[bool, float, Rank]:
        usage = offer.assignment.usage
        with offer.demand.queue.node.supposing(usage):
            return child.borrows(usage), child.share(), offer.rank

    winners = [(child, offer) for child in node.children if (offer := _fairest(child, offers))]
    if not winners:
        return offers.get(node)
    return min(winners, key=lambda winner: standing(*winner))[1]
