"""Chooses flavors, and under partial admission a pod count, for one Workload."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from shared.admission.capacity import Capacities
from shared.admission.preemption import Preemption, Victim
from shared.admission.quota import Allocation, Usage, total
from shared.admission.quota_request import Choice, Counts, GroupRequest, QuotaRequest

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


PreemptFor = Callable[[Allocation], Preemption | None]


def assign(
    request: QuotaRequest, capacities: Capacities, preempt_for: PreemptFor
) -> Assignment | None:
    """With all its pods if it can be, and else with as many as it can."""
    assigner = _Assigner(request, capacities, preempt_for)
    counts, least = request.counts, request.least_counts
    best = assigner.assign(counts)
    if best or counts == least:
        return best
    index = next(index for index, count in enumerate(counts) if count > least[index])
    options = range(least[index], counts[index], request.step(index))
    low, high = 0, len(options) - 1
    while low <= high:
        middle = (low + high) // 2
        if found := assigner.assign([*counts[:index], options[middle], *counts[index + 1 :]]):
            best, low = found, middle + 1
        else:
            high = middle - 1
    return best


@dataclass(frozen=True)
class _Assigner:
    request: QuotaRequest
    capacities: Capacities
    preempt_for: PreemptFor

    def assign(self, counts: Counts) -> Assignment | None:
        request, choice = self.request, self._choose(counts)
        if choice is not None and (allocation := request.allocation(choice, counts)):
            if found := self._if_it_fits(choice, counts, allocation):
                return found
            if preemption := self.preempt_for(allocation):
                placed, victims = preemption.allocation, preemption.victims
                return Assignment(choice, counts, placed, preemption.level, victims)
        # An earlier pod set may have taken the only flavor that suits a later one.
        room = partial(self.capacities.quota.available, request.queue.node)
        other = request.search(counts, room) if len(request.groups) > 1 else None
        if (
            other is None
            or other == choice
            or not (allocation := request.allocation(other, counts))
        ):
            return None
        return self._if_it_fits(other, counts, allocation)

    def _if_it_fits(self, choice: Choice, counts: Counts, asked: Allocation) -> Assignment | None:
        if (placed := self.capacities.place(asked)) is None:
            return None
        return Assignment(choice, counts, placed, self.capacities.quota.borrowing_level(placed))

    def _choose(self, counts: Counts) -> Choice | None:
        choice: list[str] = []
        used: Usage = {}
        for group in self.request.groups:
            if (flavor := self._best_flavor(group, counts, choice, used)) is None:
                return None
            choice.append(flavor)
            used = total(used, group.usage(flavor, counts))
        return choice

    def _best_flavor(
        self, group: GroupRequest, counts: Counts, earlier: Choice, used: Usage
    ) -> str | None:
        """A flavor that has quota and no room on its nodes rates as one without quota."""
        request, fungibility = self.request, self.request.queue.spec.flavor_fungibility
        if request.placing and len(group.flavors) == 1:
            return group.flavors[0]  # It saves placing the pods twice.
        ratings: dict[str, _Rating] = {}
        for flavor in group.flavors:
            usage = {p: n + used.get(p, 0) for p, n in group.usage(flavor, counts).items()}
            asked = request.allocation([*earlier, flavor], counts, usage)
            if asked is None or (rating := self._rate(asked)) is None:
                continue
            if (rating.mode == _FITS or fungibility.when_can_preempt != "TryNextFlavor") and (
                rating.level == 0 or fungibility.when_can_borrow != "TryNextFlavor"
            ):
                return flavor
            ratings[flavor] = rating
        order = -1 if fungibility.preference == "PreemptionOverBorrowing" else 1
        return min(ratings, key=lambda flavor: ratings[flavor][::order], default=None)

    def _rate(self, allocation: Allocation) -> _Rating | None:
        queue = self.request.queue
        if self.capacities.fits(allocation):
            return _Rating(_FITS, self.capacities.quota.borrowing_level(allocation))
        if (preemption := self.preempt_for(allocation)) is None:
            return None
        at_home = any(victim.candidate.queue is queue for victim in preemption.victims)
        return _Rating(_PREEMPTS if at_home else _RECLAIMS, preemption.level)
