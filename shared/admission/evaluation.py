"""Evaluates a pending Workload against the queues' configuration, whatever is in use.

The result is what it asks for and from which flavors, or why it cannot be admitted at all.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from shared.admission.config import Cause, ClusterQueueInfo, QueueConfig
from shared.admission.entries import EquivalenceClass, Shape
from shared.admission.placement.evaluation import Placing, usable_flavors
from shared.admission.pods import read_template
from shared.admission.quota import (
    LARGEST_AMOUNT,
    flavor_resource,
    total,
)
from shared.admission.quota_request import Counts, GroupRequest, QuotaRequest
from shared.admission.requests import pod_requests
from shared.admission.transformations import charged_amounts
from shared.api.kueue.common import QUEUE_LABEL
from shared.api.kueue.workload import PodSet
from shared.api.kueue.workload_status import PodSetRequest
from shared.api.quantities import format_amount
from shared.errors import Problem

Labels = Mapping[str, str]

NEVER_PLACED = "TopologyPlacementFailed"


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
    least, most = (_describe(groups, each) for each in (request.least_counts, request.counts))
    message = (
        f"waiting for {'at least ' * (least != most)}{least} in ClusterQueue {queue.name}"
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
    if not selector.selects(labels):
        message = f"the namespaceSelector of ClusterQueue {queue.name} leaves out {namespace}"
        raise _Inadmissible("Misconfigured", message)
    return queue


def leads_nowhere(cluster_queue: str) -> str:
    if not cluster_queue:
        return "names no ClusterQueue"
    return f"leads to ClusterQueue {cluster_queue}, which does not exist"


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
