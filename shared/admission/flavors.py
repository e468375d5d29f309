"""Chooses flavors, and under partial admission a pod count, for one Workload."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from shared.admission.capacity import Capacities
from shared.admission.evaluation import Choice, Counts, GroupRequest, QuotaRequest
from shared.admission.preemption import Preemption, Victim
from shared.admission.quota import Allocation, Usage, total

_FITS, _RECLAIMS, _PREEMPTS = range(3)


class _Rating(NamedTuple):
    mode: int
    level: int


class Assignment(NamedTuple):
    choice: Choice
    counts: Counts
    allocation: Allocation
    level: int
    """How far up the cohort tree it borrows."""
    victims: Sequence[Victim] | None = None
    """None if it fits now."""


def assign(
    request: QuotaRequest, capacities: Capacities, preempt_for: Callable[[Usage], Preemption | None]
) -> Assignment | None:
    """With all its pods if it can be, and else with as many as it can."""
    assigner = _Assigner(request, capacities, preempt_for)
    counts, least = request.counts, request.least_counts
    best = assigner.assign(counts)
    if best or counts == least:
        return best
    index = next(index for index, count in enumerate(counts) if count > least[index])
    low, high = least[index], counts[index] - 1
    while low <= high:
        middle = (low + high) // 2
        if found := assigner.assign([*counts[:index], middle, *counts[index + 1 :]]):
            best, low = found, middle + 1
        else:
            high = middle - 1
    return best


@dataclass(frozen=True)
class _Assigner:
    request: QuotaRequest
    capacities: Capacities
    preempt_for: Callable[[Usage], Preemption | None]

    def assign(self, counts: Counts) -> Assignment | None:
        request, quota, node = self.request, self.capacities.quota, self.request.queue.node
        if (choice := self._choose(counts)) is not None:
            allocation = Allocation(node, request.usage(choice, counts))
            if self.capacities.fits(allocation):
                return Assignment(choice, counts, allocation, quota.borrowing_level(allocation))
            if preemption := self.preempt_for(allocation.usage):
                return Assignment(choice, counts, allocation, preemption.level, preemption.victims)
        # An earlier pod set may have taken the only flavor that suits a later one.
        room = partial(quota.available, node)
        if len(request.groups) > 1 and (choice := request.search(counts, room)) is not None:
            allocation = Allocation(node, request.usage(choice, counts))
            if self.capacities.fits(allocation):
                return Assignment(choice, counts, allocation, quota.borrowing_level(allocation))
        return None

    def _choose(self, counts: Counts) -> Choice | None:
        choice: list[str] = []
        used: Usage = {}
        for group in self.request.groups:
            if (flavor := self._best_flavor(group, counts, used)) is None:
                return None
            choice.append(flavor)
            used = total(used, group.usage(flavor, counts))
        return choice

    def _best_flavor(self, group: GroupRequest, counts: Counts, used: Usage) -> str | None:
        fungibility = self.request.queue.spec.flavor_fungibility
        ratings: dict[str, _Rating] = {}
        for flavor in group.flavors:
            usage = {p: n + used.get(p, 0) for p, n in group.usage(flavor, counts).items()}
            if (rating := self._rate(usage)) is None:
                continue
            if (rating.mode == _FITS or fungibility.when_can_preempt != "TryNextFlavor") and (
                rating.level == 0 or fungibility.when_can_borrow != "TryNextFlavor"
            ):
                return flavor
            ratings[flavor] = rating
        order = -1 if fungibility.preference == "PreemptionOverBorrowing" else 1
        return min(ratings, key=lambda flavor: ratings[flavor][::order], default=None)

    def _rate(self, usage: Usage) -> _Rating | None:
        queue = self.request.queue
        allocation = Allocation(queue.node, usage)
        if self.capacities.fits(allocation):
            return _Rating(_FITS, self.capacities.quota.borrowing_level(allocation))
        if (preemption := self.preempt_for(usage)) is None:
            return None
        at_home = any(victim.candidate.queue is queue for victim in preemption.victims)
        return _Rating(_PREEMPTS if at_home else _RECLAIMS, preemption.level)
