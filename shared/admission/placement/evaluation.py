"""Evaluates a pending Workload's topology requests against the queues' configuration."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from shared.admission.config import QueueConfig
from shared.admission.entries import Shape
from shared.admission.placement.demand import Booking, Demand
from shared.admission.placement.records import Placement
from shared.admission.placement.requests import (
    PodSetOnFlavors,
    check_request,
    demand_of,
    depth_of,
    read_request,
    slices_in,
    slices_of,
)
from shared.api.kueue.workload import PodSet
from shared.errors import Problem

FlavorsBySet = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Placing:
    """For an equivalence class that may get a flavor with a Topology."""

    config: QueueConfig
    namespace: str
    shape: Shape
    _demands: dict[object, Demand | None] = field(default_factory=dict, compare=False)

    def demand(self, flavors: FlavorsBySet, counts: Sequence[int]) -> Demand | None:
        """It raises a Problem if the flavors do not go together."""
        if (key := (flavors, tuple(counts))) not in self._demands:
            pod_sets = [
                PodSetOnFlavors(each.name, each.template, each.topology_request, count, given)
                for each, given, count in zip(self.shape.pod_sets, flavors, counts, strict=True)
            ]
            locality = self.shape.locality
            self._demands[key] = demand_of(self.config, self.namespace, locality, pod_sets)
        return self._demands[key]

    def placements(self, flavors: FlavorsBySet, booking: Booking) -> list[Placement]:
        parts = {part.name: part for part in booking.parts}
        return [
            Placement(
                name=each.name,
                template=each.template,
                request=each.topology_request,
                flavors=sorted(given),
                hosts=list(part.hosts),
                counts=list(part.counts),
            )
            for each, given in zip(self.shape.pod_sets, flavors, strict=True)
            if (part := parts.get(each.name))
        ]

    def step(self, index: int) -> int:
        """Partial admission gives a pod set whole slices."""
        with suppress(Problem):  # A pod set that gets no Topology may ask for nonsense.
            for _, size in slices_of(read_request(self.shape.pod_sets[index].topology_request)):
                return max(1, size)
        return 1


def usable_flavors(
    config: QueueConfig, shape: Shape, pod_set: PodSet, offered: Sequence[Sequence[str]]
) -> Sequence[Sequence[str]]:
    """Takes the flavors that suit a pod set, for each resource group that it uses. If it asks for
    a topology, it keeps only those that have its levels, wherever some flavor has a Topology."""
    locality = shape.locality
    if not (pod_set.topology_request or locality.required or locality.preferred):
        return offered
    if not any(flavor in config.levels for flavors in offered for flavor in flavors):
        if pod_set.count and not locality.optional and _requires(shape, pod_set):
            raise Problem(f"it requires a topology, and {_why_none(config, offered)}")
        return offered
    _check(shape, pod_set)
    return [_with_its_levels(config, shape, pod_set, flavors) for flavors in offered]


def _requires(shape: Shape, pod_set: PodSet) -> bool:
    request = read_request(pod_set.topology_request)
    return bool(shape.locality.required or request.required or slices_of(request))


def _why_none(config: QueueConfig, offered: Sequence[Sequence[str]]) -> str:
    for flavor in (flavor for flavors in offered for flavor in flavors):
        if name := config.flavors[flavor].topology_name:
            return f"the Topology {name} of flavor {flavor} does not exist"
    return "no flavor that suits it has a topologyName"


def _check(shape: Shape, pod_set: PodSet) -> None:
    request = read_request(pod_set.topology_request)
    # Once some pods have ended, or for pods that are added to a job, a slice may be incomplete.
    is_whole = not (shape.locality.extends or pod_set.name in shape.partly_ended)
    check_request(request, pod_set.count if is_whole else None)
    for other in shape.pod_sets if request.pod_set_group_name else ():
        theirs = other.topology_request or {}
        levels = theirs.get("required", ""), theirs.get("preferred", "")
        is_in_group = theirs.get("podSetGroupName") == request.pod_set_group_name
        if is_in_group and levels != (request.required, request.preferred):
            raise Problem(f"it is in one group with {other.name}, which asks for another level")


def _with_its_levels(
    config: QueueConfig, shape: Shape, pod_set: PodSet, flavors: Sequence[str]
) -> Sequence[str]:
    request, locality = read_request(pod_set.topology_request), shape.locality
    usable, problems = [], []
    for flavor in filter(config.levels.__contains__, flavors):
        levels = config.levels[flavor]
        try:
            for each in (
                request.required,
                request.preferred,
                locality.required,
                locality.preferred,
            ):
                depth_of(each, levels)
            slices_in(request, levels)
            usable.append(flavor)
        except Problem as problem:
            problems.append(f"in Topology {config.flavors[flavor].topology_name}, {problem}")
    if problems and not usable:
        raise Problem("; ".join(dict.fromkeys(problems)))
    return usable or flavors
