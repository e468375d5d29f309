"""The status and the finalizers of queues, cohorts, flavors and admission checks."""

from collections.abc import Iterator, Sequence

from shared.admission.config import Cause, ClusterQueueInfo, QueueConfig, finalizer_patch
from shared.admission.entries import NO_USAGE, QueueUsage
from shared.admission.evaluation import leads_nowhere
from shared.admission.quota import QuotaNode, Usage, split_flavor_resource
from shared.admission.reported_settings import report_settings
from shared.admission.snapshot import Snapshot
from shared.api.conditions import Condition, set_condition
from shared.api.events import name_some
from shared.api.kueue.admission_check import ADMISSION_CHECK
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.topology import TOPOLOGY
from shared.api.objects import full_name, is_being_deleted
from shared.api.quantities import format_amount
from shared.api.resources import Json, Resource
from workers.controllers.admission.consumption import consumption_status
from workers.controllers.admission.writes import Write

UNSERVED = "batchyard.io/UnservedFeatures"
INVALID_SETTINGS = "batchyard.io/InvalidSettings"

_NAMED_HOLDERS = 5
_READY = Cause("Ready", "admits Workloads")


def finalizer_writes(snapshot: Snapshot) -> Iterator[Write]:
    for resource, name in snapshot.config.finalizer_changes:
        obj = snapshot.objects[resource][name]
        if not is_being_deleted(obj):
            yield Write(resource, obj, patch=finalizer_patch(obj, wanted=True))
        elif not _is_in_use(snapshot, resource, name):
            yield Write(resource, obj, patch=finalizer_patch(obj, wanted=False), fenced=True)


def _is_in_use(snapshot: Snapshot, resource: Resource, name: str) -> bool:
    """A ClusterQueue is held by what is assumed or reserved in it, and by nothing that waits."""
    if resource == CLUSTER_QUEUE:
        return name in snapshot.holders
    if resource == TOPOLOGY:
        return any(flavor.topology_name == name for flavor in snapshot.config.flavors.values())
    queues = snapshot.config.queues.values()
    if resource == ADMISSION_CHECK:
        return any(rule.name == name for queue in queues for rule in queue.spec.check_rules)
    reserved = (pair for usage in snapshot.queue_usage.values() for pair in usage.reserved)
    return any(name in queue.flavors for queue in queues) or any(
        split_flavor_resource(pair)[0] == name for pair in reserved
    )


def holds_a_deletion(snapshot: Snapshot) -> bool:
    changes = snapshot.config.finalizer_changes
    return any(is_being_deleted(snapshot.objects[resource][name]) for resource, name in changes)


def status_of(snapshot: Snapshot, resource: Resource, obj: Json, now: float) -> Json:
    """For a ClusterQueue, a LocalQueue or a Cohort."""
    config, name = snapshot.config, full_name(obj)
    if resource == CLUSTER_QUEUE:
        queue, records = config.queues[name], report_settings(snapshot.settings)
        status = _queue_status(snapshot, obj, queue, now) | _share(snapshot, queue.node, [queue])
        status |= {"batchyard": records} if records else {}
    elif resource == LOCAL_QUEUE:
        status = _local_status(config, obj, snapshot.local_usage.get(name, NO_USAGE), now)
        status |= consumption_status(snapshot.consumption.get(name))
    else:
        node = config.cohorts[name]
        status = {"conditions": _active(obj, config.broken_cohorts.get(name), now)}
        busy = snapshot.busy_queues(node.root) if node.root in config.trees else []
        status |= _share(snapshot, node, busy)
    return status | {"conditions": [each.to_json() for each in status["conditions"]]}


def _share(snapshot: Snapshot, node: QuotaNode, queues: Sequence[ClusterQueueInfo]) -> Json:
    """`queues` must have all that use quota below the node."""
    if not snapshot.settings.fair_sharing:
        return {}
    return {"fairSharing": {"weightedShare": snapshot.quota_usage(queues).reported_share(node)}}


