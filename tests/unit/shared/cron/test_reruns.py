import pytest

from batchyard.cli.rerun import named_ticks
from batchyard.client.job_kinds import CRON_JOB_KIND
from batchyard.client.kinds import Job
from shared.api.schedule import RERUN_ANNOTATION, ScheduleSpec
from shared.api.times import format_time, parse_time
from shared.cron.overdue import overdue_at
from shared.cron.reruns import MAX_RERUNS, Request
from shared.errors import Problem
from tests.unit.shared.cron.test_history import CREATED, World

HOUR = 3600


def ask(world, at, *hours):
    span = (CREATED + hours[0] * HOUR, CREATED + hours[-1] * HOUR) if hours else None
    world.annotations[RERUN_ANNOTATION] = str(Request(CREATED + at, span))


def started(world, seconds, turns=1):
    """The hours of the runs that start, if each ends before the next turn."""
    runs = [run for _ in range(turns) for run in world.at(seconds, ends=True)]
    return [time / HOUR for time, outcome in runs if outcome == "Running"]


@pytest.mark.parametrize("schedule", ["@hourly", "@every 1h"])
@pytest.mark.parametrize("policy", ["Allow", "Forbid", "Replace"])
def test_each_tick_runs_once_for_each_request_even_while_suspended(schedule, policy):
    world = World(schedule, concurrencyPolicy=policy, suspend=True)
    ask(world, 1, -15.5, -1)
    assert world.at(1) == world.at(2) == [(-15 * HOUR, "Running")]
    first_request = dict(world.annotations)

    ask(world, 2, -2)
    assert started(world, 3, turns=20) == [*range(-14, 0), -2]
    assert len({run.name for run in world.status.batchyard.runs}) == 10
    assert (world.status.last_schedule_time, world.events) == (None, [])

    world.annotations = first_request
    assert started(world, 4) == []
    assert "no later than the last request" in world.events[0]


def test_under_forbid_they_take_turns_with_the_ticks_that_come_due():
    world = World("@hourly", concurrencyPolicy="Forbid")
    ask(world, 0, -3, -1)

    assert [started(world, hour * HOUR)[0] for hour in range(6)] == [-3, 1, -2, 3, -1, 5]


def test_they_replace_no_run_and_one_that_is_replaced_is_remembered():
    world = World("@hourly", concurrencyPolicy="Replace")
    world.at(HOUR)
    ask(world, HOUR, -1)

    assert world.at(HOUR + 1) == [(HOUR, "Running")]
    assert started(world, HOUR + 2) == [-1]
    assert world.at(2 * HOUR)[1] == (-HOUR, "Replaced")
    assert world.status.batchyard.reruns.failed == [format_time(CREATED - HOUR)]


def test_cancelling_drops_what_waits_and_an_old_tick_does_not_make_it_overdue():
    world = World("@hourly")
    ask(world, 0, -MAX_RERUNS, -1)
    world.at(0)
    assert overdue_at(format_time(CREATED), ScheduleSpec(**world.spec), world.status) > CREATED

    ask(world, 1)
    assert started(world, 1, turns=2) == []


@pytest.mark.parametrize(
    ("request_", "why"),
    [
        (Request(CREATED, (CREATED - MAX_RERUNS * HOUR, CREATED)), "at most 500 ticks"),
        (Request(CREATED, (CREATED - 9, CREATED - 1)), "there is no tick"),
        (Request(CREATED, (CREATED + HOUR, CREATED + HOUR)), "is not in the past"),
        (Request(CREATED - 1, (CREATED, CREATED)), "this object's creation"),
        ("yesterday", "it is not `NOW FROM/TO`"),
    ],
)
def test_a_refused_request_says_why_and_never_runs(request_, why):
    world = World("@hourly", suspend=True)
    world.annotations[RERUN_ANNOTATION] = str(request_)

    assert world.at(1) == world.at(2 * HOUR) == []
    assert why in world.events[0]


def test_the_command_reads_days_and_times_in_the_schedules_zone():
    spec = {"schedule": "30 2 * * *", "timeZone": "Europe/Paris"}
    obj = {"metadata": {"creationTimestamp": format_time(CREATED)}, "spec": spec}

    def ticks(first, last=None):
        now = int(parse_time("2026-10-27T12:00:00Z"))
        return [
            format_time(t)[5:16] for t in named_ticks(Job(CRON_JOB_KIND, obj), first, last, now)
        ]

    # The clocks went back on the 25th, so it had 02:30 twice.
    assert ticks("2026-10-24", "2026-10-25") == ["10-24T00:30", "10-25T00:30", "10-25T01:30"]
    assert ticks("2026-10-26 02:30") == ticks("2026-10-26T01:30Z", "2030-01-01")
    assert ticks("2026-10-26 02:30") == ["10-26T01:30", "10-27T01:30"]
    for first, last in (("2026-10-28", None), ("2026-10-26", "2026-10-24"), ("10/26/26", None)):
        with pytest.raises(Problem, match=first):
            ticks(first, last)
