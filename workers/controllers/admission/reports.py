"""The status and the finalizers of queues, cohorts and flavors."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shared.api.conditions import Condition, set_condition
from shared.api.events import name_some
from shared.api.kueue.cluster_queue import CLUSTER_QUEUE
from shared.api.kueue.cohort import COHORT
from shared.api.kueue.common import IN_USE_FINALIZER
from shared.api.kueue.local_queue import LOCAL_QUEUE
from shared.api.kueue.resource_flavor import RESOURCE_FLAVOR
from shared.api.objects import full_name, is_being_deleted
from shared.api.quantities import format_amount
from shared.api.resources import Json, Resource
from workers.controllers.admission.demand import leads_nowhere
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.queues import Cause, Queue, Setup, has_finalizer
from workers.controllers.admission.records import Figures, Tally
from workers.controllers.admission.requests import LARGEST_AMOUNT
from workers.controllers.admission.tree import Node, Usage, split_pair
from workers.controllers.admission.writes import Write

UNSERVED = "batchyard.io/UnservedFeatures"

_NAMED_HOLDERS = 5
_READY = Cause("Ready", "admits Workloads")


def finalizer_writes(setup: Setup, ledger: Ledger) -> Iterator[Write]:
    """A ClusterQueue is held by what is assumed or reserved in it, and by nothing that waits."""
    tallies = ledger.queue_tallies.all()
    for queue in setup.queues.values():
        yield from _guard(CLUSTER_QUEUE, queue.obj, in_use=queue.name in tallies)
    flavors = {flavor for queue in setup.queues.values() for flavor in queue.flavors}
    flavors.update(split_pair(pair)[0] for tally in tallies.values() for pair in tally.reserved)
    for obj in setup.objects.flavors:
        yield from _guard(RESOURCE_FLAVOR, obj, in_use=full_name(obj) in flavors)


def _guard(resource: Resource, obj: Json, *, in_use: bool) -> Iterator[Write]:
    finalizers = obj["metadata"].get("finalizers", [])
    if not is_being_deleted(obj) and not has_finalizer(obj):
        patch = {"metadata": {"finalizers": [*finalizers, IN_USE_FINALIZER]}}
        yield Write(resource, obj, patch=patch)
    elif is_being_deleted(obj) and has_finalizer(obj) and not in_use:
        patch = {"metadata": {"finalizers": [f for f in finalizers if f != IN_USE_FINALIZER]}}
        yield Write(resource, obj, patch=patch, fenced=True)


def status_writes(setup: Setup, ledger: Ledger, now: float) -> Iterator[Write]:
    """`setup` must be a new one, to which nothing is charged."""
    local_tallies = ledger.local_tallies.all()
    pending: Counter[str] = Counter()
    for name, route in setup.routes.items():
        pending[route.cluster_queue] += local_tallies.get(name, Tally()).pending
    for queue in setup.queues.values():
        queue.node.charge(ledger.tally(queue.name).reserved)
    _note_figures(setup, ledger, pending)

    statuses = [
        (CLUSTER_QUEUE, queue.obj, _queue_status(setup, ledger, queue, pending[name], now))
        for name, queue in setup.queues.items()
    ]
    for obj in setup.objects.local_queues:
        tally = local_tallies.get(full_name(obj), Tally())
        statuses.append((LOCAL_QUEUE, obj, _local_status(setup, obj, tally, now)))
    for obj in setup.objects.cohorts:
        name = full_name(obj)
        status: Json = {"conditions": _active(obj, setup.broken_cohorts.get(name), now)}
        statuses.append((COHORT, obj, status | _share(setup, setup.cohorts[name])))
    for resource, obj, status in statuses:
        status["conditions"] = [each.to_json() for each in status["conditions"]]
        if status != obj.get("status"):
            yield Write(resource, obj, status)


def _queue_status(setup: Setup, ledger: Ledger, queue: Queue, pending: int, now: float) -> Json:
    tally, obstacle = ledger.tally(queue.name), queue.obstacle
    if obstacle and is_being_deleted(queue.obj) and tally.reserving:
        names = [entry.name for entry in ledger.holders(queue.name, _NAMED_HOLDERS)]
        holders = name_some(names, tally.reserving)
        message = f"is being deleted, and waits for the Workloads {holders}"
        obstacle = Cause(obstacle.reason, message)
    conditions = _active(queue.obj, obstacle, now)
    if unserved := list(_unserved(setup, queue)):
        message = f"batchyard does not serve {'; '.join(unserved)}"
        generation = queue.obj["metadata"].get("generation")
        conditions = set_condition(
            conditions, UNSERVED, True, "NotServed", message, now, generation
        )
    else:
        conditions = [each for each in conditions if each.type != UNSERVED]
    return {
        "conditions": conditions,
        **_counters(tally, pending),
        "flavorsReservation": _by_flavor(queue, tally.reserved, with_borrowed=True),
        "flavorsUsage": _by_flavor(queue, tally.in_use, with_borrowed=True),
        **_share(setup, queue.node),
    }


def _unserved(setup: Setup, queue: Queue) -> Iterator[str]:
    scope = queue.spec.admission_scope
    if scope and scope.admission_mode == "UsageBasedAdmissionFairSharing":
        yield "usage-based fair sharing (admissionScope), so priority and age set the order"
    if queue.spec.concurrent_admission_policy is not None:
        yield "concurrentAdmissionPolicy, so a Workload keeps the flavors that it gets"
    for name in queue.flavors:
        if name in setup.flavors and setup.flavors[name].topology_name:
            yield f"topology-aware scheduling, so the topologyName of flavor {name} has no effect"


def _local_status(setup: Setup, obj: Json, tally: Tally, now: float) -> Json:
    route = setup.routes[full_name(obj)]
    queue, obstacle = setup.queues.get(route.cluster_queue), None
    if route.stop_policy != "None":
        obstacle = Cause("Stopped", f"is stopped by its stopPolicy, {route.stop_policy}")
    elif queue is None:
        obstacle = Cause("ClusterQueueDoesNotExist", leads_nowhere(route.cluster_queue))
    elif queue.obstacle:
        message = f"leads to ClusterQueue {queue.name}, which {queue.obstacle.message}"
        obstacle = Cause("ClusterQueueIsInactive", message)
    in_use = _by_flavor(queue, tally.in_use)
    return {
        "conditions": _active(obj, obstacle, now),
        **_counters(tally, tally.pending),
        "flavorsReservation": _by_flavor(queue, tally.reserved),
        "flavorsUsage": in_use,
        "flavorUsage": in_use,
    }


def _active(obj: Json, obstacle: Cause | None, now: float) -> Sequence[Condition]:
    conditions = [Condition.read(each) for each in obj.get("status", {}).get("conditions", ())]
    reason, message = obstacle or _READY
    generation = obj["metadata"].get("generation")
    return set_condition(
        conditions, "Active", not obstacle, reason, f"it {message}", now, generation
    )


def _counters(tally: Tally, pending: int) -> Json:
    return {
        "pendingWorkloads": pending,
        "reservingWorkloads": tally.reserving,
        "admittedWorkloads": tally.admitted,
    }


def _by_flavor(queue: Queue | None, usage: Usage, *, with_borrowed: bool = False) -> list[Json]:
    """Every quota, and whatever is still held of one that has been removed."""
    quotas = queue.node.quotas if queue else {}
    flavors: dict[str, list[Json]] = {}
    for pair in dict.fromkeys([*quotas, *sorted(usage)]):
        (flavor, resource), amount = split_pair(pair), usage.get(pair, 0)
        figures = {"name": resource, "total": format_amount(resource, amount)}
        if queue and with_borrowed:
            borrowed = max(0, amount - queue.node.pool[pair]) if queue.node.parent else 0
            figures["borrowed"] = format_amount(resource, borrowed)
        flavors.setdefault(flavor, []).append(figures)
    return [{"name": flavor, "resources": resources} for flavor, resources in flavors.items()]


def _share(setup: Setup, node: Node) -> Json:
    if not setup.policy.fair_sharing:
        return {}
    return {"fairSharing": {"weightedShare": int(min(node.share(), LARGEST_AMOUNT))}}


def _note_figures(setup: Setup, ledger: Ledger, pending: Counter[str]) -> None:
    noted = ledger.figures.all()
    for name in noted.keys() - setup.queues.keys():
        ledger.figures.put(name, None)
    for name, queue in setup.queues.items():
        state = "pending" if queue.obstacle else "active"
        figures = noted.get(name, Figures()).but(
            state="terminating" if is_being_deleted(queue.obj) else state,
            cohort=queue.spec.parent_name or "",
            pending=pending[name],
            nominal={pair: quota.nominal for pair, quota in queue.node.quotas.items()},
        )
        ledger.figures.put(name, figures)
