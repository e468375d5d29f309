"""Finds nodes for a Workload's pods.

A single pod set that can be placed is always placed, since its counts are exact. Several pod sets
are bin packing, so they are tried in two orders, and in a bounded number of domains.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from shared.admission.placement.counts import Counts
from shared.admission.placement.demand import Booking, Demand, NodeRequest, Part, PodKind
from shared.admission.placement.layout import CLUSTER, Domain

_TRIES = 64
"""Pod sets that share a domain are tried in this many of the tightest, and of the roomiest."""


class Room(Protocol):
    def counts(self, kind: PodKind) -> Counts: ...

    def take(self, parts: Iterable[Part], sign: int = 1) -> None: ...

    def siblings(self, request: NodeRequest) -> Iterator[Booking]: ...


class Search:
    """It leaves the room as it found it."""

    def __init__(self, room: Room, request: NodeRequest) -> None:
        self._room = room
        self._request = request

    def run(self, demand: Demand, within: Domain = CLUSTER) -> list[Part] | None:
        """For the request's demand, or a part of it."""
        for domain in self._domains(demand, within):
            if demand.kind:
                return [self._fill(demand, demand.kind, domain)]
            if (parts := self._place_members(demand.members, domain)) is not None:
                return parts
        return None

    def anchor(self, demand: Demand) -> str | None:
        """A host of the job's other Workloads, whose domain the demand must or should share."""
        request = self._request
        is_whole = demand is request.demand
        if not (demand.required or demand.preferred) or not (is_whole or request.extends):
            return None
        names = {each.name for each, _ in demand.pod_sets}
        layout = self._room.counts(demand.main[1]).layout
        parts = (part for booking in self._room.siblings(request) for part in booking.parts)
        hosts = (host for part in parts if is_whole or part.name in names for host in part.hosts)
        return next((host for host in hosts if host in layout.numbers), None)

    def _domains(self, demand: Demand, within: Domain) -> Iterator[Domain]:
        """Those that could hold each of the pod sets if it were alone, the best first."""
        main, kind = demand.main
        anchor, widest = self.anchor(demand), max(demand.required, within.depth)
        for depth in range(max(demand.preferred, widest), widest - 1, -1):
            counts = self._room.counts(kind)
            numbers: Iterable[int] = counts.tightest(within, depth, whole_slices(main, kind))
            if anchor and (home := counts.layout.around(anchor, depth)):
                numbers = [home.number] if home.number in numbers else []
            if not demand.kind:
                numbers = self._with_room_for_each(demand, depth, numbers)
            yield from (Domain(depth, number) for number in numbers)

    def _with_room_for_each(self, demand: Demand, depth: int, numbers: Iterable[int]) -> list[int]:
        for kind, pods in pods_by_kind(demand).items():
            counts = self._room.counts(kind).by_depth[depth]
            numbers = [number for number in numbers if counts[number] >= pods]
        found = list(numbers)
        return found[:_TRIES] + found[_TRIES:][-_TRIES:]

    def _place_members(self, members: Sequence[Demand], domain: Domain) -> list[Part] | None:
        # The hardest goes first, so that a leader does not take its workers' room.
        ordered = sorted(members, key=lambda each: each.weight, reverse=True)
        parts = self._place_in_order(ordered, domain)
        if parts is None and len(ordered) > 1:
            return self._place_in_order(ordered[::-1], domain)
        return parts

    def _place_in_order(self, members: Sequence[Demand], domain: Domain) -> list[Part] | None:
        first, *rest = members
        parts = self.run(first, domain)
        if parts is None or not rest:
            return parts
        self._room.take(parts)
        others = self._place_in_order(rest, domain)
        self._room.take(parts, -1)
        return None if others is None else parts + others

    def _fill(self, demand: Demand, kind: PodKind, domain: Domain) -> Part:
        counts, pods = self._room.counts(kind), whole_slices(demand, kind)
        taken: dict[int, int] = {}
        if demand.close:
            counts.fill(*domain, pods, taken)
        else:
            depth = max(domain.depth, kind.slices[0].depth if kind.slices else counts.layout.depth)
            for number in counts.tightest(domain, depth, 1):
                share = min(pods, counts.of(Domain(depth, number)))
                counts.fill(depth, number, share, taken)
                if not (pods := pods - share):
                    break
        # In the order of their paths, the pods of each slice and domain have adjacent ranks.
        numbers, spare = sorted(taken), whole_slices(demand, kind) - demand.count
        while spare and spare >= taken[numbers[-1]]:
            spare -= taken[numbers.pop()]
        taken[numbers[-1]] -= spare
        hosts = [counts.layout.hosts[number] for number in numbers]
        return Part(demand.name, dict(kind.requests), hosts, [taken[each] for each in numbers])


def whole_slices(demand: Demand, kind: PodKind) -> int:
    """A last slice that has lost some of its pods needs the room of a whole one."""
    size = kind.slices[0].size if kind.slices else 1
    return -(-demand.count // size) * size


def pods_by_kind(demand: Demand) -> dict[PodKind, int]:
    pods: dict[PodKind, int] = {}
    for each, kind in demand.pod_sets:
        pods[kind] = pods.get(kind, 0) + whole_slices(each, kind)
    return pods
