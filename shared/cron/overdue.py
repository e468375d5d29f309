"""When a schedule counts as having no recent success."""

from shared.api.schedule import CronStatus, Outcome, ScheduleSpec, ScheduleStatus
from shared.api.times import parse_time
from shared.cron.dialect import parse_schedule
from shared.errors import Problem


def overdue_at(created: str, spec: ScheduleSpec, status: ScheduleStatus) -> float | None:
    """The time from which it is overdue, unless a run succeeds first. A suspended one never is.

    That is when a run fails. It is also the second tick after the last success, plus as long as
    that run took, so that a schedule whose runs outlast its interval is not always overdue.
    """
    if spec.suspend:
        return None
    since, took = _last_success(created, status)
    try:
        schedule = parse_schedule(spec.schedule, spec.time_zone)
    except Problem:
        return since
    first = schedule.next_tick(since, since)
    second = schedule.next_tick(first, first)
    failures = [end for _, end in _starts_and_ends(status, Outcome.FAILED) if end > since]
    return min([*failures, second + took])


def _last_success(created: str, status: ScheduleStatus) -> tuple[int, int]:
    """Returns its end and duration. If no run has succeeded, the history's start stands in."""
    if successes := _starts_and_ends(status, Outcome.SUCCEEDED):
        start, end = max(successes, key=lambda span: span[1])
        return end, end - start
    if isinstance(status, CronStatus) and status.last_successful_time:
        return int(parse_time(status.last_successful_time)), 0
    if runs := [run for run in status.batchyard.runs if not run.rerun]:
        return int(parse_time(runs[0].scheduled_time)) - 1, 0
    return int(parse_time(status.last_schedule_time or created)), 0


def _starts_and_ends(status: ScheduleStatus, outcome: Outcome) -> list[tuple[int, int]]:
    return [
        (int(parse_time(run.start_time or run.end_time)), int(parse_time(run.end_time)))
        for run in status.batchyard.runs
        if run.outcome == outcome and run.end_time
    ]
