"""Translates a Queue into Kueue's terms, and its ClusterQueue's status back. It does no I/O."""

from collections.abc import Collection

from shared.api.quantities import format_amount, parse_amount
from shared.api.resources import Json
from shared.api.unserved_metadata import VOLCANO_PREFIXES, unserved
from shared.api.volcano.queue import Queue, QueueRecords, QueueSpec, QueueStatus

SHARED_NAME = "volcano"
"""The name of the cohort, and of the flavor, that all Queues share."""

_ALWAYS_COVERED = ("cpu", "memory", "ephemeral-storage")
_NO_LIMIT = "1P"


def cluster_queue_name(queue: str) -> str:
    return f"volcano-{queue}"


def cluster_queue_spec(spec: QueueSpec, requested: Collection[str]) -> Json:
    """A ClusterQueue refuses a resource that it does not list, so all `requested` are listed."""
    names = sorted({*_ALWAYS_COVERED, *spec.capability, *spec.deserved, *requested})
    flavor = {"name": SHARED_NAME, "resources": [_quota(spec, name) for name in names]}
    return {
        "cohortName": SHARED_NAME,
        "namespaceSelector": {},
        "resourceGroups": [{"coveredResources": names, "flavors": [flavor]}],
        "queueingStrategy": "StrictFIFO" if spec.dequeue_strategy == "fifo" else "BestEffortFIFO",
        "preemption": {"reclaimWithinCohort": "Any", "reclaimable": spec.reclaimable},
        "fairSharing": {"weight": spec.weight},
    }


def is_closed(queue: Queue, close: bool | None) -> bool:
    """`close` is what a Command asks for, if there is one."""
    return queue.status.state in ("Closing", "Closed") if close is None else close


def stop_policy(queue: Queue, close: bool | None, present: str | None) -> Json:
    """An administrator's own stopPolicy on the ClusterQueue stays until the Queue is opened."""
    if is_closed(queue, close):
        return {} if present == "HoldAndDrain" else {"stopPolicy": "Hold"}
    return {} if close is None else {"stopPolicy": "None"}


def status_of(
    queue: Queue, cq_status: Json, problem: str, close: bool | None, *, fair_sharing: bool
) -> QueueStatus:
    inactive = (each for each in cq_status.get("conditions", ()) if each["status"] == "False")
    message = problem or next((each["message"] for each in inactive), "")
    held = (
        each for flavor in cq_status.get("flavorsReservation", ()) for each in flavor["resources"]
    )
    running, state = cq_status.get("reservingWorkloads", 0), "Unknown" if message else "Open"
    if is_closed(queue, close):
        state = "Closing" if running else "Closed"
        message = problem or f"open it with `vcctl queue operate -a open -n {queue.metadata.name}`"
    ignored_metadata = unserved(queue.metadata.to_json(), VOLCANO_PREFIXES)
    return QueueStatus(
        state=state,
        pending=cq_status.get("pendingWorkloads", 0),
        running=running,
        allocated={each["name"]: each["total"] for each in held if each.get("total", "0") != "0"},
        batchyard=QueueRecords(
            cluster_queue=cluster_queue_name(queue.metadata.name),
            ignored_fields=_ignored_fields(queue.spec, fair_sharing) + ignored_metadata,
            message=message,
        ),
    )


def _quota(spec: QueueSpec, name: str) -> Json:
    if name not in spec.deserved:  # Then it neither lends nor borrows this resource.
        own = spec.capability.get(name, _NO_LIMIT)
        return {"name": name, "nominalQuota": own, "borrowingLimit": 0, "lendingLimit": 0}
    nominal, quota = parse_amount(name, spec.deserved[name]), {}
    if name in spec.capability:
        most = parse_amount(name, spec.capability[name])
        nominal = min(nominal, most)
        quota["borrowingLimit"] = most - nominal
    if name in spec.guarantee.resource:
        quota["lendingLimit"] = max(nominal - parse_amount(name, spec.guarantee.resource[name]), 0)
    amounts = {"nominalQuota": nominal, **quota}
    return {"name": name} | {field: format_amount(name, n) for field, n in amounts.items()}


def _ignored_fields(spec: QueueSpec, fair_sharing: bool) -> list[str]:
    given = {
        "affinity": spec.affinity,
        "extendClusters": spec.extend_clusters,
        "guarantee": spec.guarantee.resource.keys() - spec.deserved.keys(),
        "parent": spec.parent not in ("", "root"),
        "priority": spec.priority,
        "type": spec.type,
        "weight": spec.weight != 1 and not fair_sharing,
    }
    return [name for name, is_given in given.items() if is_given]
