"""Asks for one run outside the schedule. The controller starts it, under the same policy as any."""

import time

from batchyard.client.connection import Connection
from batchyard.client.jobs import find_job
from batchyard.client.kinds import SCHEDULE_KINDS, Job
from batchyard.client.text import show
from shared.api.schedule import TRIGGER_ANNOTATION, Outcome
from shared.api.times import format_time
from shared.cron.history import earliest_trigger, triggered_run_name
from shared.errors import Problem

_START_WAIT_SECONDS = 15


def trigger_run(connection: Connection, reference: str) -> None:
    scheduled = find_job(connection, reference, SCHEDULE_KINDS)
    refuse_if_invalid(scheduled)
    created = scheduled.obj["metadata"]["creationTimestamp"]
    earliest = earliest_trigger(created, scheduled.schedule_status.batchyard.last_trigger_time)
    when = max(int(time.time()), earliest)
    name = triggered_run_name(scheduled.name, when)
    patch = {"metadata": {"annotations": {TRIGGER_ANNOTATION: format_time(when)}}}
    connection.kube.patch(scheduled.kind.resource, scheduled.obj, patch)

    deadline = time.monotonic() + _START_WAIT_SECONDS
    while time.monotonic() < deadline:
        scheduled = find_job(connection, scheduled.title, SCHEDULE_KINDS)
        runs = scheduled.schedule_status.batchyard.runs
        if any(run.name == name and run.outcome != Outcome.PENDING for run in runs):
            show(f"{scheduled.title} started run {name}")
            return
        others = [run.name for run in runs if run.name != name and not run.has_ended]
        if others and scheduled.schedule.concurrency_policy == "Forbid":
            show(f"{scheduled.title} will start run {name} when {others[0]} has ended")
            return
        refuse_if_invalid(scheduled)
        time.sleep(0.2)
    show(f"{scheduled.title} is asked for run {name}, which has not started yet")


def refuse_if_invalid(scheduled: Job) -> None:
    if problem := scheduled.schedule_status.batchyard.problem:
        raise Problem(f"{scheduled.title} can start no run: {problem}")
