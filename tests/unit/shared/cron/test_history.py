import pytest

from shared.api.model import Metadata
from shared.api.schedule import (
    TRIGGER_ANNOTATION,
    Outcome,
    ScheduleRecords,
    ScheduleSpec,
    ScheduleStatus,
)
from shared.api.times import format_time, parse_time
from shared.cron.history import ENDED_RUNS_KEPT, MAX_ACTIVE_RUNS, RunHistory

CREATED = int(parse_time("2026-11-01T04:00:00Z"))
MINUTE = CREATED // 60


class World:
    """Times are seconds after the schedule's creation."""

    def __init__(self, schedule="* * * * *", **spec):
        self.spec, self.status = {"schedule": schedule} | spec, ScheduleStatus()
        self.annotations, self.events = {}, []

    def trigger(self, seconds):
        self.annotations[TRIGGER_ANNOTATION] = format_time(CREATED + seconds)

    def at(self, seconds, *, starts=True, ends=False):
        created = format_time(CREATED)
        metadata = Metadata(name="s", creation_timestamp=created, annotations=self.annotations)
        book = RunHistory(metadata, ScheduleSpec(**self.spec), self.status, CREATED + seconds)
        for run in book.active if ends else ():
            book.end(run, Outcome.SUCCEEDED)
        book.advance()
        self.last_events = book.events
        if starts and book.pending:
            book.start(book.pending)
        records = ScheduleRecords(**book.record_fields())
        self.status = ScheduleStatus(**book.status_fields(), batchyard=records)
        self.events += [event.message for event in book.events]
        return [(parse_time(run.scheduled_time) - CREATED, run.outcome) for run in records.runs]


def test_a_tick_runs_once_however_late_or_often_it_is_looked_at():
    world = World()
    assert world.at(59) == []
    assert world.at(95) == world.at(119) == world.at(30) == [(60, "Running")]
    assert world.status.batchyard.runs[0].name == f"s-{MINUTE + 1}"
    assert world.status.next_schedule_time == format_time(CREATED + 120)


def test_after_an_outage_only_the_latest_runs():
    world = World()
    assert world.at(86400 * 365 + 5) == [(86400 * 365, "Running")]
    assert world.events == ["skipped 525599 ticks: only the latest, 2027-11-01T04:00:00Z, runs"]


def test_both_ticks_of_a_fold_run_under_names_of_their_own():
    world = World("30 1 * * *", time_zone="America/New_York")
    world.at(5400)
    assert world.at(9000) == [(5400, "Running"), (9000, "Running")]
    assert len({run.name for run in world.status.batchyard.runs}) == 2


def test_an_interval_keeps_its_phase_and_short_ones_are_named_by_the_second():
    world = World("@every 5s")
    world.at(7)
    assert world.at(12) == [(5, "Running"), (10, "Running")]
    assert world.status.batchyard.runs[1].name == f"s-{CREATED + 10}"


def test_forbid_keeps_the_tick_due_until_the_run_has_ended():
    world = World(concurrency_policy="Forbid")
    world.at(60)
    assert world.at(190) == [(60, "Running")]
    assert world.at(200, ends=True) == [(60, "Succeeded"), (180, "Running")]


def test_replace_ends_the_run():
    world = World(concurrency_policy="Replace")
    world.at(60)
    assert world.at(120) == [(60, "Replaced"), (120, "Running")]


def test_a_tick_past_its_deadline_is_dropped_once():
    world = World(starting_deadline_seconds=10)
    assert world.at(131) == world.at(132) == []
    assert world.at(190) == [(180, "Running")]
    assert len(world.events) == 1
    assert world.events[0].startswith("skipped 2 ticks")


def test_suspension_pauses_and_the_latest_tick_runs_afterwards():
    world = World(suspend=True)
    assert world.at(200) == []
    assert world.status.next_schedule_time is None
    world.spec["suspend"] = False
    assert world.at(210) == [(180, "Running")]


def test_a_run_that_could_not_start_gives_way_to_the_next_tick():
    world = World()
    assert world.at(60, starts=False) == world.at(119, starts=False) == [(60, "Pending")]
    assert world.at(120) == [(60, "Missed"), (120, "Running")]


def test_each_trigger_runs_once_even_while_suspended_and_a_copied_one_never():
    world = World(suspend=True)
    for stale in ("yesterday", "9999-12-31T23:59:59-23:00", format_time(CREATED - 1)):
        world.annotations[TRIGGER_ANNOTATION] = stale
        assert world.at(1) == []
    world.annotations[TRIGGER_ANNOTATION] = format_time(CREATED + 5)
    assert world.at(6) == world.at(7) == [(5, "Running")]
    assert world.status.last_schedule_time is None


@pytest.mark.parametrize(
    ("seconds", "cause"),
    [(-1, "before this object was created"), (4, "before the last trigger, 2026-11-01T04:00:05Z")],
)
def test_a_trigger_from_the_past_is_refused_with_the_cause(seconds, cause):
    world = World(suspend=True)
    world.trigger(5)
    world.at(6)
    world.trigger(seconds)

    assert world.at(7) == [(5, "Running")]
    (event,) = world.last_events
    assert (event.reason, event.warning) == ("InvalidTrigger", True)
    assert cause in event.message


def test_a_trigger_from_the_future_runs_once_now_and_leaves_later_ones_their_dates():
    world = World(suspend=True)
    world.trigger(10**6)
    assert world.at(5) == world.at(6) == [(5, "Running")]
    assert world.last_events == []

    world.trigger(9)
    assert world.at(10) == [(5, "Running"), (9, "Running")]

    world.trigger(10**6)
    assert world.at(11) == [(5, "Running"), (9, "Running")]
    assert "has had its run" in world.last_events[0].message


def test_the_list_of_runs_is_bounded():
    ending, endless = World("@every 1s"), World("@every 1s")
    for second in range(1, MAX_ACTIVE_RUNS + 5):
        lengths = len(ending.at(second, ends=True)), len(endless.at(second))
    assert lengths == (ENDED_RUNS_KEPT + 1, MAX_ACTIVE_RUNS)
