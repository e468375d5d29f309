"""Chooses flavors, and under partial admission a pod count, for one Workload."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workers.controllers.admission.demand import Choice, Counts, Demand, Slot
from workers.controllers.admission.preemption import Victim
from workers.controllers.admission.tree import Usage, total

_FITS, _RECLAIMS, _PREEMPTS = range(3)


class Eviction(NamedTuple):
    victims: Sequence[Victim]
    """Empty if those who are leaving anyway will free enough."""
    level: int
    """The borrowing level, once they are gone."""


MakeRoom = Callable[[Usage], Eviction | None]


class _Rating(NamedTuple):
    mode: int
    level: int


@dataclass(frozen=True)
class Assignment:
    choice: Choice
    counts: Counts
    usage: Usage
    level: int
    victims: Sequence[Victim] | None = None
    """None if it fits now."""


def assign(demand: Demand, make_room: MakeRoom) -> Assignment | None:
    counts, least = demand.counts, demand.least_counts
    best = _assign(demand, counts, make_room)
    if best or counts == least:
        return best
    index = next(index for index, count in enumerate(counts) if count > least[index])
    low, high = least[index], counts[index] - 1
    while low <= high:
        middle = (low + high) // 2
        if found := _assign(demand, [*counts[:index], middle, *counts[index + 1 :]], make_room):
            best, low = found, middle + 1
        else:
            high = middle - 1
    return best


def _assign(demand: Demand, counts: Counts, make_room: MakeRoom) -> Assignment | None:
    node = demand.queue.node
    choice = _choose(demand, counts, make_room)
    if choice is not None:
        usage = demand.usage(choice, counts)
        if node.fits(usage):
            return Assignment(choice, counts, usage, node.borrowing_level(usage))
        if eviction := make_room(usage):
            return Assignment(choice, counts, usage, eviction.level, eviction.victims)
    # An earlier pod set may have taken the only flavor that suits a later one.
    if len(demand.slots) > 1 and (choice := demand.search(counts, node.available)) is not None:
        usage = demand.usage(choice, counts)
        return Assignment(choice, counts, usage, node.borrowing_level(usage))
    return None


def _choose(demand: Demand, counts: Counts, make_room: MakeRoom) -> Choice | None:
    choice: list[str] = []
    used: Usage = {}
    for slot in demand.slots:
        if (flavor := _best_flavor(demand, slot, counts, used, make_room)) is None:
            return None
        choice.append(flavor)
        used = total(used, slot.usage(flavor, counts))
    return choice


def _best_flavor(
    demand: Demand, slot: Slot, counts: Counts, used: Usage, make_room: MakeRoom
) -> str | None:
    fungibility = demand.queue.spec.flavor_fungibility
    ratings: dict[str, _Rating] = {}
    for flavor in slot.flavors:
        usage = {p: amount + used.get(p, 0) for p, amount in slot.usage(flavor, counts).items()}
        if (rating := _rate(demand, usage, make_room)) is None:
            continue
        if (rating.mode == _FITS or fungibility.when_can_preempt != "TryNextFlavor") and (
            rating.level == 0 or fungibility.when_can_borrow != "TryNextFlavor"
        ):
            return flavor
        ratings[flavor] = rating
    order = -1 if fungibility.preference == "PreemptionOverBorrowing" else 1
    return min(ratings, key=lambda flavor: ratings[flavor][::order], default=None)


def _rate(demand: Demand, usage: Usage, make_room: MakeRoom) -> _Rating | None:
    queue = demand.queue
    if queue.node.fits(usage):
        return _Rating(_FITS, queue.node.borrowing_level(usage))
    if (eviction := make_room(usage)) is None:
        return None
    at_home = any(victim.holder.queue is queue for victim in eviction.victims)
    return _Rating(_PREEMPTS if at_home else _RECLAIMS, eviction.level)
