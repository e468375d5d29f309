"""Says in words what a Workload needs of nodes, and what stands in its way."""

from collections.abc import Iterator
from dataclasses import replace

from shared.admission.placement.demand import Demand, Levels, NodeRequest, PodKind
from shared.admission.placement.filters import is_of_flavors, objection
from shared.admission.placement.layout import Domain, path_of
from shared.admission.placement.room import NodeRoom
from shared.admission.placement.search import Search, whole_slices
from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.quantities import format_amount

_NAMED = 3


def level_name(levels: Levels, depth: int) -> str:
    """The everyday word, such as `rack` for `example.com/topology-rack`."""
    label = levels[depth - 1]
    if label == HOSTNAME_LABEL:
        return "node"
    return label.rpartition("/")[2].rpartition("topology-")[2] or label


def obstacle(room: NodeRoom, request: NodeRequest) -> str:
    """For a request that `room` cannot place. It is worded to follow the Workload's name."""
    search, is_alone = Search(room, request), len(list(request.demand.pod_sets)) == 1
    for pod_set, kind, bound in _pod_sets(request.demand, request.demand):
        depth, anchor = bound.required, search.anchor(bound)
        counts = room.counts(kind)
        home = counts.layout.around(anchor, depth) if anchor and depth else None
        best = home or _roomiest(room, kind, depth)
        if best is None or counts.of(best) < whole_slices(pod_set, kind):
            text = _shortage(room, pod_set, kind, depth, best, is_home=home is not None)
            return text if is_alone else f"{text} (pod set {pod_set.name})"
    where = _in_one(request.demand.main[1].levels, request.demand.required)
    return f"needs room for all its pod sets at once{where}, and each fits only alone"


def _in_one(levels: Levels, depth: int) -> str:
    if not depth:
        return ""
    return f" {'on' if depth == len(levels) else 'in'} one {level_name(levels, depth)}"


def _pod_sets(demand: Demand, bound: Demand) -> Iterator[tuple[Demand, PodKind, Demand]]:
    """Each with the demand that confines it to the narrowest domain."""
    bound = demand if demand.required > bound.required else bound
    if demand.kind:
        yield demand, demand.kind, bound
    for member in sorted(demand.members, key=lambda each: each.weight, reverse=True):
        yield from _pod_sets(member, bound)


def _roomiest(room: NodeRoom, kind: PodKind, depth: int) -> Domain | None:
    counts = room.counts(kind).by_depth[depth]
    sizes = room.inventory.views.counts(kind, empty=True).by_depth[depth]
    numbers = [n for n, size in enumerate(sizes) if size] or _with_the_flavor(room, kind, depth)
    best = max(numbers, key=lambda each: (counts[each], sizes[each]), default=None)
    return None if best is None else Domain(depth, best)


def _with_the_flavor(room: NodeRoom, kind: PodKind, depth: int) -> list[int]:
    domains, nodes = room.counts(kind).layout.domains_of_hosts(depth), room.inventory.hosts
    return sorted({d.number for h, d in domains.items() if is_of_flavors(nodes[h], kind.filter)})


def _shortage(
    room: NodeRoom, pod_set: Demand, kind: PodKind, depth: int, best: Domain | None, is_home: bool
) -> str:
    counts, pods = room.counts(kind), pod_set.count
    scarce = _scarce(room, kind, best, pods)
    by_node = max(room.inventory.views.counts(kind, empty=True).by_depth[-1], default=0) <= 1
    by_node = by_node and depth < len(kind.levels)
    if by_node:
        size = _amounts(scarce, "" if room.is_empty else "free ")
        needs = f"needs {_number(pods, 'node')}{size and ' with '}{size}"
    else:
        size = _amounts(scarce, "")
        needs = f"needs room for {_number(pods, 'pod')}{size and ' of '}{size}"
    needs += _in_one(kind.levels, depth)
    for each in kind.slices:
        needs += f", {each.size} to a {level_name(kind.levels, each.depth)}"
    if best is None:
        return f"{needs}; {_no_nodes(room, kind)}"
    place = "the cluster"
    if depth:
        place = f"{level_name(kind.levels, depth)} {counts.layout.paths[depth][best.number][-1]}"
        if is_home or room.is_empty:
            place += ", where the rest of its job runs," if is_home else ", the largest,"
    has = f"{place} has {'' if by_node else 'room for '}{counts.of(best)}"
    *first, last = [has, *_left_out(room, kind, best)]
    return f"{needs}; {''.join(f'{each}, ' for each in first)}{'and ' * bool(first)}{last}"


def _scarce(room: NodeRoom, kind: PodKind, best: Domain | None, pods: int) -> dict[str, int]:
    """The requests that are in the way. If devices are, the rest would only distract."""
    requests = {name: amount for name, amount in kind.requests if name != "pods"}
    if best:
        alone = {n: replace(kind, requests=((n, amount),)) for n, amount in requests.items()}
        short = {n: requests[n] for n, each in alone.items() if room.counts(each).of(best) < pods}
        requests = short or requests
    return {name: amount for name, amount in requests.items() if "/" in name} or requests


def _amounts(amounts: dict[str, int], adjective: str) -> str:
    return " and ".join(
        _number(amount, f"{adjective}GPU")
        if name.endswith("/gpu")
        else f"{format_amount(name, amount)} {adjective}{name}"
        for name, amount in amounts.items()
    )


def _number(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def _left_out(room: NodeRoom, kind: PodKind, domain: Domain) -> list[str]:
    nodes = map(room.inventory.hosts.__getitem__, room.counts(kind).layout.hosts_in(domain))
    notes = [
        f"{node.name} {why}"
        for node in nodes
        if is_of_flavors(node, kind.filter)
        if (why := objection(node, kind.filter) or ("" if room.is_empty else node.trouble))
    ]
    more = len(notes) - _NAMED
    return notes[:_NAMED] + ([f"{more} more cannot be used"] if more > 0 else [])


def _no_nodes(room: NodeRoom, kind: PodKind) -> str:
    flavors = " and ".join(kind.filter.flavors)
    for _, node in sorted(room.inventory.nodes.items()):
        if is_of_flavors(node, kind.filter) and path_of(node, kind.levels) is None:
            label = next(label for label in kind.levels if not node.labels.get(label))
            return f"flavor {flavors} has no usable node, as {node.name} lacks the label {label}"
    return f"no node has the nodeLabels of flavor {flavors}"
