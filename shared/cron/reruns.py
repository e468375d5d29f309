"""Requests to run past ticks again.

A request is an annotation. The write that records it as taken also lists its ticks, and the write
that records a tick's run takes the tick off that list. So each runs once for each request.
"""

from typing import NamedTuple, Self

from shared.api.events import Event
from shared.api.model import Metadata
from shared.api.schedule import RERUN_ANNOTATION, Reruns
from shared.api.times import format_time, parse_time
from shared.cron.ticks import Schedule
from shared.errors import Problem

MAX_RERUNS = 500
"""The most ticks that may wait, and so the most that one request may name."""

_CANCEL = "cancel"
_MAX_TIMESTAMP = 2**32


class Request(NamedTuple):
    time: int
    """When it was made, which tells it from an earlier request for the same ticks."""
    span: tuple[int, int] | None
    """The first and the last moment whose ticks it names. None cancels the ticks that wait."""

    @classmethod
    def read(cls, text: str) -> Self:
        made, _, span = text.strip().partition(" ")
        try:
            if span == _CANCEL:
                return cls(_seconds(made), None)
            first, last = span.split("/")
            return cls(_seconds(made), (_seconds(first), _seconds(last)))
        except (ValueError, OverflowError):
            raise Problem("it is not `NOW FROM/TO`, each such as 2027-01-31T09:00:00Z") from None

    def __str__(self) -> str:
        span = "/".join(map(format_time, self.span)) if self.span else _CANCEL
        return f"{format_time(self.time)} {span}"


def earliest_request(metadata: Metadata, reruns: Reruns) -> int:
    """An older one may have had its runs, and be back through a copy or a GitOps revert."""
    if reruns.request:
        return Request.read(reruns.request).time + 1
    return int(parse_time(metadata.creation_timestamp))


def new_request(metadata: Metadata, reruns: Reruns) -> Request | None:
    """The one that has not been taken yet. Raises a Problem for one that never will be."""
    text = metadata.annotations.get(RERUN_ANNOTATION)
    if text is None or str(request := Request.read(text)) == reruns.request:
        return None
    if request.time < earliest_request(metadata, reruns):
        raise Problem("it is no later than the last request, or than this object's creation")
    return request


def ticks_in(schedule: Schedule, known_tick: int, span: tuple[int, int], waiting: int) -> list[int]:
    """An interval's ticks are counted back from `known_tick`. `waiting` ticks take up room."""
    first, last = span
    ticks = [schedule.first_tick_from(known_tick, first)]
    while ticks[-1] <= last:
        if len(ticks) + waiting > MAX_RERUNS:
            others = f", and {waiting} do already" if waiting else ""
            raise Problem(f"at most {MAX_RERUNS} ticks can wait to run again{others}: name fewer")
        ticks.append(schedule.next_tick(ticks[-1], ticks[-1]))
    if len(ticks) == 1:
        between = f"from {format_time(first)} to" if first != last else "at"
        raise Problem(
            f"there is no tick {between} {format_time(last)}: the next is {format_time(ticks[0])}"
        )
    return ticks[:-1]


def take_request(
    metadata: Metadata, reruns: Reruns, schedule: Schedule, known_tick: int, now: int
) -> tuple[Reruns, list[Event]]:
    """A request that is refused is taken too, so that it does not run later by surprise."""
    try:
        if (request := new_request(metadata, reruns)) is None:
            return reruns, []
        reruns = reruns.model_copy(update={"request": str(request), "refusal": ""})
        if request.span is None:
            return reruns.model_copy(update={"waiting": []}), []
        first, last = request.span
        if first > now:
            raise Problem(f"{format_time(first)} is not in the past")
        ticks = ticks_in(schedule, known_tick, (first, min(last, now)), len(reruns.waiting))
    except Problem as problem:
        event = Event("InvalidTrigger", f"{RERUN_ANNOTATION} starts no run, as {problem}", True)
        return reruns.model_copy(update={"refusal": str(problem)}), [event]
    waiting = [*reruns.waiting, *map(format_time, ticks)]
    failed = reruns.failed if reruns.waiting else []
    return reruns.model_copy(update={"waiting": waiting, "failed": failed}), []


def _seconds(text: str) -> int:
    if not 0 <= (seconds := int(parse_time(text))) < _MAX_TIMESTAMP:
        raise ValueError(text)
    return seconds
