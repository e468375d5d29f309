"""Chooses victims for a preemptor that lacks room on nodes, and so must clear one domain.

Who may be preempted, and why, is as for quota. Only the order differs: it follows where they run.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from shared.admission.candidates import Candidate, Group, cheapest_first
from shared.admission.capacity import Capacities
from shared.admission.config import ClusterQueueInfo
from shared.admission.placement.clearing import Clearing, Cost, clearings
from shared.admission.placement.demand import Booking, NodeRequest
from shared.admission.placement.victims import Occupant, Tier
from shared.admission.preemption import Preemptor, Search, Victim
from shared.admission.quota import Allocation, FlavorResource
from shared.api.kueue.configuration import PreemptionStrategy

_DOMAINS = 8
"""The most domains that are checked against quota, and against who may be preempted."""


class NodeSearch(Search):
    def __init__(
        self,
        preemptor: Preemptor,
        allocation: Allocation,
        capacities: Capacities,
        fair: Sequence[PreemptionStrategy],
    ) -> None:
        super().__init__(preemptor, allocation, capacities, fair)
        assert capacities.nodes
        assert isinstance(allocation.nodes, NodeRequest)
        self._room, self._request = capacities.nodes, allocation.nodes

    def victims(
        self,
        queues: Sequence[ClusterQueueInfo],
        outranked_in: Callable[[ClusterQueueInfo], Iterator[Candidate]],
    ) -> list[Victim] | None:
        if not all(map(self._may_preempt_for, self._lacking)):
            return None
        everyone = (each for queue in queues for each in outranked_in(queue))
        candidates = sorted(cheapest_first(list(self._exposed(everyone))), key=_tier)
        occupants = [self._occupant(each) for each in candidates]
        best: list[Victim] | None = None
        first: Clearing | None = None
        for clearing in islice(clearings(self._room, self._request, occupants), _DOMAINS):
            first = first or clearing
            if best and _cost(best) <= clearing.cost:
                break
            found = self._search(self._groups(clearing, candidates))
            if found and (best is None or _cost(found) < _cost(best)):
                best = found
            if best and _cost(best) <= clearing.cost:
                break
        if best or first is None:
            return best
        # Its other pod sets may need room in other domains.
        chosen = [candidates[each] for each in first.chosen]
        with self._capacities.released(each.allocation for each in candidates):
            is_possible = self._capacities.fits(self._allocation)
        rest = [each for position, each in enumerate(candidates) if position not in first.chosen]
        return self._search([Group.of(chosen), Group.of(rest)]) if is_possible else None

    def _exposed(self, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
        """A queue that is within its own quota keeps its nodes, as it keeps that quota."""
        for each in candidates:
            node = each.queue.node
            if node is self._home:
                yield each
            elif self._fair:
                yield from [each] if self._is_fair_to_evict(each, final_share=False) else []
            elif self._is_borrower(node, self._at_stake(each)) and (
                self._may_reclaim_from(node) or self._yields_to_borrower(each)
            ):
                yield each

    def _occupant(self, candidate: Candidate) -> Occupant:
        booking = candidate.allocation.nodes
        use = self._room.use_of(booking) if isinstance(booking, Booking) else {}
        return Occupant(_tier(candidate), use)

    def _groups(self, clearing: Clearing, candidates: Sequence[Candidate]) -> list[Group]:
        """The plan, then the rest of its domain if that is not enough, then holders of quota."""
        chosen = [candidates[each] for each in clearing.chosen]
        with self._capacities.released(each.allocation for each in chosen):
            is_enough = self._room.fits(self._allocation)
        taken = {*clearing.chosen, *(() if is_enough else clearing.inside)}
        inside = [candidates[each] for each in sorted(taken.difference(clearing.chosen))]
        holders = [
            each
            for position, each in enumerate(candidates if self._lacking else ())
            if position not in taken and Search._at_stake(self, each)
        ]
        return [Group.of(each) for each in (chosen, inside, holders)]

    def _at_stake(self, candidate: Candidate) -> list[FlavorResource]:
        """Whatever it borrows is a reason to take back the nodes that it stands on."""
        return list(candidate.allocation.usage)


def _tier(candidate: Candidate) -> Tier:
    return candidate.protected_until, candidate.running, candidate.priority


def _cost(victims: Sequence[Victim]) -> Cost:
    return max(_tier(each.candidate) for each in victims), len(victims)
