"""Counts the runs of schedules, for metrics."""

from shared.api.schedule import ScheduleStatus
from shared.api.times import parse_time
from shared.counters import SCHEDULE_LATENESS, SCHEDULED_RUNS


def count_runs(controller: str, before: ScheduleStatus, after: ScheduleStatus) -> None:
    """Call it once `after` has been written. Only one turn can do that, so a run counts once."""
    started = {run.name for run in before.batchyard.runs if run.start_time}
    ended = {run.name for run in before.batchyard.runs if run.has_ended}
    for run in after.batchyard.runs:
        if run.start_time and run.name not in started and not run.triggered:
            late = parse_time(run.start_time) - parse_time(run.scheduled_time)
            SCHEDULE_LATENESS.observe(max(late, 0), controller)
        if run.has_ended and run.name not in ended:
            SCHEDULED_RUNS.add(controller, run.outcome)
