"""Which domain is the cheapest to clear for a preemptor.

A domain costs the highest priority that must go, and then the number of victims. Domains are taken
in the order of a lower bound of their cost, so that few are worked out in full. The plans count
only the Workload's main pod set and its smallest slices, so preemption checks each with the real
placement, and with quota.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from shared.admission.placement.demand import Demand, NodeRequest
from shared.admission.placement.layout import Domain, Layout
from shared.admission.placement.room import NodeRoom
from shared.admission.placement.search import Search, pods_by_kind, whole_slices
from shared.admission.placement.victims import Occupant, Tier, VictimPicker

Cost = tuple[Tier, int]

_TIES = 8
"""Among domains of one cost, this many are compared for the one in which the least work is lost."""


class Clearing(NamedTuple):
    """Occupants are given by their positions."""

    cost: Cost
    hosts_lost: int
    chosen: list[int]
    inside: list[int]


def clearings(
    room: NodeRoom, request: NodeRequest, occupants: Sequence[Occupant]
) -> Iterator[Clearing]:
    """The cheapest first. `occupants` must be in the order of their tiers."""
    main, kind = request.demand.main
    bound = _narrowest(request.demand, main)
    pods = pods_by_kind(bound)[kind] if bound.required else whole_slices(main, kind)
    kind = replace(kind, slices=tuple(s for s in kind.slices[-1:] if s.depth > bound.required))
    counts, empty = room.counts(kind), room.inventory.views.counts(kind, empty=True)
    layout, most_per_host = counts.layout, max(empty.by_depth[-1], default=0)
    anchor = Search(room, request).anchor(bound)
    home = layout.around(anchor, bound.required) if anchor else None

    bounds = []
    for domain, hosts_of in _by_domain(layout, bound.required, occupants).items():
        if empty.of(domain) >= pods and home in (None, domain):
            missing, inside = pods - counts.of(domain), list(hosts_of)
            least = 1 if kind.slices else -(-missing // (most_per_host * max(hosts_of.values())))
            cost = occupants[inside[0]].tier, max(1, least)
            smallest = min(len(occupants[each].use) for each in inside)
            bounds.append((cost, smallest, inside, missing, domain))
    bounds.sort()

    plans: list[Clearing] = []
    for tried, (cost, _, inside, missing, domain) in enumerate(bounds):
        while plans and (plans[0].cost < cost or (plans[0].cost == cost and tried >= _TIES)):
            yield heapq.heappop(plans)
        chosen = VictimPicker(room, kind, occupants).pick(domain, inside, missing)
        if chosen is not None:
            tier = max((occupants[each].tier for each in chosen), default=cost[0])
            lost = sum(len(occupants[each].use) for each in chosen)
            heapq.heappush(plans, Clearing((tier, len(chosen)), lost, chosen, inside))
    yield from sorted(plans)


def _narrowest(demand: Demand, main: Demand) -> Demand:
    """Of the main pod set and the demands around it, the one that requires the narrowest domain."""
    inner = next((m for m in demand.members if any(e is main for e, _ in m.pod_sets)), None)
    below = _narrowest(inner, main) if inner else demand
    return below if below.required > demand.required else demand


def _by_domain(
    layout: Layout, depth: int, occupants: Sequence[Occupant]
) -> dict[Domain, dict[int, int]]:
    """For each domain at `depth`: on how many of its hosts each occupant is."""
    domain_of = layout.domains_of_hosts(depth)
    inside: dict[Domain, dict[int, int]] = defaultdict(dict)
    for position, occupant in enumerate(occupants):
        for host in occupant.use:
            if domain := domain_of.get(host):
                hosts_of = inside[domain]
                hosts_of[position] = hosts_of.get(position, 0) + 1
    return inside
