"""Lists schedules, or the runs of one."""

import time
from collections import Counter

from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job, list_jobs
from batchyard.client.kinds import SCHEDULE_KINDS, Job
from batchyard.client.text import Part, Styled, Table, format_age, note, show, show_json, show_list
from shared.api.events import name_some
from shared.api.schedule import Outcome, Run
from shared.api.times import format_duration, parse_time
from shared.cron.overdue import overdue_at

_HEADINGS = ("NAME", "SCHEDULE", "ZONE", "NEXT", "LAST", "OUTCOME", "RECENT RUNS")
_STYLES = {Outcome.SUCCEEDED: "green", Outcome.FAILED: "red", Outcome.RUNNING: "cyan"}


def show_schedules(connection: Connection, *, everywhere: bool, as_json: bool) -> None:
    namespace = None if everywhere else connection.namespace
    found = list_jobs(connection, namespace, SCHEDULE_KINDS)
    if as_json:
        show_list([each.obj for each in found])
    elif not found:
        note(f"No schedules in namespace {namespace}" if namespace else "No schedules")
    elif everywhere:
        rows = [[each.namespace, *_row(each)] for each in found]
        Table("NAMESPACE", *_HEADINGS).show(rows)
    else:
        Table(*_HEADINGS).show([_row(each) for each in found])


def show_runs(connection: Connection, reference: str, *, as_json: bool = False) -> None:
    scheduled = find_job(connection, reference, SCHEDULE_KINDS)
    if as_json:
        show_json(scheduled.obj)
        return
    Table(*_HEADINGS).show([_row(scheduled)])
    if runs := scheduled.schedule_status.batchyard.runs:
        show()
        Table("RUN", "SCHEDULED", "OUTCOME", "TOOK", "MESSAGE").show(list(map(_run_row, runs)))
    if reruns := scheduled.schedule_status.batchyard.reruns:
        _show_ticks("Waiting to run again", reruns.waiting)
        _show_ticks("Ran again without success", reruns.failed)
    if failed := [run for run in runs if run.outcome == Outcome.FAILED]:
        note(f"For a run's log: `batchyard logs -n {scheduled.namespace} {failed[-1].name}`")


def _show_ticks(heading: str, ticks: list[str]) -> None:
    if ticks:
        show(f"{heading}: {name_some(ticks[:5], len(ticks))}")


def _row(scheduled: Job) -> list[Part]:
    spec, status, now = scheduled.schedule, scheduled.schedule_status, time.time()
    runs, problem = status.batchyard.runs, status.batchyard.problem
    upcoming = "suspended" if spec.suspend else "-"
    if status.next_schedule_time and not spec.suspend:
        wait = parse_time(status.next_schedule_time) - now
        upcoming = f"in {format_age(wait)}" if wait >= 0 else f"due {format_age(-wait)} ago"
    counts = Counter(run.outcome for run in runs)
    recent = ", ".join(f"{counts[each]} {each.lower()}" for each in Outcome if counts[each])
    due = overdue_at(scheduled.obj["metadata"]["creationTimestamp"], spec, status)
    overdue = Styled(f"overdue: {recent or 'no runs'}", "red") if due and due <= now else None
    return [
        scheduled.title,
        spec.schedule,
        spec.time_zone or "UTC",
        upcoming,
        f"{format_age(now - _time_of(runs[-1], now))} ago" if runs else "-",
        _outcome(runs[-1]) if runs else "-",
        Styled(problem, "red") if problem else overdue or recent or "-",
    ]


def _run_row(run: Run) -> list[Part]:
    took = "-"
    if run.start_time and run.end_time:
        took = format_duration(parse_time(run.end_time) - parse_time(run.start_time))
    mark = " (again)" if run.rerun else " (triggered)" * run.triggered
    return [run.name, run.scheduled_time + mark, _outcome(run), took, _cause(run) or "-"]


def _time_of(run: Run, now: float) -> float:
    """A tick that runs again is old, but its run is not."""
    when = run.start_time if run.rerun else run.scheduled_time
    return parse_time(when) if when else now


def _cause(run: Run) -> str:
    """The first line says what failed, and a driver's log, which follows it, ends with why."""
    first, *log = run.message.strip().split("\n")
    return ": ".join([first.partition(", last available logs")[0].rstrip(":"), *log[-1:]])


def _outcome(run: Run) -> Styled:
    return Styled(run.outcome, _STYLES.get(run.outcome, "yellow"))
