from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.api.times import format_time, parse_time
from shared.cron.dialect import parse_schedule
from shared.errors import Problem

THURSDAY = "2026-01-01T00:00:00Z"


def ticks(text, after=THURSDAY, count=3, zone=None):
    schedule, times = parse_schedule(text, zone), [int(parse_time(after))]
    for _ in range(count):
        times.append(schedule.next_tick(times[-1], times[-1]))
    assert schedule.elapsed(times[0], times[-1]) == (count, times[-1])
    return [format_time(time)[5:16] for time in times[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5-5 * * * *", ["01-01T00:05", "01-01T01:05", "01-01T02:05"]),
        ("0 0 * * 1-1", ["01-05T00:00", "01-12T00:00", "01-19T00:00"]),
        ("0 0 */1 * MON", ["01-05T00:00", "01-12T00:00", "01-19T00:00"]),
        ("0 0 */14 * mon", ["01-05T00:00", "01-12T00:00", "01-15T00:00"]),
        ("? ? * * *", ["01-01T00:01", "01-01T00:02", "01-01T00:03"]),
        ("?/25 * * * *", ["01-01T00:25", "01-01T00:50", "01-01T01:00"]),
        ("1,,2 * * * *", ["01-01T00:01", "01-01T00:02", "01-01T01:01"]),
        ("50/5 * * * *", ["01-01T00:50", "01-01T00:55", "01-01T01:50"]),
        ("0 0 31 Feb-may ?", ["03-31T00:00", "05-31T00:00", "03-31T00:00"]),
        ("0 0 30 2 0", ["02-01T00:00", "02-08T00:00", "02-15T00:00"]),
        ("@weekly", ["01-04T00:00", "01-11T00:00", "01-18T00:00"]),
        ("@every 1h30m", ["01-01T01:30", "01-01T03:00", "01-01T04:30"]),
    ],
)
def test_ticks(text, expected):
    assert ticks(text) == expected


def test_leap_days_may_be_eight_years_apart():
    assert ticks("0 0 29 2 *", "2096-03-01T00:00:00Z", 1) == ["02-29T00:00"]


def test_an_interval_is_whole_seconds_and_at_least_one():
    assert [parse_schedule(f"@every {each}").seconds for each in ("1ms", "2.9s")] == [1, 2]


@pytest.mark.parametrize(
    ("text", "zone", "after", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2026-03-07", ["03-07T07:30", "03-09T06:30"]),
        ("30 1 * * *", "America/New_York", "2026-11-01", ["11-01T05:30", "11-01T06:30"]),
        ("0 0 * * *", "America/Santiago", "2026-09-05", ["09-05T04:00", "09-07T03:00"]),
        ("30 23 * * *", "America/Santiago", "2026-04-05", ["04-05T02:30", "04-05T03:30"]),
        ("45 1 * * *", "Australia/Lord_Howe", "2026-04-04", ["04-04T14:45", "04-04T15:15"]),
    ],
)
def test_a_gap_has_no_tick_and_a_fold_has_two(text, zone, after, expected):
    assert ticks(text, f"{after}T00:00:00Z", 2, zone) == expected


@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("America/New_York", "2026-03-08T07:00:00Z"),
        ("America/New_York", "2026-11-01T06:00:00Z"),
        ("America/Santiago", "2026-04-05T03:00:00Z"),
        ("America/Santiago", "2026-09-06T04:00:00Z"),
        ("Australia/Lord_Howe", "2026-04-04T15:00:00Z"),
        ("Australia/Lord_Howe", "2026-10-03T15:30:00Z"),
    ],
)
@pytest.mark.parametrize("hours", [[0], [1], [2], [23], [1, 2, 3], range(24)], ids=str)
def test_each_tick_comes_once_while_the_clocks_change(zone, change, hours):
    start, end = (int(parse_time(change)) + days * 86400 for days in (-1, 2))
    quarters = range(start + 900, end + 1, 900)
    clocks = {at: datetime.fromtimestamp(at, ZoneInfo(zone)) for at in quarters}
    expected = [at for at, clock in clocks.items() if clock.hour in hours and clock.minute != 30]
    schedule = parse_schedule(f"0,15,45 {','.join(map(str, hours))} * * *", zone)

    assert [schedule.next_tick(at, at) for at in [start, *expected[:-1]]] == expected
    assert schedule.elapsed(start, end) == (len(expected), expected[-1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("* * * * * */10", "needs 5 fields"),
        ("", "has 0"),
        ("0 0 * * 7", "the weekday is 0 to 6, or sun to sat, not '7'"),
        ("0 0 L * *", "the day is 1 to 31"),
        ("0 0 * * 1#2", "write the weekday"),
        ("0 22-2 * * *", "runs backwards"),
        ("*/0 * * * *", "at least 1"),
        (", * * * *", "the minute is empty"),
        ("@DAILY", "use one of"),
        ("@every 1 day", "not a duration"),
        ("@every 99999999h", "at most five years"),
        ("0 0 31 2,4 *", "would never run"),
        ("CRON_TZ=UTC 0 0 * * *", "give the zone in timeZone"),
    ],
)
def test_a_bad_schedule(text, message):
    with pytest.raises(Problem, match=message):
        parse_schedule(text)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "Europe", "../etc/passwd", "localtime", "Local"])
def test_an_unknown_zone(zone):
    with pytest.raises(Problem, match="is unknown"):
        parse_schedule("@daily", zone)


def field(low, high):
    listed = st.sets(st.integers(low, high), min_size=1, max_size=3)
    return st.just("*") | listed.map(lambda values: ",".join(map(str, values)))


@settings(max_examples=100)
@given(
    st.tuples(field(0, 59), field(0, 23), field(1, 28), field(1, 12), field(0, 6)).map(" ".join),
    st.integers(1_700_000_000, 2_000_000_000),
)
def test_plain_lists_mean_what_they_mean_to_croniter(text, now):
    expected = croniter(text, datetime.fromtimestamp(now, UTC)).get_next(float)
    assert parse_schedule(text).next_tick(now, now) == expected


@settings(max_examples=200)
@given(st.lists(st.text("0123456789*?/-,@jan²", max_size=4), max_size=6).map(" ".join))
def test_any_text_gives_ticks_or_a_problem(text):
    try:
        schedule = parse_schedule(text)
    except Problem:
        return
    assert schedule.next_tick(0, 1_800_000_000) > 1_800_000_000
