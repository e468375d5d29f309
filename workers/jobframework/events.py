"""The Events that tell a job that it is queued, admitted and evicted. It does no I/O.

They are per job, however many Workloads it has. What was last told is kept in the memo.
"""

from collections.abc import Sequence

from shared.api.conditions import find_condition
from shared.api.events import Event
from shared.api.kueue.workload_status import ADMITTED, EVICTED, FINISHED
from shared.api.resources import Json
from shared.api.times import parse_time
from workers.jobframework.job_workload import JobWorkload

_NEWS_SECONDS = 600
"""Nothing older is told, so that the loss of all memos does not repeat every job's Events."""


def queue_events(
    workloads: Sequence[JobWorkload], told: Json, now: float
) -> tuple[list[Event], Json]:
    """Returns the Events to send, and what has been told once they are."""
    live = [each for each in workloads if not each.has(FINISHED) and not each.deleting]
    if not live:
        return [], told
    news: list[tuple[Event, str]] = []
    if (queue := live[0].model.spec.queue_name) != told.get("queue"):
        created = live[0].model.metadata.creation_timestamp
        news.append((_event("Queued", f"it is queued in {queue}", live[0], created), created))
        told = {"queue": queue}
    change = _eviction(live) or _admission(live, told.get("at", ""))
    if change and change[0].reason != told.get("reason"):
        news.append(change)
        told = told | {"reason": change[0].reason, "at": change[1]}
    return [event for event, at in news if at and now - parse_time(at) < _NEWS_SECONDS], told


def _eviction(workloads: Sequence[JobWorkload]) -> tuple[Event, str] | None:
    for each in (w for w in workloads if w.reserved and w.has(EVICTED)):
        at = _since(each, EVICTED)
        return _event("Evicted", each.why_not_admitted(), each, at), at
    return None


def _admission(workloads: Sequence[JobWorkload], not_before: str) -> tuple[Event, str] | None:
    """A Workload that stayed admitted while another was evicted is no news."""
    for each in workloads:
        admission = each.model.status.admission
        if admission and each.is_admitted and (at := _since(each, ADMITTED)) >= not_before:
            message = f"it is admitted by the ClusterQueue {admission.cluster_queue}"
            return _event("Admitted", message, each, at), at
    return None


def _since(workload: JobWorkload, type: str) -> str:
    condition = find_condition(workload.model.status.conditions, type)
    return condition.last_transition_time if condition else ""


def _event(reason: str, message: str, workload: JobWorkload, at: str) -> Event:
    return Event(reason, message, occasion=f"{workload.model.metadata.uid} {at}")
