"""Replaces the nodes that an admitted Workload has lost.

Each new node takes the ranks of the lost one, so all other pods stay where they are. It lies in
the narrowest domain that the lost pods must share with others, and as near to them as can be.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from shared.admission.placement.demand import Demand, NodeRequest, Part, PodKind, Slices
from shared.admission.placement.filters import is_of_flavors, objection
from shared.admission.placement.inventory import Inventory
from shared.admission.placement.layout import CLUSTER, Domain, path_of
from shared.admission.placement.records import Placement
from shared.admission.placement.room import NodeRoom
from shared.admission.placement.search import Search

Ranks = list[str]
"""The host of each pod of a set. It is empty for a pod whose host is lost."""


class _Gap(NamedTuple):
    """Pods that need new nodes, within one domain."""

    demand: Demand
    within: Domain
    near: str
    ranks: Sequence[int]
    """Empty for all the pods of the demand's pod sets."""


def lost_hosts(
    inventory: Inventory, request: NodeRequest, placements: Sequence[Placement]
) -> dict[str, str]:
    """With why, worded to follow the host's name. A node is not lost while a pod runs on it."""
    kinds, lost = {each.name: kind for each, kind in request.demand.pod_sets}, {}
    for placement in placements:
        if (kind := kinds.get(placement.name)) is None:
            continue
        for host in inventory.views.unusable(kind, placement.hosts):
            if not inventory.has_live_pod(request.workload, host):
                lost[host] = _why_lost(inventory, host, kind)
    if lost and any(each.ended for each in placements):
        return {} if _has_all_its_pods(inventory, request.workload, placements) else lost
    return lost


def _why_lost(inventory: Inventory, host: str, kind: PodKind) -> str:
    if (node := inventory.hosts.get(host)) is None:
        return "is gone"
    if not is_of_flavors(node, kind.filter) or path_of(node, kind.levels) is None:
        return "has lost a label"
    return node.trouble or objection(node, kind.filter)


def _has_all_its_pods(inventory: Inventory, workload: str, placements: Sequence[Placement]) -> bool:
    """Then the pods of the lost nodes are among those that have ended, and need no others."""
    nodes = (inventory.hosts[host].name for host in inventory.running.get(workload, ()))
    pods = (pod for node in nodes for pod in inventory.pods_on(node))
    live = sum(pod.workload == workload and not pod.terminating for pod in pods)
    return live >= sum(sum(each.counts) - each.ended for each in placements)


def replace_hosts(
    room: NodeRoom, request: NodeRequest, placements: Sequence[Placement], lost: Mapping[str, str]
) -> list[Placement] | None:
    """It charges the new nodes. If there is no room, it charges nothing and returns None."""
    ranks = {p.name: ["" if host in lost else host for host in p.ranks] for p in placements}
    gaps = list(_Gaps(room.inventory, ranks).of(request.demand, CLUSTER))
    taken: list[Part] = []
    for gap in sorted(gaps, key=lambda each: -each.within.depth):  # The least free go first.
        if (parts := _fill(room, request, gap)) is None:
            room.take(taken, -1)
            return None
        room.take(parts)
        taken += parts
        for part in parts:
            hosts = (h for h, n in zip(part.hosts, part.counts, strict=True) for _ in range(n))
            for rank, host in zip(gap.ranks or range(len(ranks[part.name])), hosts, strict=True):
                ranks[part.name][rank] = host
    return [_with_ranks(each, ranks[each.name]) for each in placements]


def _fill(room: NodeRoom, request: NodeRequest, gap: _Gap) -> list[Part] | None:
    # Where some of its pods are left, they say where it belongs, and not its job's other Workloads.
    search = Search(room, request._replace(job="") if gap.ranks else request)
    layout = room.inventory.views.layout(gap.demand.main[1].levels)
    for depth in range(layout.depth - 1, gap.within.depth, -1):
        if (nearby := layout.around(gap.near, depth)) and (parts := search.run(gap.demand, nearby)):
            return parts
    return search.run(gap.demand, gap.within)


def _with_ranks(placement: Placement, ranks: Ranks) -> Placement:
    runs = [(host, len(list(run))) for host, run in groupby(ranks)]
    changes = {"hosts": [host for host, _ in runs], "counts": [count for _, count in runs]}
    return placement.model_copy(update=changes)


class _Gaps:
    def __init__(self, inventory: Inventory, ranks: Mapping[str, Ranks]) -> None:
        self._inventory = inventory
        self._ranks = ranks

    def of(self, demand: Demand, within: Domain) -> Iterator[_Gap]:
        hosts = [host for each, _ in demand.pod_sets for host in self._ranks[each.name]]
        if all(hosts):
            return
        if not any(hosts):  # Nothing holds it where it was.
            yield _Gap(demand, within, "", ())
        elif demand.kind:
            slices = (Slices(demand.required, len(hosts)), *demand.kind.slices)
            yield from self._in_run(demand, demand.kind, range(len(hosts)), slices, within)
        else:
            domain = self._around(hosts, demand.main[1], demand.required, within)
            for member in demand.members:
                yield from self.of(member, domain)

    def _in_run(
        self, demand: Demand, kind: PodKind, run: range, slices: Sequence[Slices], within: Domain
    ) -> Iterator[_Gap]:
        """`slices` starts with the level that the whole run shares."""
        ranks = self._ranks[demand.name]
        hosts, (own, *inner) = ranks[run.start : run.stop], slices
        if all(hosts):
            return
        domain = self._around(hosts, kind, own.depth, within)
        if any(hosts) and inner:
            for start in run[:: inner[0].size]:
                part = range(start, min(run.stop, start + inner[0].size))
                yield from self._in_run(demand, kind, part, inner, domain)
            return
        lost = [rank for rank in run if not ranks[rank]]
        pods = Demand(
            name=demand.name,
            count=len(lost),
            kind=replace(kind, slices=tuple(inner)),
            required=own.depth,
        )
        near = min((rank for rank, h in enumerate(ranks) if h), key=lambda r: abs(r - lost[0]))
        yield _Gap(pods, domain, ranks[near], lost)

    def _around(self, hosts: Sequence[str], kind: PodKind, depth: int, within: Domain) -> Domain:
        """The domain at `depth` of the hosts that are left, if that is narrower than `within`."""
        layout = self._inventory.views.layout(kind.levels)
        found = (layout.around(host, depth) for host in hosts if depth > within.depth)
        return next(filter(None, found), within)
