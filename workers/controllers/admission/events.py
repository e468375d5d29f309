"""Sends Workloads' Events in the background. In a burst they wait in the ledger for its end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from shared.api.kueue.workload import WORKLOAD
from shared.api.objects import pick
from workers.controllers.admission.bursts import is_in_burst
from workers.controllers.admission.ledger import Ledger, UnsentEvents
from workers.controllers.admission.writes import Write
from workers.runtime.controller import ReconcileContext

LONGEST_WAIT_SECONDS = 60
"""A burst may never end."""
_PAUSE_SECONDS, _MOST_AT_ONCE = 1, 100
"""Those that wait are looked at this often. After a burst, this many writes' are sent each time."""


def event_sender(
    ctx: ReconcileContext, ledger: Ledger, written: Sequence[Write]
) -> Callable[[], None] | None:
    """Returns the call that sends what is due, if anything is."""
    now, due = ctx.now, _take_due(ledger, ctx.now)
    for write in written:
        if not write.events:
            continue
        metadata = write.subject["metadata"]
        subject = {"metadata": pick(metadata, "name", "namespace", "uid")}
        unsent = UnsentEvents(subject=subject, events=list(write.events), at=now)
        if is_in_burst(ledger, now):
            ledger.put_unsent(f"{metadata['uid']} {metadata['resourceVersion']}", unsent)
        else:
            due.append(unsent)
    if ledger.unsent and ledger.progress.events_due is None:
        ledger.note(events_due=now + _PAUSE_SECONDS)
    return partial(_send, ctx, due) if due else None


def _take_due(ledger: Ledger, now: float) -> list[UnsentEvents]:
    if ledger.progress.events_due is None or now < ledger.progress.events_due:
        return []
    ledger.note(events_due=None)
    waiting = sorted(ledger.unsent.items(), key=lambda each: (each[1].at, each[0]))
    overdue = sum(unsent.at + LONGEST_WAIT_SECONDS <= now for _, unsent in waiting)
    taken = waiting[: max(overdue, 0 if is_in_burst(ledger, now) else _MOST_AT_ONCE)]
    for name, _ in taken:
        ledger.put_unsent(name, None)
    return [unsent for _, unsent in taken]


def _send(ctx: ReconcileContext, due: Sequence[UnsentEvents]) -> None:
    """One request at a time, so that Events delay no admission."""
    for unsent in due:
        for event in unsent.events:
            ctx.send_event(WORKLOAD, unsent.subject, replace(event, at=unsent.at))
