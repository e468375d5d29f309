"""Turns the topology requests of pod sets into a Demand, once their flavors are known."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from shared.admission.config import QueueConfig
from shared.admission.placement.amounts import Amounts
from shared.admission.placement.demand import Demand, Levels, PodKind, Slices
from shared.admission.placement.filters import node_filter
from shared.admission.placement.nodes import with_one_pod
from shared.admission.placement.records import Locality
from shared.admission.pods import read_template
from shared.admission.requests import pod_requests
from shared.api.kueue.topology import TIER_PREFIX, TopologyRequest
from shared.api.kueue.topology_annotations import (
    EXTENDS,
    JOB_PREFERRED,
    JOB_REQUIRED,
    TOPOLOGY_OPTIONAL,
)
from shared.api.resources import Json
from shared.errors import Problem

_MOST_SLICE_LEVELS = 3
_LONGEST_NAME = 317
_RANK_FIELDS = {"pod_index_label", "sub_group_index_label", "sub_group_count"}


class PodSetOnFlavors(NamedTuple):
    name: str
    template: Json
    request: Json | None
    pods: int
    flavors: Sequence[str]


def trim_request(request: Json) -> Json:
    """Leaves out the labels that give pods their ranks, which ask for nothing."""
    if not request:
        return request
    try:
        read = TopologyRequest.read(request)
    except Problem as problem:
        return {"unreadable": str(problem)}
    return read.model_dump(mode="json", exclude_defaults=True, exclude=_RANK_FIELDS)


def trim_locality(annotations: Mapping[str, str]) -> Json:
    """From a Workload's annotations, the fields of its Locality."""
    texts = {"required": JOB_REQUIRED, "preferred": JOB_PREFERRED, "extends": EXTENDS}
    fields: Json = {f: annotations.get(key, "").strip()[:_LONGEST_NAME] for f, key in texts.items()}
    fields["optional"] = annotations.get(TOPOLOGY_OPTIONAL) == "true"
    return {name: value for name, value in fields.items() if value}


def read_request(trimmed: Json | None) -> TopologyRequest:
    if trimmed and "unreadable" in trimmed:
        raise Problem(trimmed["unreadable"])
    return TopologyRequest.read(trimmed or {})


def slices_of(request: TopologyRequest) -> list[tuple[str, int]]:
    """Each level with its size, the widest first."""
    layers = [(c.topology, c.size) for c in request.podset_slice_required_topology_constraints]
    level, size = request.pod_set_slice_required_topology, request.pod_set_slice_size
    if not level and size is None:
        return layers
    if layers or not level or size is None:
        raise Problem("give slices a level and a size, or else a list of constraints")
    return [(level, size)]


def check_request(request: TopologyRequest, count: int | None) -> None:
    """Finds what is wrong in any Topology. Without `count`, a slice may be incomplete."""
    if sum(map(bool, (request.required, request.preferred, request.unconstrained))) > 1:
        raise Problem("ask for only one of a required, a preferred and an unconstrained topology")
    sizes = [size for _, size in slices_of(request)]
    if len(sizes) > _MOST_SLICE_LEVELS:
        raise Problem(f"slices can have at most {_MOST_SLICE_LEVELS} levels")
    if any(size < 1 for size in sizes):
        raise Problem("a slice size must be 1 or more")
    if sizes and count is not None and count % sizes[0]:
        raise Problem(f"the slice size {sizes[0]} does not divide its {count} pods")
    for outer, inner in pairwise(sizes):
        if outer % inner:
            raise Problem(f"the slice size {inner} does not divide the one before it, {outer}")


def depth_of(level: str, levels: Levels) -> int:
    """No level is the whole cluster, and so is a tier above the Topology's widest level."""
    if not level:
        return 0
    if level in levels:
        return levels.index(level) + 1
    tier = level.removeprefix(TIER_PREFIX)
    if tier != level and tier.isascii() and tier.isdigit() and len(tier) < 20:
        return max(0, len(levels) - int(tier))
    raise Problem(f"there is no level {level[:_LONGEST_NAME]} among {', '.join(levels)}")


def slices_in(request: TopologyRequest, levels: Levels) -> tuple[Slices, ...]:
    slices = [Slices(depth_of(level, levels), size) for level, size in slices_of(request)]
    if any(outer.depth >= inner.depth for outer, inner in pairwise(slices)):
        raise Problem("each level of slices must be narrower than the one before it")
    return tuple(each for each in slices if each.depth)


def requests_on_node(config: QueueConfig, namespace: str, template: Json) -> Amounts:
    """What one pod takes of a node, whatever its quota counts."""
    for limit_ranges in (config.limit_ranges.get(namespace, ()), ()):
        with suppress(Problem):  # A LimitRange may have come after the Workload's admission.
            return with_one_pod(
                pod_requests(read_template(template), limit_ranges, config.overheads)
            )
    return with_one_pod({})


def demand_of(
    config: QueueConfig, namespace: str, locality: Locality, pod_sets: Sequence[PodSetOnFlavors]
) -> Demand | None:
    """None if no flavor has a Topology. It raises a Problem if the flavors do not go together."""
    groups: dict[tuple[str, str], list[Demand]] = {}
    for each in pod_sets:
        if each.pods and (levels := _one_of({config.levels.get(f) for f in each.flavors})):
            request = read_request(each.request)
            group = request.pod_set_group_name
            member = _pod_set_demand(config, namespace, each, request, levels)
            groups.setdefault((group, "" if group else each.name), []).append(member)
    if not groups:
        return None
    whole = Demand(members=tuple(map(_group_demand, groups.values())))
    if not (locality.required or locality.preferred):
        return whole
    levels = _shared_levels(whole)
    return Demand(
        required=depth_of(locality.required, levels),
        preferred=depth_of(locality.preferred, levels),
        members=tuple(replace(each, close=True) for each in whole.members),
    )


def _pod_set_demand(
    config: QueueConfig,
    namespace: str,
    pod_set: PodSetOnFlavors,
    request: TopologyRequest,
    levels: Levels,
) -> Demand:
    # Another scheduler may have admitted it, so nothing may have been checked yet.
    read_template(pod_set.template)
    check_request(request, None)
    flavors = {name: config.flavors[name] for name in pod_set.flavors if name in config.flavors}
    requests = requests_on_node(config, namespace, pod_set.template)
    wanted = node_filter(pod_set.template, flavors)
    return Demand(
        name=pod_set.name,
        count=pod_set.pods,
        kind=PodKind(levels, tuple(requests.items()), wanted, slices_in(request, levels)),
        required=depth_of(request.required, levels),
        preferred=depth_of(request.preferred, levels),
        close=bool(request.required or request.preferred),
    )


def _group_demand(members: Sequence[Demand]) -> Demand:
    first = members[0]
    if len(members) == 1:
        return first
    inner = tuple(replace(each, required=0, preferred=0) for each in members)
    group = Demand(required=first.required, preferred=first.preferred, members=inner)
    _shared_levels(group)
    return group


def _shared_levels(demand: Demand) -> Levels:
    return _one_of({kind.levels for _, kind in demand.pod_sets})


def _one_of(found: set[Levels | None]) -> Levels:
    first, *others = found - {None} or [None]
    if others:
        raise Problem("its flavors have different Topologies, so its pods can share no domain")
    return first or ()
