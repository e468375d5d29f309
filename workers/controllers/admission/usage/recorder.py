"""Follows the Workloads' spans in the ledger, and now and then adds them to the day's record.

A record says until when it is complete, and is written conditionally, so a turn that was killed,
is stale or has lost Redis can add only what comes after.
"""

from collections.abc import Mapping
from itertools import islice

from shared.api.events import Event
from shared.api.resources import CONFIG_MAP, SYSTEM_NAMESPACE, Json
from shared.api.usage_records import DAY, MONTH_LABEL, DayRecord, kept_months, record_name
from shared.errors import Problem
from shared.kube.errors import AlreadyExists, Conflict
from shared.logs import log
from workers.controllers.admission.ledger import Ledger
from workers.controllers.admission.usage.runs import Run
from workers.controllers.admission.usage.spans import Spans, rows_between
from workers.controllers.admission.watches import WORKLOADS
from workers.runtime.controller import ReconcileContext

BUSY_SECONDS = 10
STEADY_SECONDS = 300
"""The record is written this long after a Workload starts or ends, and else while any runs."""

_LAG_SECONDS = 2
"""The record stays this far behind the clock, so that the watch has brought what happened."""
_RETRY_SECONDS = 60
_MOST_UNRECORDED = 100_000
_NAMES_AT_ONCE = 1000


def track_usage(ctx: ReconcileContext, ledger: Ledger, unfinished: Mapping[str, Json]) -> None:
    """`unfinished` has, by uid, those of the Workloads in the mail that still are."""
    mail = [change for change in ctx.mail if change.stream == WORKLOADS.stream]
    last_states = ctx.last_states([change for change in mail if change.uid not in unfinished])
    # A turn that comes after its timer ends an outage, in which nothing is known to have run.
    now = int(min(ctx.now, ledger.progress.usage_due or ctx.now))
    for change in mail:
        run = Run.cached(unfinished.get(change.uid) or last_states.get(change.uid))
        if run or change.uid in ledger.spans:
            _see(ctx, ledger, change.uid, run, is_over=change.uid not in unfinished, now=now)
    if ledger.progress.usage_relisted and ledger.progress.usage_until is not None:
        _find_finished(ctx, ledger, ledger.progress.usage_until)


def _see(
    ctx: ReconcileContext, ledger: Ledger, uid: str, run: Run | None, *, is_over: bool, now: int
) -> None:
    old = ledger.spans.get(uid, Spans())
    if run and run.finished_at:  # Another machine's clock may be ahead.
        run = run.but(finished_at=min(run.finished_at, int(ctx.now)))
    if (new := old.seeing(run, is_over=is_over, now=now)) != old:
        ledger.put_spans(uid, new)
        soon = ctx.now + BUSY_SECONDS
        ledger.note(usage_due=min(soon, ledger.progress.usage_due or soon))


def record_usage(ctx: ReconcileContext, ledger: Ledger) -> None:
    """Never raises a request's error, as admission must go on without the record."""
    progress = ledger.progress
    if progress.usage_due is None:
        if progress.usage_until is None and ledger.snapshot.config.queues:
            ledger.note(usage_due=ctx.now + BUSY_SECONDS)  # Jobs may have ended as Redis was lost.
        return
    if ctx.now < progress.usage_due:
        return
    try:
        until = _write_days(ctx, ledger)
    except (Conflict, AlreadyExists):
        ledger.note(usage_due=ctx.now + BUSY_SECONDS)
    except Problem as problem:
        _postpone(ctx, ledger, problem)
    else:
        for uid, spans in list(ledger.spans.items()):
            if spans.changes_from(0):
                ledger.put_spans(uid, spans.after(until))
        is_busy = any(spans.changes_from(until) for spans in ledger.spans.values())
        due = ctx.now + (BUSY_SECONDS if is_busy else STEADY_SECONDS)
        ledger.note(usage_until=until, usage_due=due if ledger.spans else None)


