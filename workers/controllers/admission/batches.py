"""Decides and writes in batches. In a burst, the next is decided while the last is in flight."""

from collections.abc import Callable, Set
from functools import partial
from typing import Any, NamedTuple

from shared.admission.decisions import Decisions
from shared.admission.scheduler import schedule
from workers.controllers.admission import fence
from workers.controllers.admission.ingest import Ingested
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.workload_writes import assume, workload_writes
from workers.controllers.admission.writes import Write, WriteResult, send, settle
from workers.runtime.controller import ReconcileContext

MOST_BATCHES = 3
"""In one turn. Mail waits meanwhile, and may bring a Workload that should go first."""


class Batch(NamedTuple):
    decisions: Decisions
    writes: list[Write]


Results = list[tuple[Write, WriteResult]]


def decide(
    ctx: ReconcileContext, ledger: Ledger, ingested: Ingested, skip: Set[str] = frozenset()
) -> Batch:
    decisions = schedule(ledger.snapshot, ctx.now)
    assume(ledger, decisions)
    return Batch(decisions, workload_writes(ctx, ledger, ingested, decisions, skip))


def write_batches(
    ctx: ReconcileContext, ledger: Ledger, ingested: Ingested, batch: Batch
) -> tuple[Results, Decisions]:
    """Writes a recorded batch, and those that follow it. Also returns the last one's decisions."""
    results: Results = []
    sent: set[str] = set()

    def decide_and_record() -> Batch:
        # No Workload is written twice, or a refusal would not prove that nothing can land.
        ingested.workloads.clear()
        following = decide(ctx, ledger, ingested, skip=sent)
        fence.record_if_needed(ctx, ledger, following.writes)
        return following

    for _ in range(MOST_BATCHES - 1):
        if not batch.decisions.interrupted:
            break
        sent.update(write.subject["metadata"]["uid"] for write in batch.writes)
        # Sending does not touch the ledger, so one thread has it to itself.
        sends = (partial(send, ctx, write) for write in batch.writes)
        calls: list[Callable[[], Any]] = [decide_and_record, *sends]
        following, *outcomes = ctx.in_parallel(lambda call: call(), calls)
        results += _settle(ctx, ledger, batch.writes, outcomes)
        batch = following
    return results + write_all(ctx, ledger, batch.writes), batch.decisions


def write_all(ctx: ReconcileContext, ledger: Ledger, writes: list[Write]) -> Results:
    return _settle(ctx, ledger, writes, ctx.in_parallel(partial(send, ctx), writes))


def _settle(
    ctx: ReconcileContext, ledger: Ledger, writes: list[Write], outcomes: list[WriteResult]
) -> Results:
    results = list(zip(writes, outcomes, strict=True))
    for write, result in results:
        settle(ledger, write, result, ctx.now)
    return results
