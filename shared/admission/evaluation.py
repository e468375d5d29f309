"""Evaluates a pending Workload against the queues' configuration, whatever is in use.

The result is what it asks for and from which flavors, or why it cannot be admitted at all.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

from shared.admission.config import Cause, ClusterQueueInfo, QueueConfig
from shared.admission.entries import Entry, EquivalenceClass, Shape
from shared.admission.placement.demand import Booking, NodeRequest
from shared.admission.placement.evaluation import FlavorsBySet, Placing, usable_flavors
from shared.admission.placement.records import Placement
from shared.admission.pods import meets, read_template
from shared.admission.quota import (
    LARGEST_AMOUNT,
    Allocation,
    FlavorResource,
    QuotaUsage,
    Usage,
    flavor_resource,
    total,
)
from shared.admission.requests import pod_requests
from shared.admission.transformations import charged_amounts
from shared.api.kueue.cluster_queue import LabelSelector
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import Admission, PodSetAssignment, PodSetRequest
from shared.api.quantities import format_amount
from shared.errors import Problem

Labels = Mapping[str, str]
Counts = Sequence[int]
"""How many pods of each set."""
Choice = Sequence[str]
"""A flavor for each GroupRequest."""

SEARCH_STEPS = 2000
"""The most tries of a flavor for a pod set, in one search. It bounds what one Workload costs."""
NEVER_PLACED = "TopologyPlacementFailed"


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


@dataclass(frozen=True)
class Evaluation:
    why: Cause
    request: QuotaRequest | None = None
    """None if it cannot be admitted until the configuration changes."""
    requests: Sequence[PodSetRequest] = ()

    @property
    def is_in_line(self) -> bool:
        """It has a place in its ClusterQueue, where under StrictFIFO it holds up those behind."""
        return self.why.reason not in ("Misconfigured", "Suspended", NEVER_PLACED)


class _Inadmissible(Exception):
    def __init__(self, reason: str, message: str) -> None:
        self.why = Cause(reason, message)


def evaluate(config: QueueConfig, pending: EquivalenceClass, labels: Labels) -> Evaluation:
    """`labels` are those of the Workloads' namespace."""
    local_queue, shape = pending.local_queue, pending.shape
    namespace = local_queue.partition("/")[0]
    requests = []
    try:
        per_pod = [_per_pod(config, namespace, each) for each in shape.pod_sets]
        for each, amounts in zip(shape.pod_sets, per_pod, strict=True):
            resources = {name: format_amount(name, n * each.count) for name, n in amounts.items()}
            requests.append(PodSetRequest(name=each.name, resources=dict(resources)))
        queue = _active_queue(config, local_queue, labels)
        groups = [
            group
            for index, each in enumerate(shape.pod_sets)
            for group in _for_its_topology(
                config, shape, each, [*_group_requests(config, queue, index, each, per_pod[index])]
            )
        ]
        groups = [_reordered(group, shape) for group in groups]
        places = not shape.is_running and any(config.levels.keys() & g.flavors for g in groups)
        placing = Placing(config, namespace, shape) if places else None
        request = QuotaRequest(queue, shape, groups, placing)
        if not shape.is_running:
            _check_ceiling(request)
    except _Inadmissible as inadmissible:
        return Evaluation(inadmissible.why, requests=requests)
    strict = queue.spec.queueing_strategy == "StrictFIFO"
    message = (
        f"waiting for {_describe(request.groups, request.counts)} in ClusterQueue {queue.name}"
        + (", which admits strictly in order" if strict else "")
        + (", and for nodes with room" if placing else "")
    )
    return Evaluation(Cause("WaitingForQuota", message), request, requests)


def _per_pod(config: QueueConfig, namespace: str, pod_set: PodSet) -> dict[str, int]:
    try:
        pod = read_template(pod_set.template)
        if pod.resource_claims:
            raise Problem("it has resourceClaims, and batchyard does not serve quota for DRA")
        requested = pod_requests(pod, config.limit_ranges.get(namespace, ()), config.overheads)
        amounts = charged_amounts(requested, config.resources)
        for name, amount in amounts.items():
            if amount * pod_set.count > LARGEST_AMOUNT:
                raise Problem(f"the request for {name} is too large to count")
    except Problem as problem:
        raise _Inadmissible("Misconfigured", f"pod set {pod_set.name}: {problem}") from None
    return amounts


