"""One turn of admission: observe, decide, record the promises, write, and settle the results."""

from collections.abc import Mapping
from functools import cache, partial

from shared.api.events import Event
from shared.api.kueue.workload import WORKLOAD
from shared.errors import Problem
from shared.kube.errors import ApiError, Conflict, NotFound
from shared.logs import log, log_retry
from shared.settings import settings
from workers.controllers.admission import promises
from workers.controllers.admission.decide import REPORT_SECONDS, Observed, Plan, decide
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.metrics import collect
from workers.controllers.admission.queues import Objects, Policy
from workers.controllers.admission.watches import NAME, NAMESPACES, SETUP, WORKLOADS
from workers.controllers.admission.writes import Write, WriteResult, settle
from workers.runtime.controller import Controller, ReconcileContext, Result

_FIELD_MANAGER = "kueue-admission"
"""Job controllers that were built on Kueue clear an admission by applying under this name."""
_TIDY_SECONDS = 1
_RETRY_SECONDS = 1
_RECHECK_SECONDS = 5
_REFUSALS = (400, 403, 413, 422)


def reconcile(ctx: ReconcileContext, policy: Policy | None = None) -> Result:
    ledger = Ledger(ctx.ledger)
    observed = _observe(ctx, policy or _policy())
    plan = decide(observed, ledger, ctx.now)
    try:
        tidy_at = _record(ctx, ledger, plan)
    except promises.Overtaken:
        log.warning("admission's records are ahead of Redis, so listing again")
        ledger = Ledger(ctx.ledger)
        promises.adopt(ctx.kube, ledger, ctx.now)
        ledger.entries.load(observed.changed)
        for uid in observed.changed:  # The list will mail what exists, but not what was deleted.
            ledger.update(uid, due=0)
        return Result("caught up", ledger=ledger.changes(), relist=True, again=True)

    for complaint in plan.complaints:
        ctx.send_event(*complaint)
    failed = False
    for writes in (plan.writes, plan.reports):
        for write, result in zip(writes, ctx.in_parallel(partial(_send, ctx), writes), strict=True):
            settle(ledger, write, result, ctx.now)
            failed |= result is not WriteResult.WRITTEN and write.resource != WORKLOAD

    # What has been forgotten frees quota, and may be all that held a queue.
    forgot = sorted(ledger.stirred_queues)
    ledger.note(backlog=list(dict.fromkeys([*forgot, *ledger.progress.backlog])))
    progress, due = ledger.progress, ledger.next_due()
    report_at = progress.reported_at + REPORT_SECONDS if progress.unreported else None
    times = (due, report_at, tidy_at, ctx.now + _RETRY_SECONDS if failed else None)
    return Result(
        f"{plan.promised} admitted" if plan.promised else "",
        ledger=ledger.changes(),
        timer=min((time for time in times if time is not None), default=None),
        tick=ctx.now + _RECHECK_SECONDS if plan.holds_a_deletion else None,
        again=plan.interrupted or bool(forgot) or due == 0 or bool(ledger.untold(1)),
    )


def _policy() -> Policy:
    given = settings()
    return Policy(
        fair_sharing=given.fair_sharing,
        pods_ready_timeout_seconds=given.pods_ready_timeout_seconds,
        requeue_backoff_seconds=given.requeue_backoff_seconds,
        requeue_limit=given.requeue_limit,
    )


def _observe(ctx: ReconcileContext, policy: Policy) -> Observed:
    @cache
    def labels(namespace: str) -> Mapping[str, str]:
        found = ctx.look_up(NAMESPACES, [namespace]).get(namespace)
        return found["metadata"].get("labels", {}) if found else {}

    streams = {change.stream for change in ctx.mail}
    return Observed(
        Objects(**{name: ctx.members(watch).present for name, watch in SETUP.items()}),
        policy,
        workloads=partial(ctx.look_up, WORKLOADS),
        namespace_labels=labels,
        changed={each.uid: each.name for each in ctx.mail if each.stream == WORKLOADS.stream},
        namespaces_changed=NAMESPACES.stream in streams,
        queues_changed=any(watch.stream in streams for watch in SETUP.values()),
    )


def _record(ctx: ReconcileContext, ledger: Ledger, plan: Plan) -> float | None:
    """Promises that have ended need not be struck out at once. Returns until when they can stay."""
    if not any(write.fenced for write in plan.writes):
        fence = ledger.progress.fence
        if fence is None or promises.is_recorded(ledger):
            return None
        if ctx.now < fence.written_at + _TIDY_SECONDS:
            return fence.written_at + _TIDY_SECONDS
    promises.record(ctx.kube, ledger, ctx.now)
    return None


def _send(ctx: ReconcileContext, write: Write) -> WriteResult:
    """Never raises: what goes wrong with one object holds up no other."""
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
    if write.eviction:
        ctx.send_event(resource, subject, write.eviction)
    return WriteResult.WRITTEN


QUOTA = Controller(NAME, WORKLOAD, (WORKLOADS, NAMESPACES, *SETUP.values()), reconcile, collect)
