"""The instants at which a schedule ticks, in whole Unix seconds."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from croniter import croniter

_DAY_SECONDS = 86400
_LONGEST_COUNTED = 9 * 366 * _DAY_SECONDS
"""Older ticks are not counted. It covers every schedule, as leap days can be eight years apart."""


class Elapsed(NamedTuple):
    """How many ticks have passed, and when the latest was."""

    ticks: int
    latest: int


@dataclass(frozen=True)
class Every:
    """Ticks at a fixed interval, counted from the previous tick."""

    seconds: int

    def next_tick(self, previous: int, now: int) -> int:
        return previous + (max(now - previous, 0) // self.seconds + 1) * self.seconds

    def first_tick_from(self, known_tick: int, moment: int) -> int:
        """At or after `moment`, which may lie before `known_tick`."""
        return moment + (known_tick - moment) % self.seconds

    def elapsed(self, previous: int, now: int) -> Elapsed | None:
        ticks = (now - previous) // self.seconds
        return Elapsed(ticks, previous + ticks * self.seconds) if ticks > 0 else None


@dataclass(frozen=True)
class Cron:
    """Ticks whenever the zone's clocks show a listed time: never in a gap, and twice in a fold."""

    expression: str
    """In croniter's dialect."""
    times_of_day: Sequence[int]
    """The listed times, in seconds after midnight and in order."""
    zone: ZoneInfo

    def next_tick(self, previous: int, now: int) -> int:
        return int(self._after(croniter(self.expression), max(previous, now)).timestamp())

    def first_tick_from(self, known_tick: int, moment: int) -> int:
        return self.next_tick(moment - 1, moment - 1)

    def elapsed(self, previous: int, now: int) -> Elapsed | None:
        """Counts each day's ticks at once, so that a year's outage does not take 500,000 steps."""
        calendar, times = croniter(self.expression), self.times_of_day
        ticks, latest = 0, max(previous, now - _LONGEST_COUNTED)
        while (tick := self._after(calendar, latest)).timestamp() <= now:
            midnight = int(tick.timestamp()) - _time_of_day(tick)
            end = min(now, midnight + _DAY_SECONDS - 1)
            if datetime.fromtimestamp(end, self.zone).utcoffset() != tick.utcoffset():
                end = int(tick.timestamp())  # Until the clocks have changed, go tick by tick.
            passed = bisect_right(times, end - midnight)
            ticks += passed - times.index(_time_of_day(tick))
            latest = midnight + times[passed - 1]
        return Elapsed(ticks, latest) if ticks else None

    def _after(self, calendar: croniter, instant: int) -> datetime:
        tick = calendar.get_next(datetime, datetime.fromtimestamp(instant, self.zone))
        # croniter moves a time that the clocks skip to the end of the gap. Kubernetes drops it.
        while not self._is_listed(tick):
            tick = calendar.get_next(datetime)
        return tick

    def _is_listed(self, tick: datetime) -> bool:
        offset_before = datetime.fromtimestamp(tick.timestamp() - 1, self.zone).utcoffset()
        wall_clock = tick.replace(tzinfo=None)
        return offset_before == tick.utcoffset() or croniter.match(self.expression, wall_clock)


def _time_of_day(time: datetime) -> int:
    return time.hour * 3600 + time.minute * 60


Schedule = Every | Cron
