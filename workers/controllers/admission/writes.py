"""The writes that a turn decides on, and what their results mean for the ledger."""

from dataclasses import dataclass
from enum import Enum, auto

from shared.api.events import Event
from shared.api.kueue.workload import WORKLOAD
from shared.api.resources import Json, Resource
from shared.backoff import backoff_seconds
from workers.controllers.admission.entries import Seen
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.lifecycle import Review
from workers.controllers.admission.records import Entry, Figures


@dataclass(frozen=True)
class Write:
    """Every write is conditional on its subject's resourceVersion."""

    resource: Resource
    subject: Json
    status: Json | None = None
    patch: Json | None = None
    fenced: bool = False
    """It is only right if the ledger is, so the ConfigMap of promises must be written first."""
    reserves: bool = False
    first_attempt: bool = False
    eviction: Event | None = None


def write_for(seen: Seen, entry: Entry, result: Review, *, first: bool) -> Write | None:
    if result.spec_changes:
        return Write(WORKLOAD, seen.obj, patch={"spec": result.spec_changes})
    if result.status == seen.status:
        return None
    status = result.status.to_json()
    if entry.assumption:
        if seen.status.resource_requests:  # An apply leaves what it does not mention.
            status["resourceRequests"] = []
        return Write(WORKLOAD, seen.obj, status, fenced=True, reserves=True, first_attempt=first)
    if cause := result.evicted:
        event = Event(*cause, occasion=seen.version)
        return Write(WORKLOAD, seen.obj, status, fenced=cause.reason == "Preempted", eviction=event)
    return Write(WORKLOAD, seen.obj, status)


class WriteResult(Enum):
    WRITTEN = auto()
    REFUSED = auto()
    """This request had no effect, and never will."""
    UNSETTLED = auto()
    """A timeout, a conflict or an overload. The object's next version will tell."""


def settle(ledger: Ledger, write: Write, result: WriteResult, now: float) -> None:
    if write.resource != WORKLOAD:
        if result is not WriteResult.WRITTEN and write.status is not None:
            ledger.note(unreported=True)
        return
    entry = ledger.entries.get(write.subject["metadata"]["uid"])
    assert entry is not None
    if result is WriteResult.WRITTEN:
        if entry.holding:
            _count(ledger, entry.holding.queue, write)
        return
    entry = entry.but(failures=entry.failures + 1, due=now + backoff_seconds(entry.failures + 1))
    if result is WriteResult.REFUSED and write.first_attempt:
        entry = entry.but(promise=None, benched=True)  # Forgotten.
    ledger.put(entry)


def _count(ledger: Ledger, queue: str, write: Write) -> None:
    figures = ledger.figures.get(queue) or Figures()
    if write.reserves:
        ledger.figures.put(queue, figures.but(reservations=figures.reservations + 1))
    elif event := write.eviction:
        counted = {event.reason: figures.evictions.get(event.reason, 0) + 1}
        ledger.figures.put(queue, figures.but(evictions=figures.evictions | counted))
