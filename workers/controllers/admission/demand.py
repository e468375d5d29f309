"""Judges a line against the setup: what it asks for, from which flavors, or why it cannot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from shared.api.kueue.cluster_queue import LabelSelector
from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import Admission, PodSetAssignment, PodSetRequest
from shared.api.quantities import format_amount
from shared.errors import Problem
from workers.controllers.admission.pods import meets, read_template
from workers.controllers.admission.queues import Cause, Queue, Setup
from workers.controllers.admission.records import Shape
from workers.controllers.admission.requests import LARGEST_AMOUNT, pod_requests
from workers.controllers.admission.tree import Pair, Usage, pair_of, total

NamespaceLabels = Callable[[str], Mapping[str, str]]
Counts = Sequence[int]
"""How many pods of each set."""
Choice = Sequence[str]
"""A flavor for each slot."""

_SEARCH_STEPS = 1000
_TOPOLOGY_DEMANDS = (
    "required",
    "podSetSliceRequiredTopology",
    "podsetSliceRequiredTopologyConstraints",
)


@dataclass(frozen=True)
class Slot:
    """The resources that one pod set takes from one resource group, and so from one flavor."""

    pod_set: int
    per_pod: Mapping[str, int]
    flavors: Sequence[str]

    def usage(self, flavor: str, counts: Counts) -> dict[Pair, int]:
        count = counts[self.pod_set]
        amounts = self.per_pod.items() if count else ()
        return {pair_of(flavor, name): amount * count for name, amount in amounts if amount}


@dataclass(frozen=True)
class Demand:
    queue: Queue
    shape: Shape
    slots: Sequence[Slot]

    @property
    def counts(self) -> list[int]:
        return [each.count for each in self.shape.pod_sets]

    @property
    def least_counts(self) -> list[int]:
        return [min(each.count, each.min_count or each.count) for each in self.shape.pod_sets]

    def usage(self, choice: Choice, counts: Counts) -> dict[Pair, int]:
        return total(*(slot.usage(f, counts) for slot, f in zip(self.slots, choice, strict=True)))

    def search(self, counts: Counts, room: Callable[[Pair], int]) -> Choice | None:
        """The first choice that fits into `room`. It is bin packing, so the search is bounded."""

        def steps(choice: list[str], used: Usage) -> Iterator[Choice | None]:
            if len(choice) == len(self.slots):
                yield choice
                return
            slot = self.slots[len(choice)]
            for flavor in slot.flavors:
                usage = slot.usage(flavor, counts)
                if all(used.get(pair, 0) + more <= room(pair) for pair, more in usage.items()):
                    yield from steps([*choice, flavor], total(used, usage))
            yield None

        found = islice(steps([], {}), _SEARCH_STEPS)
        return next((choice for choice in found if choice is not None), None)

    def admission(self, choice: Choice, counts: Counts) -> Admission:
        assignments = []
        for index, (pod_set, count) in enumerate(zip(self.shape.pod_sets, counts, strict=True)):
            taken = [
                (name, flavor, format_amount(name, amount * count))
                for slot, flavor in zip(self.slots, choice, strict=True)
                if slot.pod_set == index
                for name, amount in slot.per_pod.items()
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

    def allows(self, admission: Admission) -> bool:
        """Could this admission, which was decided earlier, still be decided now?"""
        assignments = admission.pod_set_assignments
        if len(assignments) != len(self.counts):
            return False
        choice = [assignments[s.pod_set].flavors.get(next(iter(s.per_pod)), "") for s in self.slots]
        counts = [each.count or 0 for each in assignments]
        ranges = zip(self.least_counts, counts, self.counts, strict=True)
        return (
            all(flavor in slot.flavors for slot, flavor in zip(self.slots, choice, strict=True))
            and all(least <= count <= most for least, count, most in ranges)
            and self.admission(choice, counts) == admission
        )


@dataclass(frozen=True)
class Judgement:
    priority: int
    why: Cause
    demand: Demand | None = None
    """None if the line cannot be admitted until the setup changes."""
    requests: Sequence[PodSetRequest] = ()

    @property
    def keeps_its_place(self) -> bool:
        """Under StrictFIFO, it holds up those behind it."""
        return self.why.reason not in ("Misconfigured", "Suspended")


class _Hopeless(Exception):
    def __init__(self, reason: str, message: str) -> None:
        self.why = Cause(reason, message)


def judge(setup: Setup, local_queue: str, shape: Shape, labels: NamespaceLabels) -> Judgement:
    namespace = local_queue.partition("/")[0]
    requests = []
    try:
        per_pod = [_per_pod(setup, namespace, each) for each in shape.pod_sets]
        for each, amounts in zip(shape.pod_sets, per_pod, strict=True):
            resources = {name: format_amount(name, n * each.count) for name, n in amounts.items()}
            requests.append(PodSetRequest(name=each.name, resources=dict(resources)))
        queue = _open_queue(setup, local_queue, labels)
        slots = [
            slot
            for index, each in enumerate(shape.pod_sets)
            for slot in _slots(setup, queue, index, each, per_pod[index])
        ]
        demand = Demand(queue, shape, slots)
        if not shape.is_running:
            _check_ceiling(demand)
    except _Hopeless as hopeless:
        return Judgement(shape.priority, hopeless.why, requests=requests)
    strict = queue.spec.queueing_strategy == "StrictFIFO"
    message = (
        f"waiting for {_describe(demand.slots, demand.counts)} in ClusterQueue {queue.name}"
        + (", which admits strictly in order" if strict else "")
    )
    return Judgement(shape.priority, Cause("WaitingForQuota", message), demand, requests)


def _per_pod(setup: Setup, namespace: str, pod_set: PodSet) -> dict[str, int]:
    try:
        pod = read_template(pod_set.template)
        if pod.resource_claims:
            raise Problem("it has resourceClaims, and batchyard does not serve quota for DRA")
        if any((pod_set.topology_request or {}).get(name) for name in _TOPOLOGY_DEMANDS):
            raise Problem(
                "it requires a topology, and batchyard does not serve topology-aware scheduling"
            )
        amounts = pod_requests(pod, setup.limit_ranges.get(namespace, ()), setup.overheads)
        for name, amount in amounts.items():
            if amount * pod_set.count > LARGEST_AMOUNT:
                raise Problem(f"the request for {name} is too large to count")
    except Problem as problem:
        raise _Hopeless("Misconfigured", f"pod set {pod_set.name}: {problem}") from None
    return amounts


def _open_queue(setup: Setup, local_queue: str, labels: NamespaceLabels) -> Queue:
    namespace, _, name = local_queue.partition("/")
    if not name:
        raise _Hopeless("Misconfigured", "it names no LocalQueue in spec.queueName")
    if (route := setup.routes.get(local_queue)) is None:
        message = f"LocalQueue {name} does not exist in namespace {namespace}"
        raise _Hopeless("Misconfigured", message)
    if route.stop_policy != "None":
        message = f"LocalQueue {name} is stopped by its stopPolicy, {route.stop_policy}"
        raise _Hopeless("Suspended", message)
    if (queue := setup.queues.get(route.cluster_queue)) is None:
        raise _Hopeless("Misconfigured", f"LocalQueue {name} {leads_nowhere(route.cluster_queue)}")
    if queue.obstacle:
        raise _Hopeless("Suspended", f"ClusterQueue {queue.name} {queue.obstacle.message}")
    if (selector := queue.spec.namespace_selector) is None:
        message = f"ClusterQueue {queue.name} has no namespaceSelector: set it to {{}} to allow all"
        raise _Hopeless("Misconfigured", message)
    if selector != LabelSelector() and not _selects(selector, labels(namespace)):
        message = f"the namespaceSelector of ClusterQueue {queue.name} leaves out {namespace}"
        raise _Hopeless("Misconfigured", message)
    return queue


def leads_nowhere(cluster_queue: str) -> str:
    if not cluster_queue:
        return "names no ClusterQueue"
    return f"leads to ClusterQueue {cluster_queue}, which does not exist"


def _selects(selector: LabelSelector, labels: Mapping[str, str]) -> bool:
    return selector.match_labels.items() <= labels.items() and all(
        meets(labels, each.key, each.operator, each.values) for each in selector.match_expressions
    )


def _slots(
    setup: Setup, queue: Queue, index: int, pod_set: PodSet, per_pod: Mapping[str, int]
) -> Iterator[Slot]:
    groups = queue.spec.resource_groups
    for name, amount in per_pod.items():
        if amount * pod_set.count and not any(name in group.covered_resources for group in groups):
            message = f"it requests {name}, for which ClusterQueue {queue.name} has no quota"
            raise _Hopeless("NoMatchingFlavor", message)
    pod, wanted = read_template(pod_set.template), {**per_pod, "pods": 1}
    for group in groups:
        if not (
            covered := {name: wanted[name] for name in group.covered_resources if name in wanted}
        ):
            continue
        objections = {
            each.name: pod.objection_to(setup.flavors[each.name]) for each in group.flavors
        }
        if flavors := [name for name, objection in objections.items() if not objection]:
            yield Slot(index, covered, flavors)
        elif pod_set.count:
            reasons = "; ".join(f"{name}: {objection}" for name, objection in objections.items())
            message = f"no flavor of ClusterQueue {queue.name} suits pod set {pod_set.name}"
            raise _Hopeless("NoMatchingFlavor", f"{message} ({reasons})")


def _check_ceiling(demand: Demand) -> None:
    node, counts = demand.queue.node, demand.least_counts
    if demand.search(counts, node.ceiling) is not None:
        return
    needs = f"it needs {_describe(demand.slots, counts)}"
    for name, amount in _amounts(demand.slots, counts).items():
        flavors = {flavor for s in demand.slots if name in s.per_pod for flavor in s.flavors}
        most = sum(node.ceiling(pair_of(flavor, name)) for flavor in flavors)
        if amount > most:
            message = (
                f"it needs {format_amount(name, amount)} {name}, and ClusterQueue {node.name}"
                f" can never give it more than {format_amount(name, most)}"
            )
            raise _Hopeless("ExceedsMaxQuota", message)
    message = f"{needs}, and no flavor of ClusterQueue {node.name} is large enough for each pod set"
    raise _Hopeless("ExceedsMaxQuota", message)


def _amounts(slots: Sequence[Slot], counts: Counts) -> dict[str, int]:
    return total(
        *({name: n * counts[slot.pod_set] for name, n in slot.per_pod.items()} for slot in slots)
    )


def _describe(slots: Sequence[Slot], counts: Counts) -> str:
    parts = [f"{format_amount(name, n)} {name}" for name, n in _amounts(slots, counts).items()]
    *first, last = parts or ["its turn"]
    return f"{', '.join(first)} and {last}" if first else last
