"""The scheduler's first step: admitted Workloads that have lost nodes get others, or must go."""

from shared.admission.decisions import Decisions
from shared.admission.entries import Entry
from shared.admission.placement.demand import NodeRequest
from shared.admission.placement.records import Move, Placement
from shared.admission.placement.replacement import lost_hosts, replace_hosts
from shared.admission.placement.requests import PodSetOnFlavors, demand_of
from shared.admission.placement.room import NodeRoom
from shared.admission.snapshot import MOST_MOVES, Snapshot
from shared.api.events import name_some
from shared.errors import Problem

_NAMED = 3


def replace_lost_nodes(snapshot: Snapshot, room: NodeRoom, decisions: Decisions) -> None:
    """If spare nodes are short, the Workloads of the highest priority get them."""
    inventory, most = snapshot.inventory, MOST_MOVES - len(snapshot.moving.all())
    entries = [entry for name in inventory.unsure for entry in snapshot.placed.get(name)]
    for entry in sorted(entries, key=lambda each: each.rank):
        held = entry.confirmed
        if not held or held.releasing or held.outside or entry.move or entry.stranded:
            continue
        request = _request(snapshot, entry, held.nodes)
        if not request or not (lost := lost_hosts(inventory, request, held.nodes)):
            continue
        if len(decisions.moves) >= most:
            return
        causes = _some([f"{host} {why}" for host, why in lost.items()])
        if (nodes := replace_hosts(room, request, held.nodes, lost)) is None:
            message = f"evicted, as {causes}, and no node that could replace it has room"
            decisions.stranded[entry.uid] = message
        else:
            message = f"{causes}, so its pods there go to {_some(_grown(held.nodes, nodes))}"
            decisions.moves[entry.uid] = Move(nodes=nodes, lost=list(lost), message=message)


def _request(snapshot: Snapshot, entry: Entry, nodes: list[Placement]) -> NodeRequest | None:
    """None if its Topology no longer has what it asked for. It then stays where it is."""
    pod_sets = [
        PodSetOnFlavors(p.name, p.template, p.request, sum(p.counts), p.flavors) for p in nodes
    ]
    try:
        demand = demand_of(snapshot.config, entry.namespace, entry.locality, pod_sets)
    except Problem:
        return None
    extends = bool(entry.locality.extends)
    return NodeRequest(demand, entry.name, entry.job, extends) if demand else None


def _grown(before: list[Placement], after: list[Placement]) -> list[str]:
    hosts: set[str] = set()
    for old, new in zip(before, after, strict=True):
        hosts.update(host for was, host in zip(old.ranks, new.ranks, strict=True) if was != host)
    return sorted(hosts)


def _some(texts: list[str]) -> str:
    return name_some(texts[:_NAMED], len(texts))
