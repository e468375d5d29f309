"""Sends a turn's writes, and says what their results mean for the ledger."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from shared.admission.config import Cause
from shared.admission.entries import Entry
from shared.api.events import Event, name_some
from shared.api.kueue.workload import WORKLOAD
from shared.api.kueue.workload_status import ADMITTED, DEACTIVATION_TARGET, QUOTA_RESERVED
from shared.api.objects import full_name
from shared.api.resources import Json, Resource
from shared.backoff import backoff_seconds
from shared.errors import Problem
from shared.kube.errors import ApiError, Conflict, NotFound
from shared.logs import log_retry
from workers.controllers.admission.ledger import Ledger, QueueMetrics
from workers.controllers.admission.transitions import NextStatus
from workers.controllers.admission.waits import observing, waits_ended_by
from workers.runtime.controller import ReconcileContext

_FIELD_MANAGER = "kueue-admission"
"""Job controllers that were built on Kueue clear an admission by applying under this name."""
_REFUSALS = (400, 403, 413, 422)
_DECIDED = ("Preempted", "NodeFailures")
"""The evictions that the scheduler decides."""
_MOST_TRIES_TO_SETTLE = 10
"""A Workload that takes no write must not stop all placement for ever. These tries last longer
than the API server lets any request run, so the lost write has by then landed or failed."""
_NAMED = 10
_EVENTS = {
    (QUOTA_RESERVED, "QuotaReserved"): "QuotaReserved",
    (QUOTA_RESERVED, "AdmissionGated"): "AdmissionGated",
    (ADMITTED, "Admitted"): "Admitted",
    (DEACTIVATION_TARGET, "AdmissionCheck"): "AdmissionCheckRejected",
    (DEACTIVATION_TARGET, "MaximumExecutionTimeExceeded"): "MaximumExecutionTimeExceeded",
}
"""The Event for a condition that has just got a reason."""


@dataclass(frozen=True)
class Write:
    """Every write is conditional on its subject's resourceVersion."""

    resource: Resource
    subject: Json
    status: Json | None = None
    patch: Json | None = None
    fenced: bool = False
    """It is only right if the ledger is, so the admission ConfigMap must be written first."""
    reserves: bool = False
    first_attempt: bool = False
    eviction: Cause | None = None
    waits: Mapping[str, float] = field(default_factory=dict)
    events: Sequence[Event] = ()
    """To send once the turn is over, if the write has succeeded."""


def write_for(entry: Entry, result: NextStatus, *, first: bool) -> Write | None:
    workload = result.workload
    if result.patch:
        return Write(WORKLOAD, workload.obj, patch=result.patch)
    if result.status == workload.status:
        return None
    status, cause = result.status.to_json(), result.evicted
    if entry.assumed and workload.status.resource_requests:
        status["resourceRequests"] = []  # An apply keeps the fields that it leaves out.
    return Write(
        WORKLOAD,
        workload.obj,
        status,
        fenced=bool(entry.assumed or result.moved or (cause and cause.reason in _DECIDED)),
        reserves=bool(entry.assumed),
        first_attempt=first,
        eviction=cause,
        waits=waits_ended_by(result),
        events=[replace(event, occasion=workload.version) for event in _news(result)],
    )


def _news(after: NextStatus) -> Iterator[Event]:
    """The Events that Kueue's clients expect, under Kueue's reasons."""
    for each in after.status.conditions:
        before = after.workload.reason(each.type, each.status)
        if before != each.reason and (reason := _EVENTS.get((each.type, each.reason))):
            yield Event(reason, each.message, warning=each.type == DEACTIVATION_TARGET)
    if (
        after.workload.reason(QUOTA_RESERVED, "False") == "AdmissionGated"
        and not after.workload.gated_by
    ):
        yield Event("AdmissionGateCleared", "it is no longer gated")
    if after.moved:
        yield Event("NodesReplaced", after.moved)
    if after.evicted:
        yield Event(*after.evicted)
        yield Event(f"EvictedDueTo{after.evicted.reason}", after.evicted.message)


class WriteResult(Enum):
    WRITTEN = auto()
    REFUSED = auto()
    """This request had no effect, and never will."""
    UNSETTLED = auto()
    """A timeout, a conflict or an overload. The object's next version will tell."""


def send(ctx: ReconcileContext, write: Write) -> WriteResult:
    """Never raises, so that what goes wrong with one object holds up no other."""
    kube, resource, subject = ctx.kube, write.resource, write.subject
    try:
        if write.status is None:
            patch = write.patch or {}
            version = {"resourceVersion": subject["metadata"]["resourceVersion"]}
            kube.patch(resource, subject, patch | {"metadata": patch.get("metadata", {}) | version})
        elif write.reserves:
            kube.apply_status(resource, subject, write.status, _FIELD_MANAGER)
        else:
            kube.replace_status(resource, subject, write.status)
    except (Conflict, NotFound):
        return WriteResult.UNSETTLED
    except Problem as problem:
        log_retry(problem)
        if not isinstance(problem, ApiError) or problem.code not in _REFUSALS:
            return WriteResult.UNSETTLED
        message = f"the API server refused batchyard's write, which is retried: {problem}"
        ctx.send_event(resource, subject, Event("WriteRefused", message, warning=True))
        return WriteResult.REFUSED
    return WriteResult.WRITTEN


def settle(ledger: Ledger, write: Write, result: WriteResult, now: float) -> None:
    if write.resource != WORKLOAD:
        if result is not WriteResult.WRITTEN and write.status is not None:
            ledger.note_stale(write.resource, [full_name(write.subject)])
        return
    entry = ledger.snapshot.entries[write.subject["metadata"]["uid"]]
    if result is WriteResult.WRITTEN:
        if entry.reservation:
            _count(ledger, entry.reservation.queue, write)
        return
    failures = entry.failures + 1
    ledger.update(entry.uid, failures=failures, due=now + backoff_seconds(failures))
    # Only then is it certain that no attempt will land, so that the admission can be forgotten.
    if result is WriteResult.REFUSED and write.first_attempt:
        ledger.update(entry.uid, assumed=None, backing_off=True)
    if result is WriteResult.REFUSED and entry.unsettled and failures >= _MOST_TRIES_TO_SETTLE:
        ledger.update(entry.uid, unsettled="", assumed=None, backing_off=True)


def _count(ledger: Ledger, queue: str, write: Write) -> None:
    metrics = ledger.metrics.get(queue) or QueueMetrics()
    if write.waits:
        ledger.put_metrics(queue, metrics := observing(metrics, write.waits))
    if write.reserves:
        ledger.put_metrics(queue, metrics.but(reservations=metrics.reservations + 1))
    elif cause := write.eviction:
        counted = {cause.reason: metrics.evictions.get(cause.reason, 0) + 1}
        ledger.put_metrics(queue, metrics.but(evictions=metrics.evictions | counted))


def summarize(ledger: Ledger, written: list[Write]) -> str:
    """For Flower: which jobs got quota, and which lost it."""
    happened = [
        ledger.snapshot.entries[write.subject["metadata"]["uid"]].title
        + (f" {write.eviction.message}" if write.eviction else " got quota")
        for write in written
        if write.reserves or write.eviction
    ]
    return name_some(happened[:_NAMED], len(happened))
