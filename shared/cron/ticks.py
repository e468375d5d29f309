"""The instants at which a schedule ticks, in whole Unix seconds."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

_DAY = timedelta(days=1)
_HORIZON = timedelta(days=9 * 366)
"""No search goes further. Two leap days can be eight years apart."""


class Elapsed(NamedTuple):
    """The ticks of a stretch of time."""

    ticks: int
    latest: int


@dataclass(frozen=True)
class Every:
    """Ticks at a fixed interval, counted from the previous tick."""

    seconds: int

    def next_tick(self, previous: int, now: int) -> int | None:
        return previous + (max(now - previous, 0) // self.seconds + 1) * self.seconds

    def elapsed(self, previous: int, now: int) -> Elapsed | None:
        ticks = (now - previous) // self.seconds
        return Elapsed(ticks, previous + ticks * self.seconds) if ticks > 0 else None


@dataclass(frozen=True)
class Cron:
    """Ticks whenever the zone's clocks show a listed time: never in a gap, and twice in a fold."""

    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]
    """Sunday is 0."""
    either_day: bool
    """Whether matching one of `days` and `weekdays` is enough."""
    zone: ZoneInfo

    def next_tick(self, previous: int, now: int) -> int | None:
        after = max(previous, now)
        first = self._date(after)
        for base, offsets in self._ticks_by_day(first, first + _HORIZON):
            if (passed := bisect_right(offsets, after - base)) < len(offsets):
                return base + offsets[passed]
        return None

    def elapsed(self, previous: int, now: int) -> Elapsed | None:
        """Counts a day at a time, so a year's outage costs no more than 365 steps."""
        first = self._date(max(previous, now - int(_HORIZON.total_seconds())))
        ticks = latest = 0
        for base, offsets in self._ticks_by_day(first, self._date(now)):
            start, end = (bisect_right(offsets, instant - base) for instant in (previous, now))
            if end > start:
                ticks, latest = ticks + end - start, base + offsets[end - 1]
        return Elapsed(ticks, latest) if ticks else None

    def _date(self, instant: int) -> date:
        return datetime.fromtimestamp(instant, self.zone).date()

    def _ticks_by_day(self, day: date, last: date) -> Iterator[tuple[int, Sequence[int]]]:
        """Each matching day's ticks, as sorted offsets from an instant."""
        while day <= last:
            if self._matches(day):
                dawn = datetime.combine(day, time(), self.zone)
                dusk = datetime.combine(day, time(23, 59, fold=1), self.zone)
                if dawn.utcoffset() == dusk.utcoffset():
                    yield int(dawn.timestamp()), self._times_of_day
                else:
                    yield 0, self._ticks_while_clocks_change(dawn)
            day += _DAY

    def _matches(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any if self.either_day else all)(matches)

    @cached_property
    def _times_of_day(self) -> list[int]:
        return sorted(hour * 3600 + minute * 60 for hour in self.hours for minute in self.minutes)

    def _ticks_while_clocks_change(self, dawn: datetime) -> list[int]:
        ticks: set[int] = set()
        for seconds in self._times_of_day:
            wall = dawn + timedelta(seconds=seconds)
            first, second = (int(wall.replace(fold=fold).timestamp()) for fold in (0, 1))
            if first <= second:  # In a gap, the two readings come in the wrong order.
                ticks |= {first, second}
        return sorted(ticks)


Schedule = Every | Cron
