"""Chooses whom to evict from one domain, so that it holds more pods of one kind.

It is set cover, so it is greedy: each step makes room for one more pod, or one more slice, wherever
that takes the fewest victims for what it gains.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from shared.admission.placement.amounts import Amounts, add, times_within
from shared.admission.placement.demand import PodKind, Slices
from shared.admission.placement.layout import Domain
from shared.admission.placement.room import NodeRoom

Tier = tuple[float, ...]
"""How much an eviction matters. Any number of a lower tier go before one of a higher."""
Gone = frozenset[int]


class Occupant(NamedTuple):
    tier: Tier
    use: Mapping[str, Amounts]
    """By host."""


class _Step(NamedTuple):
    victims_per_pod: float
    tier: Tier
    hosts_lost: int
    victims: list[int]
    gain: int
    unit: Domain


class VictimPicker:
    """Occupants are given by their positions, in which the cheapest to evict comes first."""

    def __init__(self, room: NodeRoom, kind: PodKind, occupants: Sequence[Occupant]) -> None:
        self._room = room
        self._kind = kind
        self._requests = dict(kind.requests)
        self._occupants = occupants
        self._layout = room.inventory.views.layout(kind.levels)
        self._single_pods = Slices(self._layout.depth, 1)
        self._usable: set[str] = set()
        self._on: dict[str, list[int]] = defaultdict(list)

    def pick(self, domain: Domain, inside: Sequence[int], missing: int) -> list[int] | None:
        """It goes no higher in the tiers than it must."""
        if missing <= 0:
            return []
        inventory = self._room.inventory
        suitable = inventory.views.suitable(self._kind.filter).intersection(
            self._layout.hosts_in(domain)
        )
        self._usable = {host for host in suitable if not inventory.hosts[host].trouble}
        slices, exposed = next(iter(self._kind.slices), self._single_pods), frozenset[int]()
        short = missing
        for _, in_tier in groupby(inside, key=lambda each: self._occupants[each].tier):
            tier = list(in_tier)
            for occupant in tier:
                for host in self._usable.intersection(self._occupants[occupant].use):
                    self._on[host].append(occupant)
            touched = self._units(self._hosts_of(tier), slices)
            short -= self._gain(tier, touched, slices, exposed, enough=short)
            if short <= 0:
                return self._cheapest(self._on, slices, missing, frozenset())
            exposed = exposed.union(tier)
        return None

    def _cheapest(
        self, hosts: Iterable[str], slices: Slices, missing: int, gone: Gone
    ) -> list[int] | None:
        chosen: list[int] = []
        gains: dict[Gone, int] = {}
        units = self._units(hosts, slices)

        def touched_by(victims: Sequence[int]) -> set[Domain]:
            return units & self._units(self._hosts_of(victims), slices)

        def step_in(unit: Domain) -> _Step | None:
            if not (victims := self._for_one_more(unit, slices, gone)):
                return None
            if (key := frozenset(victims)) not in gains:
                gains[key] = self._gain(victims, touched_by(victims), slices, gone, enough=missing)
            occupants, gain = [self._occupants[each] for each in victims], min(gains[key], missing)
            tier, lost = max(o.tier for o in occupants), sum(len(o.use) for o in occupants)
            return _Step(len(victims) / gain, tier, lost, sorted(victims), gain, unit)

        steps = sorted(filter(None, map(step_in, units)))
        while steps:
            step = heapq.heappop(steps)
            changed = {step.unit}
            if step_in(step.unit) == step:  # Otherwise an earlier step has changed its price.
                chosen, missing = chosen + step.victims, missing - step.gain
                if missing <= 0:
                    return chosen
                gone = gone.union(step.victims)
                gains.clear()
                changed = touched_by(step.victims)
            for later in filter(None, map(step_in, changed)):
                heapq.heappush(steps, later)
        return None

    def _for_one_more(self, unit: Domain, slices: Slices, gone: Gone) -> list[int] | None:
        pods = self._pods_in(unit, gone)
        missing = slices.size - pods % slices.size
        if unit.depth < self._layout.depth:
            hosts = [host for host in self._layout.hosts_in(unit) if host in self._on]
            return self._cheapest(hosts, self._single_pods, missing, gone)
        host, chosen = self._layout.hosts[unit.number], []
        free = add(self._free(host, gone), self._requests, -(pods + missing))
        left = {
            each: self._occupants[each].use[host] for each in self._on[host] if each not in gone
        }
        while short := [(name, -free[name]) for name in self._requests if free.get(name, 0) < 0]:
            covers = {
                each: sum(min(1, use.get(name, 0) / amount) for name, amount in short)
                for each, use in left.items()
            }
            if not any(covers.values()):
                return None
            chosen.append(max(covers, key=covers.__getitem__))
            free = add(free, left.pop(chosen[-1]))
        return chosen

    def _gain(
        self,
        victims: Sequence[int],
        units: Iterable[Domain],
        slices: Slices,
        gone: Gone,
        enough: int,
    ) -> int:
        gain, after, size = 0, gone.union(victims), slices.size
        for unit in units:
            gain += size * (self._pods_in(unit, after) // size - self._pods_in(unit, gone) // size)
            if gain >= enough:
                break
        return gain

    def _hosts_of(self, victims: Iterable[int]) -> set[str]:
        return {host for each in victims for host in self._occupants[each].use} & self._usable

    def _units(self, hosts: Iterable[str], slices: Slices) -> set[Domain]:
        return set(map(self._layout.domains_of_hosts(slices.depth).__getitem__, hosts))

    def _pods_in(self, unit: Domain, gone: Gone) -> int:
        hosts = self._usable.intersection(self._layout.hosts_in(unit))
        return sum(times_within(self._requests, self._free(host, gone)) for host in hosts)

    def _free(self, host: str, gone: Gone) -> Amounts:
        free = self._room.free(host)
        for each in gone.intersection(self._on.get(host, ())):
            free = add(free, self._occupants[each].use[host])
        return free