def _queue_status(snapshot: Snapshot, obj: Json, queue: ClusterQueueInfo, now: float) -> Json:
    usage, inactive = snapshot.queue_usage.get(queue.name, NO_USAGE), queue.inactive
    if inactive and queue.is_deleted and usage.reserving:
        oldest = sorted((entry.queued_at, entry.name) for entry in snapshot.holders.get(queue.name))
        holders = name_some([name for _, name in oldest[:_NAMED_HOLDERS]], usage.reserving)
        message = f"is being deleted, and waits for the Workloads {holders}"
        inactive = Cause(inactive.reason, message)
    conditions = _active(obj, inactive, now)
    generation = obj["metadata"].get("generation")
    for type, reason, opening, parts in (
        (UNSERVED, "NotServed", "batchyard does not serve ", _unserved(queue)),
        (INVALID_SETTINGS, "NoEffect", "", _invalid_settings(snapshot, queue)),
    ):
        if text := "; ".join(parts):
            message = opening + text
            conditions = set_condition(conditions, type, True, reason, message, now, generation)
        else:
            conditions = [each for each in conditions if each.type != type]
    return {
        "conditions": conditions,
        **_counters(usage, pending_in(snapshot, queue)),
        "flavorsReservation": _by_flavor(queue, usage.reserved, with_borrowed=True),
        "flavorsUsage": _by_flavor(queue, usage.in_use, with_borrowed=True),
    }


def _invalid_settings(snapshot: Snapshot, queue: ClusterQueueInfo) -> Iterator[str]:
    yield from queue.invalid_annotations
    config = snapshot.config
    for name in queue.flavors:
        topology = config.flavors[name].topology_name if name in config.flavors else None
        if topology and name not in config.levels:
            yield (
                f"the topologyName of flavor {name} has no effect, so it admits by quota alone:"
                f" create the Topology {topology}"
            )
    if queue.asks_by_usage and snapshot.settings.admission_fair_sharing is None:
        yield (
            "admissionScope has no effect, so priority and age set the order: add"
            " admissionFairSharing to the Configuration file (BATCHYARD_KUEUE_CONFIG)"
        )


def pending_in(snapshot: Snapshot, queue: ClusterQueueInfo) -> int:
    return sum(snapshot.local_usage.get(name, NO_USAGE).pending for name in queue.local_queues)


def _unserved(queue: ClusterQueueInfo) -> Iterator[str]:
    if queue.spec.concurrent_admission_policy is not None:
        yield "concurrentAdmissionPolicy, so a Workload keeps the flavors that it gets"


def _local_status(config: QueueConfig, obj: Json, usage: QueueUsage, now: float) -> Json:
    local_queue = config.local_queues[full_name(obj)]
    queue, inactive = config.queues.get(local_queue.cluster_queue), None
    if local_queue.stop_policy != "None":
        inactive = Cause("Stopped", f"is stopped by its stopPolicy, {local_queue.stop_policy}")
    elif queue is None:
        inactive = Cause("ClusterQueueDoesNotExist", leads_nowhere(local_queue.cluster_queue))
    elif queue.inactive:
        message = f"leads to ClusterQueue {queue.name}, which {queue.inactive.message}"
        inactive = Cause("ClusterQueueIsInactive", message)
    in_use = _by_flavor(queue, usage.in_use)
    return {
        "conditions": _active(obj, inactive, now),
        **_counters(usage, usage.pending),
        "flavorsReservation": _by_flavor(queue, usage.reserved),
        "flavorsUsage": in_use,
        "flavorUsage": in_use,
    }


def _active(obj: Json, inactive: Cause | None, now: float) -> Sequence[Condition]:
    conditions = [Condition.read(each) for each in obj.get("status", {}).get("conditions", ())]
    reason, message = inactive or _READY
    generation = obj["metadata"].get("generation")
    return set_condition(
        conditions, "Active", not inactive, reason, f"it {message}", now, generation
    )


def _counters(usage: QueueUsage, pending: int) -> Json:
    return {
        "pendingWorkloads": pending,
        "reservingWorkloads": usage.reserving,
        "admittedWorkloads": usage.admitted,
    }


def _by_flavor(
    queue: ClusterQueueInfo | None, usage: Usage, *, with_borrowed: bool = False
) -> list[Json]:
    """Every quota, and whatever is still held of one that has been removed."""
    quotas = queue.node.quotas if queue else {}
    flavors: dict[str, list[Json]] = {}
    for pair in dict.fromkeys([*quotas, *sorted(usage)]):
        (flavor, resource), amount = split_flavor_resource(pair), usage.get(pair, 0)
        amounts = {"name": resource, "total": format_amount(resource, amount)}
        if queue and with_borrowed:
            borrowed = max(0, amount - queue.node.subtree_quota[pair]) if queue.node.parent else 0
            amounts["borrowed"] = format_amount(resource, borrowed)
        flavors.setdefault(flavor, []).append(amounts)
    return [{"name": flavor, "resources": resources} for flavor, resources in flavors.items()]
