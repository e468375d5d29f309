"""What a pending Workload asks of its ClusterQueue, and what a choice of flavors makes of that."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from shared.admission.config import ClusterQueueInfo
from shared.admission.entries import Entry, Shape
from shared.admission.placement.demand import Booking, NodeRequest
from shared.admission.placement.evaluation import FlavorsBySet, Placing
from shared.admission.placement.records import Placement
from shared.admission.quota import (
    Allocation,
    FlavorResource,
    QuotaUsage,
    Usage,
    flavor_resource,
    total,
)
from shared.api.kueue.workload_status import Admission, PodSetAssignment
from shared.api.quantities import format_amount
from shared.errors import Problem

Counts = Sequence[int]
"""How many pods of each set."""
Choice = Sequence[str]
"""A flavor for each GroupRequest."""

SEARCH_STEPS = 2000
"""The most tries of a flavor for a pod set, in one search. It bounds what one Workload costs."""


@dataclass(frozen=True)
class GroupRequest:
    """The resources that one pod set takes from one resource group, and so from one flavor."""

    pod_set: int
    per_pod: Mapping[str, int]
    flavors: Sequence[str]

    def usage(self, flavor: str, counts: Counts) -> dict[FlavorResource, int]:
        count = counts[self.pod_set]
        amounts = self.per_pod.items() if count else ()
        return {flavor_resource(flavor, name): amount * count for name, amount in amounts if amount}


@dataclass(frozen=True)
class QuotaRequest:
    queue: ClusterQueueInfo
    shape: Shape
    groups: Sequence[GroupRequest]
    placing: Placing | None = None
    """None if none of its flavors has a Topology."""
    entry: Entry | None = None
    """The one of its class that is being placed, as its job may already be bound to a domain."""

    def of(self, entry: Entry) -> "QuotaRequest":
        return replace(self, entry=entry) if self.placing else self

    @property
    def counts(self) -> list[int]:
        return [each.count for each in self.shape.pod_sets]

    @property
    def least_counts(self) -> list[int]:
        return [
            min(each.count, each.min_count + -each.min_count % self.step(index))
            if each.min_count
            else each.count
            for index, each in enumerate(self.shape.pod_sets)
        ]

    def has_room(self, quota: QuotaUsage) -> bool:
        """A quick test, which all that fit now pass, and most of a backlog fails."""
        node = self.queue.node
        for options in self._least_usages:
            for usage in options:
                if all(amount <= quota.available(node, pair) for pair, amount in usage):
                    break
            else:
                return False
        return True

    @cached_property
    def _least_usages(self) -> list[list[Iterable[tuple[FlavorResource, int]]]]:
        counts = self.least_counts
        return [[g.usage(flavor, counts).items() for flavor in g.flavors] for g in self.groups]

    def step(self, pod_set: int) -> int:
        return self.placing.step(pod_set) if self.placing else 1

    def usage(self, choice: Choice, counts: Counts) -> dict[FlavorResource, int]:
        return total(
            *(group.usage(f, counts) for group, f in zip(self.groups, choice, strict=True))
        )

    def allocation(
        self, choice: Choice, counts: Counts, usage: Usage | None = None
    ) -> Allocation | None:
        """With `usage`, the choice may be for the first groups only. None if its pods must share
        a domain, and the flavors have different Topologies."""
        try:
            demand = self.placing and self.placing.demand(self._flavors_by_set(choice), counts)
        except Problem:
            return None
        name, job = (self.entry.name, self.entry.job) if self.entry else ("", "")
        nodes = (
            NodeRequest(demand, name, job, bool(self.shape.locality.extends)) if demand else None
        )
        return Allocation(
            self.queue.node, self.usage(choice, counts) if usage is None else usage, nodes
        )

    def placements(self, choice: Choice, placed: Allocation) -> list[Placement]:
        if not (self.placing and isinstance(placed.nodes, Booking)):
            return []
        return self.placing.placements(self._flavors_by_set(choice), placed.nodes)

    def _flavors_by_set(self, choice: Choice) -> FlavorsBySet:
        flavors: list[set[str]] = [set() for _ in self.shape.pod_sets]
        for group, flavor in zip(self.groups, choice, strict=False):
            flavors[group.pod_set].add(flavor)
        return tuple(tuple(sorted(each)) for each in flavors)

    def search(self, counts: Counts, room: Callable[[FlavorResource], int]) -> Choice | None:
        """The first choice that fits into `room`. It is bin packing, so the search is bounded."""

        room, options = cache(room), []
        for group in self.groups:
            usages = ((flavor, group.usage(flavor, counts)) for flavor in group.flavors)
            options.append([(f, u) for f, u in usages if all(n <= room(p) for p, n in u.items())])
            if not options[-1]:
                return None
        steps = iter(range(SEARCH_STEPS))

        def extend(choice: list[str], used: Usage) -> Choice | None:
            if len(choice) == len(options):
                return choice
            for (flavor, usage), _ in zip(options[len(choice)], steps, strict=False):
                fits = all(used.get(pair, 0) + more <= room(pair) for pair, more in usage.items())
                if fits and (found := extend([*choice, flavor], total(used, usage))):
                    return found
            return None

        return extend([], {})

    def admission(self, choice: Choice, counts: Counts) -> Admission:
        assignments = []
        for index, (pod_set, count) in enumerate(zip(self.shape.pod_sets, counts, strict=True)):
            taken = [
                (name, flavor, format_amount(name, amount * count))
                for group, flavor in zip(self.groups, choice, strict=True)
                if group.pod_set == index
                for name, amount in group.per_pod.items()
            ]
            assignments.append(
                PodSetAssignment(
                    name=pod_set.name,
                    count=count,
                    flavors={name: flavor for name, flavor, _ in taken},
                    resource_usage={name: quantity for name, _, quantity in taken},
                )
            )
        return Admission(cluster_queue=self.queue.name, pod_set_assignments=assignments)

    def choice_in(self, admission: Admission) -> tuple[Choice, Counts] | None:
        """None if this admission, which was decided earlier, could not be decided now."""
        assignments = admission.pod_set_assignments
        if len(assignments) != len(self.counts):
            return None
        choice = [
            assignments[g.pod_set].flavors.get(next(iter(g.per_pod)), "") for g in self.groups
        ]
        counts = [each.count or 0 for each in assignments]
        ranges = zip(self.least_counts, counts, self.counts, strict=True)
        is_allowed = (
            all(flavor in group.flavors for group, flavor in zip(self.groups, choice, strict=True))
            and all(least <= count <= most for least, count, most in ranges)
            and self.admission(choice, counts) == admission
        )
        return (choice, counts) if is_allowed else None