def _write_days(ctx: ReconcileContext, ledger: Ledger) -> int:
    """Returns until when all is recorded."""
    if (since := ledger.progress.usage_until) is None:
        ledger.note(usage_until=(since := _last_recorded(ctx)))
        _find_finished(ctx, ledger, since)
    # An admission that is not seen yet will bear the time at which it was written.
    unseen = (e.assumed.reservation.since for e in ledger.snapshot.assumed.all() if e.assumed)
    until = int(max(min([ctx.now - _LAG_SECONDS, *unseen]), ctx.now - STEADY_SECONDS))
    starts = (span.start for spans in ledger.spans.values() for span in spans.items)
    first = max(since, min(starts, default=until))
    for day in range(first - first % DAY, until, DAY) if first < until else ():
        _write_day(ctx, ledger, day, min(until, day + DAY))
    return max(until, ledger.progress.usage_until or 0)


def _write_day(ctx: ReconcileContext, ledger: Ledger, day: int, until: int) -> None:
    found = ctx.kube.get(CONFIG_MAP, SYSTEM_NAMESPACE, record_name(day))
    old = DayRecord.read(found) if found else DayRecord(0, [])
    if old.until > (ledger.progress.usage_until or 0):
        for uid, spans in list(ledger.spans.items()):
            ledger.put_spans(uid, spans.without_doubt(old.until))
        ledger.note(usage_until=old.until)
    since = max(day, ledger.progress.usage_until or 0)
    everyone = (span for spans in ledger.spans.values() for span in spans.items)
    if rows := list(rows_between(everyone, since, until)):
        new = DayRecord(until, [*old.rows, *rows]).config_map()
        if found:
            version = {"resourceVersion": found["metadata"]["resourceVersion"]}
            ctx.kube.patch(CONFIG_MAP, found, {"metadata": version, "data": new["data"]})
        else:
            _delete_expired(ctx)
            ctx.kube.create(CONFIG_MAP, new)
    ledger.note(usage_until=max(since, until))


def _last_recorded(ctx: ReconcileContext) -> int:
    """Without a record of this month or the last, counting begins with today."""
    for month in kept_months(ctx.now)[:2]:
        if found := ctx.kube.list(CONFIG_MAP, SYSTEM_NAMESPACE, labels=f"{MONTH_LABEL}={month}"):
            return DayRecord.read(max(found, key=lambda each: each["metadata"]["name"])).until
    return int(ctx.now - BUSY_SECONDS) // DAY * DAY


def _find_finished(ctx: ReconcileContext, ledger: Ledger, since: int) -> None:
    names = ctx.cached_names(WORKLOADS)
    while some := list(islice(names, _NAMES_AT_ONCE)):
        for obj in ctx.look_up(WORKLOADS, some).values():
            run, uid = Run.cached(obj), obj["metadata"]["uid"]
            if run and run.finished_at and run.finished_at >= since and uid not in ledger.spans:
                _see(ctx, ledger, uid, run, is_over=True, now=int(ctx.now))
    ledger.note(usage_relisted=False)


def _delete_expired(ctx: ReconcileContext) -> None:
    months = kept_months(ctx.now)
    labels = f"{MONTH_LABEL},{MONTH_LABEL} notin ({','.join(months)})"
    for found in ctx.kube.list(CONFIG_MAP, SYSTEM_NAMESPACE, labels=labels):
        if found["metadata"]["labels"][MONTH_LABEL] < months[-1]:
            ctx.kube.delete(CONFIG_MAP, found)


def _postpone(ctx: ReconcileContext, ledger: Ledger, problem: Problem) -> None:
    message = f"usage is kept in Redis until it can be recorded: {problem}"
    ended = [uid for uid, spans in ledger.spans.items() if spans.items[-1].end is not None]
    if excess := ended[:-_MOST_UNRECORDED]:
        message += f"; that of {len(excess)} Workloads is dropped, as there are too many"
    for uid in excess:
        ledger.put_spans(uid, Spans())
    log.warning(message)
    metadata = {"name": record_name(ctx.now), "namespace": SYSTEM_NAMESPACE, "uid": ""}
    event = Event("UsageNotRecorded", message, warning=True)
    ctx.send_event(CONFIG_MAP, {"metadata": metadata}, event)
    ledger.note(usage_due=ctx.now + _RETRY_SECONDS)
