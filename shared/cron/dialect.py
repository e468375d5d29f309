"""Translates the dialect of Kubernetes' CronJob, which KubeRay and Volcano share, for croniter.

croniter accepts more (`L`, `1#2`, seconds) and reads some forms differently (`5-5`, `*/1`), so it
is given only lists of numbers.
"""

import calendar
import re
from functools import cache, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from shared.api.times import parse_duration
from shared.cron.ticks import Cron, Every, Schedule
from shared.errors import Problem

_LONGEST_INTERVAL = 5 * 366 * 86400
_LEAP_YEAR = 2000
_SHORTHANDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ITEM = re.compile(
    r"(?:[*?]|(?P<low>\w{1,9})(?:-(?P<high>\w{1,9}))?)(?:/(?P<step>\d{1,9}))?", re.ASCII
)


class _Field(NamedTuple):
    title: str
    lowest: int
    highest: int
    names: str = ""


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("weekday", 0, 6, "sun mon tue wed thu fri sat"),
)


@lru_cache(maxsize=256)
def parse_schedule(text: str, time_zone: str | None = None) -> Schedule:
    """Without a zone it is UTC, and not the machine's, on which workers might disagree."""
    zone = _zone(time_zone or "UTC")
    try:
        return _parse(text.strip(), zone)
    except Problem as problem:
        raise Problem(f"the schedule {text!r} is not valid: {problem}") from None


def _zone(name: str) -> ZoneInfo:
    if name != "UTC" and name not in _zone_names():
        raise Problem(f"the timeZone {name!r} is unknown: use an IANA name, such as Europe/Paris")
    return ZoneInfo(name)


@cache
def _zone_names() -> set[str]:
    return available_timezones() - {"localtime"}


def _parse(text: str, zone: ZoneInfo) -> Schedule:
    if "TZ=" in text:
        raise Problem("give the zone in timeZone")
    if text.startswith("@every "):
        return _every(text.removeprefix("@every ").strip())
    if text.startswith("@") and text not in _SHORTHANDS:
        raise Problem(f"use one of {', '.join(_SHORTHANDS)} or `@every DURATION`")
    parts = _SHORTHANDS.get(text, text).split()
    if len(parts) != len(_FIELDS):
        raise Problem(f"it needs 5 fields (minute hour day month weekday), and has {len(parts)}")

    minutes, hours, days, months, _ = values = list(map(_values, _FIELDS, parts))
    either_day = not (_has_wildcard(parts[2]) or _has_wildcard(parts[4]))
    longest_month = max(calendar.monthrange(_LEAP_YEAR, month)[1] for month in months)
    if not either_day and min(days) > longest_month:
        raise Problem(f"it would never run, as none of its months has a day {min(days)}")
    lists = list(map(_for_croniter, _FIELDS, values))
    if either_day and "*" in (lists[2], lists[4]):  # Such as 1-31, which matches on any weekday.
        lists[2] = lists[4] = "*"
    times = sorted(hour * 3600 + minute * 60 for hour in hours for minute in minutes)
    return Cron(" ".join(lists), times, zone)


def _has_wildcard(text: str) -> bool:
    """With a step above 1, `*` restricts its field as a list would."""
    return any(re.fullmatch(r"[*?](/0*1)?", item) for item in text.split(","))


def _for_croniter(field: _Field, values: set[int]) -> str:
    is_all = len(values) > field.highest - field.lowest
    return "*" if is_all else ",".join(map(str, sorted(values)))


def _every(duration: str) -> Every:
    seconds = parse_duration(duration)
    if seconds > _LONGEST_INTERVAL:
        raise Problem("the interval must be at most five years")
    return Every(max(int(seconds), 1))


def _values(field: _Field, text: str) -> set[int]:
    values = {value for item in text.split(",") if item for value in _item(field, item)}
    if not values:
        raise Problem(f"the {field.title} is empty")
    return values


def _item(field: _Field, text: str) -> range:
    match = _ITEM.fullmatch(text)
    if not match:
        raise Problem(f"write the {field.title} {text!r} as *, N or N-M, with an optional /STEP")
    step = int(match["step"] or 1)
    if step == 0:
        raise Problem(f"the step of the {field.title} must be at least 1")
    low, high = field.lowest, field.highest
    if match["low"]:
        low = _number(field, match["low"])
        if match["high"] or not match["step"]:
            high = _number(field, match["high"] or match["low"])
    if low > high:
        raise Problem(f"the {field.title} range {text!r} runs backwards: list two ranges")
    return range(low, high + 1, step)


def _number(field: _Field, text: str) -> int:
    names = field.names.split()
    if text.lower() in names:
        return field.lowest + names.index(text.lower())
    if text.isdigit() and field.lowest <= int(text) <= field.highest:
        return int(text)
    by_name = f", or {names[0]} to {names[-1]}" if names else ""
    raise Problem(f"the {field.title} is {field.lowest} to {field.highest}{by_name}, not {text!r}")
