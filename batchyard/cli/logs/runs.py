"""Finds the run of a schedule that a name stands for, where no job has that name."""

from collections.abc import Iterator
from contextlib import suppress

from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job
from batchyard.client.kinds import SCHEDULE_KINDS, Job
from shared.api.schedule import Run
from shared.errors import Problem, Unreachable


def find_job_or_run(connection: Connection, reference: str) -> tuple[Job, Run | None]:
    """A job, or else a schedule and one of its runs. A run's name begins with its schedule's."""
    try:
        return find_job(connection, reference), None
    except Unreachable:
        raise
    except Problem:
        name = reference.rpartition("/")[2]
        with suppress(Problem):
            schedule = find_job(connection, name.rpartition("-")[0], SCHEDULE_KINDS)
            for run in schedule.schedule_status.batchyard.runs:
                if run.name == name:
                    return schedule, run
        raise


def is_latest(schedule: Job, run: Run) -> bool:
    return [each for each in schedule.schedule_status.batchyard.runs if each.start_time][-1:] == [
        run
    ]


def explain_run_without_log(schedule: Job, run: Run) -> Iterator[str]:
    if not run.has_ended or not run.start_time:
        why = "it has not started"
    elif schedule.kind.only_makes_jobs:
        why = "its job is gone; to keep more jobs, raise the schedule's history limits"
    else:
        why = "the Ray cluster that it ran on no longer has it"
    yield f"run {run.name} of {schedule.title} has no log: {why}"
    if run.has_ended:
        yield f"what is left is its record: {run.outcome}"
        yield from run.message.splitlines()
