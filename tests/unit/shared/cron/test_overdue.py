from itertools import pairwise

import pytest

from shared.api.schedule import CronStatus, Run, ScheduleRecords, ScheduleSpec
from shared.api.times import format_time, parse_time
from shared.counters import take_counts
from shared.cron.overdue import overdue_at
from workers.runtime.run_metrics import count_runs

CREATED = parse_time("2026-11-02T00:30:00Z")


def at(hours):
    """Hours after the midnight before the schedule's creation, which began a Monday."""
    return None if hours is None else format_time(CREATED + (hours - 0.5) * 3600)


def run(tick, outcome, end=None, start=None, **fields):
    times = {"scheduled_time": at(tick), "start_time": at(start or tick), "end_time": at(end)}
    return Run(name=f"s-{tick}", outcome=outcome, **times | fields)


def status(*runs, **fields):
    return CronStatus(batchyard=ScheduleRecords(runs=list(runs)), **fields)


CASES = {
    "new": ("@hourly", status(), 2),
    "first run hangs": ("@hourly", status(run(1, "Running")), 2),
    "healthy": ("@hourly", status(run(1, "Succeeded", 1.25)), 3.25),
    "runs outlast the interval": ("@hourly", status(run(1, "Succeeded", 5.5)), 11.5),
    "failed": ("@daily", status(run(24, "Succeeded", 25), run(48, "Failed", 49)), 49),
    "recovered": ("@daily", status(run(24, "Failed", 25), run(48, "Succeeded", 49)), 97),
    "always replaced": ("@hourly", status(run(7, "Replaced", 8), run(8, "Running")), 8),
    "a weekend is no gap": ("0 0 * * mon-fri", status(run(96, "Succeeded", 97)), 193),
    "interval": ("@every 2h", status(run(2.5, "Succeeded", 3)), 7.5),
    "taken over": ("@hourly", status(last_successful_time=at(50.5)), 52),
    "taken over without outcomes": ("@hourly", status(last_schedule_time=at(50)), 52),
    "not valid": ("soon", status(), 0.5),
}


@pytest.mark.parametrize(("schedule", "seen", "hours"), CASES.values(), ids=CASES)
def test_when_a_schedule_is_overdue(schedule, seen, hours):
    assert format_time(overdue_at(at(0.5), ScheduleSpec(schedule=schedule), seen)) == at(hours)


def test_a_suspended_schedule_is_never_overdue():
    spec = ScheduleSpec(schedule="@hourly", suspend=True)
    assert overdue_at(at(0.5), spec, status(run(1, "Failed", 2))) is None


def test_a_runs_start_and_end_count_once_and_a_trigger_is_not_late():
    history = [
        status(run(1, "Pending", start_time=None)),
        status(run(1, "Running", start=1.25)),
        status(run(1, "Running", start=1.25), run(2, "Running", start=3, triggered=True)),
        status(run(1, "Failed", 4, start=1.25)),
        status(run(1, "Failed", 4, start=1.25), next_schedule_time=at(5)),
    ]
    take_counts()

    for before, after in pairwise(history):
        count_runs("c", before, after)

    assert take_counts() == {
        ("batchyard_schedule_lateness_seconds", "c", 8): 1,
        ("batchyard_schedule_lateness_seconds", "c", "sum"): 900,
        ("batchyard_schedule_runs", "c", "Failed"): 1,
    }
