"""One turn of admission: ingest the mail, call the scheduler, and write what it decided."""

from shared.admission.config import AdmissionSettings
from shared.api.kueue.workload import WORKLOAD
from shared.logs import log
from shared.settings import settings
from workers.controllers.admission import fence
from workers.controllers.admission.batches import decide, write_all, write_batches
from workers.controllers.admission.bursts import next_explanation
from workers.controllers.admission.events import event_sender
from workers.controllers.admission.ingest import ingest
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.metrics import collect
from workers.controllers.admission.queue_status import finalizer_writes, holds_a_deletion
from workers.controllers.admission.reports import next_report, note_changed_queues, status_writes
from workers.controllers.admission.settings import admission_settings
from workers.controllers.admission.usage.recorder import record_usage
from workers.controllers.admission.watches import CONFIG_WATCHES, NAME, NODE_WATCHES, WORKLOADS
from workers.controllers.admission.writes import WriteResult, summarize
from workers.runtime.controller import Controller, ReconcileContext, Result

_RETRY_SECONDS = 1
_RECHECK_SECONDS = 5


def reconcile(ctx: ReconcileContext, given: AdmissionSettings | None = None) -> Result:
    # 1. Ingest.
    ledger = Ledger.load(ctx.ledger, ctx.memory, given or admission_settings(settings()))
    ingested = ingest(ctx, ledger)

    # 2. Decide.
    batch = decide(ctx, ledger, ingested)
    batch.writes.extend(finalizer_writes(ledger.snapshot))
    note_changed_queues(ledger)
    reports = status_writes(ledger, ctx.now, at_once=ingested.config_changed, skip=batch.writes)

    # 3. Write: first the ConfigMap that records the decisions, and then the objects.
    try:
        record_at = fence.record_if_needed(ctx, ledger, batch.writes)
        results, decisions = write_batches(ctx, ledger, ingested, batch)
    except fence.Overtaken:
        return _catch_up(ctx, ledger.snapshot.settings)
    results += write_all(ctx, ledger, reports)
    for warning in ingested.warnings:
        ctx.send_event(*warning)
    note_changed_queues(ledger)
    record_usage(ctx, ledger)

    # A forgotten admission frees quota, and may be all that held a deleted queue.
    forgot = sorted(ledger.snapshot.dirty_queues)
    if ledger.snapshot.inventory.has_gained:
        forgot += [queue.name for queue in ledger.snapshot.waiting_for_nodes()]
    ledger.note(backlog=list(dict.fromkeys([*forgot, *decisions.backlog])))
    written = [write for write, result in results if result is WriteResult.WRITTEN]
    send_events = event_sender(ctx, ledger, written)
    failed = any(w.resource != WORKLOAD and r is not WriteResult.WRITTEN for w, r in results)
    progress, due = ledger.progress, ledger.next_due()
    retry_at = ctx.now + _RETRY_SECONDS if failed else None
    explain_at = next_explanation(ledger, ctx.now)
    times = (due, explain_at, next_report(ledger), record_at, retry_at, *progress.timers)
    return Result(
        summarize(ledger, written),
        ledger=ledger.save(ctx.ledger, ctx.memory),
        timer=min((time for time in times if time is not None), default=None),
        tick=ctx.now + _RECHECK_SECONDS if holds_a_deletion(ledger.snapshot) else None,
        again=decisions.interrupted or bool(forgot) or due == 0 or explain_at == ctx.now,
        background_call=send_events,
    )


def _catch_up(ctx: ReconcileContext, given: AdmissionSettings) -> Result:
    """Drops this turn's decisions, since the ledger has missed those of an earlier turn."""
    log.warning("admission's records are ahead of Redis, so listing again")
    ledger = Ledger.load(ctx.ledger, ctx.memory, given)
    ingest(ctx, ledger)  # A relist reports only objects that exist, so take in the deletions now.
    fence.adopt(ctx, ledger)
    ledger.note(settings="")
    return Result("caught up", ledger=ledger.save(ctx.ledger, ctx.memory), relist=True, again=True)


QUOTA = Controller(NAME, WORKLOAD, (WORKLOADS, *CONFIG_WATCHES, *NODE_WATCHES), reconcile, collect)
