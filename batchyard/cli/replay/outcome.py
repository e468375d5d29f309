"""Replays a trace against one set of queues, and keeps the figures."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from batchyard.cli.replay.arrivals import Terms, arrivals
from batchyard.cli.replay.trace_job import Trace, TraceJob
from shared.admission.entries import Entry
from shared.admission.forecast import Forecast, Moment
from shared.admission.quota import Usage, split_flavor_resource, total
from shared.admission.snapshot import Snapshot
from shared.errors import Problem


class Run(NamedTuple):
    """A job that has ended."""

    job: TraceJob
    queue: str
    size: int
    """How much it held of the measured resource."""
    wait: float
    """In all: before it started, and again after each preemption."""


@dataclass
class Outcome:
    title: str
    resource: str
    capacity: int
    runs: list[Run] = field(default_factory=list)
    use: list[tuple[float, int]] = field(default_factory=list)
    """From the first submission to the last end: each time at which use changed, and to what."""
    preemptions: int = 0
    never_started: list[tuple[TraceJob, str]] = field(default_factory=list)
    """Each with the reason."""

    @property
    def utilization(self) -> float:
        steps = zip(self.use, self.use[1:], strict=False)
        held = sum(used * (until - since) for (since, used), (until, _) in steps)
        return held / (self.capacity * self.duration) if self.duration else 0

    @property
    def duration(self) -> float:
        return self.use[-1][0] - self.use[0][0]


def mean_wait(runs: Iterable[Run]) -> float:
    waits = [run.wait for run in runs]
    return sum(waits) / len(waits) if waits else 0


def longest_wait(runs: Iterable[Run]) -> float:
    return max((run.wait for run in runs), default=0)


def replay(
    title: str,
    trace: Trace,
    snapshot: Snapshot,
    terms: Terms,
    on_progress: Callable[[int], None] = lambda ended: None,
) -> Outcome:
    quota = total(*(root.subtree_quota for root in snapshot.config.trees))
    if not (capacity := _amount(quota, terms.resource)):
        raise Problem(f"{title}: no queue has quota for {terms.resource}: give another --resource")
    start = trace.jobs[0].submit
    outcome = Outcome(title, terms.resource, capacity, use=[(start, 0)])
    forecast, tally = Forecast(snapshot, start), _Tally(outcome, trace)
    for moment in forecast.run(arrivals(trace, snapshot.config, terms)):
        tally.count(moment)
        on_progress(len(outcome.runs))
    for entry in sorted(forecast.snapshot.entries.values(), key=lambda each: each.rank):
        assert entry.class_id
        why = forecast.snapshot.evaluation(entry.class_id).why.message
        outcome.never_started.append((trace.jobs[int(entry.uid)], why))
    return outcome


class _Tally:
    def __init__(self, outcome: Outcome, trace: Trace) -> None:
        self._outcome = outcome
        self._jobs = trace.jobs
        self._held_seconds: dict[str, float] = {}

    def count(self, moment: Moment) -> None:
        outcome, victims = self._outcome, [each.victim for each in moment.preempted]
        for entry in (*victims, *moment.ended):
            assert entry.reservation
            held = moment.at - entry.reservation.since
            self._held_seconds[entry.uid] = self._held_seconds.get(entry.uid, 0) + held
        for entry in moment.ended:
            job = self._jobs[int(entry.uid)]
            wait = moment.at - job.submit - self._held_seconds.pop(entry.uid)
            outcome.runs.append(Run(job, entry.local_queue, self._size(entry), wait))
        outcome.preemptions += len(victims)
        if moment.started or moment.ended:
            gained = sum(self._size(each.entry) for each in moment.started)
            lost = sum(map(self._size, (*victims, *moment.ended)))
            outcome.use.append((moment.at, outcome.use[-1][1] + gained - lost))

    def _size(self, entry: Entry) -> int:
        assert entry.reservation
        return _amount(entry.reservation.usage, self._outcome.resource)


def _amount(usage: Usage, resource: str) -> int:
    return sum(n for pair, n in usage.items() if split_flavor_resource(pair)[1] == resource)
