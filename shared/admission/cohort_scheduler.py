"""Hands out one cohort tree's quota: to nominated preemptors first, then to the queues' heads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple

from shared.admission.backfill import Backfill
from shared.admission.config import Cause, ClusterQueueInfo
from shared.admission.decisions import Budget, Decisions, Postponement
from shared.admission.entries import AssumedAdmission, Entry, Rank, Reservation
from shared.admission.flavors import Assignment, assign
from shared.admission.heads import Head, Heads
from shared.admission.line import Pairs, Place
from shared.admission.nominations import Nominator
from shared.admission.placement.demand import Booking, NodeRequest
from shared.admission.placement.room import NodeRoom
from shared.admission.preemption import Preemption, Preemptor
from shared.admission.quota import Allocation, FlavorResource, QuotaNode
from shared.admission.quota_request import QuotaRequest
from shared.admission.snapshot import Snapshot
from shared.admission.spare import BackfillReservation, Spare
from shared.api.kueue.workload_status import Admission

MOST_VICTIM_SEARCHES = 256
"""For one Workload, over all the flavors and pod counts that it tries. It bounds its cost."""
_BLOCKED = Cause(
    "WaitingForPodsReady", "waiting until all admitted Workloads' pods are ready (blockAdmission)"
)


class _Offer(NamedTuple):
    """What the first Workload in a queue that can be served would get."""

    head: Head
    request: QuotaRequest
    assignment: Assignment
    spare: Spare | None


class CohortScheduler:
    def __init__(
        self,
        snapshot: Snapshot,
        queues: Sequence[ClusterQueueInfo],
        decisions: Decisions,
        budget: Budget,
        now: float,
        nodes: NodeRoom | None,
        on_nodes: list[BackfillReservation],
    ) -> None:
        """All trees of one call share `nodes`, and the reservations that keep some of them."""
        self._snapshot = snapshot
        self._queues = queues
        self._decisions = decisions
        self._budget = budget
        self._now = now
        self._capacities = snapshot.capacities(queues)
        self._capacities.nodes = nodes
        self._quota = self._capacities.quota
        self._nominator = Nominator(snapshot, queues, self._capacities, decisions, now)
        self._backfill = Backfill(snapshot, queues, decisions, now, nodes, on_nodes)
        self._heads: dict[ClusterQueueInfo, Heads] = {}
        self._withheld: list[Allocation] = []
        self._unfinished = False

    def run(self) -> bool:
        """Adds to the decisions. Returns False if it had to stop before it was done."""
        for entry, nomination in self._nominator.renew():
            queue = self._snapshot.config.queues[nomination.reservation.queue]
            if self._budget.is_spent or self._budget.awaits_pods or not queue.has_finalizer:
                self._unfinished = True
                continue
            self._nominator.end(entry.uid)
            self._assume(entry, nomination.admission, nomination.reservation.but(since=self._now))
        for queue in self._queues:
            self._find_heads(queue)
        self._serve_heads()
        return not self._unfinished

    def _find_heads(self, queue: ClusterQueueInfo) -> None:
        snapshot, line = self._snapshot, self._snapshot.line(queue)
        self._decisions.waiting |= {id: snapshot.evaluation(id) for id in sorted(line.unexplained)}
        if not queue.has_finalizer:  # The queue could vanish under what it admits.
            return
        for class_id in sorted(line.running, key=lambda id: (snapshot.classes[id].local_queue, id)):
            if request := snapshot.evaluation(class_id).request:
                self._charge_running(filter(self._waits, snapshot.members.each(class_id)), request)
        if line:
            consumptions = self._nominator.consumptions.get(queue)
            self._heads[queue] = Heads(snapshot, line, self._waits, consumptions)

    def _waits(self, entry: Entry) -> bool:
        is_assumed = entry.assumed or entry.uid in self._decisions.admissions
        return not (is_assumed or entry.backing_off or entry.uid in self._nominator)

    def _charge_running(self, entries: Iterator[Entry], request: QuotaRequest) -> None:
        """Adopted pods run whether or not they fit. If they exceed the quota, the queue admits
        nothing until enough have ended."""
        queue, counts = request.queue, request.counts
        for entry in entries:
            if self._budget.is_spent:
                self._unfinished = True
                return
            fitting = request.search(counts, partial(self._quota.available, queue.node))
            choice = fitting or [group.flavors[0] for group in request.groups]
            usage = request.usage(choice, counts)
            reservation = Reservation(queue=queue.name, usage=usage, since=self._now)
            self._assume(entry, request.admission(choice, counts), reservation)

    def _serve_heads(self) -> None:
        # Each decision may spoil the other queues' offers, so a stale winner is made again first.
        offers = {queue: offer for queue in self._heads if (offer := self._offer(queue))}
        fresh = set() if self._backfill.reservations and len(self._heads) > 1 else set(offers)
        while offers:
            best = self._best(list(offers.values()))
            queue = best.request.queue
            if queue in fresh:
                if self._budget.awaits_pods:
                    self._await_pods(offers.values())
                    return
                if self._budget.is_spent:
                    self._unfinished = True
                    return
                if best.assignment.level and self._withheld:
                    while self._withheld:
                        self._quota.charge(self._withheld.pop())
                elif any(each.candidate.protected_until for each in best.assignment.victims or ()):
                    self._postpone(best)
                else:
                    self._accept(best)
                fresh.clear()
            del offers[queue]
            reserved = len(self._backfill.reservations)
            if offer := self._offer(queue):
                offers[queue] = offer
            if len(self._backfill.reservations) > reserved:
                fresh.clear()
            fresh.add(queue)

    def _await_pods(self, offers: Iterable[_Offer]) -> None:
        """The tree stays in the backlog, so it is looked at again when a Workload gets ready."""
        self._unfinished = True
        for head in (offer.head for offer in offers):
            assert head.entry.class_id
            self._decisions.waiting[head.entry.class_id] = replace(head.evaluation, why=_BLOCKED)

    def _offer(self, queue: ClusterQueueInfo) -> _Offer | None:
        """Drops the classes that cannot be served, as no later decision frees quota for them."""
        heads, strict = self._heads[queue], queue.is_strict
        for head in heads.in_order(partial(self._worth_trying, queue)):
            request = head.evaluation.request and head.evaluation.request.of(head.entry)
            if request and request.placing and not self._snapshot.knows_nodes:
                request = None
            if strict and self._nominator.has_one_ahead(queue, head.rank):
                break
            spare = None
            if request and (
                request.has_room(self._quota)
                or self._nominator.may_find_victims(queue, head.entry.priority)
            ):
                spare = self._backfill.spare_for(head.entry, queue, self._quota)
                if assignment := self._assign(head.entry, request, spare):
                    return _Offer(head, request, assignment, spare)
            if strict:
                self._withhold(request)
                break
            heads.pop()
            if request and (shorter := self._backfill.note_misfit(head.entry, request, spare)):
                heads.push_next(head.evaluation, filter(shorter, head.rest))
        heads.clear()
        return None

    def _worth_trying(self, queue: ClusterQueueInfo, behind: Rank) -> Iterator[Place]:
        """Leaves out the classes that can neither fit nor preempt, unless a misfit has an effect:
        it holds up a strict queue, and under backfill the first gets a reservation."""

        @cache
        def available(pairs: Pairs) -> int:
            return max((self._quota.available(queue.node, pair) for pair in pairs), default=0)

        line = self._heads[queue].line
        for place in line.behind(behind):
            if (
                queue.is_strict
                or (queue.backfills and queue not in self._backfill.reservations)
                or place.may_fit(available)
                or self._nominator.may_find_victims(queue, -place.rank.negated_priority)
            ):
                yield place
            else:  # Those behind have no higher priority, so they find no victims either.
                yield from line.fitting_behind(place.rank, available)
                return

    def _assign(
        self, entry: Entry, request: QuotaRequest, spare: Spare | None
    ) -> Assignment | None:
        """It counts on victims that a min-runtime protects only if nothing else will do."""
        queue, shape = request.queue, request.shape
        preemptor = Preemptor(
            queue, entry.priority, entry.queued_at, shape.may_preempt_to_borrow, owner=entry.owner
        )
        if assignment := self._assign_as(preemptor, request, spare):
            return assignment
        if (ends := self._nominator.protection_ends(preemptor)) is None:
            return None
        if assignment := self._assign_as(replace(preemptor, may_wait=True), request, spare):
            self._decisions.recheck(queue.name, ends)
        return assignment

    def _assign_as(
        self, preemptor: Preemptor, request: QuotaRequest, spare: Spare | None
    ) -> Assignment | None:
        queue, shape, searches = request.queue, request.shape, count()

        @cache
        def preempt_for(
            usage: frozenset[tuple[FlavorResource, int]], nodes: NodeRequest | Booking | None
        ) -> Preemption | None:
            if not shape.may_preempt or next(searches) >= MOST_VICTIM_SEARCHES:
                return None
            allocation = Allocation(queue.node, dict(sorted(usage)), nodes)
            preemption = self._nominator.plan(preemptor, allocation)
            if (
                preemption
                and spare
                and not spare.fits_later(preemption.allocation, preemption.level)
            ):
                return None
            if preemption and self._budget.nominated_bytes <= 0:
                self._unfinished = True
                return None
            return preemption

        capacities = self._capacities.within(spare, spare.rooms) if spare else self._capacities
        return assign(
            request, capacities, lambda a: preempt_for(frozenset(a.usage.items()), a.nodes)
        )

    def _withhold(self, request: QuotaRequest | None) -> None:
        """A StrictFIFO head may wait for its queue's own quota, with no right to reclaim it. What
        is free of that quota is then kept from borrowers, or the head could wait for ever."""
        if request is None or request.queue.spec.preemption.reclaim_within_cohort == "Any":
            return
        node, counts = request.queue.node, request.least_counts
        if (choice := request.search(counts, node.subtree_quota.__getitem__)) is not None:
            free = {
                pair: min(amount, max(0, self._quota.unused(node, pair)))
                for pair, amount in request.usage(choice, counts).items()
            }
            self._withheld.append(Allocation(node, free))

    def _best(self, offers: Sequence[_Offer]) -> _Offer:
        if not self._snapshot.settings.fair_sharing:
            return min(offers, key=lambda offer: (offer.assignment.level, offer.head.rank))
        by_node = {offer.request.queue.node: offer for offer in offers}
        return self._fairest(self._queues[0].node.root, by_node)

    def _fairest(self, node: QuotaNode, offers: Mapping[QuotaNode, _Offer]) -> _Offer:
        """A tournament: at each level, the child wins whose share would then be the lowest."""

        def score(child: QuotaNode, offer: _Offer) -> tuple[bool, float, Rank]:
            allocation, quota = offer.assignment.allocation._replace(nodes=None), self._quota
            with self._capacities.charged(allocation):
                return quota.borrows(child, allocation.usage), quota.share(child), offer.head.rank

        if node in offers:
            return offers[node]
        below: dict[QuotaNode, dict[QuotaNode, _Offer]] = {}
        for home, offer in offers.items():
            below.setdefault(home.path[-len(node.path) - 1], {})[home] = offer
        winners = [(child, self._fairest(child, theirs)) for child, theirs in below.items()]
        return min(winners, key=lambda winner: score(*winner))[1]

    def _accept(self, offer: _Offer) -> None:
        head, request, assignment, spare = offer
        self._heads[request.queue].pop()
        admission = request.admission(assignment.choice, assignment.counts)
        usage = dict(assignment.allocation.usage)
        nodes = request.placements(assignment.choice, assignment.allocation)
        reservation = Reservation(
            queue=request.queue.name, usage=usage, since=self._now, nodes=nodes
        )
        if (victims := assignment.victims) is None:
            self._assume(
                head.entry, admission, reservation, spare.passes(assignment) if spare else ""
            )
            self._backfill.charge(assignment.allocation, spare.end if spare else None)
        else:
            self._backfill.charge(assignment.allocation, None)
            self._budget.count -= 1
            self._budget.deduct(
                self._nominator.nominate(head.entry, admission, reservation, victims)
            )
            if not all(victim.candidate.running for victim in victims):
                # Those who lost their nominations wait again, so the heads are out of date.
                self._unfinished, self._budget.count = True, 0
                for heads in self._heads.values():
                    heads.clear()
                return
        self._heads[request.queue].push_next(head.evaluation, head.rest)

    def _postpone(self, offer: _Offer) -> None:
        """What is free of the quota and nodes that it needs is kept from those behind it. They
        would get a min-runtime of their own, and so could keep it waiting for ever."""
        queue, usage = offer.request.queue, offer.assignment.allocation.usage
        victims = [each.candidate for each in offer.assignment.victims or ()]
        self._decisions.postponed[offer.head.entry.uid] = Postponement(
            [each.uid for each in victims], max(each.protected_until for each in victims)
        )
        free = {pair: min(n, self._quota.available(queue.node, pair)) for pair, n in usage.items()}
        self._capacities.charge(offer.assignment.allocation._replace(usage=free))
        self._heads[queue].pop()
        if queue.is_strict:
            self._heads[queue].clear()

    def _assume(
        self, entry: Entry, admission: Admission, reservation: Reservation, passes: str = ""
    ) -> None:
        queue = self._snapshot.config.queues[reservation.queue]
        if (end := self._backfill.end_of(entry, queue)) is not None:
            reservation = reservation.but(ends_at=end)
        assumed = AssumedAdmission(
            admission=admission, reservation=reservation, version=entry.version, passes=passes
        )
        self._decisions.admissions[entry.uid] = assumed
        self._decisions.nominations.pop(entry.uid, None)
        self._budget.count -= 1
        self._budget.deduct(assumed)
        self._budget.awaits_pods = self._snapshot.settings.block_admission
        self._nominator.add_holder(entry, reservation)
        if consumptions := self._nominator.consumptions.get(queue):
            consumptions.charge(entry.local_queue, reservation.usage)
            if queue in self._heads:
                self._heads[queue].score_again()
