"""Decides which ticks become runs, and keeps the record of them.

A run is due when a tick lies after the last one recorded, so there is no window to miss. It is
recorded as Pending, in the write that moves lastScheduleTime. The caller then starts it, under a
name made from the tick, and records it as Running.
"""

from typing import Any

from shared.api.events import Event, shorten
from shared.api.model import Metadata
from shared.api.resources import Json
from shared.api.schedule import (
    TRIGGER_ANNOTATION,
    Outcome,
    Reruns,
    Run,
    ScheduleSpec,
    ScheduleStatus,
)
from shared.api.times import format_time, parse_time
from shared.cron.dialect import parse_schedule
from shared.cron.reruns import MAX_RERUNS, take_request
from shared.cron.ticks import Elapsed, Every, Schedule
from shared.errors import Problem

ENDED_RUNS_KEPT = 10
MAX_ACTIVE_RUNS = 500
"""With this many, Allow acts as Forbid, so that jobs that never end cannot fill the status."""

_MAX_TIMESTAMP = 2**32


class RunHistory:
    """A working copy of a schedule's status, which one decision changes step by step."""

    def __init__(
        self, metadata: Metadata, spec: ScheduleSpec, status: ScheduleStatus, now: float
    ) -> None:
        self.metadata = metadata
        self.spec = spec
        self.stored = status
        self.now = int(now)
        self.runs = list(status.batchyard.runs)
        self.last_tick = status.last_schedule_time
        self.last_missed = status.batchyard.last_missed_time
        self.last_trigger = status.batchyard.last_trigger_time
        self.reruns = status.batchyard.reruns or Reruns()
        self.problem = ""
        self.next_tick: int | None = None
        self.events: list[Event] = []

    @property
    def pending(self) -> Run | None:
        return next((run for run in self.runs if run.outcome == Outcome.PENDING), None)

    @property
    def active(self) -> list[Run]:
        return [run for run in self.runs if run.outcome == Outcome.RUNNING]

    def start(self, run: Run, **details: Any) -> Run:
        started = {"outcome": Outcome.RUNNING, "start_time": format_time(self.now)}
        return self._update(run, started | details)

    def end(self, run: Run, outcome: Outcome, message: str = "", at: str | None = None) -> None:
        end_time = at or format_time(self.now)
        self._update(run, {"outcome": outcome, "message": shorten(message), "end_time": end_time})
        if run.rerun and outcome != Outcome.SUCCEEDED:  # The record of the run is soon forgotten.
            failed = [*self.reruns.failed, run.scheduled_time][-MAX_RERUNS:]
            self.reruns = self.reruns.model_copy(update={"failed": failed})

    def advance(self, template_problem: str = "") -> None:
        """Records the run that is due, if any. First record what became of the earlier ones."""
        try:
            schedule = parse_schedule(self.spec.schedule, self.spec.time_zone)
        except Problem as problem:
            return self._report_problem("InvalidSchedule", str(problem))
        if template_problem:
            return self._report_problem("ValidationFailed", template_problem)

        self.reruns, refusals = take_request(
            self.metadata, self.reruns, schedule, self._previous_tick(), self.now
        )
        self.events += refusals
        if not self.spec.suspend:
            self.next_tick = schedule.next_tick(self._previous_tick(), self.now)
        elapsed = None if self.spec.suspend else schedule.elapsed(self._previous_tick(), self.now)
        self._give_up_on_pending(superseded=elapsed is not None)
        if elapsed and self._is_too_late(elapsed.latest):
            self._record_missed(elapsed)
            elapsed = None
        if self.pending or self._must_wait():
            return None
        if trigger := self._new_trigger():
            self.last_trigger = format_time(trigger)
            name = triggered_run_name(self.metadata.name, trigger)
            self._add_run(name, min(trigger, self.now), triggered=True)
        elif self._rerun_is_next(tick_is_due=elapsed is not None):
            self._add_rerun()
        elif elapsed:
            self._add_scheduled_run(schedule, elapsed)
        return None

    def status_fields(self) -> Json:
        next_time = format_time(self.next_tick) if self.next_tick else None
        return {"last_schedule_time": self.last_tick, "next_schedule_time": next_time}

    def record_fields(self) -> Json:
        ended = [run for run in self.runs if run.has_ended]
        forgotten = {run.name for run in ended[:-ENDED_RUNS_KEPT]}
        return {
            "runs": [run for run in self.runs if run.name not in forgotten],
            "problem": self.problem,
            "last_missed_time": self.last_missed,
            "last_trigger_time": self.last_trigger,
            "reruns": None if self.reruns == Reruns() else self.reruns,
        }

    def _update(self, run: Run, changes: Json) -> Run:
        updated = self.runs[self.runs.index(run)] = run.model_copy(update=changes)
        return updated

    def _report_problem(self, reason: str, problem: str) -> None:
        self.problem = shorten(problem)
        if self.problem != self.stored.batchyard.problem:
            self.events.append(Event(reason, self.problem, warning=True))

    def _previous_tick(self) -> int:
        return previous_tick(self.metadata.creation_timestamp, self.last_tick, self.last_missed)

    def _is_too_late(self, tick: float) -> bool:
        deadline = self.spec.starting_deadline_seconds
        return deadline is not None and self.now - tick > deadline

    def _must_wait(self) -> bool:
        limits = {"Forbid": 1, "Allow": MAX_ACTIVE_RUNS}
        limit = limits.get(self.spec.concurrency_policy)
        return limit is not None and len(self.active) >= limit

    def _give_up_on_pending(self, *, superseded: bool) -> None:
        run = self.pending
        if run is None or run.triggered:
            return
        if self.spec.suspend:
            why = "the schedule was suspended"
        elif self._is_too_late(parse_time(run.scheduled_time)):
            why = "startingDeadlineSeconds passed"
        elif superseded:
            why = "a later tick came"
        else:
            return
        message = f"the run of {run.scheduled_time} had not started when {why}"
        self.end(run, Outcome.MISSED, message)
        self.events.append(Event("MissedSchedule", message, warning=True))

    def _record_missed(self, elapsed: Elapsed) -> None:
        self.last_missed = format_time(elapsed.latest)
        message = (
            f"skipped {_ticks(elapsed.ticks)}: the latest, {self.last_missed}, was past"
            f" startingDeadlineSeconds ({self.spec.starting_deadline_seconds})"
        )
        self.events.append(Event("MissedSchedule", message, warning=True))

    def _add_scheduled_run(self, schedule: Schedule, elapsed: Elapsed) -> None:
        tick = elapsed.latest
        self.last_tick = format_time(tick)
        if elapsed.ticks > 1:
            skipped = _ticks(elapsed.ticks - 1)
            message = f"skipped {skipped}: only the latest, {self.last_tick}, runs"
            self.events.append(Event("SkippedTicks", message, warning=True))
        shares_minutes = isinstance(schedule, Every) and schedule.seconds < 60
        self._add_run(f"{self.metadata.name}-{tick if shares_minutes else tick // 60}", tick)

    def _rerun_is_next(self, *, tick_is_due: bool) -> bool:
        """They run one at a time and replace no run. They take turns with the ticks that come due,
        so that neither waits for ever."""
        allows_others = self.spec.concurrency_policy == "Allow"
        if not self.reruns.waiting or any(run.rerun or not allows_others for run in self.active):
            return False
        is_turn = self.spec.concurrency_policy == "Forbid" and not any(
            r.rerun for r in self.runs[-1:]
        )
        return is_turn or not tick_is_due

    def _add_rerun(self) -> None:
        """A tick may run many times, so the name is made from the present and never repeats."""
        tick, *waiting = self.reruns.waiting
        serial = max(self.now, self.reruns.last_serial + 1)
        self.reruns = self.reruns.model_copy(update={"waiting": waiting, "last_serial": serial})
        name = f"{self.metadata.name}-r{serial:x}"
        self._add_run(name, int(parse_time(tick)), triggered=True, rerun=True)

    def _add_run(self, name: str, time: int, **marks: bool) -> None:
        if self.spec.concurrency_policy == "Replace":
            for run in self.active:
                self.end(run, Outcome.REPLACED, f"replaced by {name}")
        when = format_time(time)
        run = Run(name=name, scheduled_time=when, outcome=Outcome.PENDING, **marks)
        self.runs.append(run)

    def _new_trigger(self) -> int | None:
        text = self.metadata.annotations.get(TRIGGER_ANNOTATION)
        if text is None:
            return None
        try:
            time = int(parse_time(text))
        except (ValueError, OverflowError):
            time = _MAX_TIMESTAMP
        if self.last_trigger and time == parse_time(self.last_trigger):
            return None
        if why := self._why_refused(time):
            message = (
                f"{TRIGGER_ANNOTATION} starts no run, because {why}:"
                " set it to the present time, or use `batchyard trigger`"
            )
            self.events.append(Event("InvalidTrigger", message, warning=True))
            return None
        return time

    def _why_refused(self, time: int) -> str:
        """An old trigger may have had its run, and be back through a copy or a GitOps revert."""
        if time >= _MAX_TIMESTAMP:
            return "it is not a time such as 2027-01-31T09:00:00Z"
        if time < parse_time(self.metadata.creation_timestamp):
            return "it is from before this object was created"
        # A last trigger that lies in the future must not block those that are dated correctly.
        if self.last_trigger and time < parse_time(self.last_trigger) <= self.now:
            return f"it is from before the last trigger, {self.last_trigger}"
        name = triggered_run_name(self.metadata.name, time)
        return f"it has had its run, {name}" if any(run.name == name for run in self.runs) else ""


def previous_tick(created: str, last_tick: str | None, last_missed: str | None) -> int:
    times = [each for each in (last_tick, last_missed) if each]
    return int(max(map(parse_time, times or [created])))


def earliest_trigger(created: str, last_trigger: str | None) -> int:
    return int(parse_time(last_trigger) + 1 if last_trigger else parse_time(created))


def triggered_run_name(schedule_name: str, time: int) -> str:
    """The time is in hexadecimal, so that the name is no longer than a scheduled run's."""
    return f"{schedule_name}-t{time:x}"


def _ticks(count: int) -> str:
    return "1 tick" if count == 1 else f"{count} ticks"