def _active_queue(config: QueueConfig, local_queue: str, labels: Labels) -> ClusterQueueInfo:
    namespace, _, name = local_queue.partition("/")
    if not name:
        raise _Inadmissible("Misconfigured", "it names no LocalQueue in spec.queueName")
    if (found := config.local_queues.get(local_queue)) is None:
        message = f"LocalQueue {name} does not exist in namespace {namespace}"
        if name == "default":  # Nobody chose that name, so say how to choose another.
            message += f": create it, or name another in the label {QUEUE_LABEL}"
        raise _Inadmissible("Misconfigured", message)
    if found.stop_policy != "None":
        message = f"LocalQueue {name} is stopped by its stopPolicy, {found.stop_policy}"
        raise _Inadmissible("Suspended", message)
    if (queue := config.queues.get(found.cluster_queue)) is None:
        raise _Inadmissible(
            "Misconfigured", f"LocalQueue {name} {leads_nowhere(found.cluster_queue)}"
        )
    if queue.inactive:
        raise _Inadmissible("Suspended", f"ClusterQueue {queue.name} {queue.inactive.message}")
    if (selector := queue.spec.namespace_selector) is None:
        message = f"ClusterQueue {queue.name} has no namespaceSelector: set it to {{}} to allow all"
        raise _Inadmissible("Misconfigured", message)
    if not _selects(selector, labels):
        message = f"the namespaceSelector of ClusterQueue {queue.name} leaves out {namespace}"
        raise _Inadmissible("Misconfigured", message)
    return queue


def leads_nowhere(cluster_queue: str) -> str:
    if not cluster_queue:
        return "names no ClusterQueue"
    return f"leads to ClusterQueue {cluster_queue}, which does not exist"


def _selects(selector: LabelSelector, labels: Labels) -> bool:
    return selector.match_labels.items() <= labels.items() and all(
        meets(labels, each.key, each.operator, each.values) for each in selector.match_expressions
    )


def _group_requests(
    config: QueueConfig,
    queue: ClusterQueueInfo,
    index: int,
    pod_set: PodSet,
    per_pod: Mapping[str, int],
) -> Iterator[GroupRequest]:
    groups = queue.spec.resource_groups
    must_cover = per_pod if config.resources.quota_check_strategy == "BlockUndeclared" else {}
    for name, amount in must_cover.items():
        if amount * pod_set.count and not any(name in group.covered_resources for group in groups):
            message = f"it requests {name}, for which ClusterQueue {queue.name} has no quota"
            raise _Inadmissible("NoMatchingFlavor", message)
    pod, wanted = read_template(pod_set.template), {**per_pod, "pods": 1}
    for group in groups:
        if not (
            covered := {name: wanted[name] for name in group.covered_resources if name in wanted}
        ):
            continue
        objections = {
            each.name: pod.objection_to(config.flavors[each.name]) for each in group.flavors
        }
        if flavors := [name for name, objection in objections.items() if not objection]:
            yield GroupRequest(index, covered, flavors)
        elif pod_set.count:
            reasons = "; ".join(f"{name}: {objection}" for name, objection in objections.items())
            message = f"no flavor of ClusterQueue {queue.name} suits pod set {pod_set.name}"
            raise _Inadmissible("NoMatchingFlavor", f"{message} ({reasons})")


def _for_its_topology(
    config: QueueConfig, shape: Shape, pod_set: PodSet, groups: Sequence[GroupRequest]
) -> Sequence[GroupRequest]:
    if shape.is_running:  # Its pods have their nodes.
        return groups
    try:
        usable = usable_flavors(config, shape, pod_set, [group.flavors for group in groups])
    except Problem as problem:
        raise _Inadmissible("Misconfigured", f"pod set {pod_set.name}: {problem}") from None
    return [replace(group, flavors=flavors) for group, flavors in zip(groups, usable, strict=True)]


def _reordered(group: GroupRequest, shape: Shape) -> GroupRequest:
    """Flavors in which the Workload has timed out come last, so that a retry tries another."""
    late = [flavor for flavor in shape.timed_out_flavors if flavor in group.flavors]
    return replace(group, flavors=[*(each for each in group.flavors if each not in late), *late])


def _check_ceiling(request: QuotaRequest) -> None:
    node, counts = request.queue.node, request.least_counts
    if request.search(counts, node.ceiling) is not None:
        return
    needs = f"it needs {_describe(request.groups, counts)}"
    for name, amount in _amounts(request.groups, counts).items():
        flavors = {flavor for g in request.groups if name in g.per_pod for flavor in g.flavors}
        most = sum(node.ceiling(flavor_resource(flavor, name)) for flavor in flavors)
        if amount > most:
            message = (
                f"it needs {format_amount(name, amount)} {name}, and ClusterQueue {node.name}"
                f" can never give it more than {format_amount(name, most)}"
            )
            raise _Inadmissible("ExceedsMaxQuota", message)
    message = f"{needs}, and no flavor of ClusterQueue {node.name} is large enough for each pod set"
    raise _Inadmissible("ExceedsMaxQuota", message)


def _amounts(groups: Sequence[GroupRequest], counts: Counts) -> dict[str, int]:
    return total(
        *(
            {name: n * counts[group.pod_set] for name, n in group.per_pod.items()}
            for group in groups
        )
    )


def _describe(groups: Sequence[GroupRequest], counts: Counts) -> str:
    parts = [f"{format_amount(name, n)} {name}" for name, n in _amounts(groups, counts).items()]
    *first, last = parts or ["its turn"]
    return f"{', '.join(first)} and {last}" if first else last
