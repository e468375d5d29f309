"""Asks for past ticks of a schedule to run again. The controller runs them, one at a time."""

import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from batchyard.cli.trigger import refuse_if_invalid
from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job
from batchyard.client.kinds import SCHEDULE_KINDS, Job
from batchyard.client.text import show
from shared.api.model import Metadata
from shared.api.schedule import RERUN_ANNOTATION, Reruns
from shared.api.times import format_time
from shared.cron.dialect import parse_schedule
from shared.cron.history import previous_tick
from shared.cron.reruns import Request, earliest_request, new_request, ticks_in
from shared.errors import Problem
from shared.kube.errors import Conflict

_TAKE_WAIT_SECONDS = 15


def rerun_ticks(
    connection: Connection, reference: str, first: str, last: str | None, *, only_one: bool
) -> None:
    """Without `last`, up to now."""
    scheduled = find_job(connection, reference, SCHEDULE_KINDS)
    refuse_if_invalid(scheduled)
    ticks = named_ticks(scheduled, first, last, int(time.time()))
    start, end = format_time(ticks[0]), format_time(ticks[-1])
    if only_one and len(ticks) > 1:
        raise Problem(
            f"{first} has {len(ticks)} ticks: name one, as {start}, or use --from and --to"
        )
    named = f"{len(ticks)} ticks, from {start} to {end}," if ticks[1:] else f"the tick of {start}"
    verb = "will run" if _ask(connection, scheduled, (ticks[0], ticks[-1])) else "is asked to run"
    show(f"{scheduled.title} {verb} {named} again: see `batchyard schedules {scheduled.title}`")


def cancel_reruns(connection: Connection, reference: str) -> None:
    scheduled = find_job(connection, reference, SCHEDULE_KINDS)
    verb = "has dropped" if _ask(connection, scheduled, None) else "is asked to drop"
    show(f"{scheduled.title} {verb} the ticks that wait to run again. A run under way goes on")


def named_ticks(scheduled: Job, first: str, last: str | None, now: int) -> list[int]:
    spec, status = scheduled.schedule, scheduled.schedule_status
    schedule = parse_schedule(spec.schedule, spec.time_zone)
    zone = ZoneInfo(spec.time_zone or "UTC")
    start, end = _read_span(first, zone)[0], now if last is None else _read_span(last, zone)[1]
    if start > now:
        raise Problem(f"{first} is not in the past: `batchyard trigger NAME` starts a run now")
    if start > end:
        raise Problem(f"--from {first} is after --to {last}: swap them")
    created = scheduled.obj["metadata"]["creationTimestamp"]
    known = previous_tick(created, status.last_schedule_time, status.batchyard.last_missed_time)
    return ticks_in(schedule, known, (start, min(end, now)), len(_reruns(scheduled).waiting))


def _read_span(text: str, zone: ZoneInfo) -> tuple[int, int]:
    """The first and last second of a day, or one moment twice. `zone` is the default."""
    try:
        start = end = datetime.fromisoformat(text)
    except ValueError:
        raise Problem(
            f"{text[:40]!r} is no day or time: write 2027-01-31 or 2027-01-31T02:30"
        ) from None
    if not 1971 <= start.year <= 2100:
        raise Problem(f"{text} is not between the years 1971 and 2100")
    if len(text) <= len("2027-01-31"):
        end += timedelta(days=1, seconds=-1)
    first, last = (
        int(each.replace(tzinfo=each.tzinfo or zone).timestamp()) for each in (start, end)
    )
    return first, last


def _ask(connection: Connection, scheduled: Job, span: tuple[int, int] | None) -> bool:
    """Whether the controller took the request in time. It never overwrites one that is untaken."""
    request, deadline = None, time.monotonic() + _TAKE_WAIT_SECONDS
    while time.monotonic() < deadline:
        reruns = _reruns(scheduled)
        if request is None:
            request = _write_request(connection, scheduled, span)
        elif reruns.request == str(request) and reruns.refusal:
            raise Problem(f"{scheduled.title} refused, as {reruns.refusal}")
        elif earliest_request(_metadata(scheduled), reruns) > request.time:
            return True
        time.sleep(0.2)
        scheduled = find_job(connection, scheduled.title, SCHEDULE_KINDS)
    if request is None:
        raise Problem(
            f"{scheduled.title} has not taken an earlier request yet, so this one was not made:"
            " `batchyard doctor` says why"
        )
    return False


def _write_request(
    connection: Connection, scheduled: Job, span: tuple[int, int] | None
) -> Request | None:
    metadata, reruns = _metadata(scheduled), _reruns(scheduled)
    if span and _has_untaken_request(metadata, reruns):
        return None
    request = Request(max(int(time.time()), earliest_request(metadata, reruns)), span)
    version = scheduled.obj["metadata"]["resourceVersion"]
    changes = {"resourceVersion": version, "annotations": {RERUN_ANNOTATION: str(request)}}
    try:
        connection.kube.patch(scheduled.kind.resource, scheduled.obj, {"metadata": changes})
    except Conflict:
        return None
    return request


def _has_untaken_request(metadata: Metadata, reruns: Reruns) -> bool:
    try:
        return new_request(metadata, reruns) is not None
    except Problem:
        return False


def _metadata(scheduled: Job) -> Metadata:
    return Metadata.read(scheduled.obj["metadata"])


def _reruns(scheduled: Job) -> Reruns:
    return scheduled.schedule_status.batchyard.reruns or Reruns()
