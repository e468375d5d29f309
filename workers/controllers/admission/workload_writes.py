"""Enters the scheduler's decisions into the ledger, and plans the turn's writes to Workloads."""

from collections.abc import Set

from shared.admission.config import READ_ERRORS, Cause
from shared.admission.decisions import Decisions
from shared.admission.entries import Entry
from shared.admission.snapshot import Snapshot
from shared.admission.workloads import WorkloadInfo
from workers.controllers.admission.bursts import note_writes, room_to_explain
from workers.controllers.admission.ingest import (
    MOST_DUE,
    Ingested,
    look_up_workloads,
    set_aside,
)
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.reports import note_changed_queues
from workers.controllers.admission.workload_status import review
from workers.controllers.admission.writes import Write, write_for
from workers.runtime.controller import ReconcileContext


def assume(ledger: Ledger, decisions: Decisions) -> None:
    """From here on, the ledger counts the decisions as if every write will succeed."""
    snapshot = ledger.snapshot
    snapshot.inventory.mark_clean()
    for uid, move in decisions.moves.items():
        ledger.update(uid, move=move, due=0)
    for uid, message in decisions.stranded.items():
        ledger.update(uid, stranded=message, due=0)
    for uid, nomination in decisions.nominations.items():
        ledger.update(uid, nomination=nomination, status_stale=nomination is None)
        for each in (uid, *nomination.victims) if nomination else ():
            ledger.update(each, due=0)
    for uid, assumed in decisions.admissions.items():
        ledger.update(uid, assumed=assumed, nomination=None, due=0, status_stale=False)
    for class_id, evaluation in decisions.waiting.items():
        if (new := snapshot.explained(class_id, evaluation)) != snapshot.classes[class_id]:
            ledger.put_class(class_id, new)
            for entry in snapshot.members.get(class_id):
                ledger.update(entry.uid, status_stale=not entry.assumed)
    ledger.note(backlog=decisions.backlog, rechecks=decisions.rechecks)
    note_changed_queues(ledger)
    # The nodes of a withdrawn nomination are news to other trees, which need another turn.
    has_gained = snapshot.inventory.has_gained
    snapshot.mark_clean()
    snapshot.inventory.has_gained = has_gained
    snapshot.backlog, snapshot.rechecks = decisions.backlog, decisions.rechecks


def workload_writes(
    ctx: ReconcileContext, ledger: Ledger, ingested: Ingested, decisions: Decisions, skip: Set[str]
) -> list[Write]:
    """The Workloads with the uids in `skip` are left to a later turn."""
    snapshot, writes = ledger.snapshot, []
    _read_newly_due(ctx, ledger, ingested, skip)
    preempted = _preempted(snapshot)
    # Saying why Workloads wait must not delay admissions that could be made at once.
    most_told = 0 if decisions.interrupted else room_to_explain(ledger, ctx.now)
    room = {"urgent": MOST_DUE, "other": most_told}
    for uid, workload in list(ingested.workloads.items()):
        entry = snapshot.entries[uid]
        try:
            result = review(workload, entry, preempted.get(uid), snapshot, ctx.now)
        except READ_ERRORS as error:
            set_aside(ledger, ingested, workload.obj, error)
            continue
        write = write_for(entry, result, first=uid in decisions.admissions)
        if entry.backing_off or (write and entry.failures and (entry.due or 0) > ctx.now):
            ledger.update(uid, status_stale=False)  # It is reviewed when its backoff ends.
        elif write is None:
            ledger.update(uid, due=result.due, status_stale=False, failures=0)
        elif write.first_attempt or _take_room(ledger, entry, write, room):
            ledger.update(uid, due=result.due, status_stale=False)
            writes.append(write)
    if told := most_told - max(0, room["other"]):
        ledger.note(explained_at=ctx.now)
    note_writes(ledger, len(writes) - told, ctx.now)
    return writes


def _read_newly_due(
    ctx: ReconcileContext, ledger: Ledger, ingested: Ingested, skip: Set[str]
) -> None:
    assumed = [entry for entry in ledger.snapshot.assumed.all() if entry.due == 0]
    due = [entry for entry in (*ledger.due(ctx.now, MOST_DUE), *assumed) if entry.uid not in skip]
    names = {entry.uid: entry.name for entry in due if entry.uid not in ingested.workloads}
    for uid, obj in look_up_workloads(ctx, names).items():
        # Any other version has been mailed, so the next turn will read it.
        if obj["metadata"]["resourceVersion"] == ledger.snapshot.entries[uid].version:
            ingested.workloads[uid] = WorkloadInfo.read(obj)


def _take_room(ledger: Ledger, entry: Entry, write: Write, room: dict[str, int]) -> bool:
    """A write for which this turn has no room is left to a later turn."""
    urgent = bool(not entry.class_id or entry.assumed or entry.nomination or write.patch)
    kind = "urgent" if urgent else "other"
    room[kind] -= 1
    if room[kind] < 0:
        ledger.update(entry.uid, due=0 if urgent else None, status_stale=not urgent)
    return room[kind] >= 0


def _preempted(snapshot: Snapshot) -> dict[str, Cause]:
    """Each victim's uid, with the cause of its eviction."""
    causes: dict[str, Cause] = {}
    for entry in snapshot.nominated.all():
        assert entry.nomination is not None
        queue = entry.nomination.reservation.queue
        message = (
            f"preempted by {entry.title}, of priority {entry.priority} in ClusterQueue {queue}"
        )
        causes |= {uid: Cause(reason, message) for uid, reason in entry.nomination.victims.items()}
    return causes
