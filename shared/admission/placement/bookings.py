"""Between a Workload's `topologyAssignment`s, its entry's placements, and what they book."""

from collections.abc import Iterator, Mapping, Sequence

from shared.admission.config import QueueConfig
from shared.admission.entries import Entry
from shared.admission.placement.demand import Booking, Part
from shared.admission.placement.inventory import Inventory
from shared.admission.placement.layout import path_of
from shared.admission.placement.records import Placement
from shared.admission.placement.requests import requests_on_node
from shared.api.kueue.topology import HOSTNAME_LABEL
from shared.api.kueue.topology_assignment import (
    TopologyAssignment,
    read_assignment,
    write_assignment,
)
from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import Admission
from shared.api.resources import Json


def read_placements(
    admission: Admission, pod_sets: Sequence[PodSet], still_needed: Mapping[str, int]
) -> Iterator[Placement]:
    """Kueue may have assigned whole racks. That books no node, so such pods count once they run."""
    by_name = {each.name: each for each in pod_sets}
    for given in {each.name: each for each in admission.pod_set_assignments}.values():
        if not (given.topology_assignment and still_needed.get(given.name)):
            continue
        levels, domains = read_assignment(given.topology_assignment)
        if levels[-1] == HOSTNAME_LABEL and domains:
            counts = [count for _, count in domains]
            yield Placement(
                name=given.name,
                template=by_name[given.name].template,
                request=by_name[given.name].topology_request,
                flavors=sorted(set(given.flavors.values())),
                hosts=[values[-1] for values, _ in domains],
                counts=counts,
                ended=max(0, sum(counts) - still_needed[given.name]),
            )


def with_assignments(
    admission: Admission, placements: Sequence[Placement], config: QueueConfig, inventory: Inventory
) -> Admission:
    if not placements:
        return admission
    encoded = {each.name: _encode(each, config, inventory) for each in placements}
    assignments = [
        each.model_copy(update={"topology_assignment": encoded[each.name]})
        if each.name in encoded
        else each
        for each in admission.pod_set_assignments
    ]
    return admission.model_copy(update={"pod_set_assignments": assignments})


def _encode(placement: Placement, config: QueueConfig, inventory: Inventory) -> Json:
    """Of a Topology that does not end with the host, Kueue's clients expect every level."""
    levels, paths = (HOSTNAME_LABEL,), [(host,) for host in placement.hosts]
    for flavor in config.above_hosts.intersection(placement.flavors):
        found = (
            path_of(inventory.hosts.get(host), config.levels[flavor]) for host in placement.hosts
        )
        if len(full := list(filter(None, found))) == len(paths):
            return _written(config.levels[flavor], full, placement.counts)
    return _written(levels, paths, placement.counts)


def _written(levels: Sequence[str], paths: Sequence[tuple[str, ...]], counts: list[int]) -> Json:
    return write_assignment(TopologyAssignment(levels, list(zip(paths, counts, strict=True))))


def booked_by(entry: Entry | None) -> Sequence[Placement]:
    """While lost nodes are being replaced, it books both them and the new ones."""
    if entry is None:
        return ()
    held = entry.reservation or (entry.nomination and entry.nomination.reservation)
    if not (held and entry.move):
        return held.nodes if held else ()
    lost = set(entry.move.lost)
    return [*entry.move.nodes, *(_only_on(each, lost) for each in held.nodes)]


def _only_on(placement: Placement, hosts: set[str]) -> Placement:
    kept = [
        pair for pair in zip(placement.hosts, placement.counts, strict=True) if pair[0] in hosts
    ]
    changes = {"hosts": [host for host, _ in kept], "counts": [count for _, count in kept]}
    return placement.model_copy(update=changes)


def booking_of(config: QueueConfig, entry: Entry, placements: Sequence[Placement]) -> Booking:
    parts = [
        Part(p.name, requests_on_node(config, entry.namespace, p.template), p.hosts, p.counts)
        for p in placements
    ]
    return Booking(entry.name, parts, entry.job)
